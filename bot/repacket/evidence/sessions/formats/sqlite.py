"""Opens an agent's database without disturbing the agent."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from repacket.errors import BadInput
from repacket.evidence.sessions.events import Wanted

_LOCK_SECONDS = 2


class Database:
    def __init__(self, connection: sqlite3.Connection, check: Callable[[], None]) -> None:
        self._check = check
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

    def grown(self, columns: Mapping[str, str], last_rows: dict[str, int]) -> set[str]:
        """The sessions with rows after `last_rows`, which is brought up to date."""
        sessions: set[str] = set()
        with self.snapshot():
            for table in columns.keys() & self.tables:
                if table in last_rows and columns[table] in self.columns(table):
                    query = f"SELECT {columns[table]} FROM {table} NOT INDEXED WHERE rowid > ?"
                    rows = self.execute(query, (last_rows[table],))
                    sessions.update(id for (id,) in rows if type(id) is str)
                last = self.execute(f"SELECT max(rowid) FROM {table}").fetchone()[0]
                last_rows[table] = last or 0
        return sessions

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """See one moment. Keep it short: a reader holds back the agent's checkpoints."""
        self.execute("BEGIN")
        try:
            yield
        finally:
            self._connection.rollback()
        self._check()


@contextmanager
def open_database(path: Path) -> Iterator[Database]:
    path = path.resolve()
    with path.open("rb") as file:
        in_wal_mode = file.read(19)[18:] == b"\2"
    # With no log beside it, such a store is closed and whole. Even a read-only connection would
    # leave a log and an index there, or fail where it may not write; an immutable one does not.
    closed = in_wal_mode and not Path(f"{path}-wal").exists()
    written = path.stat().st_mtime_ns

    def check() -> None:
        if closed and path.stat().st_mtime_ns != written:
            raise BadInput("its agent started and changed it while it was read; try again")

    uri = f"{path.as_uri()}?mode=ro&immutable={int(closed)}"
    with closing(
        sqlite3.connect(uri, timeout=_LOCK_SECONDS, isolation_level=None, uri=True)
    ) as opened:
        yield Database(opened, check)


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
