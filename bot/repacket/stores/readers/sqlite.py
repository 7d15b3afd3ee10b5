"""Opens an agent's database without disturbing the agent."""

import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from repacket.stores.events import Wanted

_LOCK_SECONDS = 2


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.execute = connection.execute
        self.tables = {name for (name,) in self.execute("SELECT name FROM sqlite_master")}
        self._columns: dict[str, set[str]] = {}

    def columns(self, table: str) -> set[str]:
        if table not in self._columns:
            names = self.execute("SELECT name FROM pragma_table_info(?)", (table,))
            self._columns[table] = {name for (name,) in names}
        return self._columns[table]

    def select_list(self, table: str, *names: str) -> str:
        """Columns for a SELECT, with NULL for those that this version of the table lacks."""
        present = self.columns(table)
        return ", ".join(name if name in present else "NULL" for name in names)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """See one moment. Keep it short: a reader holds back the agent's checkpoints."""
        self.execute("BEGIN")
        try:
            yield
        finally:
            self._connection.rollback()


@contextmanager
def open_database(path: Path) -> Iterator[Database]:
    path = path.resolve()
    # Reading in WAL mode takes an index file beside the store. With no log there and no leave to
    # make one, nothing is writing, and the store is whole in its one file.
    frozen = not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
    uri = f"{path.as_uri()}?mode=ro&immutable={int(frozen)}"
    with closing(sqlite3.connect(uri, _LOCK_SECONDS, isolation_level=None, uri=True)) as opened:
        yield Database(opened)


def families(parents: Mapping[str, str | None], wanted: Wanted) -> Iterator[list[str]]:
    """Each wanted session, followed by all that descend from it."""
    children: dict[str | None, list[str]] = {}
    for session, parent in parents.items():
        children.setdefault(parent, []).append(session)
    heads = [s for s in parents if s in wanted.sessions or not wanted.sessions]
    seen: set[str] = set()
    for head in sorted(heads, key=lambda session: parents[session] in parents):
        family, waiting = [], [head]
        while waiting:
            if (session := waiting.pop()) not in seen:
                seen.add(session)
                family.append(session)
                waiting.extend(reversed(children.get(session, ())))
        yield family
