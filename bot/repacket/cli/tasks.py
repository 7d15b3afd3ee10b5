from typing import Any

import click

from repacket.cli.options import queue_options
from repacket.cli.output import json_option, print_json
from repacket.report.text import quote

_PACKET = ("title", "body", "payload", "dedupe_key")  # for `check` and `enqueue` to read


@click.command("tasks")
@click.option("--queue", "names", metavar="NAME", multiple=True, help="Only this queue.")
@click.option("--status", "statuses", metavar="STATUS", multiple=True, help="Only this status.")
@queue_options
@json_option
def command(names: tuple[str, ...], statuses: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """List the queue's tasks.

    \b
    Examples:
      repacket tasks --status blocked
      repacket tasks --json | repacket check -
    """
    from contextlib import closing

    from repacket.connect import open_queue
    from repacket.settings import load_environment, load_settings

    with closing(open_queue(load_settings(**flags), load_environment())) as queue:
        for task in queue.tasks():
            if (names and task.queue not in names) or (statuses and task.status not in statuses):
                continue
            kind = task.payload.get("kind") if isinstance(task.payload, dict) else None
            if as_json:
                row = task.model_dump(mode="json", exclude={"id"})
                print_json({"task": task.id, "kind": kind, **row}, whole=_PACKET)
            else:
                line = f"{task.id:>7}  {task.status:<10} {kind or '-'!s:<17} {task.title}"
                click.echo(quote(line.replace("\n", " "), "terminal", limit=200))
