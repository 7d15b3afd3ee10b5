import math

import pytest

from repacket.errors import Refused, Unavailable
from repacket.tracker.authorship import with_checksum
from repacket_packets.issue import IssueRef
from tests.tracker.samples import HEADER, NOTE, REF, REPO, UNBLOCK, read

NEWER = with_checksum(f"{HEADER}Repaired again.")


@pytest.fixture
def issue(github, tracker):
    github.add_issue(*REF, labels=["queue/blocked", "status/blocked"])
    return read(tracker)


def thread(github, ref=REF):
    return [(comment.id, comment.body) for comment in github.comments(*ref)]


def test_a_whole_repair_costs_four_requests(github, tracker, issue):
    tracker.complete(issue)
    fresh = read(tracker)
    comment_id = tracker.put_comment(fresh, NOTE, None)
    tracker.change_labels(fresh, UNBLOCK)

    assert thread(github) == [(comment_id, NOTE)]
    assert github.labels(*REF) == {"queue/queued"}
    assert (len(github.reads), len(github.writes)) == (2, 2)


def test_the_comment_is_edited_in_place_and_its_text_stays_text(github, tracker, issue):
    body = NOTE + '\n"}) { id } $id \\ 日本語 🙂'
    comment_id = tracker.put_comment(issue, NOTE, None)
    assert tracker.put_comment(issue, body + "\ud83d", comment_id) == comment_id
    assert thread(github) == [(comment_id, body + "?")]


@pytest.mark.parametrize("applied", [True, False])
@pytest.mark.parametrize("fault", [500, 502, "drop", "hang", "garbage", "INTERNAL"])
def test_a_failed_post_ends_in_exactly_one_comment(github, connect, issue, fault, applied):
    github.fail(fault, on="AddComment", applied=applied)
    comment_id = connect(timeout=0.5 if fault == "hang" else 15).put_comment(issue, NOTE, None)
    assert thread(github) == [(comment_id, NOTE)]


def test_no_second_post_while_the_thread_cannot_be_read(github, tracker, issue):
    github.fail(502, on="AddComment", applied=True)
    github.fail(502, on="read", times=math.inf)
    with pytest.raises(Unavailable):
        tracker.put_comment(issue, NOTE, None)
    github.mend()

    comment_id = tracker.put_comment(issue, NEWER, None)

    assert thread(github) == [(comment_id, NEWER)]


@pytest.mark.parametrize("later_comments", [0, 40])
def test_a_comment_whose_id_was_lost_is_found_again(github, tracker, issue, later_comments):
    comment_id = github.add_comment(*REF, NOTE, author=github.login)
    for _ in range(later_comments):
        github.add_comment(*REF, "+1")
    assert tracker.put_comment(read(tracker), NEWER, None) == comment_id
    assert [c.body for c in github.comments(*REF, author=github.login)] == [NEWER]


def test_a_forged_marker_is_not_edited(github, tracker, issue):
    forged = github.add_comment(*REF, NOTE, author="stranger")
    comment_id = tracker.put_comment(read(tracker), NEWER, None)
    assert thread(github) == [(forged, NOTE), (comment_id, NEWER)]


def test_our_comment_is_left_once_a_person_has_written_in_it(github, tracker, issue):
    first = tracker.put_comment(issue, NOTE, None)
    edited = github.comments(*REF)[0].body = f"{NOTE}\nNo, wait."
    second = tracker.put_comment(read(tracker), NEWER, first)
    assert thread(github) == [(first, edited), (second, NEWER)]


def test_a_deleted_comment_is_created_again(github, tracker, issue):
    first = tracker.put_comment(issue, NOTE, None)
    seen = read(tracker)
    github.delete_comment(first)
    second = tracker.put_comment(seen, NEWER, first)
    assert thread(github) == [(second, NEWER)]


@pytest.mark.parametrize("allowed", [True, False])
def test_a_comment_from_our_other_token_is_edited_if_allowed(github, connect, issue, allowed):
    first = connect().put_comment(issue, NOTE, None)
    laptop = connect(github.add_token("maintainer", edits_others=allowed))
    second = laptop.put_comment(read(laptop), NEWER, first)
    assert thread(github) == ([(first, NEWER)] if allowed else [(first, NOTE), (second, NEWER)])


def test_after_a_transfer_the_comment_is_found_under_its_new_id(github, tracker, issue):
    old_id = tracker.put_comment(issue, NOTE, None)
    github.transfer(*REF, "acme/lib", 1)
    new_id = tracker.put_comment(read(tracker), NEWER, old_id)
    assert thread(github, IssueRef("acme/lib", 1)) == [(new_id, NEWER)]


def test_an_issue_that_moves_under_a_write_is_left_for_later(github, tracker, issue):
    github.transfer(*REF, "other/place", 1)
    with pytest.raises(Unavailable, match="moved to other/place#1"):
        tracker.put_comment(issue, NOTE, None)
    with pytest.raises(Unavailable, match="moved to other/place#1"):
        tracker.change_labels(issue, UNBLOCK)
    assert github.comments("other/place", 1) == []
    assert github.labels("other/place", 1) == issue.labels


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("cause", ["locked", "deleted", "archived", "not accessible", "too long"])
def test_a_comment_that_can_never_be_written_is_refused(github, connect, issue, cause, stored):
    comment_id = github.add_comment(*REF, NOTE, author=github.login) if stored else None
    tracker = connect(github.add_token(github.login, can_write=cause != "not accessible"))
    issue = read(tracker)
    github.issue(*REF).locked = cause == "locked"
    github.repo(REPO).archived = cause == "archived"
    if cause == "deleted":
        github.delete(*REF)
    with pytest.raises(Refused, match=f"Cannot comment on acme/app#7.*{cause}"):
        tracker.put_comment(issue, NOTE * (1000 if cause == "too long" else 1), comment_id)


def test_deleting_a_comment_twice_is_harmless(github, tracker, issue):
    kept, doubled = (github.add_comment(*REF, NOTE, author=github.login) for _ in range(2))
    github.fail("drop", on="DeleteComment", applied=True)
    tracker.delete_comment(issue, doubled)
    assert thread(github) == [(kept, NOTE)]
