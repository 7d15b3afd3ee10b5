"""Our one comment on an issue. The same state always gives the same words."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from repacket.queue.base import Delivery, Glance, Record
from repacket.report.text import quote
from repacket_packets.context import Evidence
from repacket_packets.issue import COMMENT_MARKER
from repacket_packets.plan import Plan

_SOURCES = {
    "code": "Code",
    "store": "Session store",
    "reporter": "From the reporter",
    "worker": "Stalled worker",
}
_SECTION = re.compile(r"<!-- repacket:(\w+) -->\n.*?\n<!-- /repacket:\1 -->", re.DOTALL)
_SHOWN_ELSEWHERE = ("label_drift", "stale_evidence")  # in the labels, and in the evidence
_FIELDS = {"kind": "kind", "timebox_minutes": "timebox", "repo": "repository"}
# With three sections of evidence, these keep the comment under GitHub's 65,536 characters.
_MOST_QUESTIONS = 3
_MOST_DEFECTS = 4
_MOST_EARLIER = 8
_LINE = 400


def render_comment(delivery: Delivery, live: Sequence[Glance], current: str | None) -> str | None:
    """None if there is nothing to say, and nothing said before to take back."""
    questions = _open_questions(delivery, live)
    told = [record for record in delivery.records if not record.plan.silent]
    changes = [record for record in told if record.plan.action in ("requeue", "retire")]
    sections = _sections(delivery.evidence, current or "")
    if not (questions or changes or sections or current):
        return None

    blocks = [_question(task, plan) for task, plan in questions[:_MOST_QUESTIONS]]
    if changes and not questions:
        # A repair matters more than the duplicates that were retired along with it.
        made = [record for record in changes if record.successor in {task.id for task in live}]
        latest = (made or changes)[-1]
        changes = [record for record in changes if record is not latest]
        blocks.append(_change(latest))
    elif not questions and any(item.source == "worker" for item in delivery.evidence):
        blocks.append("**A worker stalled while it held a task of this issue.**")
    elif not questions:
        blocks.append("**repacket has no open question on this issue, and changed no task.**")
    blocks += sections
    if changes:
        lines = (f"- {_headline(record)}" for record in changes[-_MOST_EARLIER:])
        blocks.append(_fold("Other changes to this issue's tasks", "\n".join(lines)))
    return f"{_agent_note(live, delivery.records)}\n{COMMENT_MARKER}\n" + "\n\n".join(blocks) + "\n"


def _agent_note(live: Sequence[Glance], records: Sequence[Record]) -> str:
    """The fleet reads a comment without this marker as news from a person."""
    state, task = "note", "none"
    if live:
        state, task = re.sub(r"\W", "", live[-1].status), str(live[-1].id)
    elif records:
        last = records[-1]
        state, task = last.successor_status or "ended", str(last.successor or last.before.id)
    return f"<!-- agent-note:v1 state={state} task={task} -->"


def _open_questions(delivery: Delivery, live: Sequence[Glance]) -> list[tuple[int, Plan]]:
    return [
        (task.id, review.plan)
        for task in live
        if (review := delivery.reviews.get(task.id))
        and review.fingerprint == task.fingerprint
        and review.plan
        and review.plan.question
        and not review.plan.silent
    ]


def _question(task: int, plan: Plan) -> str:
    assert plan.question
    return "\n".join(
        [
            f"**Task {task} needs a decision; repacket left it as it is.**\n",
            *_what_was_wrong(plan),
            f"- **Why it asks:** {quote(plan.question.reason or plan.reason, limit=_LINE)}",
            *([f"  > {quote(plan.question.quote, limit=_LINE)}"] if plan.question.quote else ()),
            *_read_by(plan),
            f"- **Question:** {quote(plan.question.text, limit=2 * _LINE)}",
            f"- **To answer:** {quote(plan.question.command, 'code')}",
        ]
    )


def _change(record: Record) -> str:
    lines = [f"**{_headline(record)}**\n", *_what_was_wrong(record.plan)]
    if not record.undone:
        repaired = record.plan.repaired
        done = _differences(record.before.packet(), repaired) if repaired else []
        lines.append(f"- **Done:** {'; '.join(done) or quote(record.plan.reason, limit=_LINE)}")
        lines += _read_by(record.plan)
        if record.answer:
            lines.append(f"- **Why:** it was answered with `--as {record.answer}`")
        lines.append(f"- **To undo:** `repacket undo {record.before.id}`")
    return "\n".join(lines)


def _headline(record: Record) -> str:
    task = record.before.id
    if record.undone:
        return f"The change to task {task} was undone, and repacket will not make it again."
    if record.successor is None:
        return f"repacket retired task {task}."
    if record.successor == task:
        return f"repacket repaired task {task} and put it back in the queue."
    return f"repacket repaired task {task} and queued it as task {record.successor}."


def _what_was_wrong(plan: Plan) -> list[str]:
    defects = [defect for defect in plan.defects if defect.kind not in _SHOWN_ELSEWHERE]
    defects = defects or list(plan.defects)
    return [f"- **Found:** {quote(d.detail, limit=_LINE)}" for d in defects[:_MOST_DEFECTS]]


def _read_by(plan: Plan) -> list[str]:
    # A reader that another has checked is named with it, and not once more alone.
    names = [one for one in plan.readers if sum(one in other for other in plan.readers) == 1]
    return [f"- **Decided by:** {quote('; '.join(names), limit=_LINE)}"] if names else []


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    before = old["payload"] if isinstance(old["payload"], dict) else {}
    values = [(name, before.get(key), new["payload"].get(key)) for key, name in _FIELDS.items()]
    values.append(("priority", old.get("priority"), new.get("priority")))
    changed = [f"{name} {_value(was)} → {_value(now)}" for name, was, now in values if was != now]
    if old.get("dedupe_key") != new["dedupe_key"]:
        changed.append("new dedupe key")
    if changed:
        same = before.get("acceptance") == new["payload"]["acceptance"]
        changed.append("criteria unchanged" if same else "criteria corrected")
    return changed


def _value(value: object) -> str:
    return "none" if value is None else quote(str(value), "code", limit=60)


def _sections(evidence: Sequence[Evidence], current: str) -> list[str]:
    """What the comment shows already stays, where the queue has nothing from that source."""
    sections = {found[1]: found[0] for found in _SECTION.finditer(current.replace("\r\n", "\n"))}
    for item in evidence:
        sections.pop(item.source, None)
        if item.lines:
            summary = f"{_SOURCES[item.source]}: {quote(item.summary, 'html', limit=_LINE)}"
            fold = _fold(summary, item.markdown)
            sections[item.source] = (
                f"<!-- repacket:{item.source} -->\n{fold}\n<!-- /repacket:{item.source} -->"
            )
    shown = [sections[source] for source in _SOURCES if source in sections]
    # Evidence with no lines is our request for a store, which any store's evidence answers.
    if not sections.keys() & {"store", "reporter"}:
        shown[:0] = [item.markdown for item in evidence if not item.lines and item.markdown]
    return shown


def _fold(summary: str, markdown: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{markdown.strip()}\n\n</details>"
