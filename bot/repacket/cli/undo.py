from typing import Any

import click

from repacket.cli.options import queue_options, source_options
from repacket.cli.output import json_option, print_json, warn
from repacket.errors import BadInput, Refused


@click.command("undo")
@click.argument("task", type=click.IntRange(1, 2**63 - 1))
@queue_options
@source_options
@json_option
@click.pass_context
def command(context: click.Context, /, task: int, as_json: bool, **flags: Any) -> None:
    """Revert a repair; the bot will not make it again.

    TASK is the task that was repaired or retired, or its successor.

    \b
    Example:
      repacket undo 11037
    """
    from contextlib import closing

    from repacket.connect import open_queue, open_worker
    from repacket.settings import load_environment, load_settings

    settings, environment = load_settings(**flags), load_environment()
    with closing(open_queue(settings, environment)) as queue:
        try:
            record = queue.undo(task)
        except Refused as error:
            raise Refused(f"Nothing was undone: {error}.") from None
        original = record.before
        if as_json:
            print_json(
                {"task": original.id, "status": original.status, "successor": record.successor}
            )
        else:
            click.echo(f"The old packet is back as task {original.id}, which is {original.status}.")
        if not record.issue:
            return
        if settings.embedded and not settings.issues:
            # The repair may have been rehearsed on a folder, and GitHub know nothing of it.
            warn(f"The next run updates {record.issue}.")
            return
        try:
            with open_worker(settings, environment, repo=record.issue.repo) as worker:
                notices = list(worker.deliver({record.issue}))
        except BadInput as error:
            warn(f"The next run updates {record.issue}. {error}")
            return
    for notice in notices:
        warn(notice.text)
    context.exit(int(any(notice.failure for notice in notices)))
