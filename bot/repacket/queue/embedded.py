"""A queue of our own on a local Postgres, which starts when needed and stops when unused."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import psycopg
from filelock import FileLock

from repacket.errors import BadInput, Refused, Unavailable
from repacket.queue.local_server import LocalServer
from repacket.queue.postgres import PostgresQueue, connect
from repacket.queue.schema import SCHEMA_VERSION, script
from repacket.retry import RetryPolicy
from repacket_packets.task_ids import TaskId

_WORKER = "rehearsal"


class EmbeddedQueue(PostgresQueue):
    def __init__(self, folder: Path, retry: RetryPolicy, *, durable: bool = True) -> None:
        self._server = LocalServer(folder)
        # Held while starting and stopping, so that several commands can share the server.
        self._lock = FileLock(folder.with_suffix(".lock"))
        self._durable = durable
        super().__init__("", retry)
        try:
            with self._lock:
                retry.retrying()(self._bring_up_to_date)
        except OSError as error:
            raise BadInput(
                f"The embedded queue cannot use {folder}: {error.strerror}. Set REPACKET_HOME."
            ) from None

    def number_from(self, task_id: int) -> None:
        """Give the next task this id."""
        with self._connected() as connection:
            connection.execute("select setval('agent.tasks_id_seq', %s, false)", [task_id])

    def block(self, task_id: TaskId, blocker: str) -> None:
        """Claim a task and block it for its packet, as a worker of the fleet would."""
        with self._connected() as connection, connection.transaction():
            connection.execute(
                "insert into agent.workers (id, role) values (%s, 'build') on conflict do nothing",
                [_WORKER],
            )
            # The fleet's own claim cannot name a task.
            claimed = connection.execute(
                """update agent.tasks
                      set status = 'claimed', worker_id = %s, attempts = attempts + 1,
                          claimed_at = now()
                    where id = %s and status = 'queued'""",
                [_WORKER, task_id],
            )
            if not claimed.rowcount:
                raise Refused(f"task {task_id} is not queued, so no worker could block it")
            connection.execute(
                "select agent.block_task(%s, %s, 'packet_defect', %s)", [task_id, _WORKER, blocker]
            )

    def close(self) -> None:
        with self._lock:
            last_user = False
            # A server that has died is not started again only to be stopped.
            if self._connection and not self._connection.closed:
                with suppress(Unavailable), self._connected() as connection:
                    # A closed connection lingers for a moment; a released lock does not.
                    [(last_user,)] = connection.execute(
                        """select pg_try_advisory_lock(hashtext('repacket in use'))
                             from pg_advisory_unlock_all()"""
                    )
            super().close()
            if last_user:
                self._server.stop()

    def _connect(self) -> psycopg.Connection[Any]:
        """Start the server if it is not running, on whichever port is free now."""
        with self._lock:
            self._server.start(durable=self._durable)
            self.url = self._server.url
            connection = connect(self.url)
            try:
                connection.execute("select pg_advisory_lock_shared(hashtext('repacket in use'))")
            except psycopg.Error as error:
                raise Unavailable(f"The embedded queue is not answering: {error}") from None
            return connection

    def _bring_up_to_date(self) -> None:
        with self._connected() as connection:
            [(has_fleet, has_ours)] = connection.execute(
                "select to_regnamespace('agent'), to_regnamespace('repacket')"
            )
            if not has_fleet:
                connection.execute(script("fleet").encode())
        if not has_ours or self._send("status", {})["version"] < SCHEMA_VERSION:
            self.install()
