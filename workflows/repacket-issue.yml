name: repacket for one issue

on:
  workflow_dispatch:
    inputs:
      issue:
        description: The issue's number
        type: string
        required: true
      as:
        description: The answer to an escalation, if there is one
        type: choice
        options: [none, triage, implementation]
        default: none
      dry-run:
        description: Show the plan, and write nothing
        type: boolean
        default: false

permissions: {}

# A group of its own, so that a scheduled run cannot replace this one while it waits.
concurrency:
  group: repacket-issue-${{ inputs.issue }}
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
          issue: ${{ inputs.issue }}
          as: ${{ inputs.as != 'none' && inputs.as || '' }}
          dry-run: ${{ inputs.dry-run }}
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
