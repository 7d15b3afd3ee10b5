"""The fleet's side of the broker, with the methods of PostgresFleet."""

from copy import deepcopy
from datetime import datetime, timedelta
from functools import wraps

from tests.support.broker.store import ENDED, Store


def _exclusive(method):
    @wraps(method)
    def locked(self, *arguments, **more):
        with self._broker.lock:
            return deepcopy(method(self, *arguments, **more))

    return locked


def _run_out(entry):
    for name, value in entry.items():
        if name in ("until", "not_before") and isinstance(value, float):
            entry[name] = 1.0
        elif isinstance(value, dict):
            _run_out(value)


class BrokerFleet:
    def __init__(self, broker):
        self._broker = broker

    @property
    def _store(self):
        return self._broker.store

    @_exclusive
    def add(self, packet, blocked=None):
        """File a packet, and have a worker block it with that reason class, if one is given.

        It is not validated, as a row may be older than the validator's rules.
        """
        key = packet.get("dedupe_key")
        live = (row for row in self._store.rows.values() if row["status"] not in ENDED)
        holders = (r for r in live if (r["queue"], r["dedupe_key"]) == (packet["queue"], key))
        task = ((key and next(holders, None)) or self._store.insert(deepcopy(packet)))["id"]
        if blocked:
            assert self.claim(task)
            self.block(task, blocked)
        return task

    @_exclusive
    def claim(self, task):
        """Claim this very task, if it is queued, and whatever its packet."""
        row = self._store.rows[task]
        return row["status"] == "queued" and bool(self._store.take(row, "worker", 3600))

    @_exclusive
    def claim_next(self, queue="general"):
        row = self._store.claim("worker", queue)["row"]
        return row and row["id"]

    @_exclusive
    def block(self, task, reason_class="packet_defect", blocker="Cannot go on."):
        self._store.block(task, "worker", reason_class, blocker)

    @_exclusive
    def quarantine(self, task):
        why = "quarantined by claim path: unknown kind"
        self._store.rows[task].update(status="blocked", last_error=why)

    @_exclusive
    def unblock(self, task):
        self._store.unblock(task, "worker")

    @_exclusive
    def complete(self, task):
        self._store.complete(task, "worker")

    @_exclusive
    def cancel(self, task):
        self._store.cancel(task, "worker", "Not wanted.", "wontfix")

    @_exclusive
    def row(self, task):
        return self._store.rows[task]

    @_exclusive
    def rows(self):
        return list(self._store.rows.values())

    def live(self):
        return [row for row in self.rows() if row["status"] not in ENDED]

    @_exclusive
    def snapshot(self):
        """Every row and event."""
        return {"tasks": self._store.rows, "events": self._store.events}

    @_exclusive
    def robbed(self):
        """The tasks that repacket cancelled while a worker had them."""
        return [
            event["task_id"]
            for event in self._store.events
            if (event["kind"], event["worker_id"]) == ("cancelled", "repacket")
            and event["detail"]["holder"] == "worker"
        ]

    @_exclusive
    def age_events(self, days):
        """Make every event older, and prune those past 30 days, as the broker does."""
        for event in self._store.events:
            at = datetime.fromisoformat(event["created_at"]) - timedelta(days=days)
            event["created_at"], event["age"] = at.strftime("%FT%TZ"), event.get("age", 0) + days
        self._store.events[:] = [event for event in self._store.events if event["age"] <= 30]

    @_exclusive
    def outlast_leases(self):
        """Let repacket's leases and waits run out, without the wait, for bots that start later."""
        for event in self._store.events:
            _run_out(event["detail"])

    def reset(self):
        self._broker.store = Store()

    def close(self):
        pass
