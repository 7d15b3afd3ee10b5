"""What the bot's own past forbids: an undo holds, and nothing is repaired for ever."""

from collections.abc import Collection, Iterator

from repacket_packets.context import PastChange
from repacket_packets.draft import Draft
from repacket_packets.facts import Facts
from repacket_packets.plan import DefectKind
from repacket_packets.policy import Policy
from repacket_packets.record import chain_depth, record
from repacket_packets.rules.finding import Ask, Finding, going_ahead
from repacket_packets.values import at, texts

BLOCKED_AGAIN = "This task is already a repair, and it was blocked again."

_ONCE_MORE = ("fix", "unblock", "triage", "retire", "leave")


def undone(facts: Facts) -> PastChange | None:
    """Our last change to this packet, if a person took it back."""
    for past in reversed(facts.context.history):
        if past.action != "answer" and past.is_of(facts.filed.fields):
            return past if past.undone and not facts.context.answer else None
    return None


def _earlier_filings(facts: Facts) -> list[PastChange]:
    """The times that we took a feeder's packet with this key out of the queue."""
    if chain_depth(facts.filed.payload):
        return []
    return [
        past
        for past in facts.context.history
        if past.action != "answer"
        and not past.undone
        and past.packet.get("dedupe_key") == facts.filed.get("dedupe_key")
        and (facts.task.own_fields is None or past.is_of(facts.filed.fields))  # it has no keys
        and not chain_depth(past.packet.get("payload"))
    ]


def refiled(facts: Facts, *, allowed: int, answers: tuple[str, ...]) -> Iterator[Finding]:
    """Past the `allowed` number of refilings, it is ping-pong with a feeder."""
    refilings = len(_earlier_filings(facts))
    if refilings > allowed and not facts.context.answer:
        ask = Ask(
            "A feeder files this packet again each time that it is taken out of the queue.",
            "Which feeder files it? Correct that first, and then deal with the packet once more.",
            answers,
        )
        detail = f"The same key has been filed {refilings + 1} times."
        yield Finding(DefectKind.PING_PONG, detail, ask=ask)


def ping_pong(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """A packet with the key, kind and criteria of one that we replaced is not replaced again."""
    replaced_before = any(
        past.action == "requeue"
        and all(
            at(past.packet, "payload", name) == facts.filed.payload.get(name)
            for name in ("kind", "acceptance")
        )
        for past in _earlier_filings(facts)
    )
    return refiled(facts, allowed=0 if replaced_before else 1, answers=_in_line(packet, policy))


def end_of_chain(
    packet: Draft, facts: Facts, policy: Policy, repairs: Collection[str]
) -> Iterator[Finding]:
    """Each kind of repair is made once along a chain, and the chain has a limit."""
    depth = chain_depth(facts.filed.payload)
    if facts.context.answer or not depth or not repairs:
        return
    earlier = texts(record(facts.filed.payload).get("repairs"))
    # A record of the first format does not list its repairs, so any of them may be a repeat.
    is_repeat = not earlier or not set(earlier).isdisjoint(repairs)
    if facts.task.status == "blocked" and is_repeat:
        reason = BLOCKED_AGAIN
    elif depth >= policy.max_chain:
        reason = f"This work has been repaired {depth} times in a row."
    else:
        return
    question = "Should it go back in line? If its packet is wrong, set the field that is."
    ask = Ask(reason, question, _in_line(packet, policy), facts.task.blocker)
    yield Finding(DefectKind.BLOCKED_AGAIN, ask=ask)


def _in_line(packet: Draft, policy: Policy) -> tuple[str, ...]:
    """The replies, led by the one that lets this repair through."""
    return tuple(dict.fromkeys((going_ahead(packet, policy), *_ONCE_MORE)))
