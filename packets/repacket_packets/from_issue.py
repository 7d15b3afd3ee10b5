"""A first packet for an issue that has no task."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from repacket_packets.context import Context, Evidence
from repacket_packets.issue import Issue
from repacket_packets.keys import build_key
from repacket_packets.plan import DefectKind, Retype
from repacket_packets.policy import Policy
from repacket_packets.reader.base import Reader
from repacket_packets.reading import issue_criteria, read_facts
from repacket_packets.record import OURS
from repacket_packets.rules.promotion import obstacles
from repacket_packets.rules.shape import CHECKED_BY_CRITERIA, STANDARD_EXCLUSION
from repacket_packets.successor import READ_THE_THREAD, attach_evidence, dedupe_stamp, timestamp
from repacket_packets.task import Task
from repacket_packets.text.markdown import own_words
from repacket_packets.thread import read_thread
from repacket_packets.values import one_line, stored_size

_TRIAGE_CRITERIA = (
    "Determine whether the report holds on the default branch",
    "Identify the likely cause",
    "Post the verdict on the issue",
)
_USUAL_PRIORITY = 50


def packet_from_issue(
    issue: Issue,
    policy: Policy,
    reader: Reader,
    *,
    now: datetime,
    evidence: Sequence[Evidence] = (),
    queue: str | None = None,
    answer: Retype | None = None,
) -> dict[str, Any]:
    """A fix if a trusted author gave its criteria and nothing stops it; else triage.

    The stamp says that the queue was read, so call this only after finding no live task.
    """
    criteria = issue_criteria(issue)
    packet = _packet(issue, criteria, policy, now)
    fits = stored_size(criteria) <= policy.max_payload_bytes // 2
    if not (criteria and fits) or answer == "triage":
        packet = _packet(issue, [], policy, now)
    elif answer:
        packet["payload"][OURS]["answer"] = answer
    elif _may_be_a_fix(packet, issue, policy, reader):
        packet["body"] = READ_THE_THREAD
    else:
        packet = _packet(issue, [], policy, now)
    attach_evidence(packet["payload"], evidence, policy)
    return {"queue": queue or policy.queue_for(issue.ref.repo), **packet}


def _may_be_a_fix(packet: dict[str, Any], issue: Issue, policy: Policy, reader: Reader) -> bool:
    """It must pass all that a promotion must."""
    facts = read_facts(Task(id=0, status="queued", **packet), Context(issue), policy, reader)
    is_covered = any(pull.state == "open" for pull in issue.closing_pulls)
    if facts.criteria.scope != "implementation" or is_covered:
        return False
    facts = replace(facts, thread=read_thread(facts, policy, reader))
    found = obstacles(DefectKind.KIND_MISMATCH, facts, policy, unconfirmed_bars=False)
    return not any(finding.ask for finding in found)


def _packet(issue: Issue, criteria: list[str], policy: Policy, now: datetime) -> dict[str, Any]:
    """The packet is an agent's prompt, so a stranger's title and words stay on the issue."""
    ref, kind = issue.ref, policy.kind_for("implementation" if criteria else "triage")
    title = one_line(issue.title if issue.trusted else "", 200) or f"The report in {ref}"
    blocks = own_words(issue.body).split("\n") if issue.trusted else []
    opening = next((block for block in blocks if len(block.split()) > 6), "")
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
        "problem": one_line(opening, 600) or title,
        "evidence": [f"Reported in {ref}: {title}"],
        "acceptance": criteria or list(_TRIAGE_CRITERIA),
        "tests": [
            CHECKED_BY_CRITERIA
            if criteria
            else "The verdict cites the code or the logs that it rests on"
        ],
        "scope": {"include": [str(ref)], "exclude": [STANDARD_EXCLUSION]},
        "risk": {"level": "medium" if criteria else "low", "flags": []},
        "priority_reason": f"The issue is labelled {band}." if band else "No priority was given.",
        "timebox_minutes": policy.kinds[kind].timebox,
        "context_refs": [str(ref)],
        "dedupe": dedupe_stamp(now),
        OURS: {"kind": kind},
    }
    return {
        "title": f"{'Fix' if criteria else 'Triage'} {ref}: {title}",
        "priority": policy.nearest_priority(
            policy.priority_labels.get(band or "", _USUAL_PRIORITY)
        ),
        "dedupe_key": build_key("", payload, policy),
        "payload": payload,
    }
