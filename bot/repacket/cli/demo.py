"""`repacket demo`: watch one repair on stand-ins."""

import click

from repacket.cli.output import json_option, print_json, warn


@click.command("demo")
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Watch one repair, with no account and no network.

    A mis-typed task is repaired on a throwaway Postgres, git repository and session store.

    \b
    Example:
      repacket demo
    """
    from pathlib import Path
    from tempfile import TemporaryDirectory

    from repacket.demo.play import play
    from repacket.results import Notice

    with TemporaryDirectory(prefix="repacket-demo-") as folder:
        events = play(Path(folder), lambda text: click.echo(text, err=as_json))
    failed = False
    for event in events:
        if isinstance(event, Notice):
            warn(event.text)
            failed |= event.failure
            continue
        if as_json:
            print_json(event.as_json())
        if not event.stands:
            warn(f"Task {event.task} was left as it is: {event.why}")
            failed = True
    context.exit(int(failed))
