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
    description: A secret key of the project (sb_secret_…), or its legacy service-role key.
  database-url:
    description: A Postgres URL, in place of Supabase's REST API. For Supabase, the session pooler's.
  broker-url:
    description: The fleet's HTTP broker, in place of a database.
  broker-token:
    description: The broker's token.
  reader-url:
    description: The base URL of a chat-completions API, which reads what repacket is unsure of.
  reader-model:
    description: The model to ask there.
  reader-key:
    description: Its key, if it needs one.
  cache-data:
    description: >-
      Whether to cache clones, indexes and the endpoint's answers, which the workflows of pull
      requests can then read. Empty means only with the job's own token.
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
      continue-on-error: true # it has no build for some systems, whose own Python then serves
      with:
        python-version: "3.11"
        update-environment: false # the job's own Python stays as it is

    # Paths come from variables: in a container job, the `runner` context gives the host's.
    - id: plan
      name: Find Python and the caches
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        CACHE_DATA: ${{ inputs.cache-data || inputs.github-token == github.token }}
      run: |
        refuse() { echo "::error::$1"; exit 2; }
        libraries=${LD_LIBRARY_PATH:-}
        if [ -n "$PYTHON" ]; then
          # That Python finds its own library only in the hosted runners' tool folder.
          libraries=${PYTHON%/bin/*}/lib${libraries:+:$libraries}
        fi
        python=${PYTHON:-$(command -v python3 || true)}
        version=$(LD_LIBRARY_PATH=$libraries "$python" -I -c \
          'import pip, sys, venv; assert sys.version_info >= (3, 11); print(sys.version)') ||
          refuse "repacket needs Python 3.11 or later, with pip. Install it in an earlier step."
        digest=$(cd "$GITHUB_ACTION_PATH/.." && {
          echo "$version $python $RUNNER_TEMP ${ImageOS:-}"
          find -L bot packets/repacket_packets pyproject.toml workflows -name __pycache__ -prune \
            -o -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum
        } | sha256sum)

        home=${REPACKET_HOME:-${XDG_DATA_HOME:-$HOME/.local/share}/repacket}
        case "$CACHE_DATA" in
          true | True | TRUE) cache_data=true ;;
          false | False | FALSE) cache_data=false ;;
          *) refuse "The input cache-data must be true or false." ;;
        esac
        # A runner that keeps its disk needs no copy, and may hold other repositories' clones.
        if [ -e "$home" ]; then cache_data=false; fi
        printf '%s\n' "python=$python" "libraries=$libraries" "home=$home" \
          "venv=$RUNNER_TEMP/repacket-venv" "venv-key=repacket-venv-${digest:0:32}" \
          "cache-data=$cache_data" >>"$GITHUB_OUTPUT"

    - id: restore-venv
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.plan.outputs.venv }}
        key: ${{ steps.plan.outputs.venv-key }}

    - id: install
      name: Install repacket
      if: ${{ steps.restore-venv.outputs.cache-hit != 'true' }}
      shell: bash
      env:
        PYTHON: ${{ steps.plan.outputs.python }}
        LD_LIBRARY_PATH: ${{ steps.plan.outputs.libraries }}
      run: |
        cd "$RUNNER_TEMP"
        "$PYTHON" -m venv --clear --without-pip repacket-venv
        target=./repacket-venv/bin/python
        # uv does the rest several times faster than pip.
        "$PYTHON" -m pip --python "$target" --disable-pip-version-check install --quiet uv==0.13.15
        install=(repacket-venv/bin/uv pip install --quiet --system-certs --python "$target" --no-deps)
        "${install[@]}" --only-binary :all: --requirements "$GITHUB_ACTION_PATH/requirements.txt"
        "${install[@]}" --no-build-isolation --no-cache "$GITHUB_ACTION_PATH/.."
        repacket-venv/bin/uv pip uninstall --quiet --python "$target" uv
        # This leaves in the cache the bytecode of what a run imports, and of no more.
        PYTHONDONTWRITEBYTECODE='' "$target" -c 'import repacket.cli.session, repacket.connect,\
          repacket.queue.postgres, repacket.queue.supabase, repacket.tracker.github'

    - id: save-venv
      if: ${{ steps.restore-venv.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.plan.outputs.venv }}
        key: ${{ steps.plan.outputs.venv-key }}

    - id: restore-data
      if: ${{ steps.plan.outputs.cache-data == 'true' }}
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: |
          ${{ steps.plan.outputs.home }}/clones
          ${{ steps.plan.outputs.home }}/leads
          ${{ steps.plan.outputs.home }}/readings.sqlite
        key: repacket-data-newest # never saved, so the newest with the prefix is taken
        restore-keys: repacket-data-

    - id: review
      name: Review
      shell: bash
      env:
        ISSUE: ${{ inputs.issue }}
        ANSWER: ${{ inputs.as }}
        DRY_RUN: ${{ inputs.dry-run }}
        GH_TOKEN: ${{ inputs.github-token }}
        REPACKET_HOME: ${{ steps.plan.outputs.home }}
        LD_LIBRARY_PATH: ${{ steps.plan.outputs.libraries }}
        REPACKET_TIME_BUDGET: ${{ inputs.time-budget }}
        REPACKET_QUEUES: ${{ inputs.queue || env.REPACKET_QUEUES }}
        REPACKET_STORES: ${{ inputs.stores || env.REPACKET_STORES }}
        REPACKET_CHECKOUT: ${{ inputs.checkout || env.REPACKET_CHECKOUT }}
        SUPABASE_URL: ${{ inputs.supabase-url || env.SUPABASE_URL }}
        SUPABASE_KEY: ${{ inputs.supabase-key || env.SUPABASE_KEY }}
        REPACKET_DATABASE_URL: ${{ inputs.database-url || env.REPACKET_DATABASE_URL }}
        REPACKET_BROKER_URL: ${{ inputs.broker-url || env.REPACKET_BROKER_URL }}
        REPACKET_BROKER_TOKEN: ${{ inputs.broker-token || env.REPACKET_BROKER_TOKEN }}
        REPACKET_READER_URL: ${{ inputs.reader-url || env.REPACKET_READER_URL }}
        REPACKET_READER_MODEL: ${{ inputs.reader-model || env.REPACKET_READER_MODEL }}
        REPACKET_READER_KEY: ${{ inputs.reader-key || env.REPACKET_READER_KEY }}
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

    # The key follows the contents, so a run that changed nothing uploads nothing.
    - id: data
      name: See whether the cached data changed
      if: ${{ !cancelled() && steps.plan.outputs.cache-data == 'true' }}
      shell: bash
      env:
        REPACKET_HOME: ${{ steps.plan.outputs.home }}
      run: |
        cd "$REPACKET_HOME" 2>/dev/null || exit 0
        # Packs and indexes are named for what they hold.
        contents=$(find clones leads -type f 2>/dev/null | LC_ALL=C sort || true)
        contents+=$(sha256sum readings.sqlite 2>/dev/null || true)
        if [ -n "$contents" ]; then
          digest=$(sha256sum <<<"$contents")
          echo "key=repacket-data-${digest:0:32}" >>"$GITHUB_OUTPUT"
        fi

    - id: save-data
      if: ${{ !cancelled() && steps.data.outputs.key && steps.data.outputs.key != steps.restore-data.outputs.cache-matched-key }}
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: |
          ${{ steps.plan.outputs.home }}/clones
          ${{ steps.plan.outputs.home }}/leads
          ${{ steps.plan.outputs.home }}/readings.sqlite
        key: ${{ steps.data.outputs.key }}
