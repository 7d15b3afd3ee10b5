import pytest

from repacket.errors import Refused
from repacket_packets.plan import LabelChange
from tests.tracker.samples import REF, REPO, UNBLOCK, read, refs


def test_one_request_changes_our_labels_and_keeps_one_added_meanwhile(github, tracker):
    github.add_issue(*REF, labels=["bug", "queue/blocked", "status/blocked"])
    issue = read(tracker)
    github.relabel(*REF, add=["urgent"], remove=["status/blocked"])

    tracker.change_labels(issue, UNBLOCK)

    assert github.labels(*REF) == {"bug", "urgent", "queue/queued"}
    assert len(github.writes) == 1


def test_letter_case_does_not_matter(github, tracker):
    github.add_repo(REPO, labels=["Queue/Queued"])
    github.add_issue(*REF, labels=["QUEUE/Blocked"])
    tracker.change_labels(read(tracker), UNBLOCK)
    assert github.labels(*REF) == {"Queue/Queued"}
    assert len(github.writes) == 1


@pytest.mark.parametrize(
    ("change", "labels", "writes"),
    [
        (LabelChange(), {"queue/blocked"}, 0),
        (LabelChange(remove=("absent",)), {"queue/blocked"}, 0),
        (LabelChange(remove=("queue/blocked",)), set(), 1),
        (LabelChange(add=("queue/queued",)), {"queue/blocked", "queue/queued"}, 1),
        (LabelChange(add=("queue/blocked",), remove=("Queue/Blocked",)), {"queue/blocked"}, 1),
    ],
)
def test_either_half_may_be_empty(github, tracker, change, labels, writes):
    github.add_issue(*REF, labels=["queue/blocked"])
    tracker.change_labels(read(tracker), change)
    assert (github.labels(*REF), len(github.writes)) == (labels, writes)


def test_a_label_that_the_repository_lacks_costs_one_more_request_once(github, tracker):
    github.add_repo(REPO, labels=[])
    for ref in refs(2):
        github.add_issue(*ref, labels=["queue/blocked"])
    for issue in tracker.fetch(refs(2)).values():
        tracker.change_labels(issue, UNBLOCK)
    assert github.labels(REPO, 1) == github.labels(REPO, 2) == {"queue/queued"}
    assert len(github.writes) == 2 + 1


@pytest.mark.parametrize("deleted", ["queue/queued", "status/blocked"])
def test_a_label_deleted_from_the_repository_since_the_fetch(github, tracker, deleted):
    github.add_issue(*REF, labels=["bug", "queue/blocked", "status/blocked"])
    issue = read(tracker)
    github.delete_label(REPO, deleted)
    tracker.change_labels(issue, UNBLOCK)
    assert github.labels(*REF) == {"bug", "queue/queued"}


def test_a_label_renamed_since_it_was_seen_is_not_added_by_its_old_id(github, connect):
    tracker = connect(labels=["queue/queued"])
    github.add_issue(*REF)
    read(tracker)
    label = github.repo(REPO).labels.pop("queue/queued")
    label.name, github.repo(REPO).labels["retired"] = "retired", label

    tracker.change_labels(read(tracker), UNBLOCK)

    assert github.labels(*REF) == {"queue/queued"}


def test_a_repository_renamed_since_the_fetch(github, tracker):
    github.add_issue(*REF, labels=["queue/blocked"])
    issue = read(tracker)
    github.rename(REPO, "acme/shop")
    tracker.change_labels(issue, LabelChange(add=("new",), remove=("queue/blocked",)))
    assert github.labels("acme/shop", 7) == {"new"}


def test_a_lost_reply_is_retried(github, tracker):
    github.add_issue(*REF, labels=["queue/blocked"])
    github.fail("drop", on="write", applied=True)
    tracker.change_labels(read(tracker), UNBLOCK)
    assert github.labels(*REF) == {"queue/queued"}


@pytest.mark.parametrize("label", ["queue/queued", "new"])
def test_no_permission_is_refused_without_a_retry(github, connect, label):
    github.add_issue(*REF)
    tracker = connect(github.add_token("reader[bot]", can_write=False))
    with pytest.raises(Refused, match=r"labels of acme/app#7.*not accessible"):
        tracker.change_labels(read(tracker), LabelChange(add=(label,)))
    assert len(github.writes) == 1
