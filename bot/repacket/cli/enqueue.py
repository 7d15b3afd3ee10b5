from typing import Any

import click

from repacket.cli.options import queue_options
from repacket.cli.output import json_option, print_json, warn
from repacket.errors import BadInput, Refused

_BLOCKER = "The packet is defective."  # it names no remedy, as no worker has asked for one


@click.command("enqueue")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--blocked", is_flag=True, help="Then block each as a worker would (embedded only).")
@queue_options
@json_option
@click.pass_context
def command(
    context: click.Context, /, files: tuple[str, ...], blocked: bool, as_json: bool, **flags: Any
) -> None:
    """Put packets in the queue as they are.

    A FILE holds a JSON object, an array or JSONL; - is standard input.

    \b
    Examples:
      repacket enqueue packet.json
      repacket enqueue --embedded --blocked mistyped.json
    """
    from contextlib import closing

    from repacket.connect import open_queue
    from repacket.packet_files import read_packets
    from repacket.queue.embedded import EmbeddedQueue
    from repacket.settings import load_environment, load_settings

    settings = load_settings(**flags)
    if blocked and not settings.embedded:
        raise BadInput("--blocked is for rehearsals: it needs --embedded.")
    code = 0
    with closing(open_queue(settings, load_environment())) as queue:
        for entry in read_packets(files):
            if entry.packet is None:
                warn(f"{entry.where}: {entry.error}")
                code = BadInput.exit_code
                continue
            try:
                task = queue.enqueue(entry.packet)
                if blocked and isinstance(queue, EmbeddedQueue) and not task.packet_blocked:
                    queue.block(task.id, _BLOCKER)
            except Refused as error:
                warn(f"{entry.where}: the queue did not take it: {error}")
                code = max(code, error.exit_code)
                continue
            if as_json:
                print_json({"task": task.id})
            else:
                click.echo(f"task {task.id}")
    context.exit(code)
