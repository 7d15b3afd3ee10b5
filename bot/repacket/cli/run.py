from typing import Any

import click

from repacket.cli.options import dry_run_option, worker_options
from repacket.cli.output import json_option, progress


@click.command("run")
@worker_options
@click.option("--time-budget", type=float, metavar="SECONDS", help="End cleanly after this long.")
@click.option("--blocked-only", is_flag=True, help="Only the blocked tasks.")
@click.option("--repairs-only", is_flag=True, help="Ask no question; leave that to a later run.")
@dry_run_option
@json_option
@click.pass_context
def command(
    context: click.Context,
    /,
    blocked_only: bool,
    repairs_only: bool,
    dry_run: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Review every task that needs it, then stop.

    The queue is the one that SUPABASE_URL and SUPABASE_KEY name, unless a flag names another.

    \b
    Examples:
      repacket run --dry-run --blocked-only
      repacket run --repairs-only
      repacket run --queue general --store ~/.local/share/opencode/opencode.db
      repacket run --embedded --issues issues/ --checkout .
    """
    from repacket.cli.session import show, stopping_cleanly
    from repacket.connect import open_worker
    from repacket.settings import load_environment, load_settings
    from repacket.worker import Selection

    settings, environment = load_settings(**flags), load_environment()
    with (
        open_worker(settings, environment, dry_run=dry_run) as worker,
        stopping_cleanly(worker),
        progress("Reviewing") as worker.on_progress,
    ):
        selection = Selection(settings.queues, blocked_only=blocked_only, repairs_only=repairs_only)
        events = worker.run(selection)
        code = show(events, environment, as_json=as_json, dry_run=dry_run)
    context.exit(code)
