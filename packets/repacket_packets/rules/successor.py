"""The last touches that make a mended draft the successor's packet."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from repacket_packets.context import Evidence
from repacket_packets.plan import RULINGS
from repacket_packets.policy import Policy
from repacket_packets.rules.memory import OURS, chain_depth, line_id, record, without_our_evidence
from repacket_packets.rules.review import Review
from repacket_packets.rules.shape import mend_priority
from repacket_packets.values import storable, stored_size


def finish(review: Review) -> None:
    review.edit()
    payload, context, policy = review.payload, review.context, review.policy
    original = review.original.get("payload")
    earlier = record(original)
    mend_priority(review, stored=False)
    if context.peers is not None and context.now:
        payload["dedupe"] = payload["dedupe"] | dedupe_stamp(context.now)
    if review.answer and review.retypable:
        body = review.packet.get("body") or ""
        for ruling in RULINGS.values():
            body = body.replace(ruling, "")
        review.packet["body"] = f"{body.rstrip()}\n\n{RULINGS[review.answer]}".lstrip()

    has_new_evidence = any(found.lines for found in context.evidence)
    if has_new_evidence:
        payload["evidence"] = without_our_evidence(payload)
    added = payload[OURS].get("evidence") if isinstance(payload.get(OURS), dict) else None
    before = earlier.get("superseded")
    ours = {
        "replaces": review.task.id or None,
        "depth": chain_depth(original) + 1,
        "kind": review.kind,
        "answer": review.usual_answer if review.answer else earlier.get("answer"),
        "superseded": review.superseded | (before if isinstance(before, dict) else {}),
        "evidence": None if has_new_evidence else added,
    }
    payload[OURS] = {name: value for name, value in ours.items() if value}
    attach_evidence(payload, context.evidence, policy)


def dedupe_stamp(now: datetime) -> dict[str, str]:
    return {
        "checked_at": timestamp(now),
        "basis": "repacket read the queue and found no other task that should do this work.",
    }


def timestamp(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def attach_evidence(payload: dict[str, Any], evidence: Sequence[Evidence], policy: Policy) -> None:
    """Add as many lines as fit. Sources take turns, so that a long one crowds out no other."""
    by_usefulness = sorted(
        (rank, source, line)
        for source, found in enumerate(evidence)
        for rank, line in enumerate(found.lines)
    )
    seen = set(payload["evidence"])
    room = policy.max_payload_bytes - stored_size(payload) - len(',"evidence":[]')
    chosen = []
    for rank, source, text in by_usefulness:
        line = storable(text)
        cost = stored_size([line, line_id(line)])
        if line.strip() and line not in seen and cost <= room:
            seen.add(line)
            room -= cost
            chosen.append((source, rank, line))
    if lines := [line for _, _, line in sorted(chosen)]:
        payload["evidence"] = [*payload["evidence"], *lines]
        payload[OURS]["evidence"] = list(map(line_id, lines))
