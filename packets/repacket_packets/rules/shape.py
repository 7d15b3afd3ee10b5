"""Defects of shape: what the fleet refuses at enqueue, or blocks at claim."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from repacket_packets.draft import Draft
from repacket_packets.facts import Facts
from repacket_packets.keys import key_fits
from repacket_packets.plan import DefectKind, Retype
from repacket_packets.policy import Policy
from repacket_packets.record import without_our_evidence
from repacket_packets.rules.finding import FIX_OR_NOT, Ask, Finding, setting
from repacket_packets.rules.identity import identity_conflict, rekeyed
from repacket_packets.rules.promotion import obstacles
from repacket_packets.task import issue_ref
from repacket_packets.text.references import issue_url, named_by_key
from repacket_packets.validator import Fault, faults, has_other_identity
from repacket_packets.values import is_blank, one_line, quoted, stored_size

CHECKED_BY_CRITERIA = "The pull request shows how each criterion was checked"
STANDARD_EXCLUSION = "Work beyond the acceptance criteria"

_MOST_TO_SET = 4  # fields that a person is asked for one by one
_Filling = tuple[str, Any, str]  # a path, a value for it or None, and where that is from
_KINDS_BY_PATH = {
    "priority": DefectKind.BAD_PRIORITY,
    "dedupe_key": DefectKind.BAD_DEDUPE_KEY,
    "payload.implementation_repo": DefectKind.MISSING_TARGET_REPO,
}


def misplaced_fields(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """The packet is in shape by now; this tells what that took."""
    return (Finding(DefectKind.MISPLACED_FIELD, told, {}) for told in facts.reshaped)


def unknown_kind(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    given, kind = packet.kind, policy.spell_kind(packet.kind)
    if kind and kind != given:
        detail = f"The kind {quoted(given)} is spelt {kind}."
        yield Finding(DefectKind.UNKNOWN_KIND, detail, {"payload.kind": kind})
    elif not kind and (found := _kind_meant(packet, facts, policy)):
        meant, why = found
        kind = policy.kind_for(meant)
        yield Finding(
            DefectKind.UNKNOWN_KIND,
            f"The kind was {quoted(given)}; {why} it {kind}.",
            {"payload.kind": kind},
            superseded={"kind": packet.payload.get("kind")},
        )
        if meant == "implementation" and not facts.retype:
            is_guess = policy.alias(given) is None
            yield from obstacles(DefectKind.UNKNOWN_KIND, facts, policy, unconfirmed_bars=is_guess)


def _kind_meant(packet: Draft, facts: Facts, policy: Policy) -> tuple[Retype, str] | None:
    if facts.retype:
        return facts.retype, "the answer makes"
    scope = facts.criteria.scope
    if alias := policy.alias(packet.kind):
        return (alias, "its alias makes") if scope in (alias, "unclear") else None
    if (
        packet.kind.strip()
        and facts.criteria.near_certain
        and scope in ("implementation", "triage")
    ):
        return scope, "the criteria make"
    return None


def bad_priority(
    packet: Draft, facts: Facts, policy: Policy, *, stored: bool = True
) -> Iterator[Finding]:
    given = packet.get("priority")
    if not (type(given) is int or (isinstance(given, float) and math.isfinite(given))):
        return
    if given not in policy.priorities and not (stored and given in policy.row_priorities):
        step = policy.nearest_priority(given)
        detail = f"Priority {given} is off the scale; the nearest step is {step}."
        yield Finding(DefectKind.BAD_PRIORITY, detail, {"priority": step})


def missing_fields(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """Fills in what can be had without making anything up. Later sources use the earlier."""
    if facts.well_formed:
        return
    patch, told = {}, []
    for source in (_constants, _identity, _from_the_issue, _stand_ins):
        for path, value, origin in source(packet, facts, policy):
            if value is not None and packet.can_hold(path):
                patch[path] = value
                told.append(f"{path.removeprefix('payload.')} ({origin})")
        packet = packet.patched(patch)
    if patch:
        detail = f"Missing, and now filled in: {', '.join(told)}."
        yield Finding(DefectKind.MISSING_FIELD, detail, patch)


def _constants(packet: Draft, facts: Facts, policy: Policy) -> Iterator[_Filling]:
    schema = packet.payload.get("schema")
    is_misspelt = isinstance(schema, str) and schema.strip().lower() == policy.packet_schema
    if schema != policy.packet_schema and (is_blank(schema) or is_misspelt):
        yield "payload.schema", policy.packet_schema, "a constant"
    for path in ("payload.context_refs", "payload.scope.include", "payload.risk.flags"):
        if is_blank(value := packet.get(path)) and value != []:
            yield path, [], "empty"
    kind, timebox = policy.kinds.get(packet.kind), packet.payload.get("timebox_minutes")
    if kind and (is_blank(timebox) or timebox == 0):
        yield "payload.timebox_minutes", kind.timebox, "the standard one"


def _stand_ins(packet: Draft, facts: Facts, policy: Policy) -> Iterator[_Filling]:
    """A feeder can still write these itself; a blocked task has nobody to write them."""
    tests = [CHECKED_BY_CRITERIA] if facts.criteria.scope == "implementation" else None
    # A scope that is missing whole may have had exclusions that matter.
    exclude = [STANDARD_EXCLUSION] if facts.packet.get("payload.scope") else None
    fillings = (
        ("payload.tests", tests, "points to the criteria"),
        ("payload.scope.exclude", exclude, "points to the criteria"),
        ("payload.priority_reason", "No reason was given.", "says that there is none"),
    )
    is_blocked = facts.task.status == "blocked" and bool(packet.texts("payload.acceptance"))
    return (each for each in fillings if is_blocked and is_blank(packet.get(each[0])))


def _identity(packet: Draft, facts: Facts, policy: Policy) -> Iterator[_Filling]:
    payload, elsewhere = packet.payload, "named elsewhere in the packet"
    key, linked = named_by_key(packet.get("dedupe_key")), issue_url(packet.get("payload.issue.url"))
    if is_blank(payload.get("repo")):
        yield "payload.repo", key.repo or (linked and linked.repo), elsewhere
    number = packet.get("payload.issue.number")
    if is_blank(number) and (key.issue or "issue" in payload or not has_other_identity(payload)):
        number = key.issue or (linked and linked.number)
        yield "payload.issue.number", number, elsewhere
    if payload.get("slice") and is_blank(packet.get("payload.slice.parent_issue")):
        yield "payload.slice.parent_issue", number, "the issue's number"


def _from_the_issue(packet: Draft, facts: Facts, policy: Policy) -> Iterator[_Filling]:
    """A packet is the next agent's prompt, so a stranger's title stays on the issue."""
    issue, ref = facts.context.issue, issue_ref(packet.payload, None)
    own = "".join(packet.texts("payload.issue.title"))
    title = one_line(issue.title if issue and issue.trusted else own, 256)
    origin = "the issue's title" if title else "points to the issue"
    if issue and not title:
        title = f"The report in {issue.ref}"
    bands = sorted(facts.labels & policy.priority_labels.keys())
    criteria = () if facts.offered.reading.answer == "unclear" else facts.offered.items
    fillings = (
        ("payload.problem", title, origin),
        ("title", title and ref and f"{ref}: {title}", origin),
        ("payload.acceptance", list(criteria), "from the issue"),
        ("payload.evidence", issue and [f"Reported in {issue.ref}: {title}"], origin),
        ("payload.priority_reason", bands and f"The issue is labelled {bands[0]}.", "its label"),
    )
    return (each for each in fillings if each[1] and is_blank(packet.get(each[0])))


def missing_stamp(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    # The successor gets a true stamp once the queue has been looked at.
    unchecked = {"checked_at": "never", "basis": "No check for duplicates is recorded."}
    stamp = {f"payload.dedupe.{name}": value for name, value in unchecked.items()}
    patch = {path: value for path, value in stamp.items() if is_blank(packet.get(path))}
    if patch and not facts.well_formed and all(map(packet.can_hold, patch)):
        names = " or ".join(path.removeprefix("payload.") for path in patch)
        yield Finding(DefectKind.MISSING_DEDUPE_STAMP, f"The packet has no {names}.", patch)


def oversize(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    if not facts.well_formed and (size := stored_size(packet.payload)) > policy.max_payload_bytes:
        own = without_our_evidence(packet.payload)
        if own != packet.payload.get("evidence"):
            detail = f"With the evidence that we added, it is {size} bytes."
            yield Finding(DefectKind.OVERSIZE, detail, {"payload.evidence": own})


def missing_target_repo(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    if len(facts.target_repos) == 1 and is_blank(packet.payload.get("implementation_repo")):
        [target] = facts.target_repos
        detail = f"The change belongs in {target}, which the issue names and the packet did not."
        patch = {"payload.implementation_repo": target}
        yield Finding(DefectKind.MISSING_TARGET_REPO, detail, patch)


def bad_key(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    old = packet.get("dedupe_key")
    if facts.well_formed or (isinstance(old, str) and key_fits(old, packet.payload, policy)):
        return
    if not identity_conflict(packet, facts, policy) and (patch := rekeyed(packet, policy)):
        wrong = (
            "The packet has no key" if is_blank(old) else f"The key {quoted(old)} fits no family"
        )
        yield Finding(DefectKind.BAD_DEDUPE_KEY, f"{wrong} for {packet.kind}.", patch)


def remaining_faults(
    packet: Draft, facts: Facts, policy: Policy, *, stored: bool = True
) -> Iterator[Finding]:
    """Asks about what is still wrong with the packet."""
    if facts.well_formed and packet is facts.packet:
        return
    grouped: dict[DefectKind, list[Fault]] = {}
    for fault in faults(packet.fields, policy, stored=stored):
        grouped.setdefault(_defect_kind(packet, fault), []).append(fault)
    if has_conflict := identity_conflict(packet, facts, policy):
        grouped.pop(DefectKind.IDENTITY_CONFLICT, None)
    if has_conflict or len(grouped) > 1:
        grouped.pop(DefectKind.BAD_DEDUPE_KEY, None)  # a key is built from the rest
    for kind, found in grouped.items():
        listed = "; ".join(str(fault).removeprefix("payload.") for fault in found)
        yield Finding(kind, f"{listed}.", ask=_ask(kind, [fault.path for fault in found]))


def _ask(kind: DefectKind, paths: Sequence[str]) -> Ask:
    names = ", ".join(path.removeprefix("payload.") for path in paths)
    if names == "kind":
        reason = "The packet's kind is not one that the fleet knows."
        return Ask(reason, "Is this implementation work, or triage?", FIX_OR_NOT)
    if kind == DefectKind.OVERSIZE:
        reason = "The packet is too big as it was filed."
        return Ask(reason, "What can be left out?", setting("payload.evidence", "payload.problem"))
    if kind == DefectKind.MISSING_TARGET_REPO:
        reason = "The change belongs in another repository, and the packet does not say which."
        return Ask(reason, "Which repository is it?", setting(*paths))
    if len(paths) > _MOST_TO_SET or "payload" in paths:
        reason = f"A repair would have to make up {names}."
        question = "Should it be retired? If not, supply a packet with `repacket answer --packet`."
        return Ask(reason, question, ("retire", "set payload=VALUE", "leave"))
    also = " Or add an Acceptance section to the issue." if names == "acceptance" else ""
    reason = f"A repair would have to make up {names}."
    return Ask(reason, f"What belongs in {names}?{also}", setting(*paths))


def _defect_kind(packet: Draft, fault: Fault) -> DefectKind:
    if kind := fault.kind or _KINDS_BY_PATH.get(fault.path):
        return kind
    if is_blank(packet.get(fault.path)):
        return DefectKind.MISSING_FIELD
    return DefectKind.UNKNOWN_KIND if fault.path == "payload.kind" else DefectKind.MISPLACED_FIELD
