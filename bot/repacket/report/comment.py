"""Our one comment on an issue. The same state always gives the same words."""

import re
from collections.abc import Sequence

from repacket.queue.base import Delivery, Glance, Record, ReplyCommand
from repacket.report.text import fold, quote
from repacket.report.verdict import change_markdown, found_markdown, question_markdown
from repacket_packets.context import Evidence
from repacket_packets.issue import COMMENT_MARKER
from repacket_packets.plan import Answer, Plan, Question
from repacket_packets.task_ids import TaskId

_SOURCES = {
    "code": "Code",
    "store": "Session store",
    "reporter": "From the reporter",
    "worker": "Stalled worker",
}
_SECTION = re.compile(r"<!-- repacket:(\w+) -->\n.*?\n<!-- /repacket:\1 -->", re.DOTALL)
_ANSWERS: dict[Answer, str] = {
    "implementation": "it was answered that this is a fix (`--as implementation`)",
    "triage": "it was answered that this is triage (`--as triage`)",
    "unblock": "it was answered that the task should be unblocked",
    "retire": "it was answered that the task should be retired",
    "leave": "it was answered that the task should be left",
    "edit": "it was answered with an edit of the packet",
}
# With three sections of evidence, these keep the comment under GitHub's 65,536 characters.
_MOST_QUESTIONS = 3
_MOST_EARLIER = 8
_MOST_REPLIES = 10
_LINE = 400


def render_comment(delivery: Delivery, live: Sequence[Glance], current: str | None) -> str | None:
    """None if there is nothing to say, and nothing said before to take back."""
    questions = _open_questions(delivery, live)
    told = [record for record in delivery.records if not record.plan.silent]
    changes = [record for record in told if record.plan.action in ("requeue", "retire")]
    sections = _sections(delivery.evidence, current or "")
    if not (questions or changes or sections or current or delivery.replies):
        return None

    blocks = [
        _question(task, plan, len(questions) > 1) for task, plan in questions[:_MOST_QUESTIONS]
    ]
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
    blocks += _acknowledgements(delivery.replies) + sections
    if changes:
        lines = (f"- {_headline(record)}" for record in changes[-_MOST_EARLIER:])
        blocks.append(fold("Other changes to this issue's tasks", "\n".join(lines)))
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


def _open_questions(delivery: Delivery, live: Sequence[Glance]) -> list[tuple[TaskId, Plan]]:
    return [
        (task.id, review.plan)
        for task in live
        if (review := delivery.reviews.get(task.id))
        and review.fingerprint == task.fingerprint
        and review.plan
        and review.plan.question
        and not review.plan.silent
    ]


def _question(task: TaskId, plan: Plan, is_one_of_several: bool) -> str:
    assert plan.question
    replies = _reply_line(task, plan.question, name_task=is_one_of_several)
    headline = f"**Task {task} needs a decision; repacket left it as it is.**\n"
    return "\n".join([headline, *question_markdown(plan), *replies])


def _reply_line(task: TaskId, question: Question, *, name_task: bool) -> list[str]:
    """The replies that end a question. Where the issue has several, each names its task."""
    which = str(task) if name_task else ""
    words = (answer.partition(" ") for answer in question.answers)
    commands = (
        quote(" ".join(filter(None, ("/repacket", verb, which, rest))), "code")
        for verb, _, rest in words
    )
    listed = ", ".join(commands)
    return [f"- **Or reply here,** on a line of its own: {listed}"] if listed else []


def _acknowledgements(replies: Sequence[ReplyCommand]) -> list[str]:
    """One block with the latest replies, or none."""
    lines = [
        f"- {quote(f'/repacket {reply.command}', 'code', limit=120)} by {quote(reply.author)}: "
        f"**{reply.outcome}.** {quote(reply.why, limit=400)}"
        for reply in sorted(replies, key=lambda reply: reply.at)[-_MOST_REPLIES:]
    ]
    return ["\n".join(["**Replies**\n", *lines])] if lines else []


def _change(record: Record) -> str:
    lines = [f"**{_headline(record)}**\n"]
    if record.undone:
        return "\n".join(lines + found_markdown(record.plan))
    lines += change_markdown(record.plan, record.before.packet())
    if record.answer:
        lines.append(f"- **Why:** {_ANSWERS[record.answer]}")
    undo = f"`repacket undo {record.before.id}`, or reply `/repacket undo`"
    return "\n".join([*lines, f"- **To undo:** {undo}"])


def _headline(record: Record) -> str:
    task = record.before.id
    if record.undone:
        return f"The change to task {task} was undone, and repacket will not make it again."
    if record.successor is None:
        return f"repacket retired task {task}."
    if record.successor == task:
        return f"repacket repaired task {task} and put it back in the queue."
    return f"repacket repaired task {task} and queued it as task {record.successor}."


def _sections(evidence: Sequence[Evidence], current: str) -> list[str]:
    """What the comment shows already stays, where the queue has nothing from that source."""
    sections = {found[1]: found[0] for found in _SECTION.finditer(current.replace("\r\n", "\n"))}
    for item in evidence:
        sections.pop(item.source, None)
        if item.lines:
            summary = f"{_SOURCES[item.source]}: {quote(item.summary, 'html', limit=_LINE)}"
            folded = fold(summary, item.markdown)
            sections[item.source] = (
                f"<!-- repacket:{item.source} -->\n{folded}\n<!-- /repacket:{item.source} -->"
            )
    shown = [sections[source] for source in _SOURCES if source in sections]
    # Evidence with no lines is our request for a store, which any store's evidence answers.
    if not sections.keys() & {"store", "reporter"}:
        shown[:0] = [item.markdown for item in evidence if not item.lines and item.markdown]
    return shown
