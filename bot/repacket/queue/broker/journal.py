"""Our memory as a log of edits among the broker's events, which takes the place of transactions.

Each edit names the last event that its author had read. It is void if one of its keys was written
after that. Every reader comes to the same verdict, so of two rival edits exactly one holds.
"""

import logging
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar
from uuid import uuid4

from pydantic import BaseModel, ValidationError

from repacket.errors import Refused, Unavailable
from repacket.queue.broker.client import WORKER, BrokerClient
from repacket.queue.broker.memory import JournalEdit, Memory

log = logging.getLogger(__name__)

T = TypeVar("T")
Key = tuple[str, int | str]

KIND = "repacket_journal_v1"

_PAGE, _MAX_PAGE = 1000, 50_000
# The broker stamps an event before it stores it, so times run slightly out of the order of ids.
_SLACK = timedelta(seconds=10)
_TRIES = 50


class _Line(BaseModel):
    id: str
    after: int
    edit: JournalEdit


class Journal:
    def __init__(self, client: BrokerClient) -> None:
        self._client = client
        self._memory = Memory()
        self._written: dict[Key, tuple[int, datetime]] = {}  # by which event, and when
        self._last_event = 0
        self._since: datetime | None = None
        self.durable = True  # known once it has been read

    def read(self) -> Memory:
        self._catch_up()
        return self._memory

    def update(self, write: Callable[[Memory, JournalEdit], T]) -> T:
        """Let `write` fill in an edit, and again whenever a rival's edit came first."""
        self._catch_up()
        for _ in range(_TRIES):
            line = _Line(id=uuid4().hex, after=self._last_event, edit=JournalEdit())
            result = write(self._memory, line.edit)
            if not line.edit.keys():
                return result
            if not self.durable:
                self._apply(line, line.after, datetime.now(UTC))
                return result
            # Sent twice, the second copy is void by the first.
            detail = line.model_dump(exclude_defaults=True)
            self._client.ask("events-append", kind=KIND, worker_id=WORKER, detail=detail)
            if line.id in self._catch_up():
                return result
        raise Unavailable("The broker's events never showed what repacket wrote to them.")

    def written_before(self, moment: datetime) -> list[Key]:
        return [
            (table, key)
            for (table, key), (_, at) in self._written.items()
            if at < moment and key in getattr(self._memory, table)
        ]

    def _catch_up(self) -> set[str]:
        """Returns the ids of the new lines that hold."""
        applied: set[str] = set()
        limit = _PAGE
        while self.durable:
            page = self._events(limit)
            news = [event for event in page if event["id"] > self._last_event]
            for event in news:
                at = datetime.fromisoformat(event["created_at"]).astimezone(UTC)
                self._last_event, self._since = event["id"], at - _SLACK
                try:
                    line = _Line.model_validate(event["detail"])
                except ValidationError:
                    log.debug("event %s is no edit of ours", event["id"])
                    continue
                if self._apply(line, event["id"], at):
                    applied.add(line.id)
            if len(page) < limit or (limit == _MAX_PAGE and not news):
                break
            limit = min(2 * limit, _MAX_PAGE)
        return applied

    def _events(self, limit: int) -> list[dict[str, Any]]:
        try:
            return events(self._client, KIND, self._since, limit)
        except Refused as error:
            if self._last_event:
                raise
            self.durable = False
            log.warning(
                "The broker cannot list repacket's events (%s), so nothing is remembered after "
                "this run, and some repairs are left undone. Upgrade the broker.",
                error,
            )
            return []

    def _apply(self, line: _Line, event: int, at: datetime) -> bool:
        keys = line.edit.keys()
        if any(key in self._written and self._written[key][0] > line.after for key in keys):
            return False
        for table in Memory.model_fields:
            getattr(self._memory, table).update(getattr(line.edit, table))
        for table, key in line.edit.dropped:
            getattr(self._memory, table, {}).pop(key, None)
        self._written.update(dict.fromkeys(keys, (event, at)))
        return True


def events(
    client: BrokerClient, kind: str, since: datetime | None, limit: int
) -> list[dict[str, Any]]:
    """Of every task and of none, oldest first."""
    floor = since.strftime("%Y-%m-%dT%H:%M:%SZ") if since else None
    reply = client.ask("events-list", kind=kind, since=floor, limit=limit)
    return list(reply.get("row", reply)["rows"])
