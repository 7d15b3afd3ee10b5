import math

import pytest

from repacket.errors import Unavailable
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


def test_write_access_is_known_with_no_request_of_its_own(github, tracker, thread):
    issue = read(tracker)
    assert trusted(issue) == trusted(tracker.complete(issue)) == WRITERS
    assert len(github.log) == 1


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
    for n in range(28):
        github.add_comment(*REF, "+1", author=f"stranger-{n}")
    assert trusted(tracker.complete(read(tracker))) == {"maintainer"}
    assert len(github.log) == 1 + 20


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
