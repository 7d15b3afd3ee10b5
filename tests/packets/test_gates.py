from datetime import timedelta

import pytest

from repacket_packets import Policy, check_packet
from repacket_packets.issue import IssueRef
from repacket_packets.labels import may_write
from tests.packets.situations import (
    NOW,
    POLICY,
    blocked,
    closing,
    issue,
    outcome,
    queued,
    review,
    said,
)
from tests.support.packets import mistyped, packet

CLAIM = "<!-- fleet-claim v1 kind=claim worker=w1 ts=2026-03-04T11:50:00Z -->"


@pytest.mark.parametrize("label", [*POLICY.hard_stops, "HELD"])
def test_a_hard_stop_beats_an_answer_and_a_closed_issue(label):
    for about in (issue(label), issue(label, state="closed")):
        plan = review(blocked(mistyped()), about, answer="implementation")

        assert outcome(plan) == ("keep", "hard_stop", "kind_mismatch")
        assert (plan.silent, plan.repaired, bool(plan.labels)) == (True, None, False)
        assert not may_write(about, POLICY)


def test_the_packets_labels_count_only_offline():
    held = mistyped(labels=["held"])

    assert check_packet(held).action == "keep"
    assert check_packet(mistyped(labels=[{"name": "held"}])).action == "keep"
    assert review(held, issue("user/escalated", "work/assigned")).action == "requeue"


@pytest.mark.parametrize(
    "columns",
    [
        {"status": "claimed"},
        {"status": "parked"},
        {"status": "handed_off"},
        {"status": "done"},
        {"status": "blocked"},
        {"status": "blocked", "result": {"reason_class": "dependency"}},
    ],
)
def test_a_task_that_is_not_ours_is_explained_and_left(columns):
    plan = review(queued(mistyped(), **columns), issue(state="closed"), answer="implementation")

    assert outcome(plan) == ("keep", "kind_mismatch")
    assert plan.revisit == (columns["status"] == "claimed")


@pytest.mark.parametrize(
    ("comments", "held"),
    [
        (said(CLAIM), True),
        (said(CLAIM, created_at=NOW - timedelta(minutes=29)), True),
        (said(CLAIM, created_at=NOW - timedelta(minutes=30)), False),
        (said(CLAIM, CLAIM.replace("=claim", "=release")), False),
        (said(CLAIM, CLAIM.replace("=claim worker=w1", "=release worker=w2")), True),
        (said(f"> {CLAIM}"), False),
    ],
)
def test_a_claim_by_comment_holds_the_task_until_it_lapses(comments, held):
    plan = review(mistyped(), issue(comments=comments))

    assert (plan.action, plan.revisit) == (("keep", True) if held else ("requeue", False))


@pytest.mark.parametrize(
    ("given", "state", "pulls", "action"),
    [
        (packet(), "closed", (), "retire"),
        (mistyped(), "closed", (), "retire"),
        (packet(), "open", ("merged",), "retire"),
        (packet(), "open", ("closed", "merged"), "retire"),
        (packet(), "open", ("closed",), "keep"),
        (packet(), "open", ("merged", "open"), "keep"),
        (mistyped(), "closed", ("open",), "keep"),
        (packet("feature_slice"), "closed", ("merged",), "keep"),
        (packet(dedupe_override="Run it again"), "closed", (), "keep"),
        (packet("second_pass"), "open", ("merged",), "keep"),
    ],
)
def test_work_that_is_already_done(given, state, pulls, action):
    plan = review(given, issue(state=state, closing_pulls=closing(*pulls)))

    assert (plan.action, plan.silent) == (action, state == "closed")


@pytest.mark.parametrize(
    ("pull", "state", "action"),
    [("merged", "open", "retire"), ("open", "closed", "keep"), (None, "closed", "keep")],
)
def test_a_shepherd_ends_with_its_pull_request_and_an_unread_one_is_not_merged(pull, state, action):
    pulls = {107: pull and issue(state=pull, is_pull=True)}

    plan = review(packet("pr_shepherd"), issue(state=state), pulls=pulls)

    assert (plan.action, plan.revisit) == (action, pull is None)


def test_retiring_the_last_task_clears_its_labels():
    plan = review(packet(), issue(closing_pulls=closing("merged")))

    assert plan.labels.remove == ("queue/queued",)


@pytest.mark.parametrize(
    "given", [packet("prompt"), packet("Prompt"), packet(schema="repo-task/v2")]
)
def test_a_newer_packet_is_not_judged(given):
    assert outcome(review(blocked(given))) == ("keep",)


def test_nothing_is_done_in_a_repository_that_is_not_allowed():
    policy = Policy(allowed_repos=("acme/app",))
    moved = issue(ref=IssueRef("else/where", 3))

    for plan in (
        review(mistyped(repo="acme/web"), policy=policy),
        review(mistyped(), moved, policy=policy),
    ):
        assert (*outcome(plan), plan.silent) == ("keep", "foreign_repo", True)
