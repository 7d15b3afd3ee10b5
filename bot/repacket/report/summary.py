"""What a run came to: a sentence for the terminal, and an Action's job summary and outputs."""

from collections import Counter
from pathlib import Path

from repacket.errors import BadInput
from repacket.report.text import quote
from repacket.results import Event, Notice, Result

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
# A job summary over 1 MiB is dropped whole.
_MOST_ROWS = 500
_MOST_HEALTHY = 1000
_MOST_NOTICES = 50


class Summary:
    def __init__(self, *, dry_run: bool) -> None:
        self.failed = False
        self._dry_run = dry_run
        self._counts: Counter[str] = Counter()
        self._rows: list[str] = []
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
        elif len(self._rows) < _MOST_ROWS:
            self._rows.append(_row(event))

    def sentence(self) -> str:
        counts = [f"{self._counts[name]} {name}" for name in _COUNTS.values() if self._counts[name]]
        text = (
            f"{self._counts.total()} reviewed: {', '.join(counts)}."
            if counts
            else "Nothing to review."
        )
        return f"{text} This was a dry run: nothing was written." if self._dry_run else text

    def markdown(self) -> str:
        blocks = ["## repacket", self.sentence(), "\n".join(self._notices)]
        if self._rows:
            head = ["| Task | Issue | Action | Defects | Detail |", "|---|---|---|---|---|"]
            blocks.append("\n".join([*head, *self._rows]))
        if self._healthy:
            blocks.append(f"Healthy, and kept as they are: {', '.join(self._healthy)}.")
        if unlisted := self._counts.total() - len(self._rows) - len(self._healthy):
            blocks.append(f"{unlisted} more are not listed.")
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
    detail = result.why or (plan.question.text if plan.question else plan.reason)
    cells = (
        str(result.task or ""),
        str(result.issue or ""),
        f"{action} as task {result.successor}" if result.successor else action,
        ", ".join(defect.kind for defect in plan.defects),
        detail,
    )
    return f"| {' | '.join(quote(cell, limit=200) for cell in cells)} |"
