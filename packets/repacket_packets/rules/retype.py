"""A change of kind, with all that follows from it: key, timebox, title and perhaps criteria."""

import re

from repacket_packets.plan import Answer
from repacket_packets.rules.criteria import issue_criteria
from repacket_packets.rules.identity import rekey
from repacket_packets.rules.review import Review
from repacket_packets.scope import judge_scope
from repacket_packets.task import issue_ref

_VERBS = {"triage": "Triage", "implementation": "Fix"}
_OPENINGS = {
    "triage": re.compile(r"\A(\W?)(?:triage|investigate)\b", re.IGNORECASE),
    "implementation": re.compile(r"\A(\W?)(?:small[ _-]?fix|fix|implement)\b", re.IGNORECASE),
}


def retype(review: Review, scope: Answer) -> None:
    review.edit()
    policy, packet, payload = review.policy, review.packet, review.payload
    payload["kind"] = policy.kind_for(scope)
    rekey(review)
    looking, fixing = (policy.kinds[kind].timebox for kind in (policy.triage_kind, policy.fix_kind))
    if type(minutes := payload.get("timebox_minutes")) is int:
        if scope == "implementation":
            payload["timebox_minutes"] = max(minutes, fixing)
        elif minutes == fixing:
            payload["timebox_minutes"] = looking
    if isinstance(title := packet.get("title"), str) and title.strip():
        packet["title"] = _retitle(title, scope, str(issue_ref(payload, None)))
    review.repaired = True


def _retitle(title: str, scope: Answer, issue: str) -> str:
    if _OPENINGS[scope].match(title):
        return title
    for opening in _OPENINGS.values():
        if opening.match(title):
            return opening.sub(rf"\1{_VERBS[scope]}", title)
    return f"{_VERBS[scope]}{'' if title.startswith(issue) else ':'} {title}"


def change_criteria(review: Review) -> list[str]:
    """The issue's own criteria, if they ask for a change."""
    criteria = issue_criteria(review.context.issue)
    is_change = criteria and judge_scope(criteria, model=review.model).scope == "implementation"
    return criteria if is_change else []


def retype_with(review: Review, criteria: list[str]) -> None:
    """Make the draft a fix with these criteria. The old ones stay on record."""
    retype(review, "implementation")
    review.superseded["acceptance"] = review.payload.get("acceptance")
    review.payload["acceptance"] = criteria
