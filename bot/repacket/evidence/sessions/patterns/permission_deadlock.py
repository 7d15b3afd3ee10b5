"""A rule or a person keeps denying one tool."""

from collections.abc import Iterator
from itertools import groupby

from repacket.evidence.sessions.patterns.base import Episode, StallPattern, episode, refusals, tries
from repacket.evidence.sessions.progress import Progress, Threshold

DENIALS = Threshold("denials", 3)


def detect(progress: Progress) -> Iterator[Episode]:
    least = progress.limit(DENIALS)
    for calls in refusals(progress, ("denied",), least):
        for _, same_tool in groupby(calls, lambda call: call.tool):
            if tries(run := list(same_tool)) >= least:
                yield episode(progress, run)


PATTERN = StallPattern(
    "permission_deadlock", detect, lambda _: "{tools} denied {count} times in a row", (DENIALS,)
)
