"""The fleet, or another bot, acts between any two requests of a change."""

from contextlib import closing

import pytest

from repacket.queue.base import Lease
from repacket_packets.plan import Plan
from tests.queue.broker.changes import CASES
from tests.queue.reviews import commit, reviewed
from tests.support.cases import assert_repaired, blocked_mistyped
from tests.support.packets import mistyped, packet


def once(broker, action, *, before):
    """Act just before a request: the next of that verb, or the one with that index."""
    broker.log.clear()

    def hook(request):
        if before in (request.operation, len(broker.log) - 1):
            broker.before = None
            action()

    broker.before = hook


def at_every_step(backend, case, action, *, journal_too=False):
    """Yields each outcome, with the queue and the verb that the action came before.

    The fleet does not read our journal, so to act before a request about it is no other case.
    """
    fleet, broker = backend.fleet, backend.server

    def play(step):
        fleet.reset()
        queue = backend.open()
        lease, review = reviewed(queue, case.add(fleet), case.plan)
        once(broker, action, before=step)
        return commit(queue, lease, review), queue

    play(None)[1].close()
    verbs = [request.operation for request in broker.log]
    for step, verb in enumerate(verbs):
        if journal_too or not verb.startswith("events-"):
            outcome, queue = play(step)
            assert broker.before is None
            with closing(queue):
                yield outcome, queue, verb


@pytest.mark.parametrize("name", [name for name in CASES if name.endswith("queued")])
def test_a_worker_that_claims_at_any_step_keeps_its_task(backend, fleet, name):
    states = set()
    for outcome, _, _ in at_every_step(backend, CASES[name], fleet.claim_next):
        states.add(outcome.state)
        assert fleet.robbed() == []
        retired = name.startswith("retire") and outcome.state == "applied"
        assert len(fleet.live()) == (not retired)
        assert (fleet.row(1)["status"] == "cancelled") == (outcome.state == "applied")
    assert states == {"applied", "overtaken"}


@pytest.mark.parametrize("name", ["new-key-blocked", "same-key-blocked"])
def test_a_task_that_is_unblocked_and_claimed_is_safe_until_the_cancel_itself(
    backend, fleet, caplog, name
):
    def take():
        if fleet.row(1)["status"] == "blocked":
            fleet.unblock(1)
            fleet.claim(1)

    for outcome, _, verb in at_every_step(backend, CASES[name], take):
        [live] = fleet.live()
        assert live["id"] == (outcome.successor or 1)
        # Weaker: the broker's cancel compares nothing.
        assert fleet.robbed() == ([1] if verb == "cancel" else [])
    assert caplog.text.count("Task 1 was unblocked and claimed just as it was cancelled") == 1


@pytest.mark.parametrize("name", ["new-key-queued", "same-key-blocked", "invalid-queued"])
def test_a_feeder_that_files_the_same_work_at_any_step_leaves_one_task(backend, fleet, name):
    def feed():
        fleet.add(packet(problem="As the feeder puts it."))

    for outcome, _, _ in at_every_step(backend, CASES[name], feed):
        keys = [row["dedupe_key"] for row in fleet.live()]
        assert keys.count(packet()["dedupe_key"]) == 1
        assert fleet.row(1)["status"] != "claimed"
        if outcome.state == "applied":
            assert [row["id"] for row in fleet.live()] == [outcome.successor]


@pytest.mark.parametrize("name", ["new-key-queued", "same-key-blocked", "invalid-blocked"])
def test_a_task_that_a_person_cancels_first_is_not_brought_back(backend, fleet, name):
    def cancel():
        had_successor.append(len(fleet.rows()) > 1)
        fleet.cancel(1)

    had_successor = []
    for outcome, _, verb in at_every_step(backend, CASES[name], cancel):
        by_person = fleet.row(1)["resolution"] == "wontfix"
        assert len(fleet.live()) == (outcome.state == "applied")
        if by_person and not had_successor[-1] and verb not in ("claim", "enqueue"):
            assert outcome.state == "overtaken"


@pytest.mark.parametrize("name", ["new-key-queued", "same-key-blocked"])
def test_a_bot_that_sleeps_at_any_step_doubles_nothing(backend, fleet, broker, wait, name):
    case = CASES[name]

    def take_over():
        wait(61)
        with closing(backend.open()) as rival:
            rival.tidy()
            if rival.glance([1]):
                case.commit(rival, 1)

    for _, queue, _ in at_every_step(backend, case, take_over, journal_too=True):
        assert [(row["id"], row["status"]) for row in fleet.rows()] == [
            (1, "cancelled"),
            (2, "queued"),
        ]
        assert len(list(queue.records())) == 1


def test_a_cancel_that_arrives_after_its_change_was_called_off_loses_nothing(
    queue, rival, fleet, broker, wait
):
    case = CASES["same-key-blocked"]
    lease, review = reviewed(queue, case.add(fleet), case.plan)

    def call_off():
        wait(61)
        rival.tidy()
        before = fleet.snapshot()
        rival.tidy()
        assert fleet.snapshot() == before

    once(broker, call_off, before="cancel")
    assert commit(queue, lease, review).state == "overtaken"
    rival.tidy()

    assert [row["payload"] for row in fleet.live()] == [case.plan.repaired["payload"]]


def test_two_tasks_that_workers_both_have_are_made_one_by_a_later_run(queue, fleet, broker):
    lease, review = reviewed(queue, fleet.add(mistyped(), "packet_defect"))

    def take_both(request):
        if request.operation == "enqueue":
            fleet.unblock(1)
            fleet.claim(1)
            fleet.claim(2)

    broker.after = take_both
    outcome = commit(queue, lease, review)
    assert (outcome.state, len(fleet.live())) == ("overtaken", 2)
    assert "tasks 1 and 2 have the same work" in outcome.why

    fleet.block(1)
    queue.tidy()

    assert ([row["id"] for row in fleet.live()], fleet.robbed()) == ([2], [])
    assert [record.successor for record in queue.records()] == [2]


def test_the_fix_of_a_triage_that_ends_as_we_step_back_is_not_lost(queue, fleet, broker):
    lease, review = reviewed(queue, fleet.add(mistyped(), "packet_defect"))

    def take():
        fleet.unblock(1)
        fleet.claim(1)
        once(broker, lambda: fleet.complete(1), before="cancel")

    once(broker, take, before="enqueue")
    commit(queue, lease, review)

    assert [row["payload"]["kind"] for row in fleet.live()] == ["small_fix"]


def test_of_two_bots_that_claim_in_the_same_instant_one_wins(queue, rival, fleet, broker):
    due, won = queue.glance([fleet.add(packet())]), []
    once(broker, lambda: won.extend(rival.claim(Lease(60), due)), before="events-append")

    assert (queue.claim(Lease(60), due), len(won)) == ([], 1)


def test_two_bots_do_not_each_retire_the_others_twin(backend, fleet, broker):
    def retire(queue, task, twin):
        return reviewed(queue, task, Plan(action="retire", duplicate_of=twin))

    for step in range(12):
        fleet.reset()
        fleet.add(packet(), "packet_defect")
        fleet.add(mistyped(), "packet_defect")
        with closing(backend.open()) as one, closing(backend.open()) as other:
            first, second = retire(one, 1, 2), retire(other, 2, 1)
            once(broker, lambda: commit(other, *second), before=step)  # noqa: B023
            commit(one, *first)
        assert len(fleet.live()) == 1


def test_three_processes_at_once_make_one_successor_and_one_comment_each(bot, fleet, github):
    tasks = {number: blocked_mistyped(fleet, github, number) for number in range(1, 5)}

    processes = [bot.start("run", "--no-brake") for _ in range(3)]
    errors = [process.communicate()[1] for process in processes]

    assert [process.returncode for process in processes] == [0, 0, 0], errors
    assert len(fleet.rows()) == 8
    for number, task in tasks.items():
        assert_repaired(fleet, github, task, number)
