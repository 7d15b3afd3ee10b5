"""Nothing happens, and the turn does not end, unless it is cut off at last."""

from collections.abc import Iterator

from repacket.evidence.sessions.patterns.base import Episode, StallPattern
from repacket.evidence.sessions.progress import Progress


def detect(progress: Progress) -> Iterator[Episode]:
    session = progress.session
    silent = session.turn_open and session.events and not progress.at_work
    if silent and not (session.maybe_stopped or progress.open_asks):
        calls = progress.running_calls
        yield Episode(calls or session.events[-1:], facts={"open_call": bool(calls)})
    elif progress.before_cut_off:
        yield Episode([progress.before_cut_off])


PATTERN = StallPattern(
    "no_terminal_event",
    detect,
    lambda _: "the turn did not finish, and nothing has happened since",
    by_absence=True,
    is_silence=True,
)
