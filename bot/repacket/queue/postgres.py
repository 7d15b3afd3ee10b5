"""The queue, reached by a Postgres URL."""

import json
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from repacket.errors import BadInput, Refused, RepacketError, Unavailable
from repacket.queue.schema import install_script, script
from repacket.queue.sql_errors import explain
from repacket.queue.sql_queue import DEFAULT_ENQUEUER, RowQuery, SqlQueue
from repacket.retry import RetryPolicy
from repacket_packets.mapping import TableMapping

# Without these, a dead network holds a call for hours. The URL may override them.
_CONNECTION_DEFAULTS = {
    "application_name": "repacket",
    "connect_timeout": 10,
    "keepalives_idle": 30,
    "tcp_user_timeout": 60_000,
}
# libpq gives no error code for a failed connection, only the server's words.
_WRONG_LOGIN = (
    *("authentication failed", "does not exist", "no password supplied", "pg_hba.conf"),
    "enant or user not found",  # Supabase's pooler, whose users are named USER.PROJECT
)
_INSTALL_SECONDS = 600


def connect(url: str) -> psycopg.Connection[Any]:
    try:
        # Supabase's transaction pooler cannot keep prepared statements.
        return psycopg.connect(**_parameters(url), autocommit=True, prepare_threshold=None)
    except psycopg.Error as error:
        cause = str(error).splitlines()[0]
        if any(words in cause for words in _WRONG_LOGIN):
            raise BadInput(f"The database refused the login: {cause}") from None
        raise Unavailable(f"The queue's database cannot be reached: {cause}") from None


def _parameters(url: str) -> dict[str, Any]:
    """The URL's parts. libpq's messages would repeat a password that it took for another part."""
    try:
        parameters: dict[str, Any] = conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        raise BadInput(
            "The database URL is malformed. Expected postgresql://USER:PASSWORD@HOST:PORT/DATABASE."
        ) from None
    ports = str(parameters.get("port", "")).replace(",", "")
    misplaced = any("@" in str(parameters.get(part, "")) for part in ("host", "dbname"))
    if (misplaced and "://" in url) or (ports and not ports.isdecimal()):
        raise BadInput(
            "The database URL is malformed. In a password, write @ as %40, / as %2F and ? as %3F."
        )
    return _CONNECTION_DEFAULTS | parameters


class PostgresQueue(SqlQueue):
    def __init__(
        self,
        url: str,
        retry: RetryPolicy,
        enqueuer: str = DEFAULT_ENQUEUER,
        table: TableMapping | None = None,
    ) -> None:
        super().__init__(retry, enqueuer, table)
        self.url = url
        self._connection: psycopg.Connection[Any] | None = None

    def install(self, statements: str | None = None) -> None:
        """Install or upgrade our schema, or run a script that does, in one transaction."""

        def attempt() -> None:
            with self._connected(_INSTALL_SECONDS) as connection, connection.transaction():
                connection.execute((statements or install_script(self.table)).encode())

        try:
            self._retry.retrying()(attempt)
        except Refused as error:
            raise BadInput(f"Nothing was installed: {error}.") from None

    def rows(self, query: RowQuery) -> list[dict[str, Any]]:
        column, *keys = query.path
        statement = sql.SQL(
            "select to_json(t.*) from {table} t where ({after} is null or t.{id} > {after})"
            " and coalesce(rtrim(to_json(t.{column}) #>> {keys}) = any ({values}), false)"
            " <> {negated} order by t.{id} limit {limit}"
        ).format(
            table=sql.Identifier(*query.relation),
            id=sql.Identifier(query.id),
            column=sql.Identifier(column),
            keys=keys,
            values=list(query.values),
            negated=query.negated,
            after=query.after,
            limit=query.limit,
        )
        return [row for (row,) in self.select(statement)]

    def table_faults(self, table: TableMapping) -> list[tuple[str, str]]:
        [(faults,)] = self.select(script("table_faults").encode(), json.dumps(table.to_check()))
        return list(faults)

    def select(self, query: bytes | sql.Composed, *values: object) -> list[Any]:
        """The rows of a query that needs no schema of ours, and names its values $1 and so on."""
        with self._connected() as connection:
            return psycopg.RawCursor(connection).execute(query, values).fetchall()

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _send(self, function: str, argument: Mapping[str, Any]) -> Any:
        call = sql.SQL("select {}(%s::jsonb)").format(sql.Identifier("repacket", function))
        with self._connected() as connection:
            [(reply,)] = connection.execute(call, [json.dumps(argument)])
            return reply

    def _connect(self) -> psycopg.Connection[Any]:
        return connect(self.url)

    @contextmanager
    def _connected(self, seconds: float | None = None) -> Iterator[psycopg.Connection[Any]]:
        """The connection, for one call. One that is silent or may be at fault is given up."""
        if self._connection is None or self._connection.closed:
            self._connection = self._connect()
        seconds = seconds or self._retry.database_timeout
        with _cut_off_after(seconds, self._connection) as was_cut_off:
            try:
                yield self._connection
            except psycopg.Error as error:
                explained = _explain(error)
                if isinstance(explained, Unavailable):
                    self._connection.close()  # a session stays read-only, though its server is not
                if was_cut_off.is_set():
                    explained = Unavailable(f"The queue did not answer within {seconds:g} s.")
                raise explained from None


@contextmanager
def _cut_off_after(
    seconds: float, connection: psycopg.Connection[Any]
) -> Iterator[threading.Event]:
    """Shut the socket when the time is up. A request to cancel needs a server that answers."""
    was_cut_off = threading.Event()
    with socket.socket(fileno=socket.dup(connection.fileno())) as channel:

        def cut_off() -> None:
            was_cut_off.set()
            with suppress(OSError):
                channel.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(seconds, cut_off)
        timer.daemon = True
        timer.start()
        try:
            yield was_cut_off
        finally:
            timer.cancel()


def _explain(error: psycopg.Error) -> RepacketError:
    connection_failure = "08006"
    message = error.diag.message_primary or str(error).splitlines()[0]
    return explain(error.sqlstate or connection_failure, message)
