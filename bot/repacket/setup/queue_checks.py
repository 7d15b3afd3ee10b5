"""`doctor`'s checks of the queue."""

from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta

from repacket.connect import open_queue
from repacket.errors import Refused, RepacketError, Unavailable
from repacket.queue.base import Backlog, Health, TaskQueue
from repacket.queue.postgres import PostgresQueue
from repacket.queue.schema import SCHEMA_VERSION
from repacket.queue.sql_errors import NoSchema
from repacket.queue.sql_queue import SqlQueue
from repacket.settings import Environment, Settings
from repacket.setup.diagnosis import Diagnosis, skipped
from repacket.setup.proposal import NEW_QUEUE, advice
from repacket.setup.table_checks import check_table

CHECKS = ("queue", "schema", "access", "contract", "activity", "outbox")

_ABANDONED_AFTER = timedelta(days=7)
_ANSWERS = Diagnosis("queue", "ok", "It answers.")
_MOVED = "If the fleet has moved to another database or to its broker, point repacket there."


def check_queue(settings: Settings, environment: Environment) -> Iterator[Diagnosis]:
    if settings.embedded and not (settings.home / "queue").exists():
        detail = "The embedded queue does not exist yet."
        yield Diagnosis("queue", "warning", detail, "Run `repacket init --embedded`.")
        yield from skipped("There is no queue to ask.", *CHECKS[1:])
        return
    try:
        queue = open_queue(settings, environment)
    except RepacketError as error:
        yield from _out_of_reach(error, None)
        return
    with closing(queue):
        yield from _check_open_queue(queue, settings)
        if settings.table and isinstance(queue, SqlQueue):
            try:
                yield from check_table(queue, settings.table, settings)
            except Refused as error:
                yield Diagnosis("table", "error", f"It was not read: {error}.", "Check [table].")
            except RepacketError as error:
                yield from skipped(f"The table was not read. {error}", "table")


def _check_open_queue(queue: TaskQueue, settings: Settings) -> Iterator[Diagnosis]:
    try:
        health, backlog = queue.inspect(), queue.backlog()
        empty = [name for name in settings.queues if not queue.survey([name], ids=()).live]
    except RepacketError as error:
        yield from _out_of_reach(error, queue)
        return
    yield _ANSWERS
    if settings.broker_url:
        yield from skipped("A broker holds no schema of ours.", "schema", "access")
    else:
        yield Diagnosis("schema", "ok", f"Version {SCHEMA_VERSION}, as this release needs.")
        yield _access(health)
    yield _contract(health, settings)
    yield _activity(health, empty, has_claims=not (settings.embedded or settings.table))
    yield _outbox(backlog)


def _schema_remedy(error: RepacketError, queue: TaskQueue | None) -> str:
    usual = "`repacket init` installs this release's schema, and keeps all data."
    if not (isinstance(error, NoSchema) and isinstance(queue, SqlQueue)) or queue.table:
        return usual
    if not isinstance(queue, PostgresQueue):  # a REST key cannot look at the database
        return f"{usual} {NEW_QUEUE} For a table of your own, give `init` --database-url."
    return found.text if (found := advice(queue)) else usual


def _out_of_reach(error: RepacketError, queue: TaskQueue | None) -> Iterator[Diagnosis]:
    message = str(error)
    if any(words in message for words in ("repacket init", "upgrade repacket", "no [table]")):
        yield _ANSWERS
        yield Diagnosis("schema", "error", message, _schema_remedy(error, queue))
        yield from skipped("This needs the schema.", *CHECKS[2:])
        return
    remedy = "Check SUPABASE_URL and SUPABASE_KEY (sb_secret_…), or the database's or broker's URL."
    if isinstance(error, Unavailable):
        remedy = (
            "Check the address, and that the service is up and not paused. For Supabase, take the "
            "session pooler's connection string: the direct one needs IPv6."
        )
    yield Diagnosis("queue", "error", message, remedy)
    yield from skipped("This needs the queue.", *CHECKS[1:])


def _contract(health: Health, settings: Settings) -> Diagnosis:
    if not health.missing:
        return Diagnosis("contract", "ok", "The queue has all that a repair needs.")
    remedy = "Connect as the service role, or grant these to repacket's role."
    if settings.broker_url:
        remedy = "Upgrade the broker."
    elif any(settings.enqueue_function in part for part in health.missing):
        remedy += " If the fleet enqueues by another function, name it in `enqueue_function`."
    return Diagnosis("contract", "error", f"Missing: {'; '.join(health.missing)}.", remedy)


def _access(health: Health) -> Diagnosis:
    if not health.open_to:
        return Diagnosis("access", "ok", "No public role can call repacket's functions.")
    return Diagnosis(
        "access",
        "error",
        f"repacket's functions can be called by {' and '.join(sorted(health.open_to))}.",
        "Run `repacket init` again, which revokes that.",
    )


def _activity(health: Health, empty_queues: list[str], *, has_claims: bool) -> Diagnosis:
    live = f"Live tasks: {health.live}."
    idle = datetime.now(UTC) - health.last_claim if health.last_claim else None
    if has_claims and (idle is None or idle > _ABANDONED_AFTER):
        since = "No claim by a worker is on record: it is new, or it looks abandoned"
        if idle:
            since = f"No worker has claimed a task for {idle.days} days: it looks abandoned"
        return Diagnosis("activity", "warning", f"{since}. {live}", _MOVED)
    if empty_queues:
        detail = f"No live task is in {', '.join(empty_queues)}. {live}"
        return Diagnosis(
            "activity", "warning", detail, "Check the spelling in --queue or `queues`."
        )
    return Diagnosis("activity", "ok", live)


def _outbox(backlog: Backlog) -> Diagnosis:
    troubled = [entry for entry in backlog.deliveries if entry.set_aside or entry.error]
    if not troubled:
        return Diagnosis(
            "outbox", "ok", f"Issues waiting for an update: {len(backlog.deliveries)}."
        )
    first = troubled[0]
    return Diagnosis(
        "outbox",
        "warning",
        f"Issues that could not be updated: {len(troubled)}. {first.issue}: {first.error}",
        f"Remove the cause, and run `repacket issue {first.issue}`. `repacket report` lists all.",
    )
