"""Tasks that wait on a task which is repaired or retired."""

import pytest

from tests.support.cases import blocked_mistyped, healthy
from tests.support.fixtures import on_sql_backends
from tests.support.packets import packet


def parked(fleet, github, number, until):
    task = healthy(fleet, github, number)
    fleet.park(task, until)
    return task


def awaited(fleet, *tasks):
    return [fleet.row(task)["ready_condition"]["task_id"] for task in tasks]


@on_sql_backends
def test_they_wait_on_the_successor_and_undo_turns_that_back(bot, fleet, github):
    old, other = blocked_mistyped(fleet, github), healthy(fleet, github, 8)
    until_done = {"kind": "task_status", "task_id": old, "status": "done"}
    first = parked(fleet, github, 20, until_done)
    as_text = parked(fleet, github, 21, {"kind": "task_terminal", "task_id": str(old)})
    bystander = parked(fleet, github, 22, {"kind": "task_terminal", "task_id": other})

    new = bot.run().lines[0]["successor"]

    assert fleet.row(first)["ready_condition"] == until_done | {"task_id": new}
    assert awaited(fleet, as_text, bystander) == [str(new), other]

    later = parked(fleet, github, 23, {"kind": "blocked_on_task", "task_id": new})
    assert bot("undo", old).code == 0
    assert awaited(fleet, first, as_text, later, bystander) == [old, str(old), old, other]


def test_those_of_a_duplicate_wait_on_its_keeper_and_undo_takes_only_them_back(bot, fleet, github):
    double, keeper = blocked_mistyped(fleet, github), fleet.add(packet("small_fix"))
    moved = parked(fleet, github, 20, {"kind": "task_terminal", "task_id": double})
    keepers_own = parked(fleet, github, 21, {"kind": "task_terminal", "task_id": keeper})

    assert bot.run().actions[double] == "retire"
    assert awaited(fleet, moved, keepers_own) == [keeper, keeper]

    assert bot("undo", double).code == 0
    assert awaited(fleet, moved, keepers_own) == [double, keeper]


def test_no_repair_is_made_while_a_waiting_task_cannot_be_moved(bot, fleet, github, backend):
    old = blocked_mistyped(fleet, github)
    waiting = parked(fleet, github, 20, {"kind": "task_terminal", "task_id": old})
    before = fleet.rows()

    with fleet.cursor().connection.transaction():
        fleet.sql("select from agent.tasks where id = %s for update", waiting)
        bot.run(code=1)

    assert fleet.rows() == before


@pytest.mark.parametrize("backend", ["broker"], indirect=True)
def test_the_broker_names_the_tasks_that_it_cannot_move(queue, fleet, broker):
    old, waiting, elsewhere = (fleet.add(packet(number=number)) for number in (1, 2, 3))
    deps = {waiting: {"kind": "task", "task_id": old}, elsewhere: {"kind": "pr", "number": old}}
    for task, dep in deps.items():
        fleet.claim(task)
        broker.store.block(task, "worker", "dependency", "Not yet.", [dep])
    queue.survey()

    assert [task.stranded for task in queue.glance([old, waiting])] == [(waiting,), ()]
