"""What the worker's thread does with hints, and when things go wrong."""

import math

import pytest

from repacket.queue.base import Lease
from repacket.serve import loop
from tests.serve.harness import eventually, looping
from tests.support.cases import BLOCKED, QUEUED, REPO, assert_repaired, blocked_mistyped, healthy
from tests.support.fixtures import on_every_backend

on_supabase = pytest.mark.parametrize("backend", ["supabase"], indirect=True)


@pytest.fixture(autouse=True)
def set_up(bot, monkeypatch):
    for name, value in bot.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(loop, "_LEASE_POLL", 0.05)
    monkeypatch.setattr(loop, "_OUTBOX_POLL", 0.05)
    monkeypatch.setattr(loop, "_SECOND_LOOKS", (0.05, 0.05))


@pytest.fixture
def comes_to_be_repaired(fleet, github):
    def check(task, number=7):
        eventually(lambda: github.labels(REPO, number) == QUEUED)
        return assert_repaired(fleet, github, task, number)

    return check


@on_every_backend
def test_echoes_and_duplicates_ask_nothing_of_github(fleet, github, comes_to_be_repaired):
    task, sound = blocked_mistyped(fleet, github), healthy(fleet, github)
    with looping() as running:
        successor = comes_to_be_repaired(task)
        before, requests = fleet.snapshot(), len(github.log)

        running.hint(task, successor["id"], sound, 2**63 - 1)

        assert (fleet.snapshot(), len(github.log)) == (before, requests)
        assert running.failing == []


def test_a_hint_reviews_its_own_task_and_only_in_the_queues_chosen(fleet, github):
    with looping(queues=("general",)) as running:
        named, unnamed, elsewhere = (blocked_mistyped(fleet, github, n) for n in (7, 8, 9))
        fleet.sql("update agent.tasks set queue = 'other' where id = %s", elsewhere)

        running.hint(named, elsewhere)

    statuses = [fleet.row(task)["status"] for task in (named, unnamed, elsewhere)]
    assert statuses == ["cancelled", "blocked", "blocked"]


def test_the_sweep_covers_a_lost_delivery(fleet, github, comes_to_be_repaired):
    with looping(sweep=0.2):
        comes_to_be_repaired(blocked_mistyped(fleet, github))


def test_more_hints_than_fit_bring_a_sweep(fleet, github, comes_to_be_repaired):
    with looping(capacity=3) as running:
        task = blocked_mistyped(fleet, github)

        running.inbox.add([101, 102, 103, task])

        comes_to_be_repaired(task)
        assert running.steps("sweep") == 2


def test_hints_share_one_repair_limit_until_the_next_sweep(fleet, github, comes_to_be_repaired):
    with looping(max_repairs=1) as running:
        first, second = (blocked_mistyped(fleet, github, number) for number in (7, 8))

        running.hint(first)
        running.hint(second)

        assert running.metric("reviews_total", action="keep", outcome="held") == 1
        assert fleet.row(second)["status"] == "blocked"
        running.overflow()
        comes_to_be_repaired(second, 8)


def test_a_task_that_another_bot_holds_is_taken_when_let_go(
    fleet, github, queue, comes_to_be_repaired
):
    with looping() as running:
        task, lease = blocked_mistyped(fleet, github), Lease(600)
        queue.claim(lease, queue.glance([task]))

        running.hint(task)
        eventually(lambda: running.steps("hints") > 2)

        assert github.log == []
        queue.release(lease, [task])
        comes_to_be_repaired(task)


@pytest.mark.parametrize("by", ["hint", "sweep"])
def test_a_task_that_changes_in_mid_review_is_reviewed_again(
    fleet, github, comes_to_be_repaired, by
):
    def change_it(request):
        github.after = None
        fleet.sql("update agent.tasks set priority = 20")

    with looping() as running:
        task = blocked_mistyped(fleet, github)
        github.after = change_it

        running.hint(task) if by == "hint" else running.overflow()

        eventually(lambda: running.metric("reviews_total", action="keep", outcome="overtaken"))
        assert comes_to_be_repaired(task)["priority"] == 20


def test_an_issue_that_cannot_be_read_is_tried_a_few_times_and_left_to_the_sweep(fleet, github):
    with looping() as running:
        task, other = blocked_mistyped(fleet, github), healthy(fleet, github)
        github.delete(REPO, 7)

        running.hint(task)
        eventually(lambda: running.steps("hints") == 3)
        running.hint(task, other)

        assert running.metric("reviews_total", action="keep", outcome="failed") == 3
        assert running.failing == []


@on_supabase
def test_no_hint_is_lost_while_the_queue_is_down(backend, fleet, github, comes_to_be_repaired):
    with looping() as running:
        task = blocked_mistyped(fleet, github)
        backend.server.faults = [(503, "down")] * 1000

        running.hint(task)

        eventually(lambda: "hints" in running.failing)
        assert len(running.inbox) == 1
        backend.server.faults = []
        comes_to_be_repaired(task)
        eventually(lambda: running.failing == [])
        assert running.steps("sweep") == 1


@on_supabase
def test_an_outage_at_the_start_is_waited_out(backend, fleet, github, comes_to_be_repaired):
    task = blocked_mistyped(fleet, github)
    backend.server.faults = [(503, "down")] * 1000

    with looping() as running:
        assert "sweep" in running.failing
        backend.server.faults = []

        comes_to_be_repaired(task)
        eventually(lambda: running.failing == [])


def test_a_token_that_stops_working_does_not_end_it(fleet, github, comes_to_be_repaired):
    with looping() as running:
        task = blocked_mistyped(fleet, github)
        github.fail(401, times=math.inf)

        running.hint(task)

        eventually(lambda: running.failing == ["hints"])
        github.mend()
        comes_to_be_repaired(task)


def test_a_delivery_goes_out_when_the_rate_limit_lifts(fleet, github, comes_to_be_repaired):
    with looping() as running:
        task = blocked_mistyped(fleet, github)
        github.fail(429, on="write", retry_after=3)  # longer than a call waits

        running.hint(task)

        eventually(lambda: running.metric("outbox") == 1)
        assert (github.labels(REPO, 7), running.failing) == (BLOCKED, [])
        comes_to_be_repaired(task)
        assert running.steps("sweep") == 1


def test_hints_do_not_use_up_the_tries_of_a_stuck_delivery(fleet, github):
    with looping() as running:
        github.fail(502, on="write", times=math.inf)
        running.hint(blocked_mistyped(fleet, github))

        for number in range(10, 22):
            running.hint(healthy(fleet, github, number))

    [entry] = fleet.sql("select set_aside, failures from repacket.outbox")
    assert not entry["set_aside"]
    assert 1 <= entry["failures"] <= 4
