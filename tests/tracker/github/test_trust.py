import math

import pytest

from repacket.errors import Unavailable
from tests.support.cases import blocked_mistyped
from tests.tracker.samples import REF, REPO, read

WRITERS = {"hidden-member", "lead", "acme"}


@pytest.fixture
def thread(github):
    github.add_issue(*REF, author="reading-member")
    github.grant(REPO, "reading-member", "read", association="MEMBER")
    github.grant(REPO, "triager", "triage")
    github.grant(REPO, "hidden-member", "write", association="CONTRIBUTOR")
    github.grant(REPO, "lead", "maintain")
    github.grant(REPO, "acme", "admin", association="OWNER")
    for author in ("reading-member", "triager", "stranger", "lead[bot]", None, *sorted(WRITERS)):
        github.add_comment(*REF, "Confirmed.", author=author)


def trusted(issue):
    return {post.author for post in (issue, *issue.comments) if post.trusted}


def test_only_an_author_who_is_not_listed_costs_a_request(github, tracker, thread):
    issue = read(tracker)
    assert trusted(issue) == trusted(tracker.complete(issue)) == WRITERS
    assert [r.path.split("/")[-2] for r in github.log[1:]] == ["stranger"]
    assert not tracker.complete(issue).older_comments


def test_a_private_member_whom_the_list_leaves_out_is_looked_up(github, tracker, thread):
    github.repo(REPO).unlisted = {"hidden-member"}
    assert trusted(tracker.complete(read(tracker))) == WRITERS


@pytest.mark.parametrize("status", [403, 404])
def test_a_commenter_who_cannot_be_looked_up_leaves_the_thread_unread(github, tracker, status):
    github.add_issue(*REF)
    github.add_comment(*REF, "Do not fix this.", author="private-member")
    issue = read(tracker)
    github.repo(REPO).tells_permissions = False
    github.fail(404, times=status == 404)
    assert tracker.complete(issue).older_comments


def test_a_listed_app_is_trusted_and_a_person_of_its_name_is_not(github, connect):
    github.add_issue(*REF, author="fleet[bot]")
    for author in ("fleet", "fleet[bot]", "other[bot]"):
        github.add_comment(*REF, "Confirmed.", author=author)
    tracker = connect(trusts="fleet[bot]".__eq__)
    for issue in (read(tracker), tracker.complete(read(tracker))):
        assert [post.trusted for post in (issue, *issue.comments)] == [True, False, True, False]


def test_without_the_list_each_author_is_looked_up_once(github, tracker, thread):
    github.repo(REPO).lists_collaborators = False
    issue = read(tracker)
    assert trusted(tracker.complete(issue)) == trusted(tracker.complete(issue)) == WRITERS
    assert len(github.log) == 1 + 5


def test_a_writer_past_the_first_hundred_collaborators_is_found(github, tracker):
    for n in range(100):
        github.grant(REPO, f"member-{n}", "read")
    github.grant(REPO, "late", "write", association="NONE")
    github.add_issue(*REF, author="late")
    assert tracker.complete(read(tracker)).trusted


def test_if_github_will_not_tell_only_the_owner_is_trusted(github, tracker, thread):
    github.repo(REPO).lists_collaborators = github.repo(REPO).tells_permissions = False
    assert trusted(tracker.complete(read(tracker))) == {"acme"}
    assert len(github.log) == 1 + 1


def test_a_crowd_cannot_use_up_the_limit_or_hide_a_maintainer(github, tracker):
    github.add_repo(REPO, lists_collaborators=False)
    github.add_issue(*REF, author="stranger")
    github.add_comment(*REF, "Confirmed.")
    for n in range(60):
        github.add_comment(*REF, "+1", author=f"stranger-{n}")
    issue = tracker.complete(read(tracker))
    assert (trusted(issue), issue.older_comments) == ({"maintainer"}, True)
    assert len(github.log) == 2 + 50


def test_access_that_was_taken_away_is_gone_at_the_next_fetch(github, tracker):
    github.add_issue(*REF)
    assert tracker.complete(read(tracker)).trusted
    github.grant(REPO, "maintainer", "read")
    assert not tracker.complete(read(tracker)).trusted


def test_an_outage_is_not_taken_for_an_answer(github, tracker, thread):
    github.repo(REPO).lists_collaborators = False
    issue = read(tracker)
    github.fail(500, times=math.inf)
    with pytest.raises(Unavailable):
        tracker.complete(issue)
    github.mend()
    assert trusted(tracker.complete(issue)) == WRITERS


@pytest.mark.parametrize(
    ("author", "tells", "action"),
    [
        ("stranger", True, "requeue"),
        ("private-member", True, "escalate"),
        ("private-member", False, "escalate"),
        ("fleet[bot]", True, "escalate"),
        ("fleet", True, "requeue"),
    ],
)
def test_whose_objection_stops_a_fix(bot, fleet, github, author, tells, action):
    task = blocked_mistyped(fleet, github)
    github.grant(REPO, "private-member", "write", association="CONTRIBUTOR")
    github.repo(REPO).unlisted, github.repo(REPO).tells_permissions = {"private-member"}, tells
    github.add_comment(*REF, "This is not a bug. Please do not fix it.", author=author)

    ran = bot.run(REPACKET_POLICY__TRUSTED_AUTHORS='["fleet[bot]"]')

    assert ran.actions == {task: action}
