name: repacket when the queue changes

# Sent by the trigger that `repacket init --dispatch OWNER/REPO` installs.
on:
  repository_dispatch:
    types: [repacket]

permissions: {}

# Every run drains the whole queue, so nothing is lost when a newer one replaces one that waits.
concurrency:
  group: repacket
  cancel-in-progress: false

jobs:
  review:
    name: Review
    runs-on: ubuntu-latest
    timeout-minutes: 15 # the action ends its own run after 10
    permissions:
      contents: read # the settings, and the code that evidence is read from
      issues: write # the comment and the labels
      pull-requests: read # whether a fix is already under way
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
          # Only the settings. repacket clones the code itself when it needs evidence.
          sparse-checkout: /repacket.toml
          sparse-checkout-cone-mode: false
      # Fill in the repository that repacket is in, and a commit of it.
      - uses: OWNER/REPO/workflows@0000000000000000000000000000000000000000
        with:
          # Set the secrets of one way to the queue, and leave the others unset.
          supabase-url: ${{ secrets.SUPABASE_URL }}
          supabase-key: ${{ secrets.SUPABASE_KEY }}
          database-url: ${{ secrets.REPACKET_DATABASE_URL }}
          broker-url: ${{ secrets.REPACKET_BROKER_URL }}
          broker-token: ${{ secrets.REPACKET_BROKER_TOKEN }}
          # Optional: a model behind an HTTP API, for the text that repacket is unsure of.
          reader-url: ${{ vars.REPACKET_READER_URL }}
          reader-model: ${{ vars.REPACKET_READER_MODEL }}
          reader-key: ${{ secrets.REPACKET_READER_KEY }}
