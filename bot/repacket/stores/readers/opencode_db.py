"""opencode's SQLite store, with or without `route_attempt`."""

from collections.abc import Iterator

from repacket.stores.events import Attempt, Session, Usage, Wanted
from repacket.stores.readers.opencode import Messages
from repacket.stores.readers.records import MISSHAPEN, parse
from repacket.stores.readers.sqlite import Database, families

_MESSAGES = """
    SELECT id, time_updated, CAST(data AS BLOB) FROM message
    WHERE session_id = ? ORDER BY time_created, id"""
_PARTS = "SELECT id, CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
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


def recognises(database: Database) -> bool:
    return "route_attempt" in database.tables or {"session", "message", "part"} <= database.tables


def read(database: Database, wanted: Wanted) -> Iterator[Iterator[Session]]:
    parents = _parents(database, wanted)
    for family in families(parents, wanted):
        yield (_session(database, id, parents[id]) for id in family)


def _parents(database: Database, wanted: Wanted) -> dict[str, str | None]:
    parents: dict[str, str | None] = {}
    if "session" in database.tables:
        columns = database.select_list("session", "id", "parent_id")
        parents.update(database.execute(f"SELECT {columns} FROM session ORDER BY rowid"))
    if "route_attempt" in database.tables:  # its rows outlive their sessions
        query = "SELECT DISTINCT session_id FROM route_attempt WHERE session_id IS NOT NULL"
        for (id,) in database.execute(query):
            parents.setdefault(id, None)
    return parents


def _session(database: Database, id: str, parent: str | None) -> Session:
    session = Session(id, "opencode", parent)
    with database.snapshot():
        if "message" in database.tables:
            _read_messages(database, session)
        if "route_attempt" in database.tables:
            session.attempts = list(_attempts(database, id))
    return session


def _read_messages(database: Database, session: Session) -> None:
    reader = Messages(session)
    for id, _, data in database.execute(_MESSAGES, (session.id,)):
        parts = ((part, parse(data)) for part, data in database.execute(_PARTS, (id,)))
        try:
            reader.add(id, parse(data), parts)
        except MISSHAPEN:
            session.damaged += 1
    reader.finish()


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
