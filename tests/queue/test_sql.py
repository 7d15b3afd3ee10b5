"""What only the transports with a database promise."""

import time
from contextlib import closing

import pytest

from repacket.errors import BadInput, Unavailable
from repacket.queue.base import Lease
from repacket.queue.postgres import PostgresQueue
from repacket.queue.schema import install_script
from tests.queue.reviews import commit, reviewed
from tests.serve.harness import eventually
from tests.support.cases import assert_repaired, blocked_mistyped
from tests.support.fixtures import on_sql_backends
from tests.support.packets import mistyped, packet
from tests.support.postgres import QUICK, PostgresFleet, new_database

on_supabase = pytest.mark.parametrize("backend", ["supabase"], indirect=True)


@on_sql_backends
def test_one_bot_at_a_time_holds_a_task(queue, fleet):
    glanced = queue.glance([fleet.add(packet())])
    mine = Lease(0.3)

    assert len(queue.claim(mine, glanced)) == 1
    assert len(queue.claim(mine, glanced)) == 1  # as after a lost reply
    assert queue.claim(Lease(60), glanced) == []
    time.sleep(0.35)
    assert len(queue.claim(Lease(60), glanced)) == 1


def test_a_claim_does_not_wait_for_a_row_that_the_fleet_has_locked(queue, fleet):
    glanced = queue.glance([fleet.add(packet())])
    fleet.sql("begin; select from agent.tasks for update")
    try:
        assert len(queue.claim(Lease(60), glanced)) == 1
    finally:
        fleet.sql("rollback")


def test_repairs_do_not_scan_a_history_that_was_empty_when_the_bot_connected(postgres_server):
    counts = "select n_tup_ins, seq_tup_read from pg_stat_user_tables where relname = 'history'"
    url = new_database(postgres_server)
    with closing(PostgresFleet(url)) as fleet:
        fleet.sql("analyze")
        with closing(PostgresQueue(url, QUICK)) as queue:
            for number in range(1, 21):
                task = fleet.add(mistyped(number), blocked="packet_defect")
                assert commit(queue, *reviewed(queue, task)).state == "applied"

        eventually(lambda: fleet.sql(counts)[0]["n_tup_ins"] == 20)  # counts are reported late
        assert fleet.sql(counts)[0]["seq_tup_read"] == 0


def test_a_cancelled_row_that_a_successor_revives_is_kept(bot, fleet, github):
    cancelled = fleet.add(packet(problem="An earlier try."))
    fleet.cancel(cancelled)
    blocked_mistyped(fleet, github)

    assert bot.run().lines[0]["successor"] == cancelled

    [kept] = fleet.sql("select displaced from repacket.history")
    assert kept["displaced"]["payload"]["problem"] == "An earlier try."


def test_a_packet_that_the_claim_path_quarantined_is_reviewable(queue, fleet):
    [empty] = fleet.sql("insert into agent.tasks (title) values ('Empty') returning id")

    assert fleet.claim_next() is None
    assert queue.glance([empty["id"]])[0].packet_blocked


@pytest.mark.parametrize(
    "change",
    [
        """result = result || '{"blocked_deps": [4]}'""",
        """result = '{"reason_class": "dependency"}', progress = result""",
        """result = null, progress = '{"reason_class": "packet_defect"}'""",
        """result = '"text"', last_error = 'quarantined by claim path: no kind'""",
        """payload = jsonb_set(payload, '{issue,number}', '"12"')""",
        """payload = payload - 'issue'""",
        """payload = jsonb_set(payload, '{issue,number}', '1.5'), dedupe_key = null""",
    ],
)
def test_sql_and_python_read_a_row_alike(queue, fleet, change):
    task = fleet.add(mistyped(), blocked="packet_defect")
    fleet.sql(f"update agent.tasks set {change}")

    [glance], [row] = queue.glance([task]), queue.read([task])

    assert glance.packet_blocked == row.packet_blocked
    assert glance.number == (row.issue_ref and row.issue_ref.number)


def test_installing_again_keeps_the_data_and_leaves_the_fleets_schema_alone(bot, fleet, github):
    blocked_mistyped(fleet, github)
    bot.run()
    definitions = """select oid, xmin::text from pg_proc where pronamespace = 'agent'::regnamespace
                     union select oid, xmin::text from pg_class
                            where relnamespace = 'agent'::regnamespace order by 1"""
    before = fleet.snapshot(), fleet.sql(definitions)

    fleet.sql(install_script())

    assert (fleet.snapshot(), fleet.sql(definitions)) == before


def test_a_database_without_the_queue_is_refused_whole(postgres_server):
    url = new_database(postgres_server, fleet=False, installed=False)

    with closing(PostgresQueue(url, QUICK)) as queue, pytest.raises(BadInput, match="no table"):
        queue.install()
    with closing(PostgresFleet(url)) as fleet:
        assert fleet.sql("select to_regnamespace('repacket') as ours") == [{"ours": None}]


def test_a_newer_schema_is_neither_used_nor_overwritten(postgres_server):
    url = new_database(postgres_server)
    with closing(PostgresFleet(url)) as fleet, closing(PostgresQueue(url, QUICK)) as queue:
        fleet.sql("insert into repacket.migrations values (99)")
        for attempt in (queue.survey, queue.install):
            with pytest.raises(BadInput, match="upgrade repacket"):
                attempt()


@on_supabase
@pytest.mark.parametrize("call", ["claim", "commit", "claim_deliveries", "finish_delivery"])
def test_a_call_whose_reply_is_lost_takes_effect_once(bot, backend, fleet, github, call):
    task = blocked_mistyped(fleet, github)
    backend.server.only, backend.server.faults = call, ["lose_reply"]

    [line] = bot.run().lines

    assert backend.server.faults == []
    assert line["successor"] == assert_repaired(fleet, github, task)["id"]
    assert (len(github.writes), bot.run().lines) == (2, [])


@on_supabase
@pytest.mark.parametrize(
    "fault",
    [
        (500, {"code": "57014", "message": "canceling statement due to statement timeout"}),
        (503, {"code": "PGRST002", "message": "Could not query the database for the schema cache"}),
        (520, "<html>Web server is returning an unknown error</html>"),
        (429, {"message": "Too many requests"}),
    ],
)
def test_passing_errors_are_retried_within_bounds(queue, backend, fault):
    backend.server.faults = [fault] * 2
    assert queue.survey().live == 0

    backend.server.faults = [fault] * 5
    with pytest.raises(Unavailable):
        queue.survey()
    assert len(backend.server.faults) == 5 - QUICK.attempts


@on_supabase
def test_listing_goes_past_a_page(bot, fleet):
    fleet.sql("insert into agent.tasks (title) select 'Task' from generate_series(1, 1200)")

    assert [line["task"] for line in bot("tasks", "--json").lines] == list(range(1, 1201))
