from typing import TYPE_CHECKING, Any

import click

from repacket.cli.options import queue_options, source_options, task_ids
from repacket.cli.output import json_option, print_json, warn
from repacket.errors import BadInput, Refused

if TYPE_CHECKING:
    from repacket.queue.base import Record, TaskQueue
    from repacket.results import Notice
    from repacket.settings import Environment, Settings
    from repacket_packets.issue import IssueRef
    from repacket_packets.task_ids import TaskId


@click.command("undo")
@task_ids
@click.option("--run", metavar="ID", help="Every change of that run.")
@click.option("--last-run", is_flag=True, help="Every change of the last run that made any.")
@queue_options
@source_options
@json_option
@click.pass_context
def command(
    context: click.Context,
    /,
    tasks: tuple["TaskId", ...],
    run: str | None,
    last_run: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Revert repairs; the bot will not make them again.

    A TASK is one that was repaired or retired, or its successor. A refusal stops no other.

    \b
    Examples:
      repacket undo 11037 11040
      repacket undo --last-run
    """
    from contextlib import closing

    from repacket.connect import open_queue
    from repacket.settings import load_environment, load_settings

    if sum(map(bool, (tasks, run, last_run))) != 1:
        raise click.UsageError("Name tasks, or give --run ID, or --last-run.")
    settings, environment = load_settings(**flags), load_environment()
    with closing(open_queue(settings, environment)) as queue:
        wanted = [(task, None) for task in dict.fromkeys(tasks)] or _changes_of(queue, run)
        undone = []
        for task, record in wanted:
            try:
                undone.append(queue.undo(task, record))
            except Refused as error:
                what = f"Task {task} was not" if len(wanted) > 1 else "Nothing was"
                warn(f"{what} undone: {error}.")
            else:
                _tell(undone[-1], as_json=as_json)
        issues = sorted({record.issue for record in undone if record.issue})
        failed = _deliver(issues, settings, environment)
    context.exit(int(failed or len(undone) < len(wanted)))


def _changes_of(queue: "TaskQueue", run: str | None) -> list[tuple["TaskId", Any]]:
    """The task and the record of each change that still stands, newest first."""
    changes = [record for record in queue.records() if record.is_change and record.run]
    run = run.strip() if run else changes[-1].run if changes else None
    made = [record for record in changes if record.run == run]
    if not made:
        which = f"the run {run}" if run else "any run"
        raise Refused(f"Nothing was undone: no change by {which} is recorded.")
    if all(record.undone for record in made):
        raise Refused(f"Nothing was undone: the changes of the run {run} are undone already.")
    return [(record.before.id, record.id) for record in reversed(made) if not record.undone]


def _tell(record: "Record", *, as_json: bool) -> None:
    original = record.before
    if as_json:
        print_json({"task": original.id, "status": original.status, "successor": record.successor})
    else:
        click.echo(f"The old packet is back as task {original.id}, which is {original.status}.")


def _deliver(issues: list["IssueRef"], settings: "Settings", environment: "Environment") -> bool:
    """Returns whether that failed."""
    from repacket.connect import open_worker

    notices: list[Notice] = []
    for repo in dict.fromkeys(issue.repo for issue in issues):
        own = [issue for issue in issues if issue.repo == repo]
        later = (
            f"The next run updates {own[0] if len(own) == 1 else f'{len(own)} issues of {repo}'}."
        )
        if settings.embedded and not settings.issues:
            warn(later)  # the repair may have been rehearsed, and GitHub know nothing of it
            continue
        try:
            with open_worker(settings, environment, repo=repo) as worker:
                notices += worker.deliver(own)
        except BadInput as error:
            warn(f"{later} {error}")
    for notice in notices:
        warn(notice.text)
    return any(notice.failure for notice in notices)
