from dataclasses import asdict
from typing import Any

import click

from repacket.cli.options import queue_options, source_options
from repacket.cli.output import json_option, print_json
from repacket.report.text import quote

_COLOURS = {"ok": "green", "warning": "yellow", "error": "red", "skipped": None}


@click.command("doctor")
@queue_options
@source_options
@click.option("--queue", "queues", metavar="NAME", multiple=True, help="Only this queue.")
@json_option
@click.pass_context
def command(context: click.Context, /, as_json: bool, **flags: Any) -> None:
    """Check a set-up, and say how to mend what is wrong.

    Give it the flags and the environment that you give `run`. It writes nothing, and exits with 2
    if it finds an error.

    \b
    Examples:
      repacket doctor
      repacket doctor --checkout . --store ~/.local/share/opencode/opencode.db
    """
    from repacket.setup.doctor import examine_setup

    errors = 0
    for diagnosis in examine_setup(flags):
        errors += diagnosis.status == "error"
        if as_json:
            print_json(asdict(diagnosis))
            continue
        status = click.style(f"{diagnosis.status:8}", fg=_COLOURS[diagnosis.status])
        click.echo(f"{status} {diagnosis.check:12} {quote(diagnosis.detail, 'terminal')}")
        if diagnosis.remedy:
            click.echo(f"{'':21} {quote(diagnosis.remedy, 'terminal')}")
    context.exit(2 if errors else 0)
