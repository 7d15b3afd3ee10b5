"""The context fills up again and again, with no progress between."""

from collections.abc import Iterator

from repacket.evidence.sessions.events import Attempt, Call, Compaction, Event, Prompt
from repacket.evidence.sessions.findings import StallFinding
from repacket.evidence.sessions.patterns.base import Episode, StallPattern
from repacket.evidence.sessions.progress import Progress, Threshold, runs, since_last

COMPACTIONS = Threshold("compactions", 3)


def detect(progress: Progress) -> Iterator[Episode]:
    least = progress.limit(COMPACTIONS)
    if sum(row.overflowed for row in progress.session.attempts) >= least:
        yield from _overflows(progress, least)
    if len(progress.compactions) >= least:
        yield from _compactions(progress, least)


def _overflows(progress: Progress, least: int) -> Iterator[Episode]:
    def belongs(row: Attempt) -> bool | None:
        return False if progress.is_productive(row) else row.overflowed or None

    for run in runs(progress.session.attempts, belongs, least):
        yield Episode(run, progress.got_past_attempt(run[-1]))


def _compactions(progress: Progress, least: int) -> Iterator[Episode]:
    """Reading again what it read before a compaction is no progress."""
    news: set[Event] = {
        w for w in progress.work if progress.is_way_out(w) and w not in progress.stale
    }
    nudged = False

    def belongs(event: Event) -> bool | None:
        nonlocal nudged
        if isinstance(event, Compaction):
            return None if event.manual else True
        if isinstance(event, Prompt):
            nudged = event in progress.nudges
        return False if event in news and (isinstance(event, Call) or not nudged) else None

    stuck = since_last(progress.events, news.__contains__)
    for run in runs(progress.events, belongs, least):
        yield Episode(run, run[-1] not in stuck)


def wording(finding: StallFinding) -> str:
    if finding.record_kind == "route_attempt":
        return "{count} context overflows with no productive attempt between"
    return "{count} compactions with no progress between"


PATTERN = StallPattern("overflow_loop", detect, wording, (COMPACTIONS,))
