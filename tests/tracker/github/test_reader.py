import math
from datetime import UTC, datetime

import pytest

from repacket.errors import Unavailable
from repacket.tracker.base import Unknown
from repacket_packets.issue import COMMENT_MARKER, ClosingPull, Issue, IssueRef
from tests.tracker.samples import NOTE, REF, REPO, read, refs

PULLS = "closedByPullRequestsReferences"


def test_an_issue_comes_with_its_labels_comments_and_closing_pulls(github, tracker):
    labels = {f"area/{n}" for n in range(100)}
    github.add_issue(
        *REF, title="Stall", body="é", labels=labels, created_at="2026-01-02T03:04:05Z"
    )
    github.add_comment(*REF, "first", author=None)
    github.add_comment(*REF, "second")
    github.add_pull(REPO, 8, closes=[7], state="merged", merged_at="2026-02-01T00:00:00Z")
    github.add_pull("acme/lib", 9, closes=[REF])
    github.add_pull(REPO, 10, closes=[7], state="closed")
    github.add_pull(REPO, 11, body="See #7")

    issue = read(tracker)

    assert (issue.ref, issue.title, issue.body, issue.state) == (REF, "Stall", "é", "open")
    assert issue.labels == labels
    assert issue.created_at == datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)
    assert [(c.author, c.body) for c in issue.comments] == [("", "first"), ("maintainer", "second")]
    assert issue.closing_pulls == (
        ClosingPull(IssueRef(REPO, 8), "merged", datetime(2026, 2, 1, tzinfo=UTC)),
        ClosingPull(IssueRef("acme/lib", 9), "open"),
        ClosingPull(IssueRef(REPO, 10), "closed"),
    )
    assert (issue.is_pull, issue.locked, issue.older_comments) == (False, False, False)


def test_a_pull_request_is_read_like_an_issue(github, tracker):
    github.add_pull(*REF, state="merged", labels=["held"], locked=True)
    pull = read(tracker)
    assert (pull.is_pull, pull.state, pull.labels, pull.locked) == (True, "merged", {"held"}, True)


def test_fifty_issues_cost_one_request_and_two_points_across_repositories(github, tracker):
    wanted = refs(70) + refs(80, "acme/lib")
    for ref in wanted:
        github.add_issue(*ref, title=str(ref))

    found = tracker.fetch(wanted + wanted[:5])

    assert {ref: issue.title for ref, issue in found.items()} == {ref: str(ref) for ref in wanted}
    assert [request.points for request in github.log] == [2, 2, 2]
    assert tracker.requests == 3
    assert not any("acme" in request.body["query"] for request in github.log)


def test_nothing_to_fetch_costs_nothing(github, tracker):
    assert tracker.fetch([]) == {}
    assert github.log == []


@pytest.mark.parametrize(
    ("body", "by_us", "ours"),
    [
        (NOTE, True, True),
        (NOTE.replace("\n", "\r\n"), True, True),
        (f"{COMMENT_MARKER}\ntext", True, False),
        (NOTE, False, False),
        (f"> {COMMENT_MARKER}", True, False),
        (f"A worker on our account\nquotes:\n{COMMENT_MARKER}", True, False),
    ],
)
def test_a_comment_is_ours_by_marker_and_author(github, tracker, body, by_us, ours):
    github.add_issue(*REF)
    github.add_comment(*REF, body, author=github.login if by_us else "maintainer")
    assert read(tracker).comments[0].ours is ours


@pytest.mark.parametrize(
    ("field", "kind"),
    [(f, k) for f in ("", "labels", PULLS) for k in ("INTERNAL", None)]
    + [("comments", "INTERNAL"), ("labels", "NOT_FOUND"), (PULLS, "FORBIDDEN")],
)
def test_a_part_that_fails_makes_that_issue_unknown_and_no_other(github, tracker, field, kind):
    for ref in (wanted := refs(3)):
        github.add_issue(*ref, labels=["held"])
    github.break_issue(REPO, 2, field, kind)

    first, second, third = tracker.fetch(wanted).values()

    assert first.labels == third.labels == {"held"}
    assert isinstance(second, Unknown)
    assert not second.permanent
    assert "acme/app#2" in second.reason


def test_a_token_that_cannot_see_pull_requests_is_told_so(github, tracker):
    github.add_issue(*REF)
    github.break_issue(*REF, PULLS, "FORBIDDEN")
    assert "needs to read pull requests" in read(tracker).reason


@pytest.mark.parametrize("error", ["FORBIDDEN", None])
def test_a_hidden_closing_pull_leaves_the_issue_readable_but_not_whole(github, tracker, error):
    github.add_issue(*REF)
    github.add_pull(REPO, 8, closes=[7], state="closed")
    github.add_pull("acme/private", 9, closes=[REF])
    github.break_issue("acme/private", 9, "", error)

    issue = tracker.complete(read(tracker))

    assert [pull.ref.number for pull in issue.closing_pulls] == [8]
    assert issue.older_comments
    github.mend()
    assert not tracker.complete(read(tracker)).older_comments


def test_more_closing_pulls_than_a_page_is_unknown(github, tracker):
    github.add_issue(*REF)
    for number in range(100, 201):
        github.add_pull(REPO, number, closes=[7], state="closed")
    assert isinstance(read(tracker), Unknown)


@pytest.mark.parametrize(
    "bad",
    [
        IssueRef(REPO, 404),
        IssueRef(REPO, 8),
        IssueRef("acme/none", 1),
        IssueRef(REPO, 2**31),
        IssueRef(REPO, 0),
        IssueRef("app", 7),
        IssueRef('a/b") { id }', 7),
    ],
)
def test_what_does_not_exist_is_unknown_for_good_and_spoils_no_batch(github, tracker, bad):
    github.add_issue(*REF)
    github.add_issue(REPO, 8)
    github.delete(REPO, 8)

    found = tracker.fetch([bad, REF])

    assert found[bad].permanent
    assert str(bad) in found[bad].reason
    assert found[REF].state == "open"


def test_a_renamed_repository_is_followed_in_the_same_request(github, tracker):
    github.add_issue(*REF)
    github.rename(REPO, "acme/Shop")
    assert read(tracker, IssueRef("ACME/app", 7)).ref == IssueRef("acme/Shop", 7)
    assert len(github.log) == 1


def test_a_transfer_is_followed_and_remembered(github, tracker):
    github.add_issue(*REF, title="Moved")
    github.transfer(*REF, "acme/lib", 3)
    assert (read(tracker).ref, read(tracker).title) == (IssueRef("acme/lib", 3), "Moved")
    assert tracker.requests == len(github.log) == 4 + 1

    github.transfer("acme/lib", 3, "acme/docs", 1)
    github.rename(REPO, "acme/shop")
    assert read(tracker).ref == IssueRef("acme/docs", 1)


def test_an_outage_while_following_transfers_loses_only_those(github, tracker):
    for ref in (wanted := refs(3)):
        github.add_issue(*ref)
    github.transfer(REPO, 1, "acme/lib", 1)
    github.transfer(REPO, 2, "acme/lib", 2)
    github.fail(500, skip=1, times=math.inf)

    first, second, third = tracker.fetch(wanted).values()

    assert (first.permanent, second.permanent, third.state) == (False, False, "open")
    assert len(github.log) == 1 + 3


@pytest.mark.parametrize("fault", [502, "RESOURCE_LIMITS_EXCEEDED"])
def test_a_batch_that_github_gives_up_on_is_asked_for_in_halves(github, tracker, fault):
    for ref in (wanted := refs(50)):
        github.add_issue(*ref)
    github.fail(fault)

    assert all(isinstance(issue, Issue) for issue in tracker.fetch(wanted).values())
    assert [r.body["query"].count("...Item") for r in github.log] == [50, 25, 25]


def test_a_batch_is_halved_when_only_part_of_it_was_too_costly(github, tracker):
    for ref in (wanted := refs(4)):
        github.add_issue(*ref)
    github.break_issue(REPO, 4, "comments", "RESOURCE_LIMITS_EXCEEDED")
    github.after = lambda _: github.mend()
    assert all(isinstance(issue, Issue) for issue in tracker.fetch(wanted).values())


@pytest.mark.parametrize(
    ("count", "kept", "requests"), [(30, 30, 0), (250, 250, 3), (1001, 1000, 10)]
)
def test_complete_reads_the_thread_up_to_its_limit(github, tracker, count, kept, requests):
    github.add_issue(*REF)
    for n in range(count):
        github.add_comment(*REF, str(n))
    recent = read(tracker)

    whole = tracker.complete(tracker.complete(recent))

    assert [int(c.body) for c in recent.comments] == list(range(count - 30, count))
    assert [int(c.body) for c in whole.comments] == list(range(count - kept, count))
    assert (recent.older_comments, whole.older_comments) == (count > 30, count > kept)
    assert len(github.log) == 1 + requests


def test_complete_never_returns_half_a_thread(github, tracker):
    github.add_issue(*REF)
    for n in range(150):
        github.add_comment(*REF, str(n))
    issue = read(tracker)
    github.fail(500, skip=1, times=math.inf)
    with pytest.raises(Unavailable):
        tracker.complete(issue)
