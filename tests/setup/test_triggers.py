"""The opt-in triggers on real Postgres. pg_net and Vault are stand-ins, with their signatures."""

import json
import os
import subprocess
import sys
from contextlib import closing

import psycopg
import pytest

from tests.support.cases import assert_repaired, blocked_mistyped, healthy
from tests.support.packets import packet
from tests.support.postgres import PostgresFleet
from tests.support.released import unpack_release

STAND_INS = """
create schema net;
create table net.sent (id bigserial, url text, body jsonb, headers jsonb);
create function net.http_post(
  url text, body jsonb default '{}', params jsonb default '{}',
  headers jsonb default '{"Content-Type": "application/json"}',
  timeout_milliseconds int default 1000) returns bigint
language sql as $$
  insert into net.sent (url, body, headers) values (url, body, headers) returning id
$$;
create schema vault;
create table vault.decrypted_secrets (name text, decrypted_secret text);
insert into vault.decrypted_secrets values ('other', 'no'), ('repacket_github_token', E'token\\n');
"""
FORGET_LAST_DISPATCH = """
select setval(oid, 1) from pg_class
 where relkind = 'S' and relname ~ 'last_dispatch|^repacket_dispatch'
"""
BOTH = ("init", "--only", "schema", "--notify", "--dispatch", "acme/app")


@pytest.fixture
def triggered(bot, own_database):
    fleet = own_database(installed=False)
    fleet.sql(STAND_INS)
    assert bot(*BOTH).code == 0
    return fleet


@pytest.fixture
def woken(triggered):
    """A function: the ids that were notified since its last call, and whether GitHub was told."""
    with psycopg.connect(triggered.url, autocommit=True) as listener:
        listener.execute("listen repacket")

        def since():
            triggered.sql("notify repacket, 'end'")
            heard = []
            with closing(listener.notifies(timeout=10)) as notifications:
                while (payload := next(notifications).payload) != "end":
                    heard.append(int(payload))
            triggered.sql(FORGET_LAST_DISPATCH)
            return heard, bool(triggered.sql("delete from net.sent returning id"))

        yield since


def test_only_new_changed_and_packet_blocked_tasks_wake_anyone(triggered, woken):
    fleet, nothing = triggered, ([], False)

    task = fleet.add(packet())
    assert woken() == ([task], True)

    fleet.claim(task)
    fleet.sql("select agent.heartbeat_task(%s, 'worker')", task)
    fleet.sql("select agent.fail_repo_task(%s, 'worker', 'A passing fault.')", task)
    assert (fleet.row(task)["status"], woken()) == ("queued", nothing)

    fleet.sql('update agent.tasks set payload = payload || \'{"kind": "triage"}\'')
    assert woken() == ([task], True)

    fleet.cancel(task)
    assert woken() == nothing
    assert fleet.add(packet()) == task  # revived
    assert woken() == ([task], True)

    other = fleet.add(packet(number=8))
    woken()
    fleet.claim(other)
    fleet.block(other, "dependency")
    assert woken() == nothing
    fleet.claim(task)
    fleet.block(task, "packet_defect")
    assert woken() == ([task], True)


def test_our_own_repair_and_undo_wake_nobody(bot, github, triggered, woken):
    task = blocked_mistyped(triggered, github)
    woken()

    bot.run()
    assert_repaired(triggered, github, task)
    assert bot("undo", task).code == 0

    assert woken() == ([], False)


def test_a_burst_sends_one_dispatch_with_the_token_from_vault(bot, github, triggered):
    assert bot(*BOTH).code == 0  # again
    triggered.sql("grant all on agent.tasks, agent.events, agent.leases to authenticated")
    triggered.sql("create policy anyone on agent.tasks using (true)")
    triggered.sql("set role authenticated")  # a writer with no rights on our schema, or on Vault

    triggered.sql(
        """insert into agent.tasks (title, payload)
           select 'A task', '{"repo": "acme/app"}' from generate_series(1, 100)"""
    )

    triggered.sql("reset role")
    [sent] = triggered.sql("select * from net.sent")
    assert sent["url"] == f"{github.url}/repos/acme/app/dispatches"
    assert sent["body"] == {"event_type": "repacket"}
    assert sent["headers"]["Authorization"] == "Bearer token"


def dispatched(fleet, *repos):
    """File a task of each repository. Returns the repositories called, with the tokens used."""
    fleet.sql(FORGET_LAST_DISPATCH)
    for repo in repos:
        payload = json.dumps({"repo": repo})
        fleet.sql("insert into agent.tasks (title, payload) values ('A task', %s)", payload)
    sent = fleet.sql("delete from net.sent returning url, headers ->> 'Authorization' as token")
    return sorted((row["url"].split("/")[-2], row["token"].split()[1]) for row in sent)


def test_each_repository_is_woken_by_its_own_tasks_under_any_of_its_names(bot, triggered):
    renamed = {"REPACKET_POLICY__RENAMED_REPOS": '{"acme/old": "acme/lib"}'}
    assert bot(*BOTH[:-1], "acme/Lib", **renamed).code == 0
    assert bot(*BOTH[:-1], "acme/hub", "--dispatch-for", "acme/Docs").code == 0
    triggered.sql(
        "insert into vault.decrypted_secrets values ('repacket_github_token:acme/Lib', 'own')"
    )

    assert dispatched(triggered, "acme/other", None) == []
    assert dispatched(triggered, "Acme/App") == [("app", "token")]
    assert dispatched(triggered, "acme/old") == [("Lib", "own")]
    assert len(dispatched(triggered, "acme/app", "acme/lib", "acme/docs", "acme/app")) == 3


def test_a_plain_init_upgrades_the_released_trigger(bot, own_database, tmp_path):
    if not (path := unpack_release(tmp_path / "released")):
        pytest.skip("needs the git history")
    fleet = own_database(installed=False)
    fleet.sql(STAND_INS)
    github_url = {"GITHUB_API_URL": bot.environment["GITHUB_API_URL"]}
    command = [sys.executable, "-m", "repacket", "init", "--print", "--dispatch", "acme/app"]
    fleet.sql(subprocess.check_output(command, env=os.environ | path | github_url, text=True))
    assert dispatched(fleet, "acme/other") == [("app", "token")]

    for _ in range(2):
        assert bot("init", "--only", "schema").code == 0
        assert dispatched(fleet, "acme/other") == []
        assert dispatched(fleet, "acme/app") == [("app", "token")]
    checks = {line["check"]: line["status"] for line in bot("doctor", "--json").lines}
    assert (checks["schema"], checks["access"]) == ("ok", "ok")


@pytest.mark.parametrize("behind_postgrest", [False, True])
def test_remove_leaves_the_tasks_and_the_rest_api(bot, github, triggered, behind_postgrest):
    blocked_mistyped(triggered, github)
    bot.run()
    rows = triggered.rows()
    triggered.sql("drop role if exists authenticator")
    if behind_postgrest:
        triggered.sql("create role authenticator")

    assert [bot("init", "--remove").code for _ in range(2)] == [0, 0]

    triggered.sql("drop role if exists authenticator")
    assert triggered.rows() == rows
    assert triggered.sql("select 1 from pg_trigger where tgname ~ '^repacket'") == []
    assert (
        bool(triggered.sql("select 1 from pg_namespace where nspname = 'repacket'"))
        is behind_postgrest
    )
    triggered.sql("drop schema if exists repacket")  # fails unless it is empty
    assert bot("init", "--only", "schema").code == 0


def test_remove_takes_nothing_of_another_with_it(bot, triggered):
    triggered.sql("create view public.repairs as select * from repacket.history")

    ran = bot("init", "--remove")

    assert (ran.code, "public.repairs" in ran.err) == (2, True)
    assert triggered.sql("select * from public.repairs") == []


@pytest.mark.parametrize(
    "damage",
    [
        "delete from vault.decrypted_secrets",
        "drop schema net cascade",
        "drop function repacket.wakes",
        "drop schema repacket cascade",
    ],
)
def test_no_damage_fails_the_fleets_write(github, triggered, damage):
    triggered.sql(damage)

    assert triggered.row(blocked_mistyped(triggered, github))["status"] == "blocked"


def test_no_lock_holds_up_the_fleets_write(github, triggered):
    triggered.sql("set statement_timeout = '5s'")
    with closing(PostgresFleet(triggered.url)) as other:
        other.sql("begin")
        other.add(packet(number=1))  # has sent a dispatch, and not committed
        other.sql("lock net.sent")
        triggered.sql(FORGET_LAST_DISPATCH)

        assert triggered.row(healthy(triggered, github))["status"] == "queued"


def test_installing_gives_way_to_a_busy_table(bot, own_database):
    fleet = own_database()
    fleet.sql("begin")
    fleet.add(packet())

    ran = bot("init", "--notify", REPACKET_RETRY=json.dumps({"attempts": 1}))

    assert ran.code == 2
    assert "lock timeout" in ran.err


def test_without_pg_net_nothing_is_installed(bot, own_database):
    fleet = own_database(installed=False)

    ran = bot(*BOTH)

    assert ran.code == 2
    assert "create extension pg_net" in ran.err
    assert fleet.sql("select 1 from pg_namespace where nspname = 'repacket'") == []
