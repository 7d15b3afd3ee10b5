"""What every command does to show its results."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import click

from repacket.report.text import quote

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")


def print_json(line: Mapping[str, object]) -> None:
    # An Action's log runs "##[command]" wherever it stands in a line.
    click.echo(json.dumps(line).replace("##[", "##\\u005b"))


def warn(message: str) -> None:
    click.echo(f"repacket: {quote(message, 'terminal')}", err=True)


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int | None], None]]:
    """Yield `update(done, total)`, which draws a bar on stderr if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, soft_wrap=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
