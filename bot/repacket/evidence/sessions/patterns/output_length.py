"""A turn ends on the output limit, or in a reply that only repeats itself."""

from collections.abc import Iterator, Sequence

from repacket.evidence.sessions.events import Compaction, Event, Reply
from repacket.evidence.sessions.findings import StallFinding
from repacket.evidence.sessions.patterns.base import Episode, StallPattern, episode, turns_with
from repacket.evidence.sessions.progress import Progress


def detect(progress: Progress) -> Iterator[Episode]:
    for turn in turns_with(progress, _overran):
        if (last := _last_reply(turn)) and _overran(last):
            found = episode(progress, [last], repeats_itself=last.repeats_itself)
            if not (last.is_blank if found.recovered else progress.at_work):
                yield found


def _last_reply(turn: Sequence[Event]) -> Reply | None:
    """An abort before the model's next word clears no runaway, as it clears no loop of calls."""
    aborted = False
    for event in reversed(turn):
        if isinstance(event, Compaction):
            break
        if isinstance(event, Reply):
            if not (event.ending == "aborted" and event.is_blank):
                return event if event.repeats_itself or not aborted else None
            aborted = True
    return None


def _overran(reply: Reply) -> bool:
    return reply.ending == "length" or (reply.repeats_itself and not reply.called)


def wording(finding: StallFinding) -> str:
    if finding.repeats_itself:
        return "the turn ended in a reply that repeats itself"
    return "the turn ended on the output limit"


PATTERN = StallPattern("output_length", detect, wording)
