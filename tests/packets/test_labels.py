import pytest
from hypothesis import given
from hypothesis import strategies as st

from repacket_packets.context import Peer
from repacket_packets.labels import label_change, managed_labels
from tests.packets.situations import POLICY, blocked, issue, outcome, review
from tests.support.packets import mistyped, packet

BLOCKED = "queue/blocked status/blocked"
CLAIMED = "queue/claimed work/assigned"


def change(labels, statuses):
    tasks = [Peer(n, status) for n, status in enumerate(statuses)]
    return label_change(set(labels), tasks, POLICY)


@pytest.mark.parametrize(
    ("labels", "statuses", "add", "remove"),
    [
        (f"{BLOCKED} kind/bug", "queued", "queue/queued", BLOCKED),
        ("Queue/Blocked Queue/Queued", "queued", "", "Queue/Blocked"),
        (f"{BLOCKED} blocked/upstream", "queued", "queue/queued", "queue/blocked"),
        (f"{BLOCKED} status/needs-decision", "queued", "queue/queued", "queue/blocked"),
        ("status/blocked queue/queued", "queued", "", ""),
        (BLOCKED, "queued blocked", "queue/queued", ""),
        (CLAIMED, "queued", "queue/queued", CLAIMED),
        ("queue/queued", "claimed", CLAIMED, "queue/queued"),
        ("queue/queued", "claimed queued", CLAIMED, ""),
        (CLAIMED, "parked", "queue/parked status/parked", CLAIMED),
        ("queue/queued", "blocked", BLOCKED, "queue/queued"),
        ("kind/bug", "blocked", "", ""),
        (BLOCKED, "cancelled done", "", BLOCKED),
        (CLAIMED, "handed_off", "", ""),
        (CLAIMED, "handed_off queued", "queue/queued", ""),
    ],
)
def test_labels_follow_all_live_tasks(labels, statuses, add, remove):
    found = change(labels.split(), statuses.split())

    assert (" ".join(found.add), " ".join(found.remove)) == (add, remove)


@given(
    st.sets(st.sampled_from([*sorted(managed_labels(POLICY)), "kind/bug", "queue/special"])),
    st.lists(st.sampled_from(["queued", "claimed", "parked", "blocked", "done", "other"])),
)
def test_one_change_is_enough_and_touches_only_our_labels(labels, statuses):
    found = change(labels, statuses)

    assert {*found.add, *found.remove} <= managed_labels(POLICY)
    assert not change(labels - set(found.remove) | set(found.add), statuses)


def test_drift_is_mended_once_and_a_persons_later_change_wins():
    drifted = issue("queue/blocked")

    assert outcome(review(packet(), drifted)) == ("relabel", "label_drift")
    assert outcome(review(packet(), drifted, labels_settled=True)) == ("keep",)
    assert review(mistyped(), drifted, labels_settled=True).labels.add == ("queue/queued",)


def test_a_task_that_stays_blocked_keeps_its_labels():
    plan = review(blocked(packet()), issue(*BLOCKED.split()))

    assert plan.action == "escalate"
    assert not plan.labels


def test_a_rehearsal_task_moves_no_label():
    plan = review(mistyped() | {"queue": "general-shadow"}, issue("kind/bug"))

    assert (plan.action, plan.silent, bool(plan.labels)) == ("requeue", True, False)
    assert not label_change(set(), [Peer(1, "queued", queue="general-shadow")], POLICY)
