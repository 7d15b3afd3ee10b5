"""Turning triage into a fix gives an agent leave to change code. This is what forbids it."""

from repacket_packets.rules.confirmation import missing_details, stance
from repacket_packets.rules.memory import without_our_evidence
from repacket_packets.rules.review import IS_IT_A_FIX, OR_TRIAGE, Review
from repacket_packets.rules.stop_rules import stop_rule
from repacket_packets.values import at, texts

_WORK_FIELDS = ("issue.title", "acceptance", "tests", "scope.include", "risk.flags")


def ask_before_promotion(review: Review, *, needs_confirmation: bool) -> None:
    packet, payload, issue = review.packet, review.payload, review.context.issue
    claim = [*texts(packet.get("title")), *texts(payload.get("problem"))]
    findings = [*texts(packet.get("body")), *texts(without_our_evidence(payload))]
    work = [*claim, *sorted(review.labels)]
    work += [text for path in _WORK_FIELDS for text in texts(at(payload, *path.split(".")))]
    if subject := stop_rule(work, findings, issue, review.policy):
        review.ask(f"The work touches {subject}.", IS_IT_A_FIX, "implementation")
    if at(payload, "risk", "level") == "high":
        review.ask("The packet rates its risk as high.", IS_IT_A_FIX, "implementation")

    said = stance([*claim, *findings], issue, review.labels, review.policy)
    if said and said.standing == "withdrawn":
        reason = f"The claim was withdrawn: {said.shown_by}."
        question = "Does the defect stand after all?"
    elif needs_confirmation and said is None:
        reason = "Neither the packet nor anyone with write access confirms the defect."
        question = "Can someone with write access confirm it?"
    elif needs_confirmation and said and said.standing != "confirmed":
        reason = f"The defect is not confirmed: {said.shown_by}."
        question = "Can someone with write access confirm it?"
    else:
        return
    if missing := missing_details([*claim, *findings], issue):
        question += f" To reproduce it, the report still needs: {', '.join(missing)}."
    review.ask(reason, f"{question} {OR_TRIAGE}", "implementation")
