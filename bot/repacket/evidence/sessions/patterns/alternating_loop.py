"""A cycle of calls comes round with the same results."""

from collections.abc import Iterator

from repacket.evidence.sessions.findings import StallFinding
from repacket.evidence.sessions.patterns.base import Episode, StallPattern, cycles, episode
from repacket.evidence.sessions.progress import Progress, Threshold

CYCLE_REPEATS = Threshold("cycle_repeats", 3)
LONGEST_CYCLE = Threshold("longest_cycle", 8, most=20)


def detect(progress: Progress) -> Iterator[Episode]:
    for period in range(2, progress.limit(LONGEST_CYCLE) + 1):
        for run in cycles(progress, period, period * progress.limit(CYCLE_REPEATS)):
            cycle = [(call.request, call.result) for call in run[:period]]
            is_shortest = all(cycle != cycle[turn:] + cycle[:turn] for turn in range(1, period))
            if is_shortest:
                yield episode(progress, run, cycle=period)


def wording(finding: StallFinding) -> str:
    return f"{{count}} calls in a cycle of {finding.cycle} ({{tools}}) with no new result"


PATTERN = StallPattern("alternating_loop", detect, wording, (CYCLE_REPEATS, LONGEST_CYCLE))
