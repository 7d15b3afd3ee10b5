"""The verbs that change the fleet's rows. None is retried here: its caller must look first."""

import logging
import time
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from repacket.errors import Refused
from repacket.queue.broker.client import WORKER, BrokerClient
from repacket.queue.broker.rows import Rows, column, is_whole
from repacket.queue.rows import parse
from repacket_packets.policy import Policy
from repacket_packets.task import Task
from repacket_packets.task_ids import TaskId
from repacket_packets.values import at, texts

log = logging.getLogger(__name__)

_SIGNED = f"{WORKER}: "  # begins the reason of each cancel of ours
_CLAIM_SECONDS = 900
_MARGIN_SECONDS = 120  # for a request in flight, and for clocks that differ
_STAMPED = ("max_attempts", "labels", "dedupe_override")  # may join a payload as it is filed


class Overtaken(Exception):
    """The queue is no longer as it was reviewed, or could change under our hands."""


class Filed(NamedTuple):
    row: Task
    absorbed: bool  # nothing was filed: the row is that of a task that has this work


class Verbs:
    def __init__(self, client: BrokerClient, rows: Rows, policy: Policy) -> None:
        self._client = client
        self._rows = rows
        self.policy = policy

    def validate(self, packet: Mapping[str, Any]) -> None:
        if errors := texts(self._client.ask("validate", packet=packet).get("errors")):
            raise Refused("; ".join(errors))

    def refuses_repo(self, repo: str) -> bool:
        """The validator is shown nothing but the name, so an error that repeats it is about it."""
        reply = self._client.ask("validate", packet={"payload": {"repo": repo}})
        return any(repo in error for error in texts(reply.get("errors")))

    def enqueue(self, packet: Mapping[str, Any]) -> Filed:
        queue = queue_of(packet)
        reply = self._client.send(
            "enqueue",
            packet={name: value for name, value in packet.items() if name != "metadata"},
            metadata=packet.get("metadata"),
            queue=queue,
            shadow_intent=self.policy.is_rehearsal(queue),
        )
        row = parse(reply["row"])
        # Older builds answer a taken key with its holder, and do not say so.
        flagged = reply.get("dedupe_match") or reply.get("work_identity_collision")
        return Filed(row, bool(flagged) or not carries(row, packet))

    def as_filed(self, task: Task) -> dict[str, Any]:
        """The broker derives some priorities from labels, and takes none of those in a packet."""
        packet = task.packet()
        if task.priority in self.policy.row_priorities:
            packet["priority"] = min(self.policy.priorities, key=lambda p: abs(p - task.priority))
        return packet

    def whole(self, task: Task) -> Task:
        """With every column, if its packet is valid: filing a live packet again returns its row."""
        if is_whole(task) or is_whole(task := self._rows.whole(task)):
            return task
        try:
            row, absorbed = self._client.retry.retrying()(self.enqueue, self.as_filed(task))
        except Refused:
            return task
        if row.id == task.id:
            return row
        if not absorbed and row.status == "queued" and row.body is None:
            self.cancel(row, f"filed by mistake, as task {task.id} ended")
        return task

    def hold(self, task: Task, *, may_claim: bool) -> None:
        """Make sure that no worker has, or can now take, this task, which was just read."""
        if task.status == "blocked":
            return
        if is_ours(task) and _is_far_off(column(task, "lease_until")):
            return
        if task.status != "queued":
            raise Overtaken(f"task {task.id} is now {task.status}")
        spare = (task.max_attempts or float("inf")) - task.attempts
        if spare <= 0 or _is_far_off(task.not_before):
            return
        if spare == 1:
            raise Overtaken(f"to hold task {task.id} would spend its last attempt")
        if not may_claim:
            raise Overtaken(f"task {task.id} is queued, and the broker's build cannot hold it")
        row = self._client.send(
            "claim", task_id=task.id, queue=task.queue, worker=WORKER, lease_seconds=_CLAIM_SECONDS
        ).get("row")
        if row and row["id"] != task.id:
            self.release(parse(row))
            raise Refused("the broker's build cannot claim a task by its id; upgrade the broker")
        if row:
            return
        # The claim of an invalid packet blocks it, which holds it as well.
        now = self._rows.one(task.id)
        if now and now.status == "queued":
            raise Overtaken(f"only certain workers may claim task {task.id}, so we cannot hold it")
        if not (now and now.quarantined):
            raise Overtaken(f"task {task.id} is now {now.status if now else 'deleted'}")

    def release(self, task: Task | None) -> None:
        if task and is_ours(task):
            reason = f"{_SIGNED}it is left as it was"
            self._client.send("release", task_id=task.id, worker=WORKER, reason=reason)

    def block(self, task: Task, like: Task) -> None:
        why = {"reason_class": like.reason_class, "blocker": like.blocker}
        self._client.send("block", task_id=task.id, worker=WORKER, **why)

    def cancel(
        self, task: Task, reason: str, resolution: str = "obsolete", by: TaskId | None = None
    ) -> Task | None:
        """The whole row, or None if someone else ended it. Asked again, it answers the same."""
        ref = f"task:{by}" if by else None
        try:
            reply = self._client.send(
                "cancel",
                task_id=task.id,
                worker=WORKER,
                reason=_SIGNED + reason,
                resolution=resolution,
                ref=ref,  # as its command line names it
                resolution_ref=ref,  # as its table does
            )
        except Refused:
            if ref:
                return self.cancel(task, f"{reason} See task {by}.")
            if task.status == "cancelled":
                return task  # by whom we cannot tell, and to go on loses nothing
            raise
        row = parse(reply["row"])
        told = at(row.result, "cancel_reason")
        if row.status != "cancelled" or not str(told or _SIGNED).startswith(_SIGNED):
            return None
        if task.status == "blocked" and row.attempts > task.attempts:
            log.warning("Task %s was unblocked and claimed just as it was cancelled.", task.id)
        return row


def queue_of(packet: Mapping[str, Any]) -> str:
    return str(packet.get("queue") or at(packet, "payload", "queue") or "general")


def is_ours(task: Task) -> bool:
    return task.status == "claimed" and column(task, "worker_id") == WORKER


def carries(task: Task, packet: Mapping[str, Any]) -> bool:
    """Whether the row is what filing this packet makes."""
    sent = packet.get("payload")
    if not (isinstance(task.payload, dict) and isinstance(sent, dict)):
        return False
    names = (task.payload.keys() | sent.keys()).difference(_STAMPED)
    same_payload = all(task.payload.get(name) == sent.get(name) for name in names)
    return same_payload and task.title == packet.get("title")


def _is_far_off(moment: str | None) -> bool:
    try:
        return datetime.fromisoformat(moment or "").timestamp() > time.time() + _MARGIN_SECONDS
    except ValueError:
        return False
