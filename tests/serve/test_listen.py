"""`serve --listen`, on a database that has the trigger."""

from contextlib import closing

import pytest

from repacket.errors import BadInput
from repacket.queue.listen import listening
from tests.serve.harness import SECRET, Served, eventually
from tests.support.cases import QUEUED, REPO, assert_repaired, blocked_mistyped
from tests.support.postgres import PostgresFleet, new_database


def test_it_wakes_on_notify_and_catches_up_after_a_lost_connection(bot, github, postgres_server):
    url = bot.environment["REPACKET_DATABASE_URL"] = new_database(postgres_server)
    assert bot("init", "--notify", "--only", "schema").code == 0

    with closing(PostgresFleet(url)) as fleet, Served(bot, "--listen") as served:
        eventually(lambda: served.logged("listen"))
        heard = blocked_mistyped(fleet, github, 7)
        eventually(lambda: github.labels(REPO, 7) == QUEUED)

        fleet.sql(
            "select pg_terminate_backend(pid) from pg_stat_activity"
            " where datname = current_database() and query like '%live_tasks()'"
            " and pid <> pg_backend_pid()"
        )
        eventually(lambda: served.http.get("/healthz").json()["failing"] == ["listen"])
        missed = blocked_mistyped(fleet, github, 8)
        eventually(lambda: github.labels(REPO, 8) == QUEUED)

        assert served.http.get("/healthz").status_code == 200
        served.process.terminate()
        assert (served.wait(), len(served.logged("sweep"))) == (0, 1)
        assert_repaired(fleet, github, heard, 7)
        assert_repaired(fleet, github, missed, 8)


def test_without_the_trigger_it_says_how_to_add_it(shared_database):
    with pytest.raises(BadInput, match="init --notify"), listening(shared_database, lambda: True):
        pass


@pytest.mark.parametrize("backend", ["supabase"], indirect=True)
def test_it_needs_a_postgres_connection(bot):
    ran = bot("serve", "--port", 0, REPACKET_LISTEN="1", REPACKET_WEBHOOK_SECRET=SECRET)

    assert ran.code == 2
    assert "--database-url" in ran.err
