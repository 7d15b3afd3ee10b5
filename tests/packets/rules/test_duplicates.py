import pytest
from hypothesis import given
from hypothesis import strategies as st

from repacket_packets.context import Peer
from tests.packets.situations import blocked, closing, issue, outcome, queued, review, without
from tests.support.packets import mistyped, packet

FIX_KEY = "repo-health:v1:fix:acme/app:issue:7"


def fix(status, id=20, key=FIX_KEY, kind="small_fix", **fields):
    return Peer(id, status, kind, key, **fields)


@pytest.mark.parametrize("status", ["queued", "claimed", "parked", "blocked", "handed_off"])
def test_a_live_fix_makes_the_repair_needless(status):
    plan = review(blocked(mistyped()), issue("queue/blocked"), peers=[fix(status)])

    assert (*outcome(plan), plan.duplicate_of) == ("retire", "duplicate", "kind_mismatch", 20)


def test_a_runnable_task_is_not_given_up_for_a_blocked_one():
    assert review(mistyped(), peers=[fix("blocked")]).action == "escalate"
    assert review(packet(), peers=[fix("blocked", 1, "old", packet_blocked=True)]).action == "keep"


@given(
    st.lists(
        st.tuples(st.sampled_from([queued, blocked]), st.sampled_from(["", "stamp", "kind"])),
        min_size=2,
        max_size=4,
    )
)
def test_every_bot_chooses_the_same_keeper(states):
    tasks = []
    for number, (make, flaw) in enumerate(states, 1):
        name = f"acme/name{number}"
        one = packet(repo=name, **({"dedupe": {}} if flaw == "stamp" else {}))
        one["payload"]["kind"] = "Small-Fix" if flaw == "kind" else "small_fix"
        tasks.append(make(one, id=number))

    plans = {
        task.id: review(
            task, issue(ref=task.issue_ref), peers=[t.peer() for t in tasks if t != task]
        )
        for task in tasks
    }

    [keeper] = [task for task in tasks if plans[task.id].action != "retire"]
    assert {plan.duplicate_of for plan in plans.values()} == {None, keeper.id}
    assert keeper.status == "queued" or all(task.status == "blocked" for task in tasks)


@pytest.mark.parametrize(
    ("given", "peer"),
    [
        (packet(), fix("queued", 1, "repo-health:v1:triage:acme/app:issue:7", "triage")),
        (packet(), fix("queued", 1, f"{FIX_KEY}:dispatch:0123abcd")),
        (packet(), fix("queued", 1, queue="general-shadow")),
        (packet(), fix("done", 1)),
        (packet(dedupe_override="Again"), fix("queued", 1, "repo-health:v1:fix:acme/old:issue:7")),
        (
            packet("feature_slice"),
            fix("queued", 1, "repo-health:v1:slice:acme/app:issue:7:slice-2", "feature_slice"),
        ),
        (packet("pr_shepherd"), fix("queued", 1, "repo-health:v1:pr:acme/app:pr:5", "pr_shepherd")),
    ],
)
def test_other_work_on_the_same_issue_is_no_duplicate(given, peer):
    assert outcome(review(given, peers=[peer])) == ("keep",)


def test_a_keeper_waits_for_the_key_that_its_duplicate_holds():
    plan = review(packet() | {"dedupe_key": "old"}, peers=[fix("blocked", packet_blocked=True)])

    assert (plan.action, plan.revisit) == ("keep", True)


def test_after_a_transfer_the_task_at_the_new_number_stays():
    old, new = queued(packet(), id=1), queued(packet(number=31, repo="acme/web"), id=2)
    moved = issue(ref=new.issue_ref)

    assert review(old, moved, peers=[new.peer()]).duplicate_of == 2
    assert review(new, moved, peers=[old.peer()]).action == "keep"


def test_a_key_that_another_kind_holds_is_never_requeued_under():
    plan = review(
        mistyped(), peers=[fix("queued", kind="ci_investigation")], answer="implementation"
    )

    assert outcome(plan) == ("escalate", "duplicate", "kind_mismatch")


def test_done_work_is_repeated_only_when_a_person_says_so():
    asked = review(mistyped(), peers=[fix("done")])
    answered = review(mistyped(), peers=[fix("done")], answer="implementation")

    assert (asked.action, asked.question.command[-14:]) == ("escalate", "implementation")
    assert "task 20" in answered.repaired["payload"]["dedupe_override"]


@pytest.mark.parametrize("answer", [None, "implementation"])
def test_an_open_pull_request_means_no_second_implementation(answer):
    covered = issue(closing_pulls=closing("open"))

    plan = review(mistyped(), covered, answer=answer)

    assert (plan.action, plan.question.command) == ("escalate", "repacket answer 10 --leave")
    assert review(without(packet("pr_shepherd"), "payload.dedupe"), covered).action == "requeue"
    assert review(packet(), covered).action == "keep"
