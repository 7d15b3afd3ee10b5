name: repacket
description: Repair the task packets that coding agents would block, and attach the evidence.

branding:
  icon: package
  color: blue

inputs:
  queue:
    description: The queues to review, separated by commas or lines. Empty means all.
  issue:
    description: Review this one issue (a number or a URL), and not the whole queue.
  as:
    description: With `issue`, the answer to an escalation. Either triage or implementation.
  dry-run:
    description: If true, show the plan and write nothing.
    default: "false"
  stores:
    description: Session stores on the runner, separated by commas or lines.
  checkout:
    description: A clone with full history to read code in. Empty means clone when needed.
  time-budget:
    description: Seconds after which the run ends cleanly, and leaves the rest to the next.
    default: "600"
  supabase-url:
    description: The Supabase project's URL.
  supabase-key:
    description: Its service-role key.
  database-url:
    description: A Postgres URL, in place of Supabase's REST API.
  broker-url:
    description: The fleet's HTTP broker, in place of a database.
  broker-token:
    description: The broker's token.
  github-token:
    description: Any token that may write issues, such as one that a step minted for an App.
    default: ${{ github.token }}

outputs:
  reviewed:
    description: Tasks reviewed, which is the sum of the other counts.
    value: ${{ steps.review.outputs.reviewed }}
  kept:
    description: Tasks that were left as they were.
    value: ${{ steps.review.outputs.kept }}
  relabelled:
    description: Tasks whose issue's labels were set right.
    value: ${{ steps.review.outputs.relabelled }}
  requeued:
    description: Tasks that were repaired and put back in line.
    value: ${{ steps.review.outputs.requeued }}
  retired:
    description: Tasks that were cancelled with no successor.
    value: ${{ steps.review.outputs.retired }}
  escalated:
    description: Tasks about which a question was asked.
    value: ${{ steps.review.outputs.escalated }}
  held:
    description: Tasks that the brake, the repair limit or the time budget held back.
    value: ${{ steps.review.outputs.held }}
  overtaken:
    description: Tasks that changed during their review.
    value: ${{ steps.review.outputs.overtaken }}
  failed:
    description: Tasks that could not be reviewed.
    value: ${{ steps.review.outputs.failed }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      with:
        python-version: "3.11"
        update-environment: false # the job's own Python stays as it is

    - id: install
      name: Install repacket
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv --clear --without-pip repacket-venv
        target=./repacket-venv/bin/python
        # uv does the rest several times faster than pip.
        "$PYTHON" -m pip --python "$target" --disable-pip-version-check install --quiet uv==0.13.15
        install=(repacket-venv/bin/uv pip install --quiet --system-certs --python "$target" --no-deps)
        "${install[@]}" --only-binary :all: --requirements "$GITHUB_ACTION_PATH/requirements.txt"
        "${install[@]}" --no-build-isolation --no-cache "$GITHUB_ACTION_PATH/.."

    - id: review
      name: Review
      shell: bash
      env:
        ISSUE: ${{ inputs.issue }}
        ANSWER: ${{ inputs.as }}
        DRY_RUN: ${{ inputs.dry-run }}
        GH_TOKEN: ${{ inputs.github-token }}
        REPACKET_TIME_BUDGET: ${{ inputs.time-budget }}
        REPACKET_QUEUES: ${{ inputs.queue || env.REPACKET_QUEUES }}
        REPACKET_STORES: ${{ inputs.stores || env.REPACKET_STORES }}
        REPACKET_CHECKOUT: ${{ inputs.checkout || env.REPACKET_CHECKOUT }}
        SUPABASE_URL: ${{ inputs.supabase-url || env.SUPABASE_URL }}
        SUPABASE_KEY: ${{ inputs.supabase-key || env.SUPABASE_KEY }}
        REPACKET_DATABASE_URL: ${{ inputs.database-url || env.REPACKET_DATABASE_URL }}
        REPACKET_BROKER_URL: ${{ inputs.broker-url || env.REPACKET_BROKER_URL }}
        REPACKET_BROKER_TOKEN: ${{ inputs.broker-token || env.REPACKET_BROKER_TOKEN }}
      run: |
        refuse() { echo "::error::$1"; exit 2; }
        arguments=(run)
        if [ -n "$ISSUE" ]; then arguments=(issue); fi
        case "$DRY_RUN" in
          true | True | TRUE) arguments+=(--dry-run) ;;
          false | False | FALSE | "") ;;
          *) refuse "The input dry-run must be true or false." ;;
        esac
        case "$ANSWER" in
          triage | implementation) arguments+=(--as "$ANSWER") ;;
          "") ;;
          *) refuse "The input as must be triage or implementation." ;;
        esac
        if [ -n "$ISSUE" ]; then
          arguments+=(-- "$ISSUE")
        elif [ -n "$ANSWER" ]; then
          refuse "The input as needs the input issue."
        fi
        exec "$RUNNER_TEMP/repacket-venv/bin/repacket" "${arguments[@]}"
