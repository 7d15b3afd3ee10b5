"""opencode's SQLite store, with or without `route_attempt`."""

from collections.abc import Iterator

from repacket.evidence.sessions.events import Attempt, Session, Usage, Wanted
from repacket.evidence.sessions.readers import opencode_v2
from repacket.evidence.sessions.readers.opencode import Messages
from repacket.evidence.sessions.readers.records import MISSHAPEN, parse
from repacket.evidence.sessions.readers.sqlite import Database, families

_MESSAGES = (
    "SELECT id, CAST(data AS BLOB) FROM message WHERE session_id = ? ORDER BY time_created, id"
)
_PARTS = "SELECT id, CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
_LAST_PART = "SELECT max(time_updated) FROM part WHERE message_id = ?"
_V2_MESSAGES = """
    SELECT id, type, time_updated, CAST(data AS BLOB) FROM session_message
    WHERE session_id = ? ORDER BY {order}"""
_ATTEMPTS = """
    SELECT id, time_started, time_ended, provider_id, model_id, outcome,
           assistant_message_id IS NOT NULL, tokens_output, {optional}
    FROM route_attempt
    WHERE session_id = ? AND outcome NOT IN ('hedged-out', 'resolution-failure')
    ORDER BY time_started, id"""
_OPTIONAL = (
    *("output_started", "error_tag", "cost_usd", "tokens_reasoning"),
    *("tokens_input", "tokens_cache_read", "tokens_cache_write"),
)
_STARTS = {
    "message": "time_created",
    "session_message": "time_created",
    "route_attempt": "time_started",
}
_LONGEST_STEP_MS = (
    86_400_000  # a record may end this long after its start, which is what is indexed
)


def recognises(database: Database) -> bool:
    tables = database.tables
    return bool({"route_attempt", "session_message"} & tables) or {"message", "part"} <= tables


def read(database: Database, wanted: Wanted) -> Iterator[Iterator[Session]]:
    parents = _parents(database, wanted)
    for family in families(parents, wanted):
        starts = (_latest(database, table, id) for id in family for table in _STARTS)
        if not wanted.since or any(at > wanted.since - _LONGEST_STEP_MS for at in starts):
            yield (_session(database, id, parents[id]) for id in family)


def _parents(database: Database, wanted: Wanted) -> dict[str, str | None]:
    parents: dict[str, str | None] = {}
    for table in ("session", "session_v2"):
        if table in database.tables:
            columns = database.select_list(table, "id", "parent_id")
            parents.update(database.execute(f"SELECT {columns} FROM {table} ORDER BY rowid"))
    # Rows may outlive their session.
    for table in sorted(_STARTS.keys() & database.tables):
        if wanted.sessions:
            ids = [id for id in wanted.sessions if _latest(database, table, id)]
        else:
            query = f"SELECT DISTINCT session_id FROM {table} WHERE session_id IS NOT NULL"
            ids = [id for (id,) in database.execute(query)]
        for id in ids:
            parents.setdefault(id, None)
    return parents


def _latest(database: Database, table: str, session: str) -> int:
    if table not in database.tables:
        return 0
    query = f"SELECT max({_STARTS[table]}) FROM {table} WHERE session_id = ?"
    return int(database.execute(query, (session,)).fetchone()[0] or 0)


def _session(database: Database, id: str, parent: str | None) -> Session:
    messages = Messages(Session(id, "opencode", parent))
    with database.snapshot():
        if _is_in_newer_tables(database, id):
            _read_v2_messages(database, messages)
        elif {"message", "part"} <= database.tables:
            _read_messages(database, messages)
        if "route_attempt" in database.tables:
            messages.session.attempts = list(_attempts(database, id))
    return messages.finish()


def _is_in_newer_tables(database: Database, id: str) -> bool:
    """Some releases write both, or keep only settings in the newer; the one that went on counts."""
    if "session_message" not in database.tables:
        return False
    query = """
        SELECT max(time_created) FROM session_message
        WHERE session_id = ? AND type IN ('user', 'assistant')"""
    newer = database.execute(query, (id,)).fetchone()[0]
    return newer is not None and newer > _latest(database, "message", id) + 1000


def _read_messages(database: Database, messages: Messages) -> None:
    session, id = messages.session, None
    for id, data in database.execute(_MESSAGES, (session.id,)):
        parts = ((part, parse(text)) for part, text in database.execute(_PARTS, (id,)))
        try:
            messages.add(id, parse(data), parts)
        except MISSHAPEN:
            messages.note_damage()
    if "time_updated" in database.columns("part"):  # a running tool's output is a sign of life
        session.last_at = database.execute(_LAST_PART, (id,)).fetchone()[0] or 0


def _read_v2_messages(database: Database, messages: Messages) -> None:
    session = messages.session
    order = "seq" if "seq" in database.columns("session_message") else "time_created, id"
    for id, kind, updated, data in database.execute(
        _V2_MESSAGES.format(order=order), (session.id,)
    ):
        try:
            opencode_v2.add_row(messages, id, kind, parse(data))
        except MISSHAPEN:
            messages.note_damage()
        if kind == "assistant":
            session.last_at = updated


def _attempts(database: Database, session: str) -> Iterator[Attempt]:
    query = _ATTEMPTS.format(optional=database.select_list("route_attempt", *_OPTIONAL))
    for row in database.execute(query, (session,)):
        id, at, ended, provider, model, outcome, has_message, output = row[:8]
        started, tag, cost, reasoning, *inputs = row[8:]
        spent = (output or 0) + (reasoning or 0)
        usage = Usage(provider, model, sum(filter(None, inputs)), spent, cost)
        overflowed = tag == "ContextOverflow"
        yield Attempt(
            str(id), at, ended, usage, outcome, has_message, started != 0, output, overflowed
        )
