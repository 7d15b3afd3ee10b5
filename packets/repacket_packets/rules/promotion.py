"""Turning triage into a fix gives an agent leave to change code. This is what forbids it."""

from datetime import UTC, datetime

from repacket_packets.rules.confirmation import (
    Stance,
    as_reported,
    last_word,
    missing_details,
    packet_stance,
    reply,
)
from repacket_packets.rules.memory import without_our_evidence
from repacket_packets.rules.replies import unclear_reply
from repacket_packets.rules.review import IS_IT_A_FIX, OR_TRIAGE, Review
from repacket_packets.rules.stop_rules import stop_rule
from repacket_packets.values import at, quoted, texts

_WORK_FIELDS = ("issue.title", "acceptance", "tests", "scope.include", "risk.flags")


def ask_before_promotion(review: Review, *, needs_confirmation: bool) -> None:
    packet, payload, issue = review.packet, review.payload, review.context.issue
    claim = [*texts(packet.get("title")), *texts(payload.get("problem"))]
    findings = [*texts(packet.get("body")), *texts(without_our_evidence(payload))]
    work = [*claim, *sorted(review.labels)]
    work += [text for path in _WORK_FIELDS for text in texts(at(payload, *path.split(".")))]
    if subject := stop_rule(work, [*findings, review.task.blocker], issue, review.policy):
        review.ask(f"The work touches {subject}.", IS_IT_A_FIX, "implementation")
    if at(payload, "risk", "level") == "high":
        review.ask("The packet rates its risk as high.", IS_IT_A_FIX, "implementation")

    in_packet = packet_stance([*claim, *findings])
    said = _stance(review, in_packet, needs_confirmation)
    question = "Can someone with write access confirm it?"
    if said is None and needs_confirmation:
        reason = "Neither the packet nor anyone with write access confirms the defect."
    elif said is None or said.standing == "confirmed":
        vouches = not needs_confirmation or (in_packet and in_packet.standing == "confirmed")
        _ask_if_replied(review, _checked_at(review) if vouches else None)
        return
    elif said.standing == "declined":
        reason = f"Someone with write access objects to a fix: {said.shown_by}."
        review.ask(reason, IS_IT_A_FIX, "implementation")
        return
    elif said.standing == "withdrawn":
        reason = f"The claim was withdrawn: {said.shown_by}."
        question = "Does the defect stand after all?"
    else:
        reason = f"The defect is not confirmed: {said.shown_by}."
    if missing := missing_details([*claim, *findings], issue):
        question += f" To reproduce it, the report still needs: {', '.join(missing)}."
    review.ask(reason, f"{question} {OR_TRIAGE}", "implementation")


def _ask_if_replied(review: Review, seen_until: datetime | None) -> None:
    if words := unclear_reply(review.context.issue, seen_until):
        reason = f"A later reply may count against a fix: {quoted(words)}."
        review.ask(reason, IS_IT_A_FIX, "implementation")


def _checked_at(review: Review) -> datetime | None:
    """When the packet's feeder read the issue."""
    try:
        stamp = datetime.fromisoformat(at(review.payload, "issue", "state_checked_at"))
    except (TypeError, ValueError):
        return review.task.created_at
    return stamp if stamp.tzinfo else stamp.replace(tzinfo=UTC)


def _stance(review: Review, in_packet: Stance | None, needs_confirmation: bool) -> Stance | None:
    """The last word: a label of doubt, else the newest comment, the packet, the issue's body."""
    issue, labels, policy = review.context.issue, review.labels, review.policy
    if replied := reply(issue, labels, policy):
        return replied
    # The worker that blocked the task may have found the claim false; it cannot confirm one.
    if (found := last_word(review.task.blocker)) and found.standing == "withdrawn":
        return found
    said = in_packet or as_reported(issue, labels, policy)
    # A follow-on's packet was written before its triage, so its doubts are out of date.
    return said if needs_confirmation or (said and said.standing == "withdrawn") else None
