"""The queue's operations as calls of our SQL functions, however those are reached."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from repacket.errors import BadInput, Refused
from repacket.queue.base import (
    REPAIRS,
    Approval,
    Background,
    Backlog,
    Bookmark,
    Decision,
    Delivery,
    Glance,
    Health,
    Lease,
    Outcome,
    Oversize,
    Receipt,
    Record,
    ReplyCommand,
    Survey,
    Unreadable,
    WorkerClaim,
)
from repacket.queue.schema import SCHEMA_VERSION
from repacket.retry import RetryPolicy
from repacket_packets.context import Evidence, Peer
from repacket_packets.issue import IssueRef
from repacket_packets.mapping import TableMapping
from repacket_packets.own_task import own_task, row_writes
from repacket_packets.task import Task
from repacket_packets.task_ids import TaskId
from repacket_packets.values import storable

DEFAULT_ENQUEUER = "enqueue_repo_task_fleet"
_PAGE = 500
# Postgres tracks 64 subtransactions cheaply, and each review is one.
_REVIEWS_PER_COMMIT = 50
_FIELDS = TypeAdapter(dict[str, Any])
NO_FILING = (
    "repacket files no task in a table that [table] maps, since it does not know what a new row "
    "needs. Insert the row yourself."
)


class RowQuery(NamedTuple):
    """A page of a table's rows by id, for a reader that has no function of ours."""

    relation: Sequence[str]  # the schema and the table
    id: str
    path: Sequence[str]  # a column, and any keys that lead into it
    values: Sequence[str]
    negated: bool = False  # the rows that have none of the values
    after: TaskId | None = None
    limit: int = _PAGE


class SqlQueue(ABC):
    def __init__(self, retry: RetryPolicy, enqueuer: str, table: TableMapping | None) -> None:
        self.table = table
        self._retry = retry
        self._enqueuer = enqueuer
        self._id_type: type | None = None  # known once the schema has been checked

    @abstractmethod
    def _send(self, function: str, argument: Mapping[str, Any]) -> Any:
        """Call `repacket.<function>` once, in a transaction of its own."""

    @abstractmethod
    def rows(self, query: RowQuery) -> list[dict[str, Any]]: ...

    @abstractmethod
    def close(self) -> None: ...

    def table_faults(self, table: TableMapping) -> list[tuple[str, str]]:
        """Each key that does not fit the table's definition, and why."""
        return list(self._retry.retrying()(self._send, "table_faults", table.to_check()))

    def require_schema(self) -> type:
        """Return the type of the ids. Raises NoSchema if there is none, or else BadInput."""
        if not self._id_type:
            status = self._retry.retrying()(self._send, "status", {})
            _require_our_version(status["version"])
            _require_mapping(status["table"], self.table)
            self._id_type = str if status["has_uuids"] else int
        return self._id_type

    def _call(self, function: str, *, repeatable: bool = True, **argument: Any) -> Any:
        id_type = self.require_schema()
        argument = {name: value for name, value in argument.items() if value is not None}
        if "ids" in argument:  # a person or a blocker may name an id of the other type
            argument["ids"] = [task for task in argument["ids"] if isinstance(task, id_type)]
        if not repeatable:
            return self._send(function, argument)
        return self._retry.retrying()(self._send, function, argument)

    def _task(self, row: list[Any]) -> Task:
        task_id, status, text, *oversize = row
        try:
            if self.table:
                task = own_task(_FIELDS.validate_json(text), self.table)
            else:
                task = Task.model_validate_json(text)
            return Oversize(**dict(task), size=oversize[0]) if oversize else task
        except ValidationError as error:
            return Unreadable(id=task_id, status=status, why=error.errors()[0]["msg"])

    def survey(
        self,
        queues: Collection[str] = (),
        *,
        ids: Collection[TaskId] | None = None,
        numbers: Collection[int] | None = None,
    ) -> Survey:
        found = self._call(
            "survey", queues=list(queues) or None, ids=_listed(ids), numbers=_listed(numbers)
        )
        return Survey(**found)

    def glance(self, ids: Sequence[TaskId]) -> list[Glance]:
        return [Glance(*row) for row in self._call("glance", ids=list(ids))]

    def read(self, ids: Sequence[TaskId]) -> list[Task]:
        return list(map(self._task, self._call("read", ids=list(ids))))

    def claim(self, lease: Lease, due: Sequence[Glance]) -> list[Task]:
        seen = [(task.id, task.reviewed_fingerprint, task.reviewed_facts) for task in due]
        glanced = {task.id: task.fingerprint for task in due}
        won = self._call("claim", **asdict(lease), due=seen)
        self.release(lease, [row[0] for fingerprint, row in won if fingerprint != glanced[row[0]]])
        return [self._task(row) for fingerprint, row in won if fingerprint == glanced[row[0]]]

    def whole(self, task: Task) -> Task:
        return task

    def renew(self, lease: Lease, ids: Sequence[TaskId]) -> None:
        self._call("renew", **asdict(lease), ids=list(ids))

    def worker_claims(
        self, queues: Collection[str], session_path: Sequence[str]
    ) -> list[WorkerClaim]:
        rows = self._call("worker_claims", queues=list(queues) or None)
        return [WorkerClaim.of(self._task(row), session_path) for row in rows]

    def release_worker_claim(self, claim: WorkerClaim, session_path: Sequence[str]) -> bool:
        seen = {name: getattr(claim, name) for name in ("task", "worker", "lane", "session")}
        since = claim.since and claim.since.isoformat()
        reply = self._call("release_worker_claim", **seen, since=since, path=list(session_path))
        return bool(reply["released"])

    def bookmark(self, reader: str) -> Bookmark | None:
        found = self._call("bookmark", reader=reader)
        return Bookmark(*found) if found else None

    def set_bookmark(self, reader: str, bookmark: Bookmark) -> None:
        self._call("set_bookmark", reader=reader, **bookmark._asdict())

    def release(self, lease: Lease, ids: Sequence[TaskId]) -> None:
        if ids:
            self._call("release", token=lease.token, ids=list(ids))

    def background(
        self,
        ids: Collection[TaskId],
        issues: Collection[IssueRef],
        keys: Collection[str],
        repos: Collection[str] = (),
    ) -> Background:
        found = self._call(
            "background",
            ids=list(ids),
            issues=list(issues),
            keys=list(keys),
            repos=list(repos),
            enqueuer=self._enqueuer,
        )
        found["holders"] = [Peer(*row) for row in found["holders"]]
        return Background.model_validate(found, context=self.table)

    def changed_issues(self, days: int) -> list[IssueRef]:
        return [IssueRef(*issue) for issue in self._call("changed_issues", days=days)]

    def approve(self, lease: Lease, approvals: Sequence[Approval]) -> None:
        if approvals:
            self._call("approve", token=lease.token, tasks=list(approvals))

    def commit(self, lease: Lease, reviews: Sequence[Decision]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for start in range(0, len(reviews), _REVIEWS_PER_COMMIT):
            batch = [
                _review_json(one, self.table)
                for one in reviews[start : start + _REVIEWS_PER_COMMIT]
            ]
            try:
                reply = self._call(
                    "commit", token=lease.token, enqueuer=self._enqueuer, reviews=batch
                )
                outcomes += map(Outcome.model_validate, reply)
            except Refused as error:
                if len(batch) == 1:
                    outcomes.append(Outcome(state="refused", why=str(error)))
                    continue
                # One review that Postgres cannot even parse must not cost the others theirs.
                for review in reviews[start : start + _REVIEWS_PER_COMMIT]:
                    outcomes += self.commit(lease, [review])
        return outcomes

    def tidy(self) -> None:
        self._call("tidy")

    def undo(self, task_id: TaskId, record: int | None = None) -> Record:
        if not isinstance(task_id, self.require_schema()):
            raise Refused(f"the queue has no task {task_id}")
        # Repeated after a lost reply, it could go on to undo the repair before this one.
        undone = self._call("undo", repeatable=False, task=task_id, record=record)
        return Record.model_validate(undone, context=self.table)

    def sync(
        self,
        issue: IssueRef,
        evidence: Sequence[Evidence],
        *,
        relabel: bool = False,
        replies: Sequence[ReplyCommand] = (),
    ) -> None:
        kept = {reply.key: _storable(reply.model_dump(mode="json")) for reply in replies}
        sources = _by_source(evidence)
        self._call("sync", issue=issue, evidence=sources, relabel=relabel, replies=kept)

    def claim_deliveries(
        self, lease: Lease, limit: int, issues: Collection[IssueRef] | None = None
    ) -> list[Delivery]:
        due = self._call("claim_deliveries", **asdict(lease), limit=limit, issues=_listed(issues))
        return [Delivery.model_validate(entry, context=self.table) for entry in due]

    def finish_delivery(self, lease: Lease, delivery: Delivery, receipt: Receipt) -> None:
        entry: dict[str, Any] = {"issue": delivery.issue, "version": delivery.version}
        self._call("finish_delivery", token=lease.token, **entry, **asdict(receipt))

    def recent_writes(self) -> list[float]:
        return list(self._call("recent_writes"))

    def enqueue(self, packet: Mapping[str, Any]) -> Task:
        if self.table:
            raise BadInput(NO_FILING)
        keyed = packet.get("dedupe_key") is not None
        row = self._call("enqueue", repeatable=keyed, enqueuer=self._enqueuer, packet=packet)
        if not row or row["id"] is None:
            raise Refused("the queue filed nothing and gave no reason; try again")
        task = Task.model_validate(row)
        if keyed and task.payload != packet.get("payload", {}):
            raise Refused(f"nothing was filed: task {task.id} ({task.status}) holds its dedupe key")
        return task

    def kinds(self) -> list[str]:
        return list(self._call("kinds"))

    def tasks(self) -> Iterator[Task]:
        return map(self._task, self._pages("list_tasks", id_at=0))

    def records(self) -> Iterator[Record]:
        return (
            Record.model_validate(row, context=self.table)
            for row in self._pages("list_records", id_at="id")
        )

    def backlog(self) -> Backlog:
        return Backlog.model_validate(self._call("backlog"))

    def inspect(self) -> Health:
        return Health.model_validate(self._call("inspect", enqueuer=self._enqueuer))

    def _pages(self, function: str, id_at: int | str) -> Iterator[Any]:
        after = None
        while rows := self._call(function, after=after, limit=_PAGE):
            yield from rows
            after = rows[-1][id_at]


def _require_our_version(version: int) -> None:
    if version != SCHEMA_VERSION:
        remedy = "run `repacket init`" if version < SCHEMA_VERSION else "upgrade repacket"
        raise BadInput(
            f"The queue has version {version} of repacket's schema, and this release needs "
            f"version {SCHEMA_VERSION}: {remedy}."
        )


def _require_mapping(installed: dict[str, Any] | None, table: TableMapping | None) -> None:
    if installed and not table:
        name = ".".join(installed["name"])
        raise BadInput(
            f"repacket's schema here serves the table {name}, and these settings have no [table]. "
            "Run repacket beside the repacket.toml that maps it, or set REPACKET_CONFIG."
        )
    if table and (wanted := table.definition()) != installed:
        old, new = (
            {**one, **one["paths"], **one["words"]} for one in (installed or wanted, wanted)
        )
        keys = [key for key in TableMapping.model_fields if old.get(key) != new.get(key)]
        named = ", ".join(f"table.{key}" for key in keys) or "[table]"
        raise BadInput(f"{named}: not as when the schema was installed. Run `repacket init`.")


def _storable(value: Any) -> Any:
    """Text from issues, code and stores may hold what no stored packet can."""
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, dict):
        return {key: _storable(item) for key, item in value.items()}
    return list(map(_storable, value)) if isinstance(value, list | tuple) else value


def _listed(items: Collection[object] | None) -> list[object] | None:
    return None if items is None else list(items)


def _by_source(evidence: Sequence[Evidence]) -> dict[str, Any]:
    return {item.source: _storable(item.model_dump()) for item in evidence}


def _review_json(review: Decision, table: TableMapping | None) -> dict[str, Any]:
    is_change = review.plan.action in REPAIRS
    writes = _storable(row_writes(review.task, review.plan, table)) if table and is_change else {}
    return {
        "optional_writes": [writes.pop("evidence")] if "evidence" in writes else [],
        "writes": list(writes.values()),
        "task": review.task.id,
        "fingerprint": review.fingerprint,
        "facts": review.facts,
        "issue": review.issue,
        "plan": _storable(review.plan.model_dump()),
        "deliver": review.deliver,
        "relabel": review.relabel,
        "evidence": _by_source(review.evidence),
        **(_storable(review.ruling._asdict()) if review.ruling else {}),
        "run": review.run,
        "block_class": review.task.block_class,
        "outline": isinstance(review.task, Oversize),
    }
