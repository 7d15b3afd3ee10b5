"""The last touches that make a mended packet the successor's."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from repacket_packets.context import Evidence
from repacket_packets.draft import Draft
from repacket_packets.facts import Facts
from repacket_packets.mapping import WRITTEN, TableMapping
from repacket_packets.plan import RULINGS
from repacket_packets.policy import Policy
from repacket_packets.record import OURS, chain_depth, line_id, record, without_our_evidence
from repacket_packets.rules.finding import Finding
from repacket_packets.values import storable, stored_size, texts

READ_THE_THREAD = (
    "Read the issue's whole thread before you change code. If someone with write access objects to"
    " the change, stop and say so."
)


def successor(
    packet: Draft, facts: Facts, policy: Policy, findings: Sequence[Finding], repairs: Sequence[str]
) -> Draft:
    context, filed = facts.context, facts.filed.payload
    payload, earlier = (filed if policy.table else {}) | packet.payload, record(filed)
    if context.peers is not None and context.now and not policy.table:
        payload["dedupe"] = payload["dedupe"] | dedupe_stamp(context.now)
    body = _body(packet, facts, policy)
    # In a table without a body, what the next worker must be told leads the evidence.
    told = body if policy.table and not policy.table.body else ""
    has_place = not policy.table or "evidence" in filed
    has_new_evidence = has_place and (told or any(found.lines for found in context.evidence))
    if has_new_evidence:
        payload["evidence"] = without_our_evidence(payload, may_be_empty=bool(policy.table))
    superseded = {name: old for each in findings for name, old in each.superseded.items()}
    before = earlier.get("superseded")
    is_ruled = facts.retype or facts.answer == "unblock"
    ours = {
        "replaces": facts.task.id or None,
        "depth": chain_depth(filed) + 1,
        "kind": packet.kind,
        "repairs": list(dict.fromkeys([*texts(earlier.get("repairs")), *map(str, repairs)])),
        "answer": policy.scope_of(packet.kind) if is_ruled else earlier.get("answer"),
        "superseded": superseded | (before if isinstance(before, dict) else {}),
        "evidence": None if has_new_evidence else packet.get(f"payload.{OURS}.evidence"),
    }
    payload[OURS] = {name: value for name, value in ours.items() if value}
    if has_new_evidence:
        attach_evidence(payload, context.evidence, policy, first=told)
    packet = packet.patched({"payload": payload} | ({"body": body} if body else {}))
    return _in_place(packet, facts, policy.table) if policy.table else packet


def _in_place(packet: Draft, facts: Facts, table: TableMapping) -> Draft:
    """Only the changes that the table has a place for. A title changes only by an answer."""
    paths = [path for path in WRITTEN if table.can_write(path) and path != "title"]
    paths += [f"payload.{OURS}", *(["title"] if table.title and "title" in facts.edited else [])]
    return facts.filed.patched({p: value for p in paths if (value := packet.get(p)) is not None})


def _body(packet: Draft, facts: Facts, policy: Policy) -> str:
    """The body, with what the next worker must be told of this repair."""
    body = "".join(packet.texts("body"))
    if not policy.retypes(packet.kind):
        return body
    if facts.retype:
        told = RULINGS[facts.retype]
    elif packet.kind == policy.fix_kind and _is_promoted(packet, facts, policy):
        told = READ_THE_THREAD
    else:
        return body
    for earlier in (*RULINGS.values(), READ_THE_THREAD):
        body = body.replace(earlier, "")
    return f"{body.rstrip()}\n\n{told}".lstrip()


def _is_promoted(packet: Draft, facts: Facts, policy: Policy) -> bool:
    paths = ("payload.acceptance", "payload.scope.exclude")
    has_other_work = facts.thread and any(packet.get(p) != facts.packet.get(p) for p in paths)
    return policy.spell_kind(facts.packet.kind) != packet.kind or bool(has_other_work)


def dedupe_stamp(now: datetime) -> dict[str, str]:
    return {
        "checked_at": timestamp(now),
        "basis": "repacket read the queue and found no other task that should do this work.",
    }


def timestamp(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def attach_evidence(
    payload: dict[str, Any], evidence: Sequence[Evidence], policy: Policy, first: str = ""
) -> None:
    """Add as many lines as fit. Sources take turns, so that a long one crowds out no other."""
    by_usefulness = sorted(
        (rank, source, line)
        for source, lines in enumerate([(first,), *(found.lines for found in evidence)])
        for rank, line in enumerate(lines)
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
