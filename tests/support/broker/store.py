"""The broker's rows and events, and its verbs on them."""

import time
from datetime import UTC, datetime

from repacket_packets.policy import Policy
from repacket_packets.validator import faults

ENDED = ("done", "failed", "cancelled")

_BRIEF = ("id", "queue", "title", "priority", "status", "dedupe_key", "created_at", "not_before")
_RICH = (
    *_BRIEF,
    *("worker_id", "claimed_at", "lease_until", "attempts", "max_attempts", "platform"),
    *("progress", "payload", "blocked_deps"),
)
_ENVELOPE = ("title", "body", "priority", "dedupe_key", "not_before", "max_attempts", "payload")
_ONE_PER_ISSUE = ("triage", "small_fix", "pr_shepherd")
_REDIRECTIONS = ("superseded", "duplicate", "split_out")
_REJECTIONS = ("obsolete", "wontfix", "invalid")


class VerbError(Exception):
    def __init__(self, code, error, **more):
        self.reply = {"ok": False, "exit": code, "error": error, **more}


def stamp(seconds_from_now=0):
    return datetime.fromtimestamp(time.time() + seconds_from_now, UTC).strftime("%FT%TZ")


def errors(packet, *, stored=False):
    envelope = {name: packet[name] for name in _ENVELOPE if packet.get(name) is not None}
    return list(map(str, faults(envelope, Policy(), stored=stored)))


class Store:
    def __init__(self):
        self.rows = {}
        self.events = []
        self.stamps_payloads = False  # newer builds mirror `max_attempts` into the payload
        self.reference_name = "ref"  # of /cancel's reference, which the contract leaves open
        self.lists_events_by_kind = True  # older builds want a task
        self.claims_by_id = True  # the oldest builds take the next task, whichever is named
        self.validator = errors
        self._last_event = 0

    def validate(self, packet, **_):
        return {"errors": self.validator(packet), "warnings": []}

    def enqueue(self, packet, queue="", shadow_intent=False, metadata=None, **_):
        if found := self.validator(packet):
            raise VerbError(2, "packet validation failed", errors=found)
        if not queue or (queue.endswith("-shadow") and not shadow_intent):
            raise VerbError(2, "enqueue: name a queue, and for a shadow queue pass shadow_intent")
        payload = packet["payload"]
        overrides = payload.get("dedupe_override")
        absorbing = () if overrides or payload["kind"] == "triage" else ("done",)
        rows = [r for r in self.rows.values() if r["status"] not in ENDED]
        rows += [r for r in self.rows.values() if r["status"] in absorbing]
        for row in rows:
            if (row["queue"], row["dedupe_key"]) == (queue, packet["dedupe_key"]):
                return {"row": row, "dedupe_match": {"task_id": row["id"]}}
        if payload["kind"] in _ONE_PER_ISSUE and "issue" in payload and not overrides:
            for row in rows:
                if not errors(row, stored=True) and _work(row["payload"]) == _work(payload):
                    return {"row": row, "work_identity_collision": {"task_id": row["id"]}}
        row = self.insert(packet | {"queue": queue, "metadata": metadata or {}})
        if self.stamps_payloads:
            row["payload"] = payload | {"max_attempts": row["max_attempts"]}
        return {"row": row, "warnings": []}

    def list(self, rich=False, limit=20, offset=0, task=None, **filters):
        if not 1 <= limit <= 500:
            raise VerbError(2, "limit is out of range")
        rows = [
            row
            for row in self.rows.values()
            if task in (None, row["id"]) and all(row[k] == v for k, v in filters.items())
        ]
        rows.sort(key=lambda row: (row["priority"], row["id"]))
        shown = _RICH if rich else _BRIEF
        return {"rows": [{k: row[k] for k in shown} for row in rows[offset : offset + limit]]}

    def health(self):
        return {
            "rows": [{"queue": name} for name in sorted({r["queue"] for r in self.rows.values()})]
        }

    def claim(self, worker, queue=None, task_id=None, lease_seconds=2700, pool=None, **_):
        for row in self.rows.values():
            if row["status"] == "claimed" and row["lease_until"] < stamp():
                self._requeue(row, None, "lease_expired")
        named = task_id if self.claims_by_id else None
        for row in sorted(self.rows.values(), key=lambda row: (row["priority"], row["id"])):
            if queue not in (None, row["queue"]) or named not in (None, row["id"]):
                continue
            due = row["status"] == "queued" and (row["not_before"] or "") <= stamp()
            due = due and row["attempts"] < row["max_attempts"]
            # Named, an invalid row is blocked whatever its status.
            if (due or named) and (found := errors(row, stored=True)):
                why = f"quarantined by claim path: {'; '.join(found)}"
                self._move(row, "blocked", None, "blocked", last_error=why)
            elif due and row["payload"].get("requires", {}).get("pool") in (None, pool):
                return {"row": self.take(row, worker, lease_seconds)}
        return {"row": None}

    def release(self, task_id, worker, **_):
        return {"row": self._requeue(self._held(task_id, worker), worker, "released")}

    def block(self, task_id, worker, reason_class="", blocker="", deps=None):
        row, told = self._held(task_id, worker), {"reason_class": reason_class, "blocker": blocker}
        row.update(progress=row["progress"] | told, result=row["result"] | told, blocked_deps=deps)
        return {"row": self._move(row, "blocked", worker, "blocked", last_error=None)}

    def unblock(self, task_id, worker, **_):
        if (row := self._row(task_id))["status"] != "blocked" or errors(row, stored=True):
            raise VerbError(5, f"unblock_task: task {task_id} is not blocked, or is invalid")
        return {"row": self._move(row, "queued", worker, "unblocked", blocked_deps=None)}

    def complete(self, task_id, worker, **_):
        row = self._move(self._held(task_id, worker), "done", worker, "completed")
        if row["payload"].get("kind") != "triage" or ":triage:" not in row["dedupe_key"]:
            return {"row": row}
        key = row["dedupe_key"].replace(":triage:", ":fix:")
        live = (r for r in self.rows.values() if r["status"] not in ENDED)
        fix = next((r for r in live if (r["queue"], r["dedupe_key"]) == (row["queue"], key)), None)
        payload = row["payload"] | {"kind": "small_fix", "triage_follow_on": {"of": task_id}}
        packet = {name: row[name] for name in ("queue", *_ENVELOPE)}
        fix = fix or self.insert(packet | {"dedupe_key": key, "payload": payload})
        return {"row": row, "follow_on_task_id": fix["id"]}

    def cancel(self, task_id, worker, reason, resolution=None, **more):
        reference = more.get(self.reference_name)
        if not (resolution in _REJECTIONS or (resolution in _REDIRECTIONS and reference)):
            raise VerbError(2, "cancel: a resolution is required, and a redirection's reference")
        if (row := self._row(task_id))["status"] not in ENDED:
            row.update(resolution=resolution, resolution_ref=reference)
            result = row["result"] | {"cancel_reason": reason}
            self._move(row, "cancelled", worker, "cancelled", result=result)
        return {"row": row}

    def repair(self, task_id, dry_run=False, **_):
        assert dry_run, "repacket only rehearses /repair"
        row = self._row(task_id)
        beyond = [e for e in errors(row, stored=True) if not e.startswith("payload.dedupe")]
        if beyond or row["status"] in ("claimed", *ENDED):
            raise VerbError(5, f"repair_task: task {task_id} cannot be repaired")
        return {"row": {"task_id": task_id, "dry_run": True, "row": row}}

    def events_append(self, kind, worker_id=None, task_id=None, detail=None):
        self._last_event += 1
        told = {"task_id": task_id, "worker_id": worker_id, "kind": kind, "detail": detail or {}}
        self.events.append({"id": self._last_event, "created_at": stamp(), **told})
        return {"row": {"id": self._last_event, "kind": kind}}

    def events_list(self, task_id=None, kind=None, since="", limit=200):
        if task_id is None and not self.lists_events_by_kind:
            raise VerbError(2, "task_id is required")
        rows = [
            event
            for event in self.events
            if kind in (None, event["kind"]) and task_id in (None, event["task_id"])
            if event["created_at"] >= since
        ]
        return {"row": {"rows": rows[: min(limit, 1000 if task_id else 50_000)]}}

    def insert(self, packet):
        task_id = len(self.rows) + 1
        self.rows[task_id] = row = {
            **dict.fromkeys((*_RICH, "body", "last_error", "required_budget_minutes")),
            "manual_only": False,
            "metadata": {},
            "progress": {},
            "result": {},
            "max_attempts": 1000,
            "attempts": 0,
            "status": "queued",
            "created_at": stamp(),
            **packet,
            "id": task_id,
        }
        self.events_append("enqueued", "enqueue_repo_task", task_id)
        return row

    def _row(self, task_id):
        if task_id not in self.rows:
            raise VerbError(5, f"task {task_id} does not exist")
        return self.rows[task_id]

    def _held(self, task_id, worker):
        if ((row := self._row(task_id))["status"], row["worker_id"]) != ("claimed", worker):
            raise VerbError(5, f"task {task_id} is not claimed by {worker}")
        return row

    def take(self, row, worker, seconds):
        row.update(attempts=row["attempts"] + 1, claimed_at=stamp(), not_before=None)
        lease = {"worker_id": worker, "lease_until": stamp(seconds)}
        return self._move(row, "claimed", worker, "claimed", **lease)

    def _requeue(self, row, worker, kind):
        spent = row["attempts"] >= row["max_attempts"]
        return self._move(row, "failed" if spent else "queued", worker, kind)

    def _move(self, row, status, worker, kind, **columns):
        was = {"from": row["status"], "holder": row["worker_id"]}
        row.update({"status": status, "worker_id": None, "lease_until": None} | columns)
        self.events_append(kind, worker, row["id"], was)
        return row


def _work(payload):
    return payload["repo"], payload.get("issue", {}).get("number"), payload["kind"]
