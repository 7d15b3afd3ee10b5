"""Our memory among the broker's events: every bot reads it alike, and it outlasts pruning."""

from contextlib import closing

from repacket.queue.base import Lease
from repacket.queue.broker.journal import KIND
from repacket_packets.issue import IssueRef
from tests.queue.reviews import ISSUE
from tests.support.broker.store import stamp
from tests.support.cases import blocked_mistyped, healthy
from tests.support.packets import packet


def test_an_undo_is_remembered_past_the_pruning_of_its_events(bot, fleet, github, broker):
    task = blocked_mistyped(fleet, github)
    bot.run()
    bot("undo", task)
    bot.run()
    bot.run()  # the labels have settled

    for _ in range(3):
        fleet.age_events(15)
        assert bot.run().lines == []
        broker.log.clear()
        bot.run()
        assert broker.writes == []

    assert "requeue" not in bot("issue", ISSUE, "--json").actions.values()


def test_the_review_of_a_task_that_ended_is_not_carried_on(bot, fleet, github, broker):
    stays, ends = healthy(fleet, github, 1), healthy(fleet, github, 2)
    bot.run()
    fleet.cancel(ends)

    for _ in range(2):
        fleet.age_events(20)
        bot.run()

    kept = [event["detail"]["edit"] for event in broker.store.events if event["kind"] == KIND]
    assert {int(task) for edit in kept for task in edit.get("reviews", ())} == {stays}


def test_a_journal_of_many_pages_is_read_to_its_end(backend, queue, broker):
    for _ in range(2500):
        broker.store.events_append(KIND, detail={"from": "someone else"})
    queue.sync(ISSUE, [])

    with closing(backend.open()) as fresh:
        assert [entry.issue for entry in fresh.backlog().deliveries] == [ISSUE]


def test_an_event_that_was_stamped_before_the_one_ahead_of_it_is_read(queue, rival, broker):
    queue.sync(ISSUE, [])
    rival.sync(IssueRef("acme/app", 8), [])
    broker.store.events[-1]["created_at"] = stamp(-5)

    assert len(queue.backlog().deliveries) == 2


def test_an_edit_that_lost_is_made_again_on_the_new_state(queue, rival, broker):
    def interfere(request):
        if request.write:
            broker.before = None
            rival.sync(ISSUE, [], relabel=True)

    broker.before = interfere
    queue.sync(ISSUE, [])

    [delivery] = rival.claim_deliveries(Lease(60), 9)
    assert (delivery.version, delivery.relabel) == (2, True)


def test_a_released_task_is_free_for_another_bot(queue, rival, fleet):
    task, lease = fleet.add(packet()), Lease(60)
    queue.claim(lease, queue.glance([task]))
    assert rival.claim(Lease(60), rival.glance([task])) == []

    queue.release(lease, [task])

    assert len(rival.claim(Lease(60), rival.glance([task]))) == 1
