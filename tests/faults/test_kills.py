import random
import signal
import time
from itertools import count

import pytest

from tests.faults.processes import BotProcess, run_killed_at
from tests.faults.scene import Scene
from tests.support.cases import assert_repaired, blocked_mistyped

on_supabase = pytest.mark.parametrize("backend", ["supabase"], indirect=True)


@on_supabase
def test_a_kill_at_every_step_of_a_repair_loses_and_doubles_nothing(bot, backend, fleet, github):
    struck = set()
    for step in count():
        fleet.reset()
        task = blocked_mistyped(fleet, github, step + 1)
        if not (moment := run_killed_at(step, bot, backend.server, github)):
            break
        struck.add(moment)
        assert len(fleet.live()) == 1, moment
        fleet.outlast_leases()

        bot.run()

        assert_repaired(fleet, github, task, step + 1)
        assert len(fleet.rows()) == 2, moment
    steps = ("claim", "commit", "AddComment", "ChangeLabels", "finish_delivery")
    assert struck >= {f"{side} {name}" for side in ("before", "after") for name in steps}


@on_supabase
@pytest.mark.parametrize("seed", range(4))
def test_several_kills_in_a_row_on_a_mixed_queue(bot, backend, fleet, github, seed):
    scene = Scene(fleet, github)
    for step in random.Random(seed).choices(range(8, 50), k=3):
        run_killed_at(step, bot, backend.server, github)
        fleet.outlast_leases()

    bot.run()

    scene.check()


def test_a_dead_bots_lease_runs_out_by_itself(bot, fleet, github):
    task = blocked_mistyped(fleet, github)
    process = BotProcess(bot, "--lease", 2)
    github.before = lambda request: process.signal(signal.SIGKILL)
    assert process.go().wait() == -signal.SIGKILL
    github.before = None
    assert fleet.sql("select 1 from repacket.reviews where lease_until is not null")

    time.sleep(2)
    bot.run()

    assert_repaired(fleet, github, task)


def test_sigterm_ends_a_run_cleanly(bot, fleet, github):
    task = blocked_mistyped(fleet, github)
    process = BotProcess(bot)
    github.before = lambda request: process.signal(signal.SIGTERM) or time.sleep(0.05)
    assert process.go().wait() == 0
    github.before = None
    assert fleet.row(task)["status"] == "blocked"

    bot.run()

    assert_repaired(fleet, github, task)
