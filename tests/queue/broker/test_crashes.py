"""The bot dies between two requests, or one reply is lost. The next run has only the broker."""

from contextlib import closing
from copy import deepcopy
from itertools import count

import pytest

from repacket.errors import Unavailable
from repacket.queue.base import Lease
from tests.queue.broker.changes import CASES, UNDOABLE
from tests.queue.reviews import ISSUE, commit, reviewed
from tests.support.cases import assert_repaired, blocked_mistyped


def after_each_crash(backend, action):
    """Yields a fresh bot on each state that the broker is in between two requests of the action."""
    broker, states = backend.server, []

    def keep(request=None):
        if not states or vars(states[-1]) != vars(broker.store):
            states.append(deepcopy(broker.store))

    broker.before = keep
    action()
    keep()
    broker.before = None
    assert len(states) > 3
    for broker.store in states:
        with closing(backend.open()) as queue:
            yield queue


def assert_changed_once(queue, fleet, case, task):
    [record] = queue.records()
    assert fleet.row(task)["status"] == "cancelled"
    assert [row["id"] for row in fleet.rows()] == list(filter(None, [task, record.successor]))
    if record.plan.action == "requeue":
        [successor] = fleet.live()
        assert (successor["status"], successor["attempts"]) == ("queued", 0)
        assert successor["body"].partition("\n\n")[0] == case.packet["body"]
    assert [entry.issue for entry in queue.claim_deliveries(Lease(60), 9)] == [ISSUE]


@pytest.mark.parametrize("name", CASES)
def test_a_change_that_is_cut_off_at_any_request_is_made_once(backend, queue, fleet, wait, name):
    case = CASES[name]
    task = case.add(fleet)

    for fresh in after_each_crash(backend, lambda: case.commit(queue, task)):
        wait(61)
        fresh.tidy()
        if fresh.glance([task]):
            assert [row["id"] for row in fleet.live()] == [task]
            assert case.commit(fresh, task).state == "applied"
        assert_changed_once(fresh, fleet, case, task)


@pytest.mark.parametrize("name", UNDOABLE)
def test_an_undo_that_is_cut_off_at_any_request_is_made_once(backend, queue, fleet, wait, name):
    case = CASES[name]
    task = case.add(fleet)
    restored = (case.commit(queue, task).successor or task) + 1

    for fresh in after_each_crash(backend, lambda: queue.undo(task)):
        wait(61)
        assert fresh.undo(task).undone
        [live] = fleet.live()
        assert {field: live[field] for field in case.packet} == case.packet
        assert (live["id"], live["status"]) == (restored, "blocked" if case.blocked else "queued")


@pytest.mark.parametrize("applied", [True, False], ids=["reply", "request"])
@pytest.mark.parametrize("name", ["new-key-queued", "same-key-blocked"])
def test_a_write_that_is_lost_on_the_way_is_made_once(backend, fleet, broker, name, applied):
    case = CASES[name]
    for skip in count():
        fleet.reset()
        broker.log.clear()
        task = case.add(fleet)
        broker.fail("drop", on="write", skip=skip, applied=applied)
        with closing(backend.open()) as queue:
            assert case.commit(queue, task).state == "applied"
            broker.mend()
            writes = len(broker.writes)
            assert_changed_once(queue, fleet, case, task)
        if writes <= skip:
            break
    assert skip >= 5


def test_a_successor_that_ended_before_its_lost_reply_was_missed_is_not_filed_again(
    queue, fleet, broker
):
    case = CASES["same-key-blocked"]
    lease, review = reviewed(queue, case.add(fleet), case.plan)
    broker.fail("drop", on="enqueue", applied=True)
    broker.after = lambda request: request.operation == "enqueue" and fleet.cancel(2)

    assert commit(queue, lease, review).successor == 2
    assert len(fleet.rows()) == 2


def test_an_unfinished_repair_is_left_to_its_owner_and_neither_side_is_reviewed(
    queue, rival, fleet, broker
):
    queue.tidy()
    lease, review = reviewed(queue, CASES["new-key-blocked"].add(fleet))
    broker.fail("store", on="cancel", times=99)
    with pytest.raises(Unavailable):
        commit(queue, lease, review)
    queue.release(lease, [1])
    broker.mend()
    before = fleet.snapshot()

    rival.tidy()

    both = rival.glance([1, 2])
    assert [task.leased for task in both] == [True, True]
    assert rival.claim(Lease(60), both) == []
    assert fleet.snapshot() == before


def test_a_half_done_repair_is_finished_even_if_its_events_were_pruned(bot, fleet, github, broker):
    task = blocked_mistyped(fleet, github)
    broker.fail("store", on="cancel", times=99)
    bot.run(code=2)
    broker.mend()
    fleet.age_events(31)

    assert bot.run().actions[task] == "retire"
    [successor] = fleet.live()
    assert successor["payload"]["repacket"]["replaces"] == task


def test_a_process_that_is_killed_after_any_write_leaves_one_successor_and_one_comment(
    bot, fleet, github, broker
):
    """Reads change nothing, so these are all the states that a kill can leave at the broker."""
    for writes in count(1):
        broker.log.clear()
        task = blocked_mistyped(fleet, github, writes)
        process = bot.start("run")
        broker.after = lambda _, p=process, n=writes: len(broker.writes) == n and p.kill()
        process.communicate()
        broker.after = None
        fleet.outlast_leases()

        bot.run()

        assert_repaired(fleet, github, task, writes)
        assert len(fleet.rows()) == 2 * writes
        if process.returncode == 0:
            break
        assert process.returncode == -9
    assert writes > 7
