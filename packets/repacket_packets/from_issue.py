"""A first packet for an issue that has no task."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from repacket_packets.context import Evidence
from repacket_packets.issue import Issue
from repacket_packets.keys import build_key
from repacket_packets.plan import Answer
from repacket_packets.policy import Policy
from repacket_packets.prose import own_words
from repacket_packets.rules.confirmation import issue_stance
from repacket_packets.rules.criteria import issue_criteria
from repacket_packets.rules.exclusions import STANDARD_EXCLUSION
from repacket_packets.rules.memory import OURS
from repacket_packets.rules.shape import nearest_priority
from repacket_packets.rules.stop_rules import stop_rule
from repacket_packets.rules.successor import attach_evidence, dedupe_stamp, timestamp
from repacket_packets.scope import ScopeModel, judge_scope
from repacket_packets.values import one_line, storable, stored_size

_TRIAGE_CRITERIA = (
    "Determine whether the report holds on the default branch",
    "Identify the likely cause",
    "Post the verdict on the issue",
)
_USUAL_PRIORITY = 50


def packet_from_issue(
    issue: Issue,
    policy: Policy,
    *,
    now: datetime,
    evidence: Sequence[Evidence] = (),
    queue: str | None = None,
    model: ScopeModel | None = None,
    answer: Answer | None = None,
) -> dict[str, Any]:
    """A fix if an author with write access gave its criteria and nothing stops it; else triage.

    The stamp says that the queue was read, so call this only after finding no live task.
    """
    ref = issue.ref
    criteria = _fix_criteria(issue, policy, model, answer)
    kind = policy.kind_for("implementation" if criteria else "triage")
    title = one_line(issue.title, 200) or f"Issue {ref.number}"
    band = min(
        issue.labels & policy.priority_labels.keys(),
        key=policy.priority_labels.__getitem__,
        default=None,
    )
    payload: dict[str, Any] = {
        "schema": policy.packet_schema,
        "kind": kind,
        "repo": ref.repo,
        "issue": {"number": ref.number, "title": title, "state_checked_at": timestamp(now)},
        "problem": _problem(issue, title),
        "evidence": [f"Reported in {ref}: {title}"],
        "acceptance": criteria or list(_TRIAGE_CRITERIA),
        "tests": [
            "The pull request shows how each criterion was checked"
            if criteria
            else "The verdict cites the code or the logs that it rests on"
        ],
        "scope": {"include": [str(ref)], "exclude": [STANDARD_EXCLUSION]},
        "risk": {"level": "medium" if criteria else "low", "flags": []},
        "priority_reason": f"The issue is labelled {band}." if band else "No priority was given.",
        "timebox_minutes": policy.kinds[kind].timebox,
        "context_refs": [str(ref)],
        "dedupe": dedupe_stamp(now),
        OURS: {"kind": kind, **({"answer": answer} if criteria and answer else {})},
    }
    attach_evidence(payload, evidence, policy)
    return {
        "queue": queue or policy.queue_for(ref.repo),
        "title": f"{'Fix' if criteria else 'Triage'} {ref}: {title}",
        "priority": nearest_priority(
            policy.priority_labels[band] if band else _USUAL_PRIORITY, policy
        ),
        "dedupe_key": build_key("", payload, policy),
        "payload": payload,
    }


def _fix_criteria(
    issue: Issue, policy: Policy, model: ScopeModel | None, answer: Answer | None
) -> list[str]:
    criteria = list(map(storable, issue_criteria(issue)))
    if answer == "triage" or stored_size(criteria) > policy.max_payload_bytes // 2:
        return []
    if answer or not criteria:
        return criteria
    verdict = judge_scope(criteria, model=model)
    said = issue_stance(issue, issue.labels, policy)
    backed = said.standing == "confirmed" if said else verdict.explicit
    stopped = stop_rule([*criteria, *issue.labels], (), issue, policy) or any(
        pull.state == "open" for pull in issue.closing_pulls
    )
    return criteria if verdict.scope == "implementation" and backed and not stopped else []


def _problem(issue: Issue, title: str) -> str:
    """The packet is an agent's prompt, so a stranger's text stays on the issue."""
    blocks = own_words(issue.body) if issue.trusted else []
    opening = next((block for block in blocks if len(block.split()) > 6), "")
    return one_line(opening, 600) or title
