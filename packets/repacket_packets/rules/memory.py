"""What the bot remembers: an answer holds, an undo holds, and nothing is repaired for ever."""

import zlib
from typing import Any

from repacket_packets.context import Context, PastChange
from repacket_packets.plan import Answer
from repacket_packets.rules.review import Ask, Review
from repacket_packets.task import Task
from repacket_packets.values import at, is_number, texts

OURS = "repacket"  # the one payload key that is ours


def record(payload: Any) -> dict[str, Any]:
    """What we wrote into this packet. The fleet copies a triage's payload into its fix, record
    and all, so a record counts only under the kind that it was written for."""
    found = at(payload, OURS)
    return found if isinstance(found, dict) and found.get("kind") == payload.get("kind") else {}


def chain_depth(payload: Any) -> int:
    depth = record(payload).get("depth")
    return depth if isinstance(depth, int) and is_number(depth) else 0


def line_id(line: str) -> str:
    return f"{zlib.crc32(line.encode('utf-8', 'surrogatepass')):08x}"


def without_our_evidence(payload: dict[str, Any]) -> Any:
    evidence, added = payload.get("evidence"), set(texts(at(payload, OURS, "evidence")))
    if not added or not isinstance(evidence, list):
        return evidence
    own = [line for line in evidence if not (isinstance(line, str) and line_id(line) in added)]
    return own or evidence


def given_answer(task: Task, packet: dict[str, Any], context: Context) -> Answer | None:
    """The answer given just now, or earlier for this very packet and not yet acted on."""
    if context.answer:
        return context.answer
    for past in reversed(context.history):
        if past.task == task.id and _same_packet(past, packet):
            return past.answer if past.action == "answer" else None
    return None


def undone(review: Review) -> PastChange | None:
    """Our last change to this packet, if a person took it back."""
    for past in reversed(review.context.history):
        if past.action != "answer" and _same_packet(past, review.original):
            return past if past.undone and not review.context.answer else None
    return None


def _same_packet(past: PastChange, packet: dict[str, Any]) -> bool:
    return all(past.packet.get(name) == packet.get(name) for name in ("dedupe_key", "payload"))


def _earlier_filings(review: Review) -> list[PastChange]:
    """The times that we took a feeder's packet with this key out of the queue."""
    if chain_depth(review.original.get("payload")):
        return []
    return [
        past
        for past in review.context.history
        if past.action != "answer"
        and not past.undone
        and past.packet.get("dedupe_key") == review.original.get("dedupe_key")
        and not chain_depth(past.packet.get("payload"))
    ]


def repaired_before(review: Review) -> bool:
    """Whether we have already replaced a packet with this key, kind and criteria."""
    return any(
        past.action == "requeue"
        and all(
            at(past.packet, "payload", name) == at(review.original, "payload", name)
            for name in ("kind", "acceptance")
        )
        for past in _earlier_filings(review)
    )


def ask_if_refiled(review: Review, *, allowed: int) -> None:
    """Past the `allowed` number of refilings, it is ping-pong with a feeder."""
    refilings = len(_earlier_filings(review))
    if refilings > allowed and not review.context.answer:
        review.note("ping_pong", f"The same key has been filed {refilings + 1} times.")
        review.ask(
            "A feeder files this packet again each time that it is taken out of the queue.",
            "Which feeder files it? Correct that first, and then deal with the packet once more.",
            review.usual_answer,
        )


def ask_if_chain_ends(review: Review) -> None:
    """A repair that did not help is not followed by another one unasked."""
    payload = review.original.get("payload")
    depth = chain_depth(payload)
    if review.context.answer or not depth:
        return
    if review.task.packet_blocked:
        reason = "This task is already a repair, and it was blocked again."
    elif review.repaired and depth >= review.policy.max_chain:
        reason = f"This work has been repaired {depth} times in a row."
    else:
        return
    question = "Should it go back in line? If its packet is wrong, file a corrected one instead."
    review.asks.insert(0, Ask(reason, question, review.usual_answer))
