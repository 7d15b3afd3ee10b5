"""Other bots, a busy fleet, and a database that goes away."""

import random
import signal
import time
from collections import Counter
from contextlib import closing
from threading import Event

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from repacket.queue.local_server import LocalServer
from tests.faults.processes import BotProcess
from tests.faults.scene import Scene
from tests.support.bot import Bot
from tests.support.cases import REPO, assert_repaired, blocked_mistyped, healthy
from tests.support.packets import mistyped
from tests.support.postgres import PostgresFleet, new_database

NO_WRITE_LIMIT = {"REPACKET_WRITE_LIMITS": '{"per_minute": 100000, "per_hour": 100000}'}


def test_eight_bots_repair_each_task_once(bot, fleet, github):
    tasks = {number: blocked_mistyped(fleet, github, number) for number in range(1, 21)}
    bots = [BotProcess(bot) for _ in range(8)]

    assert [process.wait() for process in [process.go() for process in bots]] == [0] * 8

    for number, task in tasks.items():
        assert_repaired(fleet, github, task, number)
    assert (len(fleet.rows()), len(github.writes)) == (40, 40)


def test_eight_bots_and_a_busy_fleet_share_a_queue(bot, fleet, github):
    bot.environment |= NO_WRITE_LIMIT
    chance = random.Random(7)
    bots = [BotProcess(bot, "--no-brake", again=True).go() for _ in range(8)]
    finished, held = set(), []
    for number in range(1, 61):
        (blocked_mistyped if number % 2 else healthy)(fleet, github, number)
        refiled = chance.randrange(1, number + 1, 2)
        if chance.random() < 0.3 and refiled not in finished:
            fleet.add(mistyped(refiled))
        if task := fleet.claim_next():
            held.append(task)
        while len(held) > 3:
            # These raise, or leave the row as it is, if a bot took a claimed task away.
            row = fleet.row(held.pop(0))
            if row["payload"]["kind"] == "triage":
                fleet.block(row["id"])
            else:
                fleet.complete(row["id"])
                assert fleet.row(row["id"])["status"] == "done"
                finished.add(row["payload"]["issue"]["number"])
        time.sleep(0.05)
    assert [process.wait() for process in bots] == [0] * 8
    bot.run("--no-brake")

    assert fleet.sql("select 1 from repacket.history where successor_id is not null")
    fixes = Counter(
        row["payload"]["issue"]["number"]
        for row in fleet.rows()
        if row["payload"]["kind"] == "small_fix" and row["status"] != "cancelled"
    )
    assert set(fixes.values()) == {1}
    assert {row["payload"]["issue"]["number"] for row in fleet.live()} | finished == {*range(1, 61)}
    asked = {question["task"] for question in bot("report", "--json").lines[0]["questions"]}
    assert {row["id"] for row in fleet.live() if row["status"] == "blocked"} <= asked
    assert max(len(github.comments(REPO, number)) for number in range(1, 61)) == 1


@pytest.mark.parametrize("operation", ["Issues", "AddComment", "ChangeLabels"])
def test_a_bot_that_sleeps_past_its_lease_does_no_harm(bot, fleet, github, operation):
    task = blocked_mistyped(fleet, github)
    sleeper = BotProcess(bot)
    asleep, wake = Event(), Event()

    def stall(request):
        # Its request is in flight too, and lands only after the rival has finished.
        if request.operation == operation and not asleep.is_set():
            sleeper.signal(signal.SIGSTOP)
            asleep.set()
            wake.wait(60)

    github.before = stall
    sleeper.go()
    assert asleep.wait(60)
    fleet.outlast_leases()
    bot.run()
    assert_repaired(fleet, github, task)

    wake.set()
    sleeper.signal(signal.SIGCONT)

    assert sleeper.wait() == 0
    assert_repaired(fleet, github, task)
    assert len(fleet.rows()) == 2


def test_a_run_outlives_restarts_of_postgres(github, tmp_path):
    server = LocalServer(tmp_path / "postgres")
    server.start(durable=False)
    try:
        url = new_database(server)
        restarts = []

        def restart(request):
            if request.operation not in restarts:
                restarts.append(request.operation)
                server.stop("immediate")
                server.start(port=int(conninfo_to_dict(url)["port"]), durable=False)

        with closing(PostgresFleet(url)) as fleet:
            scene = Scene(fleet, github)
            github.after = restart
            bot = Bot({"GITHUB_API_URL": github.url, "GITHUB_TOKEN": github.token})

            bot.run("--database-url", url, GITHUB_REPOSITORY=REPO, REPACKET_CLONE="0")

            assert set(restarts) == {"Issues", "AddComment", "ChangeLabels"}
            with pytest.raises(psycopg.OperationalError):
                fleet.rows()
            scene.check()
    finally:
        server.stop("immediate")
