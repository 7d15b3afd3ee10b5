import sys
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click

from repacket.cli.options import defect_option, worker_options
from repacket.cli.output import json_option, print_json, warn
from repacket.errors import BadInput
from repacket.report.text import quote

if TYPE_CHECKING:
    from repacket.queue.base import Ruling
    from repacket.results import Event
    from repacket.worker import Worker
    from repacket.worker.questions import OpenQuestion

_WORDS = {
    word[0]: word for word in ("fix", "triage", "unblock", "retire", "leave", "set", "packet")
}
_FLAGS = {"fix": "--as implementation", "triage": "--as triage"}


@click.command("questions")
@defect_option("Only those about this defect or cause.")
@click.option("-i", "--interactive", is_flag=True, help="Answer them now, with one key each.")
@worker_options
@json_option
@click.pass_context
def command(
    context: click.Context,
    /,
    kinds: tuple[str, ...],
    interactive: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """List the open questions, by cause.

    \b
    Examples:
      repacket questions
      repacket questions --defect unconfirmed -i
    """
    from repacket.cli.session import show
    from repacket.connect import open_queue, open_worker
    from repacket.settings import load_environment, load_settings
    from repacket.worker.questions import open_questions

    if interactive and (as_json or not sys.stdin.isatty()):
        raise BadInput("-i needs a terminal, and no --json. In a script, use `repacket answer`.")
    settings, environment = load_settings(**flags), load_environment()
    with closing(open_queue(settings, environment)) as queue:
        every = open_questions(queue, settings.policy)
        asked = _by_cause([one for one in every if one.is_among(settings.queues, kinds)])
        if interactive and asked:
            with open_worker(settings, environment) as worker:
                events = _walk(worker, asked)
                code = show(events, environment, as_json=False, dry_run=False, explain_all=True)
            context.exit(code)
    if as_json:
        for one in asked:
            print_json(one.as_json())
    else:
        click.echo("\n".join(_listing(asked, every)))


def _by_cause(asked: Sequence["OpenQuestion"]) -> list["OpenQuestion"]:
    """The commonest cause first."""
    counts = Counter(one.cause for one in asked)
    return sorted(asked, key=lambda one: (-counts[one.cause], one.cause, one.task))


def _listing(asked: Sequence["OpenQuestion"], every: Sequence["OpenQuestion"]) -> Iterator[str]:
    for cause, count in Counter(one.cause for one in asked).items():
        group = [one for one in asked if one.cause == cause]
        yield click.style(f"{_safe(cause)} ({count})", bold=True, fg="yellow")
        for one in group:
            yield from (f"  {line}" for line in _lines(one))
            yield f"    answers: {_safe(', '.join(one.answers))}"
            yield f"    such as: {_safe(one.question.command)}"
        shared = (word for word in group[0].answers if all(word in one.answers for one in group))
        if count > 1 and (word := next((word for word in shared if " " not in word), None)):
            # --defect also takes the questions in which this is a defect and not the cause.
            is_exact = sum(one.is_among((), [cause]) for one in every) == count
            which = f"--defect {cause}" if is_exact else " ".join(str(one.task) for one in group)
            yield f"  all {count}: repacket answer {_safe(which)} {_FLAGS.get(word, f'--{word}')}"
        yield ""
    if asked:
        yield f"{len(asked)} open. `repacket questions -i` takes one key for each."
    else:
        yield "No question is open."


def _lines(one: "OpenQuestion") -> Iterator[str]:
    days = (datetime.now(UTC) - one.asked_at).days if one.asked_at else 0
    heading = (f"task {one.task}", one.issue, days > 0 and f"asked {days} d ago")
    named = _safe(", ".join(str(part) for part in heading if part))
    yield ": ".join(filter(None, (click.style(named, bold=True), _safe(one.title, 120))))
    yield f"  {_safe(one.reason)}"
    if one.question.quote:
        yield f"  > {_safe(one.question.quote)}"
    yield f"  {_safe(one.question.text)}"


def _walk(worker: "Worker", asked: Sequence["OpenQuestion"]) -> Iterator["Event"]:
    """Each answer is committed at once. The issues are updated at the end, as that is slow."""
    from repacket.results import Result
    from repacket.worker.by_hand import answer_tasks

    waiting, issues = deque(asked), set()
    while waiting:
        one = waiting[0]
        click.echo(click.style(f"\n{_safe(one.cause)} ({len(waiting)} left)", fg="yellow"))
        found = (f"  {_safe(d.kind)}: {_safe(d.detail, 300)}" for d in one.plan.defects)
        heading, *rest = _lines(one)
        click.echo("\n".join([heading, *found, *rest]))
        try:
            ruling, for_all = _choose(one)
        except BadInput as error:
            warn(str(error))
            continue
        except (KeyboardInterrupt, EOFError, click.Abort):
            break
        group = [other for other in waiting if other.cause == one.cause] if for_all else [one]
        waiting = deque(other for other in waiting if other not in group)
        rulings = {other.task: ruling for other in group if ruling}
        for event in answer_tasks(worker, rulings, deliver=False):
            yield event
            if not isinstance(event, Result):
                continue
            issues.add(event.issue)
            if event.stands and event.plan.question and not for_all:
                waiting.appendleft(one._replace(plan=event.plan, question=event.plan.question))
            elif event.refusal and not (event.stands or for_all):
                waiting.appendleft(one)
    yield from worker.deliver(set(filter(None, issues)))


def _choose(one: "OpenQuestion") -> tuple["Ruling | None", bool]:
    """The answer, or None to skip, and whether it is for the whole cause. `q` raises Abort."""
    from repacket.worker.rulings import packet_edits, parse_edits, ruling_of
    from repacket_packets.plan import REPLIES

    offered = [answer.partition(" ")[0] for answer in one.answers]
    words = dict.fromkeys([*offered, "set", "packet", "next", "quit"])
    menu = " ".join(f"[{word[0]}]{word[1:]}" for word in words)
    click.echo(f"  {menu} (a capital: the whole cause) ", nl=False)
    key = ""
    while key.lower() not in (*(word[0] for word in words), "\r", "\n", " ") or key in ("S", "P"):
        key = click.getchar()
    word = _WORDS.get(key.lower())
    click.echo(word or "")
    if key.lower() == "q":
        raise click.Abort
    if word == "packet":
        return ruling_of(None, packet_edits(click.prompt("  file"))), False
    if word == "set":
        paths = [a[4:].removesuffix("=VALUE") for a in one.answers if a.startswith("set ")]
        fields = [f"{path}={click.prompt(f'  {_safe(path)}')}" for path in paths]
        return ruling_of(None, parse_edits(fields or [click.prompt("  PATH=VALUE")])), False
    return ruling_of(REPLIES[word], {}) if word else None, key.isupper()


def _safe(text: str, limit: int | None = None) -> str:
    return quote(" ".join(text.split()), "terminal", limit=limit)
