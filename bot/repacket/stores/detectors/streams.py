"""A reply broke off, and nobody was told."""

from collections.abc import Iterator

from repacket.stores.detectors.episode import Episode, followed_by, runs
from repacket.stores.detectors.waiting import is_at_work
from repacket.stores.events import Call, Compaction, Event, Prompt, Reply, Session, is_work
from repacket.stores.thresholds import Thresholds


def broken_replies(session: Session, limits: Thresholds, now: int) -> Iterator[Episode]:
    """`incomplete_stream` and `output_length`, at most one for each turn."""
    if not any(type(event) is Reply and _broke(event) for event in session.events):
        return
    for turn in runs(session.events, lambda e: not (type(e) is Prompt and e.by_person), 1):
        steps = [event for event in turn if isinstance(event, Reply | Compaction)]
        broken = [step for step in steps if isinstance(step, Reply) and _broke(step)]
        if not broken:
            continue
        last = broken[-1]
        ends_turn = last is steps[-1] and last.ending in ("cut", "length")
        replayed = _replayed_calls(turn)
        restarts = sum(
            reply.ending in ("cut", "error") and not reply.is_blank and not _went_on(reply)
            for reply, after in zip(steps, steps[1:], strict=False)
            if isinstance(reply, Reply) and isinstance(after, Reply)
        )
        if not (ends_turn or replayed or restarts):
            continue
        recovered = last.ending in ("stop", "continues") or followed_by(
            session.events,
            last,
            lambda e, last=last: is_work(e) and e.usage is not last.usage,  # type: ignore
        )
        if not recovered and is_at_work(session, limits, now):
            continue
        if recovered and last.is_blank and not (replayed or restarts):
            continue  # one empty attempt, and then work
        at_limit = ends_turn and last.ending == "length"
        yield Episode(
            "output_length" if at_limit else "incomplete_stream",
            [last] if at_limit else broken,
            recovered,
            {"restarts": restarts + sum(r.restarts for r in broken), "replayed_calls": replayed},
        )


def _broke(reply: Reply) -> bool:
    return reply.ending in ("cut", "length", "error") or reply.restarts > 0


def _went_on(reply: Reply) -> bool:
    """Some providers give no reason beside tool calls; the next step is then no restart."""
    return reply.ending == "cut" and reply.called and reply.usage.output > 0


def _replayed_calls(turn: list[Event]) -> int:
    """Calls that had run, and that ran again as the first thing after a break."""
    ran: set[int] = set()
    replayed, broke, replaying = 0, False, False
    for event in turn:
        if isinstance(event, Reply):
            replaying = replaying or broke
            broke = event.ending in ("cut", "error") and not _went_on(event)
            restarted = event.restarts > 0
            within: set[int] = set()
        elif isinstance(event, Call) and is_work(event):
            replaying = replaying and event.request in ran
            replayed += replaying or (restarted and event.request in within)
            ran.add(event.request)
            within.add(event.request)
    return replayed
