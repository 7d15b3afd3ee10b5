"""Runs labelled cases through `decide`.

A case says how it differs from a blocked triage task whose criteria demand a change and whose
evidence confirms the defect. `want` is `promote` or `ask`; for the `criteria` gate, a promotion
must carry the case's `criteria`; for the `size` gate, `want` is `too_large` or `another`.
"""

import json
from pathlib import Path

from repacket_packets.issue import Comment
from tests.packets.situations import REF, blocked, issue, kinds, review

HERE = Path(__file__).parent
WRITERS = ("maintainer", "repacket")
CONFIRMED = "Confirmed by a read of main at 41c9e0a: src/importer/rows.py:52 takes the first row"
CHANGE = ["Add a guard for the failing case", "Add a regression test that fails without it"]
VERDICT = ["Determine whether the report holds on main", "Record the verdict on the issue"]


def cases_in(path):
    return [json.loads(line) for line in (HERE / path).read_text("utf-8").splitlines()]


def packet_of(case):
    follows, sound = case["gate"] == "criteria", case["gate"] == "size"
    is_fix = follows or sound
    title = case.get("title", "An empty upload crashes the importer")
    payload = {
        "schema": "repo-task/v1",
        "kind": "small_fix" if is_fix else "triage",
        "repo": REF.repo,
        "issue": {"number": REF.number, "title": title},
        "problem": case.get("problem", f"{title}."),
        "evidence": case.get("evidence", [CONFIRMED]) + case.get("more_evidence", []),
        "acceptance": VERDICT if follows else case.get("acceptance", CHANGE),
        "tests": ["The verdict is posted on the issue" if follows else "pytest tests"],
        "scope": {
            "include": case.get("include", []),
            "exclude": case.get("exclude", ["Unrelated clean-up"]),
        },
        "risk": {"level": "low", "flags": case.get("flags", [])},
        "priority_reason": "Users meet it every day.",
        "timebox_minutes": 20,
        "context_refs": [],
        "dedupe": {"checked_at": "2026-03-01T09:00:00Z", "basis": "No live task."},
    }
    if follows:
        payload["triage_follow_on"] = {"from_task": 3}
    family = "fix" if is_fix else "triage"
    return {
        "title": f"Triage {REF}: {title}",
        "body": case.get("note", "The issue is open and has no live task."),
        "priority": 50,
        "dedupe_key": f"repo-health:v1:{family}:{REF.repo}:issue:{REF.number}",
        "payload": payload,
    }


def plan_for(case):
    packet = packet_of(case)
    comments = tuple(
        Comment(str(n), text, who, trusted=who in WRITERS, ours=who == "repacket")
        for n, (who, text) in enumerate(case.get("thread", []))
    )
    about = issue(
        "queue/blocked",
        *case.get("labels", []),
        title=packet["payload"]["issue"]["title"],
        body=case.get("body", ""),
        trusted=case.get("author") == "maintainer",
        comments=comments,
    )
    return review(blocked(packet, blocker=case.get("blocker", "Wrong kind.")), about)


def outcome_of(case):
    """In the terms of `want`."""
    plan = plan_for(case)
    if case["gate"] == "size":
        return "too_large" if "too_large" in kinds(plan) else "another"
    if plan.action != "requeue":
        return "ask" if plan.action == "escalate" else plan.action
    criteria = plan.repaired["payload"]["acceptance"]
    return "promote" if criteria == case.get("criteria", criteria) else "promote, misread"
