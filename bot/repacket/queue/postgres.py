"""The queue, reached by a Postgres URL."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from repacket.errors import BadInput, Refused, RepacketError, Unavailable
from repacket.queue.schema import install_script
from repacket.queue.sql_errors import explain
from repacket.queue.sql_queue import DEFAULT_ENQUEUER, SqlQueue
from repacket.retry import RetryPolicy

# Without these, a dead network holds a call for hours. The URL may override them.
_CONNECTION_DEFAULTS = {
    "application_name": "repacket",
    "connect_timeout": 10,
    "keepalives_idle": 30,
    "tcp_user_timeout": 60_000,
}
# libpq gives no error code for a failed connection, only the server's words.
_WRONG_LOGIN = ("authentication failed", "does not exist", "no password supplied", "pg_hba.conf")


def connect(url: str) -> psycopg.Connection[Any]:
    try:
        parameters: dict[str, Any] = _CONNECTION_DEFAULTS | conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        # libpq's message would repeat the URL, password and all.
        raise BadInput(
            "The database URL is malformed. Expected postgresql://USER:PASSWORD@HOST:PORT/DATABASE."
        ) from None
    try:
        # Supabase's transaction pooler cannot keep prepared statements.
        return psycopg.connect(**parameters, autocommit=True, prepare_threshold=None)
    except psycopg.Error as error:
        cause = str(error).splitlines()[0]
        if "@" in str(parameters.get("host", "")):
            raise BadInput("The database URL's password has an @: write it as %40.") from None
        if any(words in cause for words in _WRONG_LOGIN):
            raise BadInput(f"The database refused the login: {cause}") from None
        raise Unavailable(f"The queue's database cannot be reached: {cause}") from None


class PostgresQueue(SqlQueue):
    def __init__(self, url: str, retry: RetryPolicy, enqueuer: str = DEFAULT_ENQUEUER) -> None:
        super().__init__(retry, enqueuer)
        self.url = url
        self._connection: psycopg.Connection[Any] | None = None

    def install(self, *extras: str) -> None:
        """Install or upgrade our schema, and run the `extras` scripts, in one transaction."""

        def attempt() -> None:
            with self._connected() as connection, connection.transaction():
                connection.execute("\n".join([install_script(), *extras]).encode())

        try:
            self._retry.retrying()(attempt)
        except Refused as error:
            raise BadInput(f"Nothing was installed: {error}.") from None

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _send(self, function: str, argument: Mapping[str, Any]) -> Any:
        call = sql.SQL("select {}(%s::jsonb)").format(sql.Identifier("repacket", function))
        with self._connected() as connection:
            [(reply,)] = connection.execute(call, [json.dumps(argument)])
            return reply

    @contextmanager
    def _connected(self) -> Iterator[psycopg.Connection[Any]]:
        if self._connection is None or self._connection.closed:
            self._connection = connect(self.url)
        try:
            yield self._connection
        except psycopg.Error as error:
            raise _explain(error) from None


def _explain(error: psycopg.Error) -> RepacketError:
    connection_failure = "08006"
    message = error.diag.message_primary or str(error).splitlines()[0]
    return explain(error.sqlstate or connection_failure, message)
