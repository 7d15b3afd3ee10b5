from pathlib import Path
from typing import Any

import click

from repacket.cli.options import queue_options
from repacket.cli.output import warn


@click.command("init")
@queue_options
@click.option("--print", "print_only", is_flag=True, help="Print the SQL; do nothing else.")
@click.option("--only", type=click.Choice(["schema", "files"]), help="Do just this half.")
@click.option("--action", metavar="OWNER/REPO@REF", help="Where the workflows find repacket.")
@click.option("--notify", is_flag=True, help="Add the trigger that `serve --listen` wakes on.")
@click.option(
    "--dispatch", metavar="OWNER/REPO", help="Add a trigger that starts this repository's workflow."
)
def command(
    print_only: bool,
    only: str | None,
    action: str | None,
    notify: bool,
    dispatch: str | None,
    **flags: Any,
) -> None:
    """Install or upgrade the schema, and write the settings and workflows.

    Run it at the top of your repository. It overwrites no file, and is safe to run again. Only
    --notify and --dispatch add anything to a table of the fleet's.

    \b
    Examples:
      repacket init --database-url postgresql://localhost/fleet
      repacket init --print > supabase/migrations/20260101000000_repacket.sql
      repacket init --only files --action OWNER/REPO@COMMIT
    """
    from repacket.queue.schema import install_script
    from repacket.repos import api_url, own_repo
    from repacket.settings import load_environment, load_settings
    from repacket.setup.files import PLACEHOLDER, action_reference, starter_files, write_new
    from repacket.setup.install import install
    from repacket.setup.triggers import dispatch_url, trigger_scripts

    if only == "files" and (print_only or notify or dispatch):
        raise click.UsageError("--only files runs no SQL, and prints none.")
    environment = load_environment()
    dispatch_to = None if dispatch is None else dispatch_url(api_url(environment), dispatch)
    triggers = trigger_scripts(notify=notify, dispatch_to=dispatch_to)
    if print_only:
        click.echo("\n".join([install_script(), *triggers]), nl=False)
        return

    uses = action_reference(action)
    if only != "files":
        click.echo(install(load_settings(**flags), environment, triggers))
    if notify:
        click.echo("Added the trigger repacket_notify, for `repacket serve --listen`.")
    if dispatch:
        click.echo(
            "Added the trigger repacket_dispatch. Give it a token that may write the contents of "
            f"{dispatch}:\n  select vault.create_secret('TOKEN', 'repacket_github_token');"
        )
    if only != "schema":
        unfilled = False
        for path, text in starter_files(own_repo(environment, None), uses):
            written = write_new(path, text)
            unfilled |= written and PLACEHOLDER in text
            click.echo(f"Wrote {path}." if written else f"Kept {path}, which was there already.")
        if unfilled:
            warn("Fill in the last `uses:` line of each workflow: --action was not given.")
        if not Path(".git").exists():
            warn("This is not the top of a repository, where GitHub looks for workflows.")
    click.echo("Next: repacket doctor")
