"""What the commands that review tasks share: showing a run's events, and ending it cleanly."""

import math
import signal
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager

import click

from repacket.cli.output import print_json, warn
from repacket.report.summary import Summary
from repacket.report.terminal import result_lines
from repacket.results import Event, Notice
from repacket.settings import Environment
from repacket.worker import Worker
from repacket.worker.deadline import Budget


@contextmanager
def stopping_cleanly(worker: Worker) -> Iterator[None]:
    """End between two steps, on SIGTERM or Ctrl-C, or when the time budget is spent.

    A second Ctrl-C does not wait for the step. Either way, all that is held is released.
    """
    received: list[int] = []

    def stop(number: int, frame: object) -> None:
        if number == signal.SIGINT and received:
            raise KeyboardInterrupt
        received.append(number)

    worker.budget = Budget(worker.settings.time_budget or math.inf)
    worker.should_stop = lambda: bool(received)
    previous = {number: signal.signal(number, stop) for number in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if signal.SIGINT in received:
        raise click.Abort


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
    run = None
    try:
        for event in events:
            summary.add(event)
            run = run if isinstance(event, Notice) else event.run or run
            if isinstance(event, Notice):
                warn(event.text)
            elif as_json:
                print_json(event.as_json())
                if event.fate == "failed":
                    warn(f"Task {event.task} was left as it is: {event.why}")
            elif explain_all or not event.healthy:
                click.echo("\n".join(result_lines(event)), err=event.fate == "failed")
    finally:
        if isinstance(events, Generator):
            events.close()  # so that it releases its leases while the queue is still open
        summary.tell_runner(environment.github_step_summary, environment.github_output)
    if run:
        click.echo(f"This is run {run}. To revert it: repacket undo --run {run}", err=True)
    click.echo("\n".join([*summary.causes(), summary.sentence()]), err=True)
    return int(summary.failed)
