"""Listing the queue: in few requests, and while it shifts."""

import pytest

from tests.support.cases import REPO, healthy
from tests.support.packets import mistyped, packet


def surveyed(queue):
    return {task for group in queue.survey().groups for task in group}


@pytest.mark.parametrize("gone", [1, 30, 480])
def test_no_task_is_skipped_when_those_before_it_leave_between_two_pages(
    queue, fleet, broker, gone
):
    for number in range(1, 701):
        broker.store.insert(packet(number=number))

    def take(request):
        if request.body.get("offset"):
            broker.before = None
            for task in range(1, gone + 1):
                fleet.cancel(task)

    broker.before = take

    assert surveyed(queue) >= set(range(gone + 1, 701))


@pytest.mark.parametrize("step", range(7))
def test_a_task_that_changes_status_between_two_lists_is_met(queue, fleet, broker, step):
    queued, claimed = fleet.add(packet(number=1)), fleet.add(packet(number=2))
    blocked = fleet.add(packet(number=3), "dependency")
    fleet.claim(claimed)

    def move(request):
        if len(broker.log) == step + 1:
            fleet.claim(queued)
            fleet.block(claimed)
            fleet.unblock(blocked)

    broker.before = move

    assert surveyed(queue) == {queued, claimed, blocked}


def test_healthy_tasks_add_no_requests_and_are_never_claimed(bot, fleet, github, broker):
    costs = []
    bot.run()  # learns the names of the queues
    for numbers in (range(1, 11), range(11, 51)):
        for number in numbers:
            healthy(fleet, github, number, "triage" if number % 2 else "small_fix")
        for _ in ("first run", "idle run"):
            broker.log.clear()
            bot.run()
            costs.append(len(broker.log))
        assert broker.writes == []

    assert costs[:2] == costs[2:]
    assert {row["attempts"] for row in fleet.rows()} == {0}


def test_odd_rows_spoil_no_others(queue, fleet, broker):
    for odd in ({"payload": None}, {"payload": "text"}, {"title": None}, {"created_at": "soon"}):
        broker.store.insert(packet() | odd)
    sound = fleet.add(packet(number=8))

    assert len(queue.glance(sorted(surveyed(queue)))) == 5
    assert queue.read([4, sound])[0].why


def test_the_last_claim_is_known_after_its_task_has_ended(queue, fleet):
    task = fleet.add(packet())
    assert queue.inspect().last_claim is None

    fleet.claim(task)
    fleet.complete(task)

    assert queue.inspect().last_claim


def test_every_list_names_a_queue_or_a_task_and_the_names_are_rarely_asked(
    bot, fleet, github, broker
):
    github.add_issue(REPO, 7)
    task = fleet.add(mistyped() | {"queue": "nightly"}, "packet_defect")

    assert (bot.run().actions, bot.run().lines) == ({task: "requeue"}, [])

    lists = [request.body for request in broker.log if request.operation == "list"]
    assert {"queue" in body or "task" in body for body in lists} == {True}
    assert [request.operation for request in broker.log].count("health") == 1


def test_a_build_that_does_not_name_its_queues_is_listed_whole(queue, fleet, broker):
    broker.verbs.remove("health")
    task = fleet.add(packet() | {"queue": "nightly"})

    assert surveyed(queue) == {task}
