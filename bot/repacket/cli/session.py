"""What `run` and `issue` share: showing a run's events, and ending it cleanly."""

import signal
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Event as Flag

import click

from repacket.cli.output import print_json, warn
from repacket.report.summary import Summary
from repacket.report.terminal import result_lines
from repacket.results import Event, Notice
from repacket.settings import Environment
from repacket.worker import Worker

_SCAN_SHARE = 0.6  # of a time budget; the rest is for the repairs that the scan found


@contextmanager
def stopping_cleanly(worker: Worker) -> Iterator[None]:
    """End between two steps, on SIGTERM or when the time budget is spent."""
    asked = Flag()
    budget = worker.settings.time_budget or float("inf")
    deadline = time.monotonic() + budget
    worker.scan_until = time.monotonic() + _SCAN_SHARE * budget
    worker.should_stop = lambda: asked.is_set() or time.monotonic() > deadline
    previous = signal.signal(signal.SIGTERM, lambda number, frame: asked.set())
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def show(
    events: Iterable[Event],
    environment: Environment,
    *,
    as_json: bool,
    dry_run: bool,
    explain_all: bool = False,
) -> int:
    """Print each event as it comes, and tell an Action's runner; return the exit code."""
    summary = Summary(dry_run=dry_run)
    try:
        for event in events:
            summary.add(event)
            if isinstance(event, Notice):
                warn(event.text)
            elif as_json:
                print_json(event.as_json())
                if event.fate == "failed":
                    warn(f"Task {event.task} was left as it is: {event.why}")
            elif explain_all or not event.healthy:
                click.echo("\n".join(result_lines(event)), err=event.fate == "failed")
    finally:
        summary.tell_runner(environment.github_step_summary, environment.github_output)
    click.echo(summary.sentence(), err=True)
    return int(summary.failed)
