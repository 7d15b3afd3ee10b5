"""The agent makes one call again and again, or waits without end, and learns nothing new."""

from collections.abc import Iterator

from repacket.evidence.sessions.findings import StallFinding
from repacket.evidence.sessions.patterns.base import Episode, StallPattern, cycles, episode
from repacket.evidence.sessions.progress import MINUTE, Progress, Threshold

IDENTICAL_CALLS = Threshold("identical_calls", 4)
WAITING_MINUTES = Threshold("waiting_minutes", 60.0)
SILENT_POLLS = Threshold("silent_polls", 6)


def detect(progress: Progress) -> Iterator[Episode]:
    for run in cycles(progress, 1, progress.limit(IDENTICAL_CALLS)):
        yield episode(progress, run)
    yield from _endless_wait(progress)


def _endless_wait(progress: Progress) -> Iterator[Episode]:
    """The clock starts again whenever a child does something."""
    calls = [call for call in progress.last_wait if call.at >= progress.children.last_at]
    least = progress.limit(IDENTICAL_CALLS)
    if len(calls) < least:
        return
    too_long = calls[-1].ended - calls[0].at >= progress.limit(WAITING_MINUTES) * MINUTE
    for_agents = sum(c.purpose == "poll" and "agent" in c.tool.lower() for c in calls)
    in_vain = progress.children.all_ended and for_agents >= least
    # A quiet build looks the same, so this counts only once the session has given it up.
    hung = not progress.at_work and sum(c.silent for c in calls) >= progress.limit(SILENT_POLLS)
    if too_long or in_vain or hung:
        yield Episode(calls, facts={"waiting": True, "children_ended": in_vain})


def wording(finding: StallFinding) -> str:
    if not finding.waiting:
        return "{count} {tools} calls in a row with the same arguments and no new result"
    after = ", after every child session had ended" * finding.children_ended
    return "{count} waits and polls ({tools}) with no new result" + after


PATTERN = StallPattern(
    "doom_loop", detect, wording, (IDENTICAL_CALLS, WAITING_MINUTES, SILENT_POLLS)
)
