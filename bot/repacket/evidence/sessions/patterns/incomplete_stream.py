"""A reply broke off, began again, or lacks the tool call that it stopped for."""

from collections.abc import Iterator
from itertools import pairwise, takewhile
from operator import eq

from repacket.evidence.sessions.events import Call, Compaction, Event, Reply
from repacket.evidence.sessions.findings import StallFinding
from repacket.evidence.sessions.patterns.base import Episode, StallPattern, turns_with
from repacket.evidence.sessions.progress import Progress, Threshold

RESTARTS = Threshold("restarts", 5, least=1)


def detect(progress: Progress) -> Iterator[Episode]:
    for turn in turns_with(progress, lambda r: r.restarts > 0 or r.ending in ("cut", "error")):
        yield from _in_turn(progress, turn)
    last = progress.last_word
    meant_to_call = last and (last.promised_call or last.written_call == "markup")
    if last and meant_to_call and not (last.called or progress.at_work):
        yield Episode([last], facts={"lost_call": True})


def _in_turn(progress: Progress, turn: list[Event]) -> Iterator[Episode]:
    steps = [event for event in turn if isinstance(event, Reply | Compaction)]
    broken = [s for s in steps if isinstance(s, Reply) and (_failed(s) or s.restarts)]
    if not broken:
        return
    last = broken[-1]
    replayed = _replayed_calls(turn)
    # A request that failed before any output, and was sent again, is an ordinary retry.
    restarts = sum(reply.restarts for reply in broken) + sum(
        isinstance(reply, Reply) and isinstance(after, Reply) and _failed(reply)
        for reply, after in pairwise(steps)
        if not (isinstance(reply, Reply) and reply.is_blank)
    )
    recovered = last.ending in ("stop", "continues") or progress.got_past(last)
    ends_turn = last is steps[-1] and last.ending == "cut" and not (recovered and last.is_blank)
    may_go_on = not recovered and progress.at_work and restarts < progress.limit(RESTARTS)
    if (ends_turn or replayed or restarts) and not may_go_on:
        yield Episode(broken, recovered, {"restarts": restarts, "replayed_calls": replayed})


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
        elif isinstance(event, Call) and _ran(event):
            replayed += restarted and event.request in in_reply
            requests.append(event.request)
            in_reply.add(event.request)
    stretches = pairwise([*sorted(breaks), len(requests)])
    return replayed + sum(_replay(requests[:at], requests[at:end]) for at, end in stretches)


def _ran(call: Call) -> bool:
    return call.outcome not in ("open", "aborted") and call.purpose != "wait"


def _replay(before: list[int], after: list[int]) -> int:
    """A replay starts the turn again, or repeats its last calls. Any other repeat is just work."""
    from_start = sum(takewhile(bool, map(eq, before, after)))
    lengths = range(min(len(before), len(after)), from_start, -1)
    return next(
        (n for n in lengths if before[-n] == after[0] and before[-n:] == after[:n]), from_start
    )


def wording(finding: StallFinding) -> str:
    if finding.lost_call:
        return "a reply stopped for a tool call that never came"
    return "a reply's stream broke off"


PATTERN = StallPattern("incomplete_stream", detect, wording, (RESTARTS,))
