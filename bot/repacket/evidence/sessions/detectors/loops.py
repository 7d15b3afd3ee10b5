"""The agent is busy, and learns nothing new."""

from collections.abc import Iterator

from repacket.evidence.sessions.detectors.episode import Episode, episode, runs
from repacket.evidence.sessions.events import (
    Call,
    Compaction,
    Event,
    Reply,
    Session,
    is_way_out,
    since_last,
)
from repacket.evidence.sessions.thresholds import Thresholds


def repeated_calls(session: Session, limits: Thresholds, now: int) -> Iterator[Episode]:
    """`doom_loop` is a cycle of one call, `alternating_loop` of several."""
    for calls in runs(session.events, _is_unpaced_call, 2):
        keys = [(call.request, call.result) for call in calls if type(call) is Call]
        if len(set(keys)) == len(keys):
            continue
        for period in range(1, limits.longest_cycle + 1):
            least = limits.identical_calls if period == 1 else period * limits.cycle_repeats
            echoes = [i for i in range(period, len(keys)) if keys[i] == keys[i - period]]
            for start, stop in _stretches(echoes, least - period):
                run, cycle = calls[start - period : stop], keys[start - period : start]
                if period == 1:
                    yield episode(session, "doom_loop", run)
                elif all(cycle != cycle[turn:] + cycle[:turn] for turn in range(1, period)):
                    yield episode(session, "alternating_loop", run, cycle=period)


def _is_unpaced_call(event: Event) -> bool | None:
    if type(event) is Call:
        if event.purpose in ("wait", "poll"):
            return False
        return None if event.outcome in ("open", "aborted") else True
    return False if type(event) is Reply and event.is_answer else None


def _stretches(numbers: list[int], least: int) -> Iterator[tuple[int, int]]:
    """The ranges of `least` consecutive numbers or more."""
    start = 0
    for end, number in enumerate(numbers, 1):
        if end == len(numbers) or numbers[end] != number + 1:
            if end - start >= least:
                yield numbers[start], number + 1
            start = end


def overflow_loop(session: Session, limits: Thresholds, now: int) -> Iterator[Episode]:
    """Reading again what it read before a compaction is no progress."""
    if sum(type(event) is Compaction for event in session.events) < limits.compactions:
        return
    seen: dict[tuple[int, int], Call] = {}

    def is_progress(event: Event) -> bool:
        if isinstance(event, Call) and is_way_out(event):
            return seen.setdefault((event.request, event.result), event) is event
        return is_way_out(event)

    def belongs(event: Event) -> bool | None:
        if isinstance(event, Compaction):
            return None if event.manual else True
        return False if is_progress(event) else None

    found = list(runs(session.events, belongs, limits.compactions))
    stuck = since_last(session.events, is_progress)  # now that `seen` holds each first sight
    for run in found:
        yield Episode("overflow_loop", run, id(run[-1]) not in stuck)
