from typing import Any

import click

from repacket.cli.options import queue_options
from repacket.cli.output import json_option, print_json


@click.command("report")
@queue_options
@json_option
def command(as_json: bool, **flags: Any) -> None:
    """Sum up defects, repairs and what still waits.

    \b
    Example:
      repacket report
    """
    from contextlib import closing
    from dataclasses import asdict

    from repacket.connect import open_queue
    from repacket.report.overview import overview, overview_lines
    from repacket.settings import load_environment, load_settings

    with closing(open_queue(load_settings(**flags), load_environment())) as queue:
        summed = overview(queue.records(), queue.backlog())
    if as_json:
        print_json(asdict(summed))
    else:
        click.echo("\n".join(overview_lines(summed)))
