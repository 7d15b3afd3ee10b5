"""Defects of shape: what the fleet refuses at enqueue, or blocks at claim."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from repacket_packets.keys import key_fits
from repacket_packets.policy import Policy
from repacket_packets.rules.criteria import issue_criteria
from repacket_packets.rules.identity import issue_url, named_by_key, rekey
from repacket_packets.rules.memory import without_our_evidence
from repacket_packets.rules.reshape import put, reshape
from repacket_packets.rules.review import REFILE, Review
from repacket_packets.task import issue_ref
from repacket_packets.validator import Fault, has_other_identity
from repacket_packets.values import at, is_blank, quoted, stored_size


def mend_fields(review: Review) -> None:
    """Mend all that can be mended without making anything up, the key apart."""
    reshape(review)
    _spell_kind(review)
    mend_priority(review, stored=True)
    filled = [
        f"{path.removeprefix('payload.')} ({source})"
        for path, value, source in _known_values(review)
        if value is not None and put(review, path, value)
    ]
    if filled:
        review.mended("missing_field", f"Missing, and now filled in: {', '.join(filled)}.")
    _mend_stamp(review)
    if (size := stored_size(review.payload)) > review.policy.max_payload_bytes:
        own = without_our_evidence(review.payload)
        if own != review.payload.get("evidence"):
            review.payload["evidence"] = own
            review.mended("oversize", f"With the evidence that we added, it is {size} bytes.")


def _spell_kind(review: Review) -> None:
    given, kind = review.kind, review.policy.spell_kind(review.kind)
    if kind and kind != given:
        review.payload["kind"] = kind
        review.mended("unknown_kind", f"The kind {quoted(given)} is spelt {kind}.")
    elif kind is None and review.answer:
        review.superseded["kind"] = review.payload.get("kind")
        review.payload["kind"] = kind = review.policy.kind_for(review.answer)
        review.mended("unknown_kind", f"The kind was {quoted(given)}; the answer makes it {kind}.")


def mend_priority(review: Review, *, stored: bool) -> None:
    given, policy = review.packet.get("priority"), review.policy
    if not (type(given) is int or (isinstance(given, float) and math.isfinite(given))):
        return
    if given in policy.priorities or (stored and given in policy.row_priorities):
        return
    review.packet["priority"] = step = nearest_priority(given, policy)
    review.mended("bad_priority", f"Priority {given} is off the scale; the nearest step is {step}.")


def nearest_priority(given: float, policy: Policy) -> int:
    """Of two steps as near, the one in the same band, and then the sooner."""
    band = policy.priority_label(given)
    return min(
        policy.priorities,
        key=lambda step: (abs(step - given), policy.priority_label(step) != band, step),
    )


def _known_values(review: Review) -> Iterator[tuple[str, Any, str]]:
    """Each empty field, a value for it or None, and where that is from. Later ones use earlier."""
    payload, policy, issue = review.payload, review.policy, review.context.issue
    schema = payload.get("schema")
    if schema != policy.packet_schema and (
        is_blank(schema)
        or (isinstance(schema, str) and schema.strip().lower() == policy.packet_schema)
    ):
        yield "payload.schema", policy.packet_schema, "a constant"
    for path in ("context_refs", "scope.include", "risk.flags"):
        if is_blank(value := at(payload, *path.split("."))) and value != []:
            yield f"payload.{path}", [], "empty"
    kind = policy.kinds.get(review.kind)
    if kind and (is_blank(payload.get("timebox_minutes")) or payload["timebox_minutes"] == 0):
        yield "payload.timebox_minutes", kind.timebox, "the standard one"

    key_repo, key_number = named_by_key(review.packet.get("dedupe_key"))
    linked = issue_url(at(payload, "issue", "url"))
    if is_blank(payload.get("repo")):
        yield "payload.repo", key_repo or (linked and linked.repo), "named elsewhere in the packet"
    needs_number = key_number or "issue" in payload or not has_other_identity(payload)
    if needs_number and is_blank(at(payload, "issue", "number")):
        number = key_number or (linked and linked.number)
        yield "payload.issue.number", number, "named elsewhere in the packet"
    if payload.get("slice") and is_blank(at(payload, "slice", "parent_issue")):
        yield "payload.slice.parent_issue", at(payload, "issue", "number"), "the issue's number"

    title = issue.title if issue else at(payload, "issue", "title")
    title = " ".join(title.split()) or None if isinstance(title, str) else None
    ref = issue_ref(payload, None)
    if is_blank(payload.get("problem")):
        yield "payload.problem", title, "the issue's title"
    if is_blank(review.packet.get("title")) and title and ref:
        yield "title", f"{ref}: {title}", "the issue's title"
    if is_blank(payload.get("acceptance")):
        yield "payload.acceptance", issue_criteria(issue) or None, "from the issue"
    if is_blank(payload.get("evidence")) and issue and title:
        yield "payload.evidence", [f"Reported in {issue.ref}: {title}"], "the issue's title"
    bands = sorted(label for label in review.labels if label in policy.priority_labels)
    if is_blank(payload.get("priority_reason")) and bands:
        yield "payload.priority_reason", f"The issue is labelled {bands[0]}.", "the issue's label"


def _mend_stamp(review: Review) -> None:
    # The successor gets a true stamp once the queue has been looked at.
    unchecked = {"checked_at": "never", "basis": "No check for duplicates is recorded."}
    empty = [name for name in unchecked if is_blank(at(review.payload, "dedupe", name))]
    if empty and all(put(review, f"payload.dedupe.{name}", unchecked[name]) for name in empty):
        names = " or ".join(f"dedupe.{name}" for name in empty)
        review.mended("missing_dedupe_stamp", f"The packet has no {names}.")


def mend_key(review: Review) -> None:
    old = review.packet.get("dedupe_key")
    if isinstance(old, str) and key_fits(old, review.payload, review.policy):
        return
    if rekey(review):
        wrong = (
            "The packet has no key" if is_blank(old) else f"The key {quoted(old)} fits no family"
        )
        review.mended("bad_dedupe_key", f"{wrong} for {review.kind}.")


def report_faults(review: Review, remaining: Sequence[Fault]) -> None:
    """Ask about what is still wrong with the draft."""
    grouped: dict[str, list[Fault]] = {}
    for fault in remaining:
        grouped.setdefault(_defect_kind(review, fault), []).append(fault)
    if review.has("identity_conflict"):
        grouped.pop("identity_conflict", None)
    if review.has("identity_conflict") or len(grouped) > 1:
        grouped.pop("bad_dedupe_key", None)  # a key is built from the rest
    for kind, found in grouped.items():
        listed = "; ".join(str(fault).removeprefix("payload.") for fault in found)
        review.note(kind, f"{listed}.")
        names = ", ".join(fault.path.removeprefix("payload.") for fault in found)
        if kind == "unknown_kind" or names == "kind":
            review.ask(
                "The packet's kind is not one that the fleet knows.",
                "Is this implementation work? If it is triage, answer with --as triage.",
                "implementation",
            )
        elif kind == "oversize":
            review.ask("The packet is too big as it was filed.", f"What can be left out? {REFILE}")
        elif kind == "missing_target_repo":
            review.ask(
                "The change belongs in another repository, and the packet does not say which.",
                f"Which repository is it? {REFILE} Name it in implementation_repo.",
            )
        else:
            also = " Or add an Acceptance section to the issue." if names == "acceptance" else ""
            review.ask(
                f"A repair would have to make up {names}.",
                f"What belongs in {names}? {REFILE}{also}",
            )


def _defect_kind(review: Review, fault: Fault) -> str:
    absent = is_blank(at(review.packet, *fault.path.split(".")))
    if fault.path == "payload" and "bytes" in fault.message:
        return "oversize"
    if fault.path == "payload.kind" and not absent:
        return "unknown_kind"
    if fault.path == "payload.slice.parent_issue" and "equal" in fault.message:
        return "identity_conflict"
    named = {
        "priority": "bad_priority",
        "dedupe_key": "bad_dedupe_key",
        "payload.implementation_repo": "missing_target_repo",
    }
    return named.get(fault.path, "missing_field" if absent else "misplaced_field")
