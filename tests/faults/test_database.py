"""A Postgres that falls silent or turns read-only gets a new connection."""

import socket
import threading
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from repacket.errors import BadInput, Unavailable
from repacket.queue.postgres import PostgresQueue
from tests.support.packets import packet
from tests.support.postgres import QUICK, PostgresFleet, new_database


class Relay(ExitStack):
    """After `mute`, the connections that were open stay open and pass nothing on."""

    def __init__(self, url):
        super().__init__()
        self._port, self._age = urlsplit(url).port, 0
        self._door = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.url = url.replace(f":{self._port}/", f":{self._door.getsockname()[1]}/")
        threading.Thread(target=self._accept, daemon=True).start()

    def mute(self):
        self._age += 1

    def _accept(self):
        with suppress(OSError):
            while True:
                near, far = (
                    self._door.accept()[0],
                    socket.create_connection(("127.0.0.1", self._port)),
                )
                for ends in ((near, far), (far, near)):
                    self.enter_context(ends[0])
                    threading.Thread(
                        target=self._pump, args=(*ends, self._age), daemon=True
                    ).start()

    def _pump(self, source, sink, age):
        with suppress(OSError):
            while data := source.recv(65536):
                if age == self._age:
                    sink.sendall(data)


def test_a_silent_connection_is_given_up(fleet):
    retry = replace(QUICK, attempts=1, database_timeout=1)
    with Relay(fleet.url) as relay, closing(PostgresQueue(relay.url, retry)) as queue:
        queue.enqueue(packet())
        relay.mute()

        with pytest.raises(Unavailable, match="did not answer within 1 s"):
            queue.survey()
        assert queue.survey().live == 1


def test_a_session_that_stays_read_only_is_given_up(postgres_server):
    url = new_database(postgres_server)
    setting = f"alter database {url.rpartition('/')[2]} %s default_transaction_read_only"
    with closing(PostgresFleet(url)) as fleet, closing(PostgresQueue(url, QUICK)) as queue:
        fleet.sql(setting % "set" + " = on")
        with pytest.raises(Unavailable, match="read-only"):
            queue.enqueue(packet())
        assert queue.survey().live == 0  # a session that began while it was read-only

        fleet.sql(setting % "reset")

        assert queue.enqueue(packet()).status == "queued"


def test_a_pooler_that_does_not_know_the_user_is_no_outage():
    fields = b"SFATAL\0CXX000\0MTenant or user not found\0\0"

    def refuse(door):
        with door.accept()[0] as client:
            client.recv(1000)
            client.sendall(b"E" + (len(fields) + 4).to_bytes(4) + fields)

    with socket.create_server(("127.0.0.1", 0)) as door:
        threading.Thread(target=refuse, args=(door,), daemon=True).start()
        url = f"host=127.0.0.1 port={door.getsockname()[1]} sslmode=disable gssencmode=disable"
        with pytest.raises(BadInput, match="refused the login"):
            PostgresQueue(url, QUICK).survey()
