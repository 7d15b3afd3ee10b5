from typing import TYPE_CHECKING, Any

import click

from repacket.cli.options import defect_option, dry_run_option, task_ids, worker_options
from repacket.cli.output import json_option, progress, warn

if TYPE_CHECKING:
    from repacket.queue.base import Ruling
    from repacket_packets.task_ids import TaskId


@click.command("answer")
@task_ids
@defect_option("Every task with an open question about this defect or cause.")
@click.option(
    "--as",
    "scope",
    type=click.Choice(["triage", "implementation", "fix"], case_sensitive=False),
    help="This is what the work is.",
)
@click.option("--unblock", is_flag=True, help="Put it back in line.")
@click.option("--retire", is_flag=True, help="Cancel it.")
@click.option("--leave", is_flag=True, help="Change nothing, and ask no more about this packet.")
@click.option("--set", "fields", metavar="PATH=VALUE", multiple=True, help="JSON or plain text.")
@click.option("--packet", metavar="FILE", help="File this packet in its place; - is stdin.")
@worker_options
@click.option("--time-budget", type=float, metavar="SECONDS", help="End cleanly after this long.")
@dry_run_option
@json_option
@click.pass_context
def command(
    context: click.Context,
    /,
    tasks: tuple["TaskId", ...],
    kinds: tuple[str, ...],
    dry_run: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Answer the questions about some tasks, or about a whole cause.

    With both TASK and --defect, only the tasks that match both are answered.

    \b
    Examples:
      repacket answer 11037 --as implementation
      repacket answer --defect nothing_to_do --retire --dry-run
      repacket answer 11040 --set implementation_repo=acme/infra
      repacket answer 11041 --packet corrected.json
    """
    from repacket.cli.session import show, stopping_cleanly
    from repacket.connect import open_worker
    from repacket.settings import load_environment, load_settings
    from repacket.worker.by_hand import answer_tasks
    from repacket.worker.questions import open_questions

    if not (tasks or kinds):
        raise click.UsageError("Name a task or a --defect. `repacket questions` lists them.")
    if flags["packet"] and len(set(tasks)) != 1:
        raise click.UsageError("--packet takes the place of one task: name it.")
    words = [flags.pop("scope"), *(w for w in ("unblock", "retire", "leave") if flags.pop(w))]
    ruling = _ruling(list(filter(None, words)), flags.pop("fields"), flags.pop("packet"))
    settings, environment = load_settings(**flags), load_environment()
    with (
        open_worker(settings, environment, dry_run=dry_run) as worker,
        stopping_cleanly(worker),
        progress("Answering") as worker.on_progress,
    ):
        chosen = set(tasks)
        if kinds:
            asked = open_questions(worker.queue, worker.settings.policy)
            matching = {one.task for one in asked if one.is_among(settings.queues, kinds)}
            chosen = chosen & matching if tasks else matching
        for task in (task for task in tasks if task not in chosen):
            warn(f"Task {task} has no open question about {' or '.join(kinds)}.")
        if not (chosen or tasks):
            warn(f"No open question is about {' or '.join(kinds)}.")
        events = answer_tasks(worker, dict.fromkeys(sorted(chosen, key=str), ruling))
        code = show(events, environment, as_json=as_json, dry_run=dry_run, explain_all=True)
    context.exit(code or int(not chosen.issuperset(tasks)))


def _ruling(words: list[str], fields: tuple[str, ...], packet: str | None) -> "Ruling":
    from repacket.worker.rulings import packet_edits, parse_edits, ruling_of
    from repacket_packets.plan import REPLIES

    if len(words) > 1 or not (words or fields or packet):
        raise click.UsageError(
            "Give one answer: --as, --unblock, --retire, --leave, --set or --packet."
        )
    edits = (packet_edits(packet) if packet else {}) | parse_edits(fields)
    return ruling_of(REPLIES.get(words[0], "implementation") if words else None, edits)
