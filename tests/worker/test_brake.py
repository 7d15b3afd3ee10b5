import random
import time

from repacket.connect import open_worker
from repacket.settings import load_environment, load_settings
from repacket.worker import Selection
from repacket.worker.deadline import Budget
from tests.support.cases import BLOCKED, QUEUED, REPO, blocked_mistyped, healthy
from tests.support.packets import mistyped, packet


def statuses(fleet):
    return [row["status"] for row in fleet.live()]


def test_the_limit_leaves_the_rest_for_the_next_run(bot, fleet, github):
    for number in range(1, 6):
        blocked_mistyped(fleet, github, number)

    ran = bot.run("--max-repairs", 2)

    assert [line["outcome"] for line in ran.lines] == ["applied"] * 2 + ["held"] * 3
    assert "--max-repairs" in ran.err
    assert list(bot.run().actions.values()) == ["requeue"] * 3


def test_a_rule_that_fires_on_much_of_the_queue_changes_nothing(bot, fleet, github):
    for number in range(1, 31):
        blocked_mistyped(fleet, github, number)
    closed = healthy(fleet, github, 31, issue={"state": "closed"})

    ran = bot.run(code=1)

    assert "kind_mismatch: it fired on 30 of 31" in ran.err
    assert (statuses(fleet), github.writes) == (["blocked"] * 30, [])
    assert ran.actions[closed] == "retire"
    bot.run(code=1)
    bot.run("--no-brake")
    assert statuses(fleet) == ["queued"] * 30


def test_repairs_that_the_brake_holds_do_not_use_up_the_limit(bot, fleet, github):
    for number in range(1, 26):
        blocked_mistyped(fleet, github, number)
    github.add_issue(REPO, 26, labels=QUEUED)
    other = fleet.add(packet(number=26) | {"priority": 60})

    ran = bot.run("--max-repairs", 5, code=1)

    assert (ran.actions[other], statuses(fleet).count("blocked")) == ("requeue", 25)


def test_the_brake_sees_every_page_before_any_change(bot, fleet, github):
    # Too few to trip it on the first page, and enough with those on the second.
    for number in range(1, 561):
        defective = number <= 10 or number > 540
        (blocked_mistyped if defective else healthy)(fleet, github, number)

    bot.run(code=1, REPACKET_BRAKE__SHARE="0.05")
    assert statuses(fleet).count("blocked") == 30

    assert list(bot.run().actions.values()) == ["requeue"] * 30
    assert bot.run().lines == []


def test_a_budget_too_short_for_any_work_is_not_green(bot, fleet, github):
    task = blocked_mistyped(fleet, github)

    ran = bot.run("--time-budget", "1e-9", code=1)

    assert [line["outcome"] for line in ran.lines] == ["held"]
    assert "none was done: the time budget ran out" in ran.err
    assert bot.run().actions == {task: "requeue"}
    assert bot.run("--time-budget", "1e-9").lines == []


def test_a_remark_on_many_healthy_tasks_trips_nothing(bot, fleet, github):
    for number in range(1, 31):
        healthy(fleet, github, number, issue={"labels": QUEUED | {"priority/low"}})
    task = blocked_mistyped(fleet, github, 31, issue={"labels": BLOCKED | {"priority/low"}})

    assert bot.run().actions[task] == "requeue"


def test_runs_that_never_see_the_whole_queue_still_repair_all_of_it(
    bot, fleet, github, monkeypatch
):
    for number in range(1, 511):
        (blocked_mistyped if number in (1, 510) else healthy)(fleet, github, number)
    for name, value in bot.environment.items():
        monkeypatch.setenv(name, value)
    random.seed(0)

    with open_worker(load_settings(time_budget=1000), load_environment()) as worker:
        for _ in range(4):
            worker.budget = Budget(1000, began=time.monotonic() - 600)  # past the time for pages
            assert any("Stopped" in getattr(e, "text", "") for e in list(worker.run(Selection())))

    assert "blocked" not in statuses(fleet)


def test_one_rule_can_be_let_through_and_a_workers_request_needs_no_leave(bot, fleet, github):
    for number in range(1, 4):
        fleet.quarantine(healthy(fleet, github, number))
        github.add_issue(REPO, number + 3, labels=BLOCKED)
        fleet.claim(task := fleet.add(mistyped(number + 3)))
        fleet.block(task, blocker="The kind is triage, but this is a fix. Refile as small_fix.")

    ran = bot.run(code=1, REPACKET_BRAKE__MIN_TASKS="3")

    assert "validator" in ran.err
    assert "--allow needless_quarantine" in ran.err
    assert statuses(fleet) == ["blocked"] * 3 + ["queued"] * 3
    bot.run("--allow", "too_large", code=1, REPACKET_BRAKE__MIN_TASKS="3")
    bot.run("--allow", "needless_quarantine", REPACKET_BRAKE__MIN_TASKS="3")
    assert statuses(fleet) == ["queued"] * 6
