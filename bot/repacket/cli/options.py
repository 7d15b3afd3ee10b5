"""Options that several commands share. Each has the name of the setting that it overrides."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def _together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


queue_options = _together(
    click.option("--database-url", metavar="URL", help="Reach the queue by a Postgres URL."),
    click.option("--broker-url", metavar="URL", help="Reach the queue through its HTTP broker."),
    click.option("--embedded", is_flag=True, default=None, help="Use a local queue, to rehearse."),
)

source_options = _together(
    click.option("--issues", type=_FOLDER, help="A folder of N.json files, in place of GitHub."),
    click.option("--checkout", type=_FOLDER, help="Read code here, not in a cached clone."),
    click.option("--store", "stores", metavar="PATH", multiple=True, help="A session store."),
)

worker_options = _together(
    queue_options,
    source_options,
    click.option("--queue", "queues", metavar="NAME", multiple=True, help="Only this queue."),
    click.option("--lease", type=float, metavar="SECONDS", help="How long a claim lasts [600]."),
    click.option("--max-repairs", type=int, metavar="N", help="Repairs in one run [100]."),
    click.option(
        "--release-stalled",
        is_flag=True,
        default=None,
        help="Put a task back in line if its worker's session has stalled.",
    ),
    click.option(
        "--no-brake",
        "brake",
        is_flag=True,
        callback=lambda context, option, given: {"enabled": False} if given else None,
        help="Let one rule change a large share of the queue.",
    ),
)

dry_run_option = click.option("--dry-run", is_flag=True, help="Show the plan; write nothing.")
