"""Replies: the `/repacket` commands on an issue, each carried out or refused once."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from repacket.errors import BadInput, Refused
from repacket.queue.base import Glance, Record, ReplyCommand, Ruling, TaskQueue, reply_key
from repacket.results import Result
from repacket.settings import Settings
from repacket.tracker.base import Tracker
from repacket.worker.claim import Leases
from repacket.worker.fetch import is_over_cap
from repacket.worker.issues import Issues, others_comments
from repacket.worker.questions import asked_at
from repacket.worker.rulings import parse_edits, ruling_of
from repacket_packets.issue import COMMENT_MARKER, Comment, Issue, IssueRef
from repacket_packets.labels import hard_stop
from repacket_packets.plan import REPLIES, Plan
from repacket_packets.task_ids import UUID, TaskId, task_id
from repacket_packets.text.notes import SlashCommand, commands_in
from repacket_packets.text.redact import redact
from repacket_packets.values import moment, one_line, quoted

# Reviews one task with an answer. None if another run has the task.
Answering = Callable[[TaskId, Ruling], Result | None]
_Settled = tuple[Literal["done", "refused"], str]

_TASK = re.compile(rf"(?:task\s+)?#?({UUID}|[1-9][0-9]{{0,17}})(?:\s+|$)", re.IGNORECASE)
_OUR_MARKER = re.compile(rf"\s*<!-- agent-note:v1[^>]*>\s*{COMMENT_MARKER}")
_MOST_PER_LOOK = 20  # of one issue; the next run takes the rest


class _Order(NamedTuple):
    """The commands of one comment that are for one task."""

    comment: Comment
    task: TaskId | None  # if they name it
    commands: Sequence[SlashCommand]
    is_corrected: bool = False  # it was refused, and its comment has been edited since

    @property
    def key(self) -> str:
        return reply_key(self.comment.id, self.task)

    @property
    def text(self) -> str:
        lines = (" ".join(map(str, filter(None, (v, self.task, a)))) for v, a in self.commands)
        return one_line("; ".join(lines), 300)

    def predates(self, time: datetime | None) -> bool:
        """GitHub gives a comment's time in whole seconds."""
        written, then = moment(self.comment.created_at), moment(time)
        return bool(written and then and written < then.replace(microsecond=0))


@dataclass
class _CommandedIssue:
    """An issue that has commands to settle."""

    issue: Issue
    orders: list[_Order]
    tasks: set[TaskId] = field(default_factory=set)  # that were held up for them
    settled: set[str] = field(default_factory=set)  # the keys of orders
    restored: set[TaskId] = field(default_factory=set)  # by an undo among them


class Replies:
    """One review's look at the threads. No task is decided while its issue has an open command."""

    def __init__(
        self, queue: TaskQueue, tracker: Tracker, settings: Settings, *, dry_run: bool
    ) -> None:
        self.results: list[Result] = []  # of the undos
        self.to_review: set[TaskId] = set()  # tasks that were held up, and got no answer
        self._queue = queue
        self._tracker = tracker
        self._settings = settings
        self._policy = settings.policy
        self._dry_run = dry_run
        self._looked_at: set[IssueRef] = set()
        self._waiting: dict[IssueRef, _CommandedIssue] = {}

    def look(self, issue: Issue, since: datetime | None, task: TaskId | None = None) -> bool:
        """Whether commands wait on the issue. No comment from before `since` is sought."""
        if issue.ref not in self._looked_at and self._policy.allows(issue.ref.repo):
            if orders := self._open_orders(issue, moment(since)):
                self._waiting[issue.ref] = _CommandedIssue(issue, orders)
            self._looked_at.add(issue.ref)
        if task and issue.ref in self._waiting:
            self._waiting[issue.ref].tasks.add(task)
        return issue.ref in self._waiting

    def obey(self, answering: Answering) -> Iterator[tuple[IssueRef, ReplyCommand]]:
        """Settle each issue's commands in their order, up to the first that has to wait."""
        for ref, waiting in list(self._waiting.items()):
            for order in waiting.orders[:_MOST_PER_LOOK]:
                try:
                    settled = self._settle(order, waiting, answering)
                except Refused as error:
                    settled = "refused", str(error)
                if not settled:
                    break
                waiting.settled.add(order.key)
                if settled[1]:
                    yield ref, self._remember(ref, order, settled)
            if len(waiting.settled) == len(waiting.orders):
                self.to_review |= self._waiting.pop(ref).tasks
            elif not self._dry_run:
                # A lease that is given up makes its task due, and so brings the next run back.
                leases = Leases(self._queue, self._settings.lease, dry_run=False)
                leases.take([task for task in self._live(waiting) if task.is_ours(self._policy)])
                leases.release()

    def _open_orders(self, issue: Issue, since: datetime | None) -> list[_Order]:
        oldest = moment(issue.comments[0].created_at) if issue.comments else None
        is_unread = issue.older_comments and not (
            oldest and since and oldest < since.replace(microsecond=0)
        )
        if not (is_unread or _orders(issue)):
            return []
        known = self._queue.background((), [issue.ref], ())
        kept = {reply.key: reply for _, reply in known.replies}
        if is_over_cap(issue) and not known.records:  # we have said nothing to reply to
            issue, is_unread = replace(issue, older_comments=False), False

        def is_open(order: _Order) -> bool:
            """A command that was refused may be corrected by an edit."""
            reply = kept.get(order.key)
            return not reply or (reply.outcome == "refused" and reply.command != order.text)

        if not (is_unread or any(map(is_open, _orders(issue)))):
            return []
        return [
            order._replace(is_corrected=order.key in kept)
            for order in _orders(self._tracker.complete(issue))
            if order.comment.trusted and is_open(order)
        ]

    def _remember(self, issue: IssueRef, order: _Order, settled: _Settled) -> ReplyCommand:
        reply = ReplyCommand(
            comment=order.comment.id,
            task=order.task,
            author=order.comment.author,
            command=order.text,
            outcome=settled[0],
            why=one_line(settled[1], 600),
            at=datetime.now(UTC),
        )
        if not self._dry_run:
            self._queue.sync(issue, (), replies=[reply])
        return reply

    def _live(self, waiting: _CommandedIssue) -> list[Glance]:
        ref, belongs = waiting.issue.ref, Issues(self._tracker, self._policy).belongs
        groups = self._queue.survey(ids=waiting.tasks, numbers=[ref.number]).groups
        live = self._queue.glance([task for group in groups for task in group])
        real = (task for task in live if not self._policy.is_rehearsal(task.queue))
        return [task for task in real if task.id in waiting.tasks or belongs(task, ref)]

    def _settle(
        self, order: _Order, waiting: _CommandedIssue, answering: Answering
    ) -> _Settled | None:
        """None if it has to wait, and no reason if it is for a bot that serves another queue."""
        records = self._queue.background((), [waiting.issue.ref], ()).records
        if earlier := next((record for record in records if record.reply == order.key), None):
            return "done", _told(earlier.before.id, earlier.plan, earlier.successor)
        if editor := order.comment.untrusted_editor:
            raise Refused(f"Its comment was edited by {editor}, who is not trusted. Post it anew.")
        if (ruling := _ruling(order)) is None:
            return self._undo(order, waiting, records)
        task = self._meant_task(order, waiting, records)
        if self._is_another_bots(task.queue):
            return "done", ""
        result = answering(task.id, ruling._replace(reply=order.key))
        if not (result and (result.stands or result.refusal)):
            return None
        if result.stands:
            waiting.tasks.discard(task.id)
        if result.refusal and result.action != "escalate":
            return "refused", result.refusal
        return "done", _told(task.id, result.plan, result.successor)

    def _meant_task(
        self, order: _Order, waiting: _CommandedIssue, records: Sequence[Record]
    ) -> Glance:
        """The task that its author had in mind, which must still be as they saw it."""
        for change in (record for record in records if record.is_change and not record.undone):
            is_later = order.predates(change.at) or change.reply in waiting.settled
            if is_later and order.task in (None, change.before.id):
                raise Refused(f"Task {change.before.id} was changed after this was written.")
        named = [task for task in self._live(waiting) if order.task in (None, task.id)]
        ours = [task for task in named if task.is_ours(self._policy)]
        if not named:
            raise Refused(f"This issue has no live task {order.task or 'now'}.")
        if not ours:
            raise Refused(not_ours(named[0]))
        asked = [task for task in ours if task.reviewed_action == "escalate"]
        if len(meant := asked or ours) > 1:
            raise Refused(_which(order, [task.id for task in meant]))
        task = meant[0]
        own = [record for record in records if not record.reply]
        # A comment keeps its time when it is edited, and the refusal came with the question.
        question = asked_at(task.id, own) if asked and not order.is_corrected else None
        for row in self._queue.read([task.id]) if task.id not in waiting.restored else ():
            times = (row.created_at, row.worked_at if row.status == "blocked" else None)
            if any(map(order.predates, (*times, question))):
                raise Refused(
                    f"This is older than task {task.id} or its question. If it still holds, "
                    "write it in a new comment."
                )
        return task

    def _undo(self, order: _Order, waiting: _CommandedIssue, records: Sequence[Record]) -> _Settled:
        changes = [
            record
            for record in records
            if record.is_change and not self._policy.is_rehearsal(record.before.queue)
            if order.task in (None, record.before.id, record.successor)
            if not order.predates(record.at) or record.reply in waiting.settled
        ]
        if not changes:
            raise Refused("repacket had made no such change when this was written.")
        change, task = changes[-1], changes[-1].before.id
        alongside = [
            other.before.id
            for other in changes[:-1]
            if other.run == change.run and not other.undone and other.successor != task
        ]
        if alongside and not order.task:
            raise Refused(_which(order, [*alongside, task]))
        if self._is_another_bots(change.before.queue):
            return "done", ""
        if change.undone:
            return "done", f"The change to task {task} is undone already."
        if stop := hard_stop(waiting.issue.labels, self._policy):
            raise Refused(f"Nothing is changed while the issue is labelled {quoted(stop)}.")
        if not self._dry_run:
            try:
                task = self._queue.undo(task, change.id).before.id
            except Refused as error:
                raise Refused(f"Nothing was undone: {error}.") from None
        waiting.restored.add(task)
        waiting.tasks -= {change.successor, task}
        why = f"The change to task {change.before.id} is undone; the old packet is task {task}."
        plan = Plan(action="keep", reason=why)
        for told in {task, change.successor or task}:
            fate: Literal["planned", "applied"] = "planned" if self._dry_run else "applied"
            self.results.append(Result(told, waiting.issue.ref, plan, fate))
        return "done", why

    def _is_another_bots(self, queue: str) -> bool:
        return bool(self._settings.queues) and queue not in self._settings.queues


def not_ours(task: Glance) -> str:
    state = f"blocked as {quoted(task.block_class)}" if task.block_class else task.status
    if state == "blocked":
        state = "blocked on something other than its packet"
    return f"Task {task.id} is {state}, so it is not repacket's to change."


def _orders(issue: Issue) -> list[_Order]:
    """Of every author. A line that was edited into our own comment has no known author."""
    ours = {comment.id for comment in issue.comments if _OUR_MARKER.match(comment.body)}
    orders = []
    for comment in (one for one in others_comments(issue) if one.id not in ours):
        by_task = defaultdict(list)
        for verb, argument in commands_in(comment.body):
            named = _TASK.match(argument)
            rest = argument[named.end() :] if named else argument
            by_task[named and task_id(named[1])].append(SlashCommand(verb, rest))
        orders += [_Order(comment, task, commands) for task, commands in by_task.items()]
    return orders


def _ruling(order: _Order) -> Ruling | None:
    """None for `undo`."""
    verbs = {verb.rstrip(".!") for verb, _ in order.commands}
    if unknown := verbs - {*REPLIES, "set", "undo"}:
        known = ", ".join([*REPLIES, "set PATH=VALUE"])
        raise Refused(f"{quoted(min(unknown), 40)} is no command. Use {known} or undo.")
    if len(verbs - {"set"}) > 1 or {"set", "undo"} <= verbs:
        raise Refused("One comment can give a task only one answer.")
    if extra := next((rest for verb, rest in order.commands if rest and verb != "set"), None):
        raise Refused(f"Only a task's id may follow the command, and not {quoted(extra, 60)}.")
    if verbs == {"undo"}:
        return None
    # As it would be typed in a shell, too.
    fields = (re.sub(r"^'(.*)'$", r"\1", rest) for verb, rest in order.commands if verb == "set")
    try:
        answer = next((REPLIES[verb] for verb in verbs - {"set"}), None)
        return ruling_of(answer, parse_edits(map(redact, fields)))
    except BadInput as error:
        raise Refused(str(error)) from None


def _which(order: _Order, tasks: Sequence[TaskId]) -> str:
    verb, listed = order.commands[0].verb, ", ".join(map(str, tasks))
    return f"It could mean any of the tasks {listed}. Name one, as in /repacket {verb} {tasks[0]}"


def _told(task: TaskId, plan: Plan, successor: TaskId | None) -> str:
    if plan.action == "escalate":
        return f"It is kept for task {task}, which has a question left."
    if plan.action == "retire":
        return f"Task {task} is retired."
    if plan.action == "requeue":
        anew = f" as task {successor}" if successor not in (None, task) else ""
        return f"Task {task} is back in line{anew}."
    return f"Task {task} is left as it is."
