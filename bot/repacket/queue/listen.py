"""Waking on NOTIFY, from the trigger that `repacket init --notify` installs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import psycopg

from repacket.errors import BadInput, Unavailable
from repacket.queue.postgres import connect

_POLL_SECONDS = 0.25

_HAS_TRIGGER = """
select from pg_trigger
 where tgname = 'repacket_notify' and tgenabled <> 'D'
"""


@contextmanager
def listening(url: str, should_stop: Callable[[], bool]) -> Iterator[Iterator[str]]:
    """The ids of tasks that may need a review, as text, on a connection of its own.

    First come all the live ones, since nobody heard what changed before this.
    """
    try:
        with connect(url) as connection:
            if not connection.execute(_HAS_TRIGGER).rowcount:
                raise BadInput(
                    "The queue sends no notifications: run `repacket init --notify`, or leave "
                    "out --listen."
                )
            connection.execute("listen repacket")
            yield _ids(connection, should_stop)
    except psycopg.Error as error:
        cause = str(error).partition("\n")[0]
        raise Unavailable(f"Listening to the queue failed: {cause}") from None


def _ids(connection: psycopg.Connection[Any], should_stop: Callable[[], bool]) -> Iterator[str]:
    for (task,) in connection.execute("select id::text from repacket.live_tasks()").fetchall():
        yield task
    while not should_stop():
        for notification in connection.notifies(timeout=_POLL_SECONDS):
            yield notification.payload
