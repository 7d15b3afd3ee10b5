import pytest

from repacket_packets import Policy
from repacket_packets.issue import IssueRef
from tests.packets.situations import issue, outcome, review, without
from tests.support.packets import mistyped, packet

KEY = "repo-health:v1:"
RENAMES = {"acme/app": "acme/new"}


def other_parent():
    given = packet("feature_slice")
    given["payload"]["slice"]["parent_issue"] = 8
    return given


@pytest.mark.parametrize(
    "given",
    [
        packet() | {"dedupe_key": f"{KEY}fix:acme/app:issue:8"},
        packet() | {"dedupe_key": f"{KEY}small-fix:acme/web:issue:7"},
        packet(issue={"number": 7, "url": "https://github.com/acme/app/issues/8"}),
        packet(issue={"number": 7, "url": "https://github.com/acme/web/issues/7"}),
        packet("pr_shepherd", prs=[{"number": 3}]),
        packet("feature_slice") | {"dedupe_key": f"{KEY}slice:acme/app:issue:7:slice-2"},
        other_parent(),
    ],
)
def test_two_identities_are_never_guessed_between(given):
    plan = review(given, answer="implementation")

    assert outcome(plan) == ("escalate", "identity_conflict")
    assert plan.question.command == "repacket answer 10 --set dedupe_key=VALUE"
    assert review(given, issue(state="closed")).action == "keep"


def test_a_url_under_the_other_name_or_with_an_anchor_is_no_conflict():
    given = packet(issue={"number": 7, "url": "https://github.com/Acme/new/issues/7#top"})

    assert outcome(review(given, policy=Policy(renamed_repos=RENAMES))) == ("keep",)


def test_a_transferred_issue_takes_its_task_along():
    moved = issue(ref=IssueRef("acme/web", 31))
    policy = Policy(queues={"acme/web": "web"})

    plan = review(packet("feature_slice"), moved, policy=policy)

    assert outcome(plan) == ("requeue", "transferred_issue")
    assert plan.repaired["dedupe_key"] == f"{KEY}slice:acme/web:issue:31:slice-1"
    assert plan.repaired["payload"]["issue"]["url"] == "https://github.com/acme/web/issues/31"
    assert (plan.repaired["queue"], plan.repaired["title"][:15]) == ("web", "Fix acme/web#31")
    assert outcome(review(plan.repaired, moved)) == ("keep",)


def test_pull_requests_do_not_move_with_an_issue():
    assert review(packet("pr_shepherd"), issue(ref=IssueRef("acme/web", 31))).action == "keep"


@pytest.mark.parametrize(
    ("policy", "refused", "name"),
    [
        (Policy(renamed_repos=RENAMES), False, "acme/app"),
        (Policy(renamed_repos=RENAMES), True, "acme/new"),
        (Policy(renamed_repos=RENAMES, old_names_refused=True), False, "acme/new"),
        (Policy(), False, "acme/new"),
    ],
)
def test_a_rename_is_made_only_as_part_of_another_repair(policy, refused, name):
    facts = {"about": issue(ref=IssueRef("acme/new", 7)), "policy": policy, "repo_refused": refused}

    repaired = review(mistyped(), **facts).repaired

    assert (repaired["payload"]["repo"], repaired["dedupe_key"]) == (
        name,
        f"{KEY}fix:{name}:issue:7",
    )
    assert outcome(review(packet(), **facts)) == ("keep",)


def test_a_refused_name_with_no_known_successor_is_asked_about():
    plan = review(mistyped(), repo_refused=True)

    assert outcome(plan) == ("escalate", "kind_mismatch", "renamed_repo")


def test_no_repair_for_an_issue_that_nobody_has_read():
    assert review(without(mistyped(), "payload.repo"), issue=None).action == "escalate"
