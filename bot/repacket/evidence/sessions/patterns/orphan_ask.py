"""A question or a permission request has long had no answer."""

from collections.abc import Iterator

from repacket.evidence.sessions.patterns.base import Episode, StallPattern
from repacket.evidence.sessions.progress import MINUTE, Progress, Threshold

UNANSWERED_MINUTES = Threshold("unanswered_minutes", 30.0)


def detect(progress: Progress) -> Iterator[Episode]:
    deadline = progress.now - progress.limit(UNANSWERED_MINUTES) * MINUTE
    if asks := [call for call in progress.open_asks if call.at <= deadline]:
        yield Episode(asks)


PATTERN = StallPattern(
    "orphan_ask",
    detect,
    lambda _: "a question or permission request ({tools}) has no answer",
    (UNANSWERED_MINUTES,),
    by_absence=True,
    is_silence=True,
)
