"""A reply broke off, and nobody was told."""

from collections.abc import Iterator
from itertools import pairwise, takewhile
from operator import eq

from repacket.evidence.sessions.detectors.episode import Episode, runs
from repacket.evidence.sessions.detectors.waiting import is_at_work
from repacket.evidence.sessions.events import (
    Call,
    Compaction,
    Event,
    Prompt,
    Reply,
    Session,
    is_work,
)
from repacket.evidence.sessions.thresholds import Thresholds


def broken_replies(session: Session, limits: Thresholds, now: int) -> Iterator[Episode]:
    """`incomplete_stream` and `output_length`, at most one for each turn."""
    if not any(_broke(event) for event in session.events if type(event) is Reply):
        return
    for turn in runs(session.events, lambda e: not (type(e) is Prompt and e.by_person), 1):
        steps = [event for event in turn if isinstance(event, Reply | Compaction)]
        broken = [step for step in steps if isinstance(step, Reply) and _broke(step)]
        if not broken:
            continue
        last = broken[-1]
        ends_turn = last is steps[-1] and last.ending in ("cut", "length")
        replayed = _replayed_calls(turn)
        # A request that failed before any output, and was sent again, is an ordinary retry.
        restarts = sum(
            isinstance(reply, Reply)
            and isinstance(after, Reply)
            and _failed(reply)
            and not reply.is_blank
            for reply, after in pairwise(steps)
        )
        if not (ends_turn or replayed or restarts):
            continue
        recovered = last.ending in ("stop", "continues") or id(last) not in session.since_work
        if not recovered and is_at_work(session, limits, now):
            continue
        if recovered and last.is_blank and not (replayed or restarts):
            continue  # one empty attempt, and then work
        if ends_turn and last.ending == "length":
            yield Episode("output_length", [last], recovered, {"replayed_calls": replayed})
        else:
            restarts += sum(reply.restarts for reply in broken)
            facts = {"restarts": restarts, "replayed_calls": replayed}
            yield Episode("incomplete_stream", broken, recovered, facts)


def _broke(reply: Reply) -> bool:
    return reply.ending in ("cut", "length", "error") or reply.restarts > 0


def _failed(reply: Reply) -> bool:
    return reply.ending in ("cut", "error")


def _replayed_calls(turn: list[Event]) -> int:
    """Calls that had run, and that ran again as the first thing after a break."""
    requests: list[int] = []
    breaks: set[int] = set()  # how many calls had run by each
    in_reply: set[int] = set()
    replayed, failed, restarted = 0, False, False
    for event in turn:
        if isinstance(event, Reply):
            if failed:
                breaks.add(len(requests))
            failed, restarted, in_reply = _failed(event), event.restarts > 0, set()
        elif isinstance(event, Call) and is_work(event):
            replayed += restarted and event.request in in_reply
            requests.append(event.request)
            in_reply.add(event.request)
    stretches = pairwise([*sorted(breaks), len(requests)])
    return replayed + sum(_replay(requests[:at], requests[at:end]) for at, end in stretches)


def _replay(before: list[int], after: list[int]) -> int:
    """A replay starts the turn again, or repeats its last calls. Any other repeat is just work."""
    from_start = sum(takewhile(bool, map(eq, before, after)))
    lengths = range(min(len(before), len(after)), from_start, -1)
    return next(
        (n for n in lengths if before[-n] == after[0] and before[-n:] == after[:n]), from_start
    )
