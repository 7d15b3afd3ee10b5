"""Fixtures for tests that need a queue, GitHub or the whole bot.

`backend` is one queue: by a Postgres URL, unless the test is marked `@on_every_backend`,
`@on_sql_backends` or `@on_own_tables`. `fleet` acts on it as the fleet would, and `bot` is set up
to reach it and the `github` double, with acme/app allowed.
"""

import json
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import pytest

from repacket.queue.broker import BrokerQueue
from repacket.queue.embedded import EmbeddedQueue
from repacket.queue.local_server import LocalServer
from repacket.queue.postgres import PostgresQueue
from repacket.queue.supabase import SupabaseQueue
from repacket_packets.policy import Policy
from tests.support.bot import Bot
from tests.support.broker import BrokerDouble, BrokerFleet
from tests.support.github import GitHubDouble
from tests.support.own_tables import Jobs, Tickets
from tests.support.postgres import QUICK, PostgresFleet, new_database
from tests.support.postgrest import Postgrest

SQL_BACKENDS = ("postgres", "supabase", "embedded")
OWN_TABLES = ("jobs", "tickets")  # by a Postgres URL, and by Supabase
on_own_tables = pytest.mark.parametrize("backend", OWN_TABLES, indirect=True)

on_sql_backends = pytest.mark.parametrize("backend", SQL_BACKENDS, indirect=True)
on_every_backend = pytest.mark.parametrize("backend", [*SQL_BACKENDS, "broker"], indirect=True)


@dataclass
class Backend:
    environment: dict  # what the command line needs to reach it
    open: Callable  # a new TaskQueue, as another bot would have
    fleet: object
    server: object = None  # the HTTP double in front of it, if any


@pytest.fixture(scope="session")
def postgres_server(tmp_path_factory):
    server = LocalServer(tmp_path_factory.mktemp("postgres"))
    server.start(durable=False)
    yield server
    server.stop("immediate")


@pytest.fixture(scope="session")
def shared_database(postgres_server):
    return new_database(postgres_server)


@pytest.fixture(scope="session")
def shared_embedded(tmp_path_factory):
    home = tmp_path_factory.mktemp("embedded")
    with closing(EmbeddedQueue(home / "queue", QUICK, durable=False)) as queue:
        yield home, queue.url


@pytest.fixture
def postgres_backend(shared_database):
    url = shared_database
    with closing(PostgresFleet(url)) as fleet:
        fleet.reset()
        yield Backend({"REPACKET_DATABASE_URL": url}, lambda: PostgresQueue(url, QUICK), fleet)


@pytest.fixture
def supabase_backend(postgres_backend, shared_database):
    with Postgrest(shared_database) as api:
        yield Backend(
            {"SUPABASE_URL": api.url, "SUPABASE_KEY": api.key},
            lambda: SupabaseQueue(api.url, api.key, QUICK),
            postgres_backend.fleet,
            api,
        )


@pytest.fixture
def embedded_backend(shared_embedded):
    home, url = shared_embedded
    with closing(PostgresFleet(url)) as fleet:
        fleet.reset()
        environment = {"REPACKET_EMBEDDED": "1", "REPACKET_HOME": str(home)}
        yield Backend(environment, lambda: EmbeddedQueue(home / "queue", QUICK), fleet)


@pytest.fixture(scope="session")
def own_databases(postgres_server):
    return {own: new_database(postgres_server, own=own) for own in (Jobs, Tickets)}


@pytest.fixture
def jobs_backend(own_databases):
    with closing(Jobs(url := own_databases[Jobs])) as team:
        team.reset()
        environment = {"REPACKET_DATABASE_URL": url, "REPACKET_TABLE": json.dumps(team.settings)}
        yield Backend(environment, lambda: PostgresQueue(url, QUICK, table=team.mapping), team)


@pytest.fixture
def tickets_backend(own_databases):
    url = own_databases[Tickets]
    with closing(Tickets(url)) as team, Postgrest(url, ("repacket",)) as api:
        team.reset()
        table = json.dumps(team.settings)
        yield Backend(
            {"SUPABASE_URL": api.url, "SUPABASE_KEY": api.key, "REPACKET_TABLE": table},
            lambda: SupabaseQueue(api.url, api.key, QUICK, table=team.mapping),
            team,
            api,
        )


@pytest.fixture
def broker():
    with BrokerDouble() as double:
        yield double


@pytest.fixture
def broker_backend(broker):
    return Backend(
        {"REPACKET_BROKER_URL": broker.url, "REPACKET_BROKER_TOKEN": broker.token},
        lambda: BrokerQueue(broker.url, broker.token, QUICK, Policy()),
        BrokerFleet(broker),
        broker,
    )


@pytest.fixture
def backend(request):
    return request.getfixturevalue(f"{getattr(request, 'param', 'postgres')}_backend")


@pytest.fixture
def fleet(backend):
    return backend.fleet


@pytest.fixture
def queue(backend):
    with closing(backend.open()) as queue:
        yield queue


@pytest.fixture
def github():
    with GitHubDouble() as double:
        yield double


@pytest.fixture
def bot(backend, github, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # away from any repacket.toml or git remote
    reach_github = {"GITHUB_API_URL": github.url, "GITHUB_TOKEN": github.token}
    only_acme = {"GITHUB_REPOSITORY": "acme/app", "REPACKET_CLONE": "0"}
    return Bot(backend.environment | reach_github | only_acme)
