"""What a run came to: a sentence for the terminal, and an Action's job summary and outputs."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from repacket.errors import BadInput
from repacket.report.text import fold, quote
from repacket.report.verdict import change_markdown, main_defect, question_markdown, reason
from repacket.results import Event, Notice, Result
from repacket_packets.plan import Plan

_COUNTS = {
    "keep": "kept",
    "relabel": "relabelled",
    "requeue": "requeued",
    "retire": "retired",
    "escalate": "escalated",
    "held": "held",
    "overtaken": "overtaken",
    "failed": "failed",
}
_EXPLAINED = ("requeue", "retire", "escalate")
# A job summary over 1 MiB is dropped whole.
_ROOM = 280_000  # bytes for each of the table, the questions and the changes
_MOST_HEALTHY = 1000
_MOST_NOTICES = 50


@dataclass
class _SummarySection:
    """Those blocks of one part of the job summary that fit."""

    blocks: list[str] = field(default_factory=list)
    room: int = _ROOM
    left_out: int = 0

    def add(self, write: Callable[[Result], str], result: Result) -> None:
        block = write(result) if self.room > 0 else ""
        self.room -= len(block.encode())
        if self.room > 0:
            self.blocks.append(block)
        else:
            self.left_out += 1

    def under(self, heading: str) -> list[str]:
        more = [f"{self.left_out} more are not shown."] if self.left_out else []
        return [f"### {heading}", *self.blocks, *more] if self.blocks else []


class Summary:
    def __init__(self, *, dry_run: bool) -> None:
        self.failed = False
        self._dry_run = dry_run
        self._counts: Counter[str] = Counter()
        self._causes: dict[str, Counter[str]] = {name: Counter() for name in _EXPLAINED}
        self._rows, self._questions, self._changes = (
            _SummarySection(),
            _SummarySection(),
            _SummarySection(),
        )
        self._healthy: list[str] = []
        self._notices: list[str] = []

    def add(self, event: Event) -> None:
        if isinstance(event, Notice):
            self.failed |= event.failure
            if len(self._notices) < _MOST_NOTICES:
                self._notices.append(f"- {quote(event.text, limit=500)}")
            return
        self.failed |= event.fate == "failed"
        self._counts[_COUNTS[event.action if event.stands else event.fate]] += 1
        if event.healthy and event.task:
            if len(self._healthy) < _MOST_HEALTHY:
                self._healthy.append(str(event.task))
        else:
            self._rows.add(_row, event)
        if event.action in _EXPLAINED:
            self._causes[event.action][_cause(event.plan)] += 1
            if event.plan.question:
                self._questions.add(_question, event)
            else:
                self._changes.add(_change, event)

    def causes(self) -> list[str]:
        """Return a line for each action, which counts its tasks by their main cause."""
        return [
            f"{_COUNTS[action].capitalize()}: "
            + ", ".join(f"{cause} {count}" for cause, count in causes.most_common())
            for action, causes in self._causes.items()
            if causes
        ]

    def sentence(self) -> str:
        counts = [f"{self._counts[name]} {name}" for name in _COUNTS.values() if self._counts[name]]
        text = (
            f"{self._counts.total()} reviewed: {', '.join(counts)}."
            if counts
            else "Nothing to review."
        )
        return f"{text} This was a dry run: nothing was written." if self._dry_run else text

    def markdown(self) -> str:
        causes = [f"- {quote(line)}" for line in self.causes()]
        blocks = ["## repacket", self.sentence(), "\n".join([*causes, *self._notices])]
        if self._rows.blocks:
            head = ["| Task | Issue | Action | Defects | Detail |", "|---|---|---|---|---|"]
            blocks.append("\n".join([*head, *self._rows.blocks]))
        if self._healthy:
            blocks.append(f"Healthy, and kept as they are: {', '.join(self._healthy)}.")
        if unlisted := self._counts.total() - len(self._rows.blocks) - len(self._healthy):
            blocks.append(f"{unlisted} more are not listed.")
        blocks += self._questions.under("Questions")
        blocks += self._changes.under("Planned changes" if self._dry_run else "Changes")
        return "\n\n".join(filter(None, blocks)) + "\n"

    def tell_runner(self, step_summary: Path | None, output: Path | None) -> None:
        counts = {"reviewed": self._counts.total()} | {n: self._counts[n] for n in _COUNTS.values()}
        outputs = "".join(f"{name}={count}\n" for name, count in counts.items())
        for path, text in ((step_summary, self.markdown()), (output, outputs)):
            try:
                if path:
                    with path.open("a", encoding="utf-8") as file:
                        file.write(text)
            except OSError as error:
                raise BadInput(f"The runner's file {path} cannot be written: {error}") from None


def _row(result: Result) -> str:
    plan = result.plan
    action = result.action if result.stands else result.fate
    detail = result.why or reason(plan)
    cells = (
        str(result.task or ""),
        str(result.issue or ""),
        f"{action} as task {result.successor}" if result.successor else action,
        ", ".join(defect.kind for defect in plan.defects),
        detail,
    )
    return f"| {' | '.join(quote(cell, limit=200) for cell in cells)} |"


def _cause(plan: Plan) -> str:
    if plan.question and plan.question.cause:
        return plan.question.cause
    return main_defect(plan) or "as_asked"


def _question(result: Result) -> str:
    return "\n".join([f"**{quote(_name(result))}**\n", *question_markdown(result.plan)])


def _change(result: Result) -> str:
    lines = "\n".join(change_markdown(result.plan, result.before or {}))
    return fold(quote(f"{_name(result)}: {result.action}", "html"), lines)


def _name(result: Result) -> str:
    task = result.task and f"Task {result.task}"
    return ", ".join(str(part) for part in (task, result.issue) if part)
