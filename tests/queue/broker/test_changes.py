"""What a change keeps, and when the broker's limits leave a task alone."""

import pytest

from repacket.errors import Refused
from repacket_packets.plan import RULINGS, Plan
from tests.queue.broker.changes import CASES, INVALID, REPAIRS
from tests.queue.reviews import commit, reviewed, reworded
from tests.support.broker.store import errors, stamp
from tests.support.cases import QUEUED, REPO, assert_repaired, blocked_mistyped
from tests.support.packets import mistyped, packet

UNLISTED = {
    "body": "Filed by the nightly sweep.",
    "manual_only": True,
    "platform": "muse",
    "required_budget_minutes": 90,
    "metadata": {"owner": "imports"},
}


def repair(queue, task, plan=None):
    return commit(queue, *reviewed(queue, task, plan))


@pytest.mark.parametrize("lacking", [(), ("repair",)], ids=["new-build", "no-repair"])
@pytest.mark.parametrize("original", [mistyped(), INVALID, mistyped() | {"priority": 60}])
@pytest.mark.parametrize("blocked", [None, "packet_defect"])
def test_columns_that_the_list_hides_reach_the_successor(
    queue, fleet, broker, lacking, original, blocked
):
    broker.verbs -= set(lacking)
    task = fleet.add(original | UNLISTED | {"max_attempts": 6}, blocked)

    successor = fleet.row(repair(queue, task).successor)

    own_words = {"body": successor["body"].partition("\n\n")[0]}  # a promotion adds a paragraph
    assert {name: successor[name] for name in UNLISTED} | own_words == UNLISTED
    assert (successor["max_attempts"], len(fleet.rows())) == (6, 2)
    assert next(queue.records()).before.body == UNLISTED["body"]


def test_a_ruling_that_was_written_without_sight_of_the_body_joins_it(queue, fleet):
    task = fleet.add(INVALID | {"body": f"Old words.\n\n{RULINGS['triage']}"})
    plan = Plan(action="requeue", repaired=packet() | {"body": RULINGS["implementation"]})

    successor = fleet.row(repair(queue, task, plan).successor)

    assert successor["body"] == f"Old words.\n\n{RULINGS['implementation']}"


def test_a_queued_task_is_repaired_from_start_to_end(bot, fleet, github):
    github.add_issue(REPO, 7, labels=QUEUED)
    task = fleet.add(mistyped())

    assert bot.run().actions == {task: "requeue"}
    assert_repaired(fleet, github, task)


def test_a_task_that_the_validator_blocked_is_found_without_its_last_error(queue, fleet):
    task = fleet.add(INVALID)
    assert fleet.claim_next() is None

    assert queue.glance([task])[0].packet_blocked
    assert fleet.row(repair(queue, task).successor)["priority"] == 70


@pytest.mark.parametrize("knows_repair", [True, False])
@pytest.mark.parametrize(
    ("error", "state"),
    [("The runner is gone.", "overtaken"), ("quarantined by claim path: an old rule", "applied")],
)
def test_a_valid_task_that_is_blocked_with_no_class_is_ours_only_if_quarantined(
    queue, fleet, broker, error, state, knows_repair
):
    task = fleet.add(packet())
    broker.store.rows[task].update(status="blocked", last_error=error)
    broker.verbs -= set() if knows_repair else {"repair"}

    assert commit(queue, *reviewed(queue, task, reworded(packet()))).state == state


@pytest.mark.parametrize(
    ("original", "why"),
    [
        (mistyped(requires={"pool": "gpu"}), "only certain workers may claim"),
        (mistyped() | {"max_attempts": 1}, "its last attempt"),
    ],
)
def test_a_queued_task_that_cannot_be_held_is_left_alone(queue, fleet, original, why):
    task = fleet.add(original)
    before = fleet.rows()

    outcome = repair(queue, task)

    assert (outcome.state, fleet.rows()) == ("overtaken", before)
    assert why in outcome.why


def test_a_task_that_is_not_due_needs_no_claim_and_keeps_its_time(queue, fleet):
    later = stamp(3600)
    task = fleet.add(mistyped() | {"not_before": later})

    assert fleet.row(repair(queue, task).successor)["not_before"] == later
    assert fleet.row(task)["attempts"] == 0


@pytest.mark.parametrize(
    ("name", "resolution"), [("ref", "superseded"), ("a_name_we_do_not_send", "obsolete")]
)
def test_the_cancel_names_the_successor_as_far_as_the_broker_lets_it(
    queue, fleet, broker, name, resolution
):
    broker.store.reference_name = name
    repair(queue, fleet.add(mistyped(), "packet_defect"))

    old = fleet.row(1)
    assert (old["status"], old["resolution"]) == ("cancelled", resolution)
    assert old["resolution_ref"] == "task:2" or "See task 2" in old["result"]["cancel_reason"]


@pytest.mark.parametrize("name", REPAIRS)
def test_a_repair_that_the_broker_finds_invalid_changes_nothing(queue, fleet, broker, name):
    task = REPAIRS[name].add(fleet)
    broker.store.validator = lambda packet: ["payload.repo is not allowed"]
    before = fleet.rows()

    outcome = REPAIRS[name].commit(queue, task)

    assert (outcome.state, outcome.why) == ("refused", "payload.repo is not allowed")
    assert fleet.rows() == before


def test_a_successor_that_is_refused_after_the_cancel_is_kept_until_it_is_taken(
    queue, fleet, broker, caplog
):
    def grow_strict(request):
        if request.operation == "cancel":
            broker.store.validator = lambda packet: ["a new rule"]

    broker.after = grow_strict
    assert "refused its successor: a new rule" in repair(queue, fleet.add(INVALID)).why
    queue.tidy()
    assert "The change to task 1 is not finished" in caplog.text

    broker.after, broker.store.validator = None, errors
    queue.tidy()

    assert [row["body"] for row in fleet.live()] == [INVALID["body"]]


def test_a_live_task_in_another_queue_absorbs_the_repair_and_the_original_stays(queue, fleet):
    task = fleet.add(mistyped())
    lease, review = reviewed(queue, task)
    key = packet()["dedupe_key"] + ":dispatch:0123abcd"
    fleet.add(packet() | {"queue": "other", "dedupe_key": key})

    outcome = commit(queue, lease, review)

    assert (outcome.state, outcome.why) == ("overtaken", "task 2 (queued) has this work already")
    assert [row["status"] for row in fleet.rows()] == ["queued", "queued"]


def done_before(fleet):
    task = fleet.add(packet() | {"dedupe_key": packet()["dedupe_key"] + ":dispatch:0123abcd"})
    fleet.claim(task)
    fleet.complete(task)


def test_a_done_task_that_absorbs_the_repair_leaves_the_original(queue, fleet):
    done_before(fleet)

    outcome = repair(queue, fleet.add(mistyped(), "packet_defect"))

    assert (outcome.state, fleet.row(2)["status"]) == ("refused", "blocked")
    assert "done already, by task 1" in outcome.why


def test_a_done_task_does_not_swallow_one_that_was_cancelled_for_its_repair(queue, fleet):
    done_before(fleet)

    outcome = repair(queue, fleet.add(INVALID, "packet_defect"))

    assert [row["id"] for row in fleet.live()] == [outcome.successor]


def test_a_new_key_for_the_same_work_gets_past_its_own_original(queue, fleet):
    original = packet() | {"dedupe_key": packet()["dedupe_key"] + ":dispatch:0123abcd"}

    outcome = repair(queue, fleet.add(original), reworded(packet()))

    assert [row["id"] for row in fleet.live()] == [outcome.successor] == [2]


def test_a_task_in_a_rehearsal_queue_stays_there(queue, fleet):
    original = packet() | {"queue": "app-shadow"}

    outcome = repair(queue, fleet.add(original), reworded(original))

    assert fleet.row(outcome.successor)["queue"] == "app-shadow"


def test_an_undo_holds_though_the_task_has_a_new_id_and_a_stamped_payload(
    bot, fleet, github, broker
):
    broker.store.stamps_payloads = True
    task = blocked_mistyped(fleet, github)
    bot.run()

    [undone] = bot("undo", task, "--json").lines

    assert (undone["task"], undone["status"]) == (3, "blocked")
    assert "queue/blocked" in github.labels(REPO, 7)
    assert "requeue" not in bot.run().actions.values()
    assert [(row["id"], row["payload"]["kind"]) for row in fleet.live()] == [(3, "triage")]


def test_undo_takes_a_row_whose_priority_came_from_a_label(queue, fleet):
    queue.undo(repair(queue, fleet.add(mistyped() | {"priority": 15})).successor)

    assert [row["payload"]["kind"] for row in fleet.live()] == ["triage"]


def test_undo_of_a_retirement_is_refused_while_another_task_has_the_work(queue, fleet):
    CASES["retire-queued"].commit(queue, fleet.add(packet()))
    fleet.add(packet())

    with pytest.raises(Refused, match="task 2 holds the key"):
        queue.undo(1)
