"""What every command does to show its results."""

import json
import logging
import sys
import traceback
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import click

from repacket.report.text import quote, redact_json
from repacket_packets.text.redact import redact

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")


def print_json(line: Mapping[str, object], *, whole: Collection[str] = ("repaired",)) -> None:
    """Print a line, redacted but for the `whole` keys: a packet to be fed back must not change."""
    line = {key: value if key in whole else redact_json(value) for key, value in line.items()}
    # An Action's log runs "##[command]" wherever it stands in a line.
    click.echo(json.dumps(line).replace("##[", "##\\u005b"))


def warn(message: str) -> None:
    click.echo(f"repacket: {quote(message, 'terminal')}", err=True)


def redact_logs() -> None:
    """Redact every log record and traceback of this process, the libraries' too."""
    logging.setLogRecordFactory(_RedactedRecord)
    sys.excepthook = lambda kind, error, trace: sys.stderr.write(_traceback(error))


class _RedactedRecord(logging.LogRecord):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if self.exc_info and (error := self.exc_info[1]):
            self.exc_text = _traceback(error)  # a formatter takes this in place of its own

    def getMessage(self) -> str:  # noqa: N802
        return redact(super().getMessage())


def _traceback(error: BaseException) -> str:
    return quote("".join(traceback.format_exception(error)), "terminal")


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
