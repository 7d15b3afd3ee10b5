"""The fleet's own rules for a packet. They check its shape, and never its meaning."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import ValidationError

from repacket_packets.keys import key_fits, pull_numbers
from repacket_packets.models import Packet
from repacket_packets.plan import DefectKind
from repacket_packets.policy import Policy
from repacket_packets.values import at, is_number, is_repo, quoted, stored_size, texts

NEVER_NULL = ("slice", "review", "implementation_repo", "max_attempts")

_TIME = re.compile(r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d(?:\.\d+)?(?:[Zz]|[+-]\d\d:\d\d)")
_MESSAGES = {
    "missing": "is missing",
    "too_short": "is empty",
    "string_too_short": "is empty",
    "string_type": "must be text",
    "string_unicode": "must be valid Unicode",
    "int_type": "must be a whole number",
    "list_type": "must be a list",
    "model_type": "must be an object",
}


class Fault(NamedTuple):
    path: str  # dotted, from the envelope
    message: str
    kind: DefectKind | None = None  # where the path alone does not tell

    def __str__(self) -> str:
        return f"{self.path} {self.message}"


def fleet_errors(packet: Mapping[str, Any], policy: Policy) -> list[str]:
    """Why the fleet would refuse to file this packet; empty if it would take it."""
    return [str(fault) for fault in faults(dict(packet), policy)]


def faults(packet: dict[str, Any], policy: Policy, *, stored: bool = False) -> list[Fault]:
    """One fault a field at most. A `stored` row may hold a few priorities that a packet may not."""
    found = list(_envelope_faults(packet, policy, stored))
    if isinstance(payload := packet.get("payload"), dict):
        found += *_payload_faults(payload, policy), *_identity_faults(payload)
        key = packet.get("dedupe_key")
        if key and isinstance(key, str) and not key_fits(key, payload, policy):
            found.append(Fault("dedupe_key", f"{quoted(key)} does not fit the kind and identity"))
    try:
        Packet.model_validate(packet)
    except ValidationError as error:
        for detail in error.errors(include_url=False, include_input=False):
            path = ".".join(part for part in detail["loc"] if isinstance(part, str))
            message = _MESSAGES.get(detail["type"]) or detail["msg"].replace("Input should", "must")
            if detail["loc"] and isinstance(detail["loc"][-1], int):
                message = "must hold only text"
            found.append(Fault(path or "packet", message))
    return list({fault.path: fault for fault in found}.values()) if found else found


def _envelope_faults(packet: dict[str, Any], policy: Policy, stored: bool) -> Iterator[Fault]:
    for name in ("title", "body"):
        if isinstance(text := packet.get(name), str) and not text.strip():
            yield Fault(name, "is empty")
    priority = packet.get("priority")
    if priority not in policy.priorities and not (stored and priority in policy.row_priorities):
        yield Fault("priority", f"must be one of {', '.join(map(str, policy.priorities))}")
    if isinstance(time := packet.get("not_before"), str) and not _is_time(time):
        yield Fault("not_before", "must be an RFC 3339 time")


def _is_time(text: str) -> bool:
    try:
        return bool(_TIME.fullmatch(text) and datetime.fromisoformat(text.upper()))
    except ValueError:
        return False


def _payload_faults(payload: dict[str, Any], policy: Policy) -> Iterator[Fault]:
    if payload.get("schema") != policy.packet_schema:
        yield Fault("payload.schema", f"must be {policy.packet_schema}")
    name = payload.get("kind")
    kind = policy.kinds.get(name) if isinstance(name, str) else None
    if kind is None:
        yield Fault("payload.kind", f"{quoted(name)} is none of {', '.join(policy.kinds)}")
    elif kind.requires and payload.get(kind.requires) is None:
        yield Fault(f"payload.{kind.requires}", "is missing")
    if not is_repo(repo := payload.get("repo")):
        yield Fault("payload.repo", "must be owner/name")
    elif not policy.allows(str(repo)):
        yield Fault("payload.repo", f"{quoted(repo)} is not an allowed repository")
    nulls = (field for field in NEVER_NULL if payload.get(field, ...) is None)
    yield from (Fault(f"payload.{field}", "is empty") for field in nulls)
    if (target := payload.get("implementation_repo")) is None:
        if "cross-repo-change" in texts(at(payload, "risk", "flags")):
            yield Fault("payload.implementation_repo", "is missing")
    elif not is_repo(target):
        yield Fault("payload.implementation_repo", "must be owner/name")
    if (size := stored_size(payload)) > policy.max_payload_bytes:
        message = f"is {size} bytes; the limit is {policy.max_payload_bytes}"
        yield Fault("payload", message, DefectKind.OVERSIZE)


def _identity_faults(payload: dict[str, Any]) -> Iterator[Fault]:
    issue = at(payload, "issue", "number")
    if issue is None and not has_other_identity(payload):
        yield Fault("payload.issue", "is missing, and so are prs, set and source")
    if "slice" in payload and at(payload, "slice", "parent_issue") not in (None, issue):
        yield Fault(
            "payload.slice.parent_issue", "must equal issue.number", DefectKind.IDENTITY_CONFLICT
        )
    if "review" in payload:
        turn, cap = at(payload, "review", "pass"), at(payload, "review", "pass_cap")
        if is_number(turn) and is_number(cap) and turn > cap:
            yield Fault("payload.review.pass", f"is {turn}, past the cap of {cap}")


def has_other_identity(payload: dict[str, Any]) -> bool:
    """Whether pull requests, a set or a finding say what the work is about, if no issue does."""
    pulls, group, finding = payload.get("prs"), payload.get("set"), at(payload, "source", "finding")
    return bool(
        (isinstance(pulls, list) and 0 < len(pulls) == len(pull_numbers(payload)))
        or (isinstance(group, dict) and group)
        or (is_number(at(payload, "source", "pr")) and isinstance(finding, str) and finding)
    )
