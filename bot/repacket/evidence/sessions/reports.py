"""The verdict on one session, which is a line of `stall --json`.

No field takes free text, so a line that a stranger pasted is as safe to show as one of our own.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from repacket.evidence.sessions.findings import (
    EARLIEST,
    MOST_NAMES,
    Count,
    Id,
    Name,
    Project,
    Route,
    Shareable,
    Spend,
    StallFinding,
    Time,
)
from repacket.evidence.sessions.formats import FORMATS
from repacket.evidence.sessions.patterns import PATTERNS

# `working`: a turn is open and recent. `unknown`: the store cannot tell.
State = Literal["stalled", "recovered", "working", "healthy", "unknown"]

MOST_FINDINGS, TIMELINE_CELLS = 12, 40


class SessionReport(Shareable):
    store: Name  # a file's name, never its folder or a server's address
    session: Id
    format: str
    project: Project | None = None  # the name of the folder that the agent worked in
    parent: Id | None = None
    state: State
    stalled: bool
    patterns: tuple[str, ...] = Field(max_length=MOST_FINDINGS)
    recovered: tuple[str, ...] = Field(max_length=MOST_FINDINGS)
    tool_calls: Count
    first_at: Time | None = None
    last_at: Time | None = None
    last_progress_at: Time | None = None
    routes: tuple[Route, ...] = Field(default=(), max_length=MOST_NAMES)
    burnt: Spend = Spend()  # in the stall that it ends in
    inverted_pairs: Count = 0
    orphan_continuations: Count = 0
    damaged_records: Count = 0
    timeline: str = Field(default="", pattern=r"^[=~!.]*$", max_length=TIMELINE_CELLS)
    findings: tuple[StallFinding, ...] = Field(max_length=MOST_FINDINGS)

    @property
    def latest(self) -> datetime:
        return self.last_at or EARLIEST

    @property
    def stalled_since(self) -> datetime | None:
        return min((f.since for f in self.findings if f.state == "stalled"), default=None)

    @model_validator(mode="after")
    def _agrees_with_its_findings(self) -> Self:
        shown = {(finding.pattern, finding.state) for finding in self.findings}
        if self.format not in FORMATS or any(pattern not in PATTERNS for pattern, _ in shown):
            raise ValueError("it names a format or a pattern that this release does not know")
        stalls = {pattern for pattern, state in shown if state == "stalled"}
        if not (
            set(self.patterns) == stalls
            and self.stalled == (self.state == "stalled") == bool(stalls)
            and all((pattern, "recovered") in shown for pattern in self.recovered)
            and (self.recovered or self.state != "recovered")
        ):
            raise ValueError("the verdict does not match the findings")
        return self


def verdict(findings: Sequence[StallFinding], otherwise: State) -> dict[str, Any]:
    """The fields of a report that follow from its findings."""
    kept = sorted(findings, key=lambda each: each.state != "stalled")[:MOST_FINDINGS]
    patterns = dict.fromkeys(each.pattern for each in kept if each.state == "stalled")
    recovered = dict.fromkeys(
        each.pattern for each in kept if each.state == "recovered" and each.pattern not in patterns
    )
    if otherwise in ("healthy", "recovered"):
        otherwise = "recovered" if recovered else "healthy"
    return {
        "state": "stalled" if patterns else otherwise,
        "stalled": bool(patterns),
        "patterns": tuple(patterns),
        "recovered": tuple(recovered),
        "findings": tuple(kept),
    }
