"""`repacket report`: where defects come from, and how the repairs fared."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import click

from repacket.queue.base import Backlog, Record
from repacket.report.text import quote
from repacket_packets.task import Task


@dataclass(frozen=True)
class Overview:
    defects: Mapping[str, int]  # tasks, by kind of defect
    feeders: Mapping[str, Mapping[str, int]]  # the same, for each feeder
    actions: Mapping[str, int]
    successors: Mapping[str, int]  # by their status now, or `undone`
    questions: list[dict[str, object]]
    undelivered: list[dict[str, object]]


def overview(records: Iterable[Record], backlog: Backlog) -> Overview:
    # A task that was reviewed twice has still had each defect once.
    found: dict[tuple[int, str], str] = {}
    actions: Counter[str] = Counter()
    successors: Counter[str] = Counter()
    for record in records:
        actions[record.plan.action] += 1
        found |= {(record.before.id, d.kind): _feeder(record.before) for d in record.plan.defects}
        if record.successor:
            successors["undone" if record.undone else record.successor_status or "deleted"] += 1
    feeders: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for (_, kind), feeder in found.items():
        feeders[feeder][kind] += 1
    return Overview(
        defects=dict(Counter(kind for _, kind in found).most_common()),
        feeders={name: dict(kinds.most_common()) for name, kinds in sorted(feeders.items())},
        actions=dict(actions.most_common()),
        successors=dict(successors.most_common()),
        questions=[
            {"task": task, **plan.question.model_dump(), "reason": plan.reason}
            for task, plan in backlog.questions.items()
            if plan.question
        ],
        undelivered=[
            entry.model_dump() | {"issue": str(entry.issue)} for entry in backlog.deliveries
        ],
    )


def overview_lines(summed: Overview) -> Iterator[str]:
    sections = {
        "Defects by kind": _counts(summed.defects),
        "Defects by feeder": [
            f"{sum(kinds.values()):>6}  {feeder}: "
            + ", ".join(f"{kind} {count}" for kind, count in kinds.items())
            for feeder, kinds in summed.feeders.items()
        ],
        "Actions": _counts(summed.actions),
        "Repaired tasks, as they are now": _counts(summed.successors),
        "Open questions": [
            f"  task {asked['task']}: {asked['reason']}\n    {asked['text']}\n    {asked['command']}"
            for asked in summed.questions
        ],
        "Issues not yet updated": [
            f"  {entry['issue']}: {'set aside' if entry['set_aside'] else 'waiting'}"
            + (f" ({entry['error']})" if entry["error"] else "")
            for entry in summed.undelivered
        ],
    }
    if not any(sections.values()):
        yield "repacket has found no defect on this queue, and nothing is waiting."
    for title, lines in sections.items():
        if lines:
            yield click.style(title, bold=True)
            yield from (quote(line, "terminal") for line in lines)


def _counts(counts: Mapping[str, int]) -> list[str]:
    return [f"{count:>6}  {name}" for name, count in counts.items()]


def _feeder(task: Task) -> str:
    """A packet need not say who filed it; its queue is the next best sign."""
    payload = task.payload if isinstance(task.payload, dict) else {}
    if payload.get("triage_follow_on"):
        return "triage follow-on"
    origin = payload.get("origin")
    return origin[:80] if origin and isinstance(origin, str) else f"unnamed, on {task.queue}"
