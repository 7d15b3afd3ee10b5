"""T3 Code's SQLite store: the V2 tables, and the V1 tables for threads that are only there."""

from collections.abc import Iterator

from repacket.evidence.sessions.events import Session, Wanted
from repacket.evidence.sessions.readers import t3_v1, t3_v2
from repacket.evidence.sessions.readers.sqlite import Database, families

_ITEMS = t3_v2.PREFIX + "turn_items"
_CHILDREN = f"""
    SELECT json_extract(payload_json, '$.childThreadId'), thread_id FROM {_ITEMS}
    WHERE type = 'subagent' AND json_valid(payload_json)"""


def recognises(database: Database) -> bool:
    return bool({t3_v2.PREFIX + "runs", _ITEMS, t3_v1.PREFIX + "thread_messages"} & database.tables)


def read(database: Database, wanted: Wanted) -> Iterator[Iterator[Session]]:
    readers = {
        id: schema.read
        for schema in (t3_v1, t3_v2)
        for table in schema.TABLES
        if schema.PREFIX + table in database.tables
        for (id,) in database.execute(f"SELECT DISTINCT thread_id FROM {schema.PREFIX}{table}")
    }
    spawned_by = dict(database.execute(_CHILDREN)) if _ITEMS in database.tables else {}
    parents = {id: spawned_by.get(id) for id in readers}

    def session(id: str) -> Session:
        with database.snapshot():
            found: Session = readers[id](database, Session(id, "t3", parents[id])).finish()
        return found

    for family in families(parents, wanted):
        yield map(session, family)
