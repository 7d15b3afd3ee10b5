import sys
from pathlib import Path
from typing import Any

import click

from repacket.cli.options import queue_options
from repacket.cli.output import warn
from repacket.report.text import quote


@click.command("init")
@queue_options
@click.option("--print", "print_only", is_flag=True, help="Print the SQL; do nothing else.")
@click.option("--with-queue", is_flag=True, help="Also install a queue, where there is none.")
@click.option("--only", type=click.Choice(["schema", "files"]), help="Do just this half.")
@click.option("--action", metavar="OWNER/REPO@REF", help="Where the workflows find repacket.")
@click.option("--notify", is_flag=True, help="Add the trigger that `serve --listen` wakes on.")
@click.option(
    "--dispatch", metavar="OWNER/REPO", help="Add a trigger that starts this repository's workflow."
)
@click.option(
    "--dispatch-for",
    metavar="OWNER/REPO",
    multiple=True,
    help="Another repository whose tasks that workflow reviews.",
)
@click.option(
    "--remove", is_flag=True, help="Remove the triggers and the schema, with its history."
)
def command(
    print_only: bool,
    with_queue: bool,
    only: str | None,
    action: str | None,
    notify: bool,
    dispatch: str | None,
    dispatch_for: tuple[str, ...],
    remove: bool,
    **flags: Any,
) -> None:
    """Install or upgrade the schema, and write the settings and workflows.

    Run it at the top of your repository. It overwrites no file, and is safe to run again. Only
    --notify and --dispatch add anything to a table of the fleet's. In a database without the
    fleet's queue, it proposes a [table] for a table of your own.

    \b
    Examples:
      repacket init --database-url postgresql://localhost/fleet
      repacket init --with-queue --database-url postgresql://localhost/empty
      repacket init --print > supabase/migrations/20260101000000_repacket.sql
      repacket init --only files --action OWNER/REPO@COMMIT
    """
    from repacket.setup.files import action_reference

    adds_more = with_queue or notify or dispatch is not None
    if only == "files" and (print_only or adds_more):
        raise click.UsageError("--only files runs no SQL, and prints none.")
    if dispatch_for and dispatch is None:
        raise click.UsageError("--dispatch-for needs --dispatch.")
    if remove and (only or action or adds_more):
        raise click.UsageError("--remove goes only with --print, or with the way to the queue.")
    if remove:
        _remove(flags, print_only=print_only)
        return
    uses = action_reference(action)
    if only != "files":
        _install(
            flags,
            dispatch,
            dispatch_for,
            with_queue=with_queue,
            notify=notify,
            print_only=print_only,
        )
    if print_only:
        return
    if only != "schema":
        _write_files(uses)
    click.echo("Next: repacket doctor")


def _install(
    flags: dict[str, Any],
    dispatch: str | None,
    dispatch_for: tuple[str, ...],
    *,
    with_queue: bool,
    notify: bool,
    print_only: bool,
) -> None:
    from repacket.repos import api_url
    from repacket.settings import load_environment, load_settings
    from repacket.setup.database import NoQueue, dispatch_target, install, setup_script

    settings, environment = load_settings(**flags), load_environment()
    target = (
        {} if dispatch is None else dispatch_target(api_url(environment), dispatch, dispatch_for)
    )
    new_queue = with_queue and not settings.embedded  # which has one from the start
    script = setup_script(settings.policy, with_queue=new_queue, notify=notify, dispatch=target)
    if print_only:
        click.echo(script, nl=False)
        return
    try:
        triggers = notify or bool(target)
        click.echo(
            install(settings, environment, script, with_queue=new_queue, adds_triggers=triggers)
        )
    except NoQueue as error:
        click.echo(quote(error.proposal, "terminal"), nl=bool(error.proposal))
        raise
    if new_queue:
        click.echo(
            "The queue is in the schema `agent`. On Supabase, add `agent` and `repacket` to the "
            "exposed schemas. To file a task: repacket issue N --enqueue"
        )
    if notify:
        click.echo("Added the trigger repacket_notify, for `repacket serve --listen`.")
    if dispatch:
        click.echo(
            f"Added a trigger that starts the workflow of {dispatch}. Give it a token that may "
            "write that repository's contents:\n"
            f"  select vault.create_secret('TOKEN', 'repacket_github_token:{dispatch}');"
        )


def _write_files(uses: str | None) -> None:
    from repacket.repos import own_repo
    from repacket.settings import load_environment
    from repacket.setup.files import PLACEHOLDER, starter_files, write_new

    unfilled = False
    for path, text in starter_files(own_repo(load_environment(), None), uses):
        written = write_new(path, text)
        unfilled |= written and PLACEHOLDER in text
        click.echo(f"Wrote {path}." if written else f"Kept {path}, which was there already.")
    if unfilled:
        warn("Fill in the last `uses:` line of each workflow: --action was not given.")
    if not Path(".git").exists():
        warn("This is not the top of a repository, where GitHub looks for workflows.")
    click.echo(
        "After you push, check that the schedule is on, as in a fork it is not: "
        "gh workflow enable repacket-schedule.yml"
    )


def _remove(flags: dict[str, Any], *, print_only: bool) -> None:
    from repacket.settings import load_settings
    from repacket.setup.database import removal_script, remove

    if print_only:
        click.echo(removal_script(), nl=False)
        return
    if sys.stdin.isatty():
        click.confirm("No repair can be undone after this. Remove repacket's schema?", abort=True)
    click.echo(remove(load_settings(**flags)))
    click.echo("No file was deleted. Delete repacket.toml and .github/workflows/repacket-*.yml.")
