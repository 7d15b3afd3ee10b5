"""The embedded server's life, and its queue's likeness to the fleet's."""

import json
import os
import signal
import stat
from contextlib import closing

import psutil
import psycopg
import pytest

from repacket.queue.embedded import EmbeddedQueue
from tests.support.bot import Bot
from tests.support.packets import mistyped, packet
from tests.support.postgres import QUICK


def test_it_starts_when_needed_keeps_its_data_and_stops_when_unused(tmp_path):
    private = tmp_path / "a private home"
    private.mkdir(mode=0o700)
    bot = Bot({"REPACKET_HOME": str(private / "repacket")})
    running = private / "repacket/queue/data/postmaster.pid"

    ran = bot("enqueue", "--embedded", "--blocked", "--json", "-", stdin=json.dumps(mistyped()))
    assert (ran.lines, running.exists()) == ([{"task": 1}], False)

    with closing(EmbeddedQueue(private / "repacket/queue", QUICK)) as held:
        [task] = bot("tasks", "--embedded", "--json").lines
        assert held.survey().live == 1
        with pytest.raises(psycopg.OperationalError, match="password"):
            psycopg.connect(held.url, password="a guess")
    assert (task["status"], task["kind"], task["attempts"]) == ("blocked", "triage", 1)
    assert (running.exists(), stat.S_IMODE(private.stat().st_mode)) == (False, 0o700)


def test_it_mends_itself_after_a_kill_and_whatever_its_pid_file_holds(tmp_path):
    pid_file = tmp_path / "queue/data/postmaster.pid"
    with closing(EmbeddedQueue(tmp_path / "queue", QUICK)) as queue:
        queue.enqueue(packet())
        pid, *rest = pid_file.read_text().splitlines()
        server = psutil.Process(int(pid))
        children = server.children()
        server.send_signal(signal.SIGKILL)
        psutil.wait_procs(children, timeout=0.5)
        assert queue.survey().live == 1
    assert not pid_file.exists()

    for stale in ("", "\n".join([str(os.getpid()), *rest])):
        pid_file.write_text(stale)
        with closing(EmbeddedQueue(tmp_path / "queue", QUICK)) as queue:
            assert queue.survey().live == 1


def test_enqueue_goes_on_past_a_bad_packet(bot, fleet):
    lines = [
        json.dumps(packet(number=1)),
        "{broken",
        json.dumps(packet(number=2) | {"title": None}),
    ]
    ran = bot("enqueue", "-", stdin="\n".join([*lines, json.dumps(packet(number=3))]))

    assert (ran.code, len(ran.err.splitlines()), len(fleet.rows())) == (2, 2, 2)


@pytest.mark.parametrize("backend", ["embedded"], indirect=True)
def test_a_packet_that_is_enqueued_as_blocked_asks_for_no_remedy_of_its_own(bot, github):
    given = packet()
    del given["payload"]["timebox_minutes"]
    github.add_issue("acme/app", 7)
    bot("enqueue", "--blocked", "-", stdin=json.dumps(given))

    assert [line["action"] for line in bot.run().lines] == ["requeue"]


def test_blocking_is_for_the_embedded_queue_only(bot, fleet):
    ran = bot("enqueue", "--blocked", "-", stdin=json.dumps(packet()))

    assert (ran.code, fleet.rows()) == (2, [])


def test_a_key_is_held_by_a_live_row_revived_when_cancelled_and_free_when_done(fleet):
    task = fleet.add(packet(), blocked="packet_defect")
    assert fleet.add(packet(problem="Second.")) == task
    assert fleet.row(task)["payload"] == packet()["payload"]

    fleet.sql("update agent.tasks set status = 'cancelled'")
    assert fleet.add(packet(problem="Third.")) == task
    revived = fleet.row(task)
    assert (revived["attempts"], revived["result"], revived["status"]) == (0, None, "queued")

    fleet.complete(fleet.claim_next())
    assert fleet.add(packet()) != task


def test_claims_go_by_priority_and_cost_an_attempt_that_a_lapse_does_not_return(fleet):
    fleet.add(packet(number=1) | {"priority": 70})
    urgent = fleet.add(packet(number=2) | {"priority": 10})
    assert fleet.claim_next() == urgent

    fleet.sql("select agent.heartbeat_task(%s, 'worker', -1)", urgent)

    assert (fleet.claim_next(), fleet.row(urgent)["attempts"]) == (urgent, 2)


def test_a_park_is_resumed_without_an_attempt_and_a_transient_failure_waits(fleet):
    task = fleet.add(packet())
    fleet.claim_next()
    fleet.sql("select agent.checkpoint_task(%s, 'worker', 'tests')", task)
    fleet.sql("select agent.park_task(%s, 'worker', 'CI', 0)", task)
    assert (fleet.claim_next(), fleet.row(task)["attempts"]) == (task, 1)

    fleet.sql("select agent.fail_repo_task(%s, 'worker', 'Timed out')", task)

    row = fleet.row(task)
    assert (row["status"], row["progress"]["stage"], fleet.claim_next()) == (
        "queued",
        "tests",
        None,
    )


def test_only_the_holder_blocks_and_nothing_cancels_a_blocked_task(fleet):
    task = fleet.add(packet(), blocked="packet_defect")

    for act in (fleet.block, fleet.cancel):
        with pytest.raises(psycopg.errors.RaiseException):
            act(task)
    fleet.complete(task)
    assert fleet.row(task)["status"] == "blocked"
