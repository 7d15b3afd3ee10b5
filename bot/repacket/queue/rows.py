"""Views of a row of the fleet's, for the queues that have no SQL of ours to make them."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from pydantic import ValidationError

from repacket.queue.base import MAX_ROW_BYTES, Glance, Oversize, Survey, Unreadable
from repacket_packets.keys import pull_numbers
from repacket_packets.task import Task, issue_ref
from repacket_packets.task_ids import TaskId


def parse(row: dict[str, Any]) -> Task:
    """`body` is set, if only to None, in a whole row and in no other."""
    try:
        return Task.model_validate({k: v for k, v in row.items() if v is not None or k == "body"})
    except ValidationError as error:
        return Unreadable(id=row["id"], status=row["status"], why=error.errors()[0]["msg"])


def glance_of(task: Task, fingerprint: str) -> Glance:
    payload = task.payload if isinstance(task.payload, dict) else {}
    kind, repo = payload.get("kind"), payload.get("repo")
    # The number counts even where the repository's name is unusable.
    ref = issue_ref(payload | {"repo": "any/repo"}, task.dedupe_key)
    return Glance(
        task.id,
        task.status,
        kind if isinstance(kind, str) else None,
        task.dedupe_key,
        task.queue,
        task.packet_blocked,
        repo if isinstance(repo, str) else None,
        ref.number if ref else None,
        pull_numbers(payload),
        fingerprint,
        block_class=task.block_class,
    )


def for_review(task: Glance, row_json: str) -> Task:
    return within_limit(task, parse(json.loads(row_json)), len(row_json))


def within_limit(task: Glance, whole: Task, size: int) -> Task:
    """The row, or only its outline if it is too large."""
    if size <= MAX_ROW_BYTES:
        return whole
    return Oversize(
        **whole.model_dump(include={"id", "status", "queue", "dedupe_key", "created_at"}),
        title=whole.title[:200],
        payload={"kind": task.kind, "repo": task.repo, "issue": {"number": task.number}},
        result={"reason_class": task.block_class},
        last_error=whole.last_error and whole.last_error[:200],
        size=size,
    )


def survey_of(
    live: Sequence[Glance],
    queues: Collection[str],
    ids: Collection[TaskId] | None,
    numbers: Collection[int] | None,
) -> Survey:
    """See `TaskQueue.survey`."""
    groups = defaultdict(list)
    for task in live:
        groups[task.number or (task.id,)].append(task.id)
    tasks = [task for task in live if not queues or task.queue in queues]
    named_ids, named_numbers = set(ids or ()), set(numbers or ())
    wanted = {
        task.number or (task.id,)
        for task in tasks
        if (ids is None and numbers is None) or task.id in named_ids or task.number in named_numbers
    }
    return Survey(len(tasks), [group for key, group in groups.items() if key in wanted])
