"""What the service tells its operator: logs, metrics and health. No issue's text is in any."""

import json
import logging
import math
import re
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from repacket.errors import RepacketError, exhausted
from repacket.report.text import redact_json
from repacket.results import Event, Notice
from repacket.serve.inbox import Inbox
from repacket.tracker.base import Tracker

_logger = logging.getLogger("repacket.serve")

_PARTS = ("sweep", "hints", "delivery", "listen")
_REPEATS, _REPEAT_SECONDS = 10, 60  # of one warning or error
# An exception's arguments may quote whatever it was working on.
_ARGUMENTS = re.compile(r"(?:(?<=Error)|(?<=Exception))\(.*", re.DOTALL)


def _fields(record: logging.LogRecord) -> dict[str, object]:
    fields = getattr(record, "fields", {"event": "log", "message": record.getMessage()})
    error = record.exc_info and record.exc_info[1]
    return fields | _describe(error) if error else fields


class RepeatLimit(logging.Filter):
    """Lets a warning through only so often, and says with the next how many were left out."""

    def __init__(self, seconds: float = _REPEAT_SECONDS) -> None:
        super().__init__()
        self._seconds = seconds
        self._seen: dict[str, int] = {}
        self._since = -math.inf
        self._left_out = 0

    def filter(self, record: logging.LogRecord) -> bool:
        if record.created - self._since > self._seconds:
            self._seen, self._since = {}, record.created
            if self._left_out:
                record.fields = _fields(record) | {"repeats_left_out": self._left_out}
                self._left_out = 0
        if record.levelno < logging.WARNING:
            return True
        # A library's message may hold an address or a count, so its place in the code is the key.
        key = str(getattr(record, "fields", (record.pathname, record.lineno)))
        self._seen[key] = count = self._seen.get(key, 0) + 1
        self._left_out += count > _REPEATS
        return count <= _REPEATS


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        return json.dumps(redact_json({"at": at, "level": record.levelname.lower()} | fields))


def log_as_json() -> None:
    """Make each line on stderr a JSON object, the libraries' warnings too."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    handler.addFilter(RepeatLimit())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    _logger.setLevel(logging.INFO)


def log(event: str, level: int = logging.INFO, **fields: object) -> None:
    _logger.log(level, event, extra={"fields": {"event": event, **fields}})


class Monitor:
    def __init__(self, inbox: Inbox, tracker: Tracker, stuck_after: float = math.inf) -> None:
        self._inbox = inbox
        self._stuck_after = stuck_after
        self._progress_at = math.inf  # while the worker waits for work
        self._failing = dict.fromkeys(_PARTS, False)
        self._last_sweep: float | None = None
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        ours: dict[str, Any] = {"namespace": "repacket", "registry": self._registry}
        self._webhooks = Counter("webhooks", "Webhooks, by our answer", ["status"], **ours)
        self._reviews = Counter("reviews", "Tasks reviewed", ["action", "outcome"], **ours)
        self._errors = Counter("errors", "Steps that failed", ["part"], **ours)
        self._seconds = Histogram("step_seconds", "Time taken by a step", ["part"], **ours)
        self.outbox = Gauge("outbox", "Issues whose comment or labels are waiting", **ours)
        for name, about, read in (
            ("hints", "Tasks that were named and not yet looked at", lambda: len(inbox)),
            ("failing", "Parts that are failing", lambda: len(self._failing_parts())),
            ("github_requests", "Requests to GitHub since the start", lambda: tracker.requests),
            ("last_sweep_timestamp_seconds", "End of the last sweep", self._swept_at),
        ):
            Gauge(name, about, **ours).set_function(read)

    def metrics(self) -> bytes:
        return generate_latest(self._registry)

    def health(self) -> dict[str, object]:
        """Anyone may ask, so the causes are only in the log."""
        failing = self._failing_parts()
        age = self._last_sweep and round(time.time() - self._last_sweep, 3)
        return {
            "status": "failing" if failing else "ok",
            "failing": failing,
            "hints": len(self._inbox),
            "seconds_since_sweep": age,
        }

    @contextmanager
    def step(self, part: str) -> Iterator[None]:
        self._progress_at = time.monotonic()
        try:
            with self._seconds.labels(part).time():
                yield
        finally:
            self._progress_at = math.inf

    def progressed(self) -> None:
        if self._progress_at < math.inf:
            self._progress_at = time.monotonic()

    def webhook(self, status: int, objection: str | None = None) -> None:
        self._webhooks.labels(status).inc()
        if objection:
            log("webhook", logging.WARNING, status=status, message=objection)

    def event(self, event: Event) -> None:
        if isinstance(event, Notice):
            log("notice", logging.ERROR if event.failure else logging.WARNING, message=event.text)
            return
        self._reviews.labels(event.action, event.fate).inc()
        if not event.healthy:
            # Other details quote an issue or a packet; this one holds only ids and figures.
            held = [d.detail for d in event.plan.defects if d.kind == "stalled_worker"]
            log(
                "review",
                logging.ERROR if event.fate == "failed" else logging.INFO,
                task=event.task,
                issue=event.issue and str(event.issue),
                action=event.action,
                outcome=event.fate,
                defects=[defect.kind for defect in event.plan.defects],
                successor=event.successor,
                message=" ".join([*held, _ARGUMENTS.sub("", event.why)]).strip(),
            )

    def swept(self, reviewed: int) -> None:
        self._last_sweep = time.time()
        log("sweep", reviewed=reviewed)

    def failed(self, part: str, error: Exception) -> None:
        self._failing[part] = True
        self._errors.labels(part).inc()
        log("failure", logging.ERROR, part=part, **_describe(error))

    def worked(self, part: str) -> None:
        if self._failing[part]:
            self._failing[part] = False
            log("recovery", part=part)

    def _failing_parts(self) -> list[str]:
        is_stuck = time.monotonic() - self._progress_at > self._stuck_after
        return [part for part in _PARTS if self._failing[part]] + ["stuck"] * is_stuck

    def _swept_at(self) -> float:
        return self._last_sweep or 0


def _describe(error: BaseException) -> dict[str, object]:
    if isinstance(error, RepacketError):
        return {"message": str(error)}
    if shortage := exhausted(error):
        return {"message": shortage}
    frames = traceback.extract_tb(error.__traceback__)
    return {
        "message": f"repacket hit a bug of its own: {type(error).__name__}",
        "stack": [f"{frame.filename}:{frame.lineno}" for frame in frames],
    }
