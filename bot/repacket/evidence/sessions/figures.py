"""Figures over many sessions. The models that did not stall are the control group."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from repacket.evidence.sessions.findings import Route
from repacket.evidence.sessions.reports import SessionReport, State


@dataclass(slots=True)
class Tally:
    sessions: int = 0
    stalled: int = 0
    recovered: int = 0
    tokens: int = 0  # burnt while stalled


@dataclass(slots=True)
class Figures:
    """Add reports as they come; none is kept."""

    states: Counter[State] = field(default_factory=Counter)
    routes: dict[Route, Tally] = field(default_factory=dict)
    counted: set[str] = field(default_factory=set)  # two stores may hold one session
    tokens: int = 0  # burnt while stalled
    usd: float = 0
    inverted_pairs: int = 0
    orphan_continuations: int = 0

    @classmethod
    def of(cls, reports: Iterable[SessionReport]) -> "Figures":
        figures = cls()
        for report in reports:
            figures.add(report)
        return figures

    def add(self, report: SessionReport) -> None:
        if report.session in self.counted:
            return
        self.counted.add(report.session)
        self.states[report.state] += 1
        self.tokens += report.burnt.tokens
        self.usd += report.burnt.usd or 0
        self.inverted_pairs += report.inverted_pairs
        self.orphan_continuations += report.orphan_continuations
        # A stall counts against the model that was in use, and only in the session that shows it.
        blamed = {
            state: next(
                (f.route for f in report.findings if f.state == state and not f.child), None
            )
            for state in ("stalled", "recovered")
        }
        for route in dict.fromkeys((*report.routes, *filter(None, blamed.values()))):
            tally = self.routes.setdefault(route, Tally())
            tally.sessions += 1
            if route == blamed["stalled"]:
                tally.stalled += 1
                tally.tokens += report.burnt.tokens
            elif route == blamed["recovered"]:
                tally.recovered += 1

    def worst_routes(self) -> list[tuple[Route, Tally]]:
        return sorted(self.routes.items(), key=lambda row: (-row[1].stalled, -row[1].sessions))
