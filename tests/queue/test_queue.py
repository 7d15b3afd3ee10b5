"""What every transport promises. Races are written out as an order of events."""

import time
from contextlib import closing

import pytest

from repacket.errors import Refused
from repacket.queue.base import Approval, Lease, Receipt
from repacket.queue.broker import BrokerQueue
from repacket_packets.context import Evidence
from repacket_packets.plan import Defect, Plan, Question
from repacket_packets.policy import Policy
from tests.queue.reviews import ISSUE, commit, reviewed, reworded
from tests.support.fixtures import OWN_TABLES, SQL_BACKENDS
from tests.support.packets import mistyped, packet

STORE = Evidence(source="store", summary="stalled", lines=("13 attempts",), markdown="13")
ASK = Plan(
    action="escalate",
    defects=(Defect(kind="scope_conflict", detail="Both at once."),),
    question=Question(text="Which?", command="repacket issue acme/app#7"),
)


def pytest_generate_tests(metafunc):
    own = () if hasattr(metafunc.function, "needs_keys") else OWN_TABLES
    metafunc.parametrize("backend", [*SQL_BACKENDS, "broker", *own], indirect=True)


def fleet_only(test):
    """For what rests on keys, named queues or classes of block. See test_own_table.py too."""
    test.needs_keys = True
    return test


@pytest.fixture
def rival(backend):
    with closing(backend.open()) as queue:
        yield queue


def test_survey_groups_live_tasks_by_issue_number(queue, fleet):
    first, other = fleet.add(packet("triage", 7)), fleet.add(packet(number=8))
    second = fleet.add(packet("small_fix", 7), blocked="dependency")
    fleet.cancel(fleet.add(packet(number=9)))

    survey = queue.survey()

    assert (survey.live, list(map(sorted, survey.groups))) == (3, [[first, second], [other]])
    assert queue.survey(ids=[other]).groups == queue.survey(numbers=[8]).groups == [[other]]
    assert queue.survey(ids=[]).groups == []


@fleet_only
def test_survey_of_one_queue_keeps_an_issues_tasks_together(queue, fleet):
    first, _ = fleet.add(packet("triage", 7)), fleet.add(packet(number=8))
    second = fleet.add(packet("small_fix", 7) | {"queue": "other"})

    assert queue.survey(["other"]).live == 1
    assert list(map(sorted, queue.survey(["other"]).groups)) == [[first, second]]


@fleet_only
def test_only_queued_tasks_and_those_blocked_for_their_packet_are_reviewable(queue, fleet):
    ids = [
        fleet.add(packet(number=1)),
        fleet.add(packet(number=2), blocked="packet_defect"),
        fleet.add(packet(number=3), blocked="dependency"),
        fleet.add(packet(number=4)),
    ]
    fleet.claim(ids[3])

    assert [task.is_ours(Policy()) for task in queue.glance(ids)] == [True, True, False, False]


def test_a_review_costs_a_healthy_task_nothing(queue, fleet):
    task = fleet.add(packet())
    before = fleet.row(task)
    lease, review = reviewed(queue, task)

    assert fleet.row(task) == before
    queue.approve(lease, [Approval(task, review.fingerprint, "facts", ISSUE)])

    [glance] = queue.glance([task])
    assert (glance.reviewed_fingerprint, glance.reviewed_facts) == (glance.fingerprint, "facts")
    assert fleet.row(task) == before
    assert fleet.claim_next() == task


def test_the_fleet_can_claim_a_task_that_is_under_review(queue, fleet):
    task = fleet.add(mistyped())
    lease, review = reviewed(queue, task)

    assert fleet.claim_next() == task
    assert commit(queue, lease, review).state == "overtaken"
    assert [(row["id"], row["status"]) for row in fleet.live()] == [(task, "claimed")]
    assert queue.claim_deliveries(Lease(60), 10) == []


@fleet_only
def test_a_repair_retires_the_original_and_queues_one_successor(queue, fleet):
    task = fleet.add(mistyped(unknown={"kept": [1]}), blocked="packet_defect")
    outcome = commit(queue, *reviewed(queue, task))

    [successor] = fleet.live()
    assert (outcome.state, outcome.successor) == ("applied", successor["id"])
    assert fleet.row(task)["status"] == "cancelled"
    assert (successor["status"], successor["priority"]) == ("queued", 30)
    assert successor["payload"]["unknown"] == {"kept": [1]}
    [glance] = queue.glance([successor["id"]])
    assert (glance.reviewed_fingerprint, glance.reviewed_facts) == (glance.fingerprint, "facts")
    [record] = queue.records()
    assert record.before.payload["kind"] == "triage"
    assert (record.successor, record.successor_status) == (successor["id"], "queued")


def test_a_repeated_commit_returns_the_first_result(queue, fleet):
    lease, review = reviewed(queue, fleet.add(mistyped(), blocked="packet_defect"))

    assert commit(queue, lease, review) == commit(queue, lease, review)
    assert len(fleet.live()) == len(list(queue.records())) == 1


@fleet_only
def test_a_repair_under_the_same_key_leaves_one_live_task(queue, fleet):
    task = fleet.add(packet() | {"priority": 60}, blocked="packet_defect")
    outcome = commit(queue, *reviewed(queue, task))

    [successor] = fleet.live()
    assert outcome.successor == successor["id"]
    assert (successor["status"], successor["priority"]) == ("queued", 70)
    assert next(iter(queue.records())).before.priority == 60


@fleet_only
def test_a_repair_whose_key_was_taken_meanwhile_changes_nothing(queue, fleet):
    task = fleet.add(mistyped(), blocked="packet_defect")
    lease, review = reviewed(queue, task)
    fleet.add(packet("small_fix"))
    before = fleet.rows()

    assert commit(queue, lease, review).state == "overtaken"
    assert fleet.rows() == before


def test_a_double_is_not_retired_once_its_twin_has_ended(queue, fleet):
    twin = fleet.add(packet("small_fix"))
    task = fleet.add(mistyped(), blocked="packet_defect")
    lease, review = reviewed(queue, task, Plan(action="retire", duplicate_of=twin))
    fleet.cancel(twin)

    assert commit(queue, lease, review).state == "overtaken"
    assert fleet.row(task)["status"] == "blocked"


def test_a_bot_that_wakes_past_its_lease_changes_nothing(queue, rival, fleet):
    task = fleet.add(mistyped(), blocked="packet_defect")
    lease, review = reviewed(queue, task, seconds=0.05)
    time.sleep(0.1)

    assert commit(queue, lease, review).state == "overtaken"
    assert commit(rival, *reviewed(rival, task)).state == "applied"
    assert commit(queue, lease, review).state == "overtaken"
    assert len(fleet.live()) == 1


def test_a_task_that_changed_since_the_glance_is_not_claimed(queue, fleet):
    task = fleet.add(packet())
    glanced = queue.glance([task])
    fleet.claim(task)

    assert queue.claim(Lease(60), glanced) == []


def test_the_outbox_holds_what_a_delivery_needs(queue, fleet):
    task = fleet.add(mistyped(), blocked="packet_defect")
    outcome = commit(queue, *reviewed(queue, task, evidence=[STORE]))
    lease = Lease(60)

    [delivery] = queue.claim_deliveries(lease, 10)
    assert (delivery.issue, delivery.relabel, delivery.evidence) == (ISSUE, True, [STORE])
    assert [record.successor for record in delivery.records] == [outcome.successor]
    assert queue.glance([outcome.successor])[0].undelivered

    queue.finish_delivery(lease, delivery, Receipt(comment_id="c1", labelled_for="x", writes=2))
    [glance] = queue.glance([outcome.successor])
    assert (glance.undelivered, glance.labelled_for) == (False, "x")
    assert queue.claim_deliveries(Lease(60), 10) == []
    assert len(queue.recent_writes()) == 2

    queue.sync(ISSUE, [])
    [again] = queue.claim_deliveries(Lease(60), 10)
    assert (again.comment_id, again.relabel, again.evidence) == ("c1", False, [STORE])


def test_news_during_a_delivery_keeps_the_issue_in_the_outbox(queue, rival, fleet):
    commit(queue, *reviewed(queue, fleet.add(mistyped())))
    lease = Lease(60)
    [delivery] = queue.claim_deliveries(lease, 10)

    assert rival.claim_deliveries(Lease(60), 10) == []
    rival.sync(ISSUE, [STORE])
    queue.finish_delivery(lease, delivery, Receipt())

    assert [entry.evidence for entry in queue.claim_deliveries(lease, 10)] == [[STORE]]


def test_a_failed_delivery_waits_for_the_next_run_and_one_set_aside_for_news(queue, fleet):
    commit(queue, *reviewed(queue, fleet.add(mistyped())))
    first, second = Lease(60), Lease(60)
    [delivery] = queue.claim_deliveries(first, 10)
    queue.finish_delivery(first, delivery, Receipt("failed", "502"))

    assert queue.claim_deliveries(first, 10) == []
    [delivery] = queue.claim_deliveries(second, 10)
    assert delivery.failures == 1

    queue.finish_delivery(second, delivery, Receipt("set_aside", "locked"))
    assert queue.claim_deliveries(Lease(60), 10) == []
    assert [(d.set_aside, d.error) for d in queue.backlog().deliveries] == [(True, "locked")]
    queue.sync(ISSUE, [])
    assert len(queue.claim_deliveries(Lease(60), 10)) == 1


def test_news_ends_the_wait_of_a_postponed_delivery(queue):
    queue.sync(ISSUE, [])
    lease = Lease(60)
    [delivery] = queue.claim_deliveries(lease, 10)
    queue.finish_delivery(lease, delivery, Receipt("postponed", "held", retry_after=900))

    assert queue.claim_deliveries(Lease(60), 10) == []
    queue.sync(ISSUE, [])
    assert len(queue.claim_deliveries(Lease(60), 10)) == 1


def test_a_question_is_open_until_its_task_ends(queue, fleet):
    task = fleet.add(mistyped())
    commit(queue, *reviewed(queue, task, ASK))
    lease = Lease(60)
    queue.finish_delivery(lease, *queue.claim_deliveries(lease, 10), Receipt())
    assert queue.backlog().questions == {task: ASK}

    fleet.cancel(task)
    queue.tidy()

    assert queue.backlog().questions == {}
    assert [entry.issue for entry in queue.claim_deliveries(Lease(60), 10)] == [ISSUE]


@pytest.mark.parametrize("key", ["new", "same"])
@fleet_only
def test_undo_puts_the_old_packet_back(queue, fleet, key):
    original, plan = (mistyped(), None) if key == "new" else (packet(), reworded(packet()))
    outcome = commit(queue, *reviewed(queue, fleet.add(original), plan))

    assert queue.undo(outcome.successor).undone
    [live] = fleet.live()
    assert {name: live[name] for name in original} == original
    assert [record.undone for record in queue.background([live["id"]], [ISSUE], []).records] == [
        True
    ]


@fleet_only
def test_undo_of_the_repair_of_an_invalid_packet(queue, fleet):
    original = packet() | {"priority": 60}
    outcome = commit(queue, *reviewed(queue, fleet.add(original)))

    if isinstance(queue, BrokerQueue):
        # Weaker: the broker takes no invalid packet, so the repair stays.
        before = fleet.snapshot()
        with pytest.raises(Refused, match=r"does not take the old packet again: priority"):
            queue.undo(outcome.successor)
        assert fleet.snapshot() == before
    else:
        assert queue.undo(outcome.successor).undone
        [live] = fleet.live()
        assert {name: live[name] for name in original} == original
        [record] = queue.background([live["id"]], [ISSUE], []).records
        assert record.undone


def test_undo_refuses_once_a_worker_has_the_successor(queue, fleet):
    task = fleet.add(mistyped())
    outcome = commit(queue, *reviewed(queue, task))
    fleet.claim(outcome.successor)

    with pytest.raises(Refused, match="claimed"):
        queue.undo(task)
    assert [row["id"] for row in fleet.live()] == [outcome.successor]


def test_undo_of_an_untouched_task_is_refused(queue, fleet):
    with pytest.raises(Refused, match="nothing to undo"):
        queue.undo(fleet.add(packet()))


@fleet_only
def test_background_names_the_done_task_that_holds_a_key(queue, fleet):
    task = fleet.add(packet())
    fleet.claim(task)
    fleet.complete(task)

    [holder] = queue.background([], [], [packet()["dedupe_key"]]).holders
    assert (holder.id, holder.status, holder.kind) == (task, "done", "small_fix")


@fleet_only
def test_enqueue_tells_a_taken_key_from_success(queue):
    task = queue.enqueue(packet())

    assert queue.enqueue(packet()).id == task.id
    with pytest.raises(Refused, match=f"task {task.id}"):
        queue.enqueue(packet(problem="Another problem."))
    assert [row.payload for row in queue.tasks()] == [packet()["payload"]]


def test_a_sound_queue_lacks_nothing(queue, fleet):
    fleet.add(packet())
    health = queue.inspect()

    assert (health.missing, health.open_to, health.live) == ([], [], 1)
