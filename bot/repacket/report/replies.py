"""The part of our comment that is about `/repacket` replies: which work, and what came of each."""

from collections.abc import Sequence

from repacket.queue.base import Reply
from repacket.report.text import quote
from repacket_packets.plan import Question
from repacket_packets.task_ids import TaskId

_MOST_SHOWN = 10


def reply_line(task: TaskId, question: Question, *, name_task: bool) -> list[str]:
    """The replies that end a question. Where the issue has several, each names its task."""
    which = str(task) if name_task else ""
    words = (answer.partition(" ") for answer in question.answers)
    commands = (
        quote(" ".join(filter(None, ("/repacket", verb, which, rest))), "code")
        for verb, _, rest in words
    )
    listed = ", ".join(commands)
    return [f"- **Or reply here,** on a line of its own: {listed}"] if listed else []


def acknowledgements(replies: Sequence[Reply]) -> list[str]:
    """One block with the latest replies, or none."""
    lines = [
        f"- {quote(f'/repacket {reply.command}', 'code', limit=120)} by {quote(reply.author)}: "
        f"**{reply.outcome}.** {quote(reply.why, limit=400)}"
        for reply in sorted(replies, key=lambda reply: reply.at)[-_MOST_SHOWN:]
    ]
    return ["\n".join(["**Replies**\n", *lines])] if lines else []
