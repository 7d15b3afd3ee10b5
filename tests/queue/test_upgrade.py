"""What the released commit stored opens whole: that commit writes it, and today's code reads it."""

import json
import os
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.bot import NO_PACING, Bot
from tests.support.cases import BLOCKED, QUEUED, REPO, assert_repaired, blocked_mistyped, healthy
from tests.support.packets import mistyped
from tests.support.postgres import PostgresFleet, new_database
from tests.support.released import RELEASED, unpack_release

RISKY = {"level": "high", "flags": []}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Runs that commit's command line, and returns the lines that it printed."""
    if not (path := unpack_release(tmp_path_factory.mktemp("released"))):
        pytest.skip(f"needs the git history back to {RELEASED}")
    # This module is in the released code only, so today's cannot answer in its place.
    program = "import repacket.tasks.base; from repacket.cli import main; main()"

    def run(bot, *arguments):
        known = {name: value for name, value in bot.environment.items() if name not in NO_PACING}
        done = subprocess.run(
            [sys.executable, "-c", program, *map(str, arguments)],
            env=os.environ | known | path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    return run


def write_with_the_release_and_read_today(released, bot, fleet, github, upgrade):
    repaired, undone = blocked_mistyped(fleet, github, 1), blocked_mistyped(fleet, github, 2)
    asked = blocked_mistyped(fleet, github, 3, risk=RISKY)
    healthy(fleet, github, 4)
    undelivered = blocked_mistyped(fleet, github, 5)
    github.fail(429, on="write", skip=5, times=99, retry_after=120)
    released(bot, "run")
    github.mend()
    released(bot, "undo", undone)
    [report] = map(json.loads, released(bot, "report", "--json"))
    assert [len(report[part]) for part in ("questions", "undelivered")] == [1, 1]
    comments = {number: github.comments(REPO, number)[0].id for number in (1, 2, 3)}

    upgrade()

    [today] = bot("report", "--json").lines
    [question] = report.pop("questions")
    assert {part: today[part] for part in report} == report
    assert [{key: asked[key] for key in question} for asked in today["questions"]] == [question]
    fleet.outlast_leases()
    assert not {"requeue", "retire"} & {*bot.run().actions.values()}
    assert_repaired(fleet, github, undelivered, 5)
    assert_repaired(fleet, github, repaired, 1)

    assert bot("issue", 3, "--as", "implementation").code == bot("undo", repaired).code == 0
    assert_repaired(fleet, github, asked, 3)
    assert [github.labels(REPO, number) for number in (1, 2, 4)] == [BLOCKED, BLOCKED, QUEUED]
    for number, comment in comments.items():
        assert [found.id for found in github.comments(REPO, number)] == [comment]


def test_its_schema_history_and_comments(released, bot, github, postgres_server):
    url = new_database(postgres_server, installed=False)
    bot = Bot(bot.environment | {"REPACKET_DATABASE_URL": url})
    with closing(PostgresFleet(url)) as fleet:
        fleet.sql("\n".join(released(bot, "init", "--print")))

        def upgrade():
            assert "repacket init" in bot("run").err
            fleet.sql(bot("init", "--print").out)

        write_with_the_release_and_read_today(released, bot, fleet, github, upgrade)


@pytest.mark.parametrize("backend", ["broker"], indirect=True)
def test_its_broker_events_and_comments(released, bot, fleet, github):
    write_with_the_release_and_read_today(released, bot, fleet, github, lambda: None)


def test_its_embedded_queue(released, tmp_path):
    bot = Bot({"REPACKET_HOME": str(tmp_path), "REPACKET_EMBEDDED": "1"})
    (tmp_path / "packet.json").write_text(json.dumps(mistyped()))
    released(bot, "enqueue", "--blocked", tmp_path / "packet.json")
    (tmp_path / "7.json").write_text('{"number": 7, "state": "OPEN"}')
    released(bot, "run", "--issues", tmp_path)

    [undone] = bot("undo", 1, "--issues", tmp_path, "--json").lines

    assert undone == {"task": 1, "status": "blocked", "successor": 2}
