"""`payload.repacket`: what a successor remembers of the repairs that led to it."""

import zlib
from typing import Any

from repacket_packets.values import at, is_number, texts

OURS = "repacket"  # the one payload key that is ours


def record(payload: Any) -> dict[str, Any]:
    """What we wrote into this packet.

    The fleet copies a triage's payload into its fix, record and all, so a record counts only
    under the kind that it was written for.
    """
    found = at(payload, OURS)
    return found if isinstance(found, dict) and found.get("kind") == payload.get("kind") else {}


def chain_depth(payload: Any) -> int:
    depth = record(payload).get("depth")
    return depth if isinstance(depth, int) and is_number(depth) else 0


def line_id(line: str) -> str:
    return f"{zlib.crc32(line.encode('utf-8', 'surrogatepass')):08x}"


def without_our_evidence(payload: dict[str, Any], *, may_be_empty: bool = False) -> Any:
    evidence, added = payload.get("evidence"), set(texts(at(payload, OURS, "evidence")))
    if not added or not isinstance(evidence, list):
        return evidence
    own = [line for line in evidence if not (isinstance(line, str) and line_id(line) in added)]
    return own if own or may_be_empty else evidence
