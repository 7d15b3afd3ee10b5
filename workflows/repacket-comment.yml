name: repacket on a command

# A comment only starts the review. repacket reads the thread itself, and decides whom to trust.
on:
  issue_comment: # zizmor: ignore[dangerous-triggers] no step gets the comment, or another's code
    types: [created, edited]

permissions: {}

jobs:
  review:
    name: Review
    # repacket's own comment lists the commands, and is not one.
    if: >-
      contains(github.event.comment.body, '/repacket')
      && !(startsWith(github.event.comment.body, '<!-- agent-note:v1')
      && contains(github.event.comment.body, '<!-- repacket:v1 -->'))
    # On the job, so that a comment which is passed over cannot replace a run that waits.
    concurrency:
      group: repacket-issue-${{ github.event.issue.number }}-comment
      cancel-in-progress: false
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
          issue: ${{ github.event.issue.number }}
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
