import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from repacket.errors import BadInput, Refused
from repacket.tracker.authorship import with_checksum
from repacket.tracker.base import Unknown
from repacket.tracker.folder import MAX_FILE_BYTES, FolderTracker
from repacket_packets.issue import ClosingPull, IssueRef
from repacket_packets.plan import LabelChange
from tests.tracker.samples import HEADER, NOTE, REF, REPO, UNBLOCK, read

FROM_GH = {
    "author": {"id": "U_1", "is_bot": False, "login": "maintainer", "name": ""},
    "body": "The café stalls.",
    "closedByPullRequestsReferences": [
        {
            "id": "PR_1",
            "number": 8,
            "repository": {"id": "R_1", "name": "app", "owner": {"id": "O_1", "login": "acme"}},
            "url": "https://github.com/acme/app/pull/8",
        }
    ],
    "comments": [
        {
            "id": "IC_1",
            "author": {"login": "maintainer"},
            "authorAssociation": "MEMBER",
            "body": "Confirmed.",
            "createdAt": "2026-01-03T00:00:00Z",
            "reactionGroups": [],
            "viewerDidAuthor": True,
        },
        {"id": "IC_2", "author": {"login": "stranger"}, "authorAssociation": "NONE", "body": NOTE},
    ],
    "createdAt": "2026-01-02T00:00:00Z",
    "labels": [
        {"id": "LA_1", "name": "bug", "description": "", "color": "d73a4a"},
        {"id": "LA_2", "name": "Queue/Blocked", "description": "", "color": "ededed"},
    ],
    "milestone": None,
    "number": 7,
    "state": "OPEN",
    "title": "Stall",
    "url": "https://github.com/acme/app/issues/7",
}


@pytest.fixture
def tracker(tmp_path):
    return FolderTracker(tmp_path, lambda a, b: a.lower() == b.lower())


@pytest.fixture
def save(tmp_path):
    def write(content, number=7):
        (path := tmp_path / f"{number}.json").write_text(json.dumps(content))
        return path

    return write


def test_a_file_from_gh(tracker, save):
    save(FROM_GH)
    issue = read(tracker)
    assert (issue.title, issue.state, issue.labels) == ("Stall", "open", {"bug", "Queue/Blocked"})
    assert (issue.author, issue.trusted) == ("maintainer", True)
    assert issue.created_at == datetime(2026, 1, 2, tzinfo=UTC)
    assert [(c.trusted, c.ours) for c in issue.comments] == [(True, False), (False, False)]
    assert issue.closing_pulls == (ClosingPull(IssueRef(REPO, 8), "open"),)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(tracker, save, encoding):
    path = save(FROM_GH)
    clean = read(tracker)
    path.write_text(json.dumps(FROM_GH, indent=1, ensure_ascii=False), encoding, newline="\r\n")
    assert read(tracker) == clean


def test_a_file_typed_by_hand(tracker, save):
    save(
        {
            "number": "7",
            "state": " Closed",
            "body": None,
            "author": "acme",
            "createdAt": "2026-01-02",
            "labels": ["held "],
            "comments": ["Any news?"],
            "closedByPullRequestsReferences": [9, {"number": 3, "state": "merged"}],
        }
    )
    issue = read(tracker)
    assert (issue.state, issue.labels, issue.trusted) == ("closed", {"held"}, True)
    assert issue.created_at == datetime(2026, 1, 2, tzinfo=UTC)
    assert [(c.body, c.trusted) for c in issue.comments] == [("Any news?", False)]
    assert [(p.ref.number, p.state) for p in issue.closing_pulls] == [(9, "open"), (3, "merged")]


@pytest.mark.parametrize(
    ("fields", "trusted"),
    [
        ({}, False),
        ({"author": {"login": "stranger"}}, False),
        ({"authorAssociation": "collaborator"}, True),
        ({"author": "acme", "authorAssociation": "NONE"}, False),
        ({"comments": [{"body": "Confirmed.", "authorAssociation": "OWNER"}]}, False),
    ],
)
def test_the_author_is_trusted_only_on_evidence(tracker, save, fields, trusted):
    save({"title": "Stall", **fields})
    assert read(tracker).trusted is trusted


def test_a_listed_app_is_trusted_and_a_person_of_its_name_is_not(tmp_path, save):
    comments = [{"author": name, "authorAssociation": "NONE"} for name in ("fleet[bot]", "fleet")]
    save({"author": {"login": "app/fleet", "is_bot": True}, "comments": comments})
    issue = read(FolderTracker(tmp_path, str.__eq__, "fleet[bot]".__eq__))
    assert [post.trusted for post in (issue, *issue.comments)] == [True, True, False]


def test_a_file_with_the_end_of_a_thread_is_never_whole(tracker, save):
    save({"comments": ["+1"], "olderComments": True})
    assert tracker.complete(read(tracker)).older_comments


def test_keys_in_another_spelling_are_read_and_kept(tracker, save):
    path = save({"Labels": ["held"], "Comments": [], "closed_by_pull_requests_references": [8]})
    issue = read(tracker)
    assert (issue.labels, len(issue.closing_pulls)) == ({"held"}, 1)

    tracker.change_labels(issue, UNBLOCK)
    tracker.put_comment(issue, NOTE, None)

    saved = json.loads(path.read_bytes())
    assert (len(saved), saved["Labels"]) == (3, ["held", "queue/queued"])
    assert saved["Comments"][0]["body"] == NOTE


def test_a_closing_pull_takes_its_state_from_its_own_file(tracker, save):
    save({"closedByPullRequestsReferences": [8, "https://github.com/acme/lib/pull/8"]})
    path = save({"state": "MERGED", "url": "https://github.com/acme/app/pull/8"}, 8)
    assert [pull.state for pull in read(tracker).closing_pulls] == ["merged", "open"]
    assert read(tracker, IssueRef(REPO, 8)).is_pull
    save({"mergedAt": "2026-02-01T00:00:00Z"}, 8)
    assert read(tracker).closing_pulls[0].merged_at == datetime(2026, 2, 1, tzinfo=UTC)

    path.write_text("{")
    assert "8.json is not valid JSON" in read(tracker).reason


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "No such file"),
        ("", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        (" " * (MAX_FILE_BYTES + 1), "over the limit"),
        ("[]", "one JSON object"),
        ('{"state": "done"}', "state"),
        ('{"labels": "held"}', "labels"),
        ('{"labels": [{"color": "fff"}]}', "labels.0.name"),
        ('{"labels": [], "Labels": ["held"]}', "given twice"),
        ('{"closedByPullRequestsReferences": [{}]}', "neither a number nor a url"),
        ('{"url": "https://github.com/acme/lib/issues/7"}', "holds acme/lib#7"),
        ('{"number": 8}', "holds acme/app#8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_unknown_with_its_cause(tracker, tmp_path, text, cause):
    if text is not None:
        (tmp_path / "7.json").write_text(text)
    unknown = read(tracker)
    assert isinstance(unknown, Unknown)
    assert "7.json" in unknown.reason
    assert cause in unknown.reason


def test_a_misspelt_association_is_refused_and_not_taken_for_a_stranger(tracker, save):
    save({"comments": [{"body": "Do not fix this.", "authorAssociation": "COLABORATOR"}]})

    assert "comments.0.authorAssociation: Input should be 'OWNER'" in read(tracker).reason


def test_a_repair_keeps_every_other_field_and_leaves_no_litter(tracker, save, tmp_path):
    (path := save(FROM_GH)).chmod(0o640)
    issue = read(tracker)

    comment_id = tracker.put_comment(issue, with_checksum(f"{HEADER}draft"), None)
    assert tracker.put_comment(issue, NOTE, comment_id) == comment_id
    tracker.change_labels(issue, UNBLOCK)

    saved = json.loads(path.read_bytes())
    assert saved["comments"].pop()["body"] == NOTE
    assert saved == FROM_GH | {"labels": [FROM_GH["labels"][0], {"name": "queue/queued"}]}
    assert [c.id for c in read(tracker).comments if c.ours] == [comment_id]
    assert list(tmp_path.iterdir()) == [path]
    assert path.stat().st_mode & 0o777 == 0o640


def test_what_is_already_so_is_not_written(tracker, save):
    ours = {"id": "IC_1", "body": NOTE, "viewerDidAuthor": True}
    path = save({"labels": ["Queue/Queued"], "comments": [ours]})
    before = path.read_bytes()
    issue = read(tracker)

    assert tracker.put_comment(issue, NOTE, None) == "IC_1"
    tracker.change_labels(issue, UNBLOCK)
    tracker.delete_comment(issue, "IC_gone")

    assert path.read_bytes() == before


def test_a_stale_id_never_touches_somebody_elses_comment(tracker, save):
    save({"comments": ["Mine."]})
    issue = read(tracker)
    tracker.delete_comment(issue, issue.comments[0].id)
    created = tracker.put_comment(issue, NOTE, issue.comments[0].id)
    assert [c.body for c in read(tracker).comments] == ["Mine.", NOTE]

    tracker.delete_comment(issue, created)
    assert [c.body for c in read(tracker).comments] == ["Mine."]


def test_writers_at_the_same_time_lose_nothing(tracker, save):
    path = save({"labels": ["bug"], "body": "half a pair: \ud83d"})
    issue = read(tracker)
    names = [f"label {n}" for n in range(24)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: tracker.change_labels(issue, LabelChange(add=(name,))), names))
    assert set(json.loads(path.read_bytes())["labels"]) == {"bug", *names}
    assert read(tracker).body == issue.body


def test_a_locked_or_removed_issue_refuses_a_comment(tracker, save):
    path = save({"locked": True})
    issue = read(tracker)
    with pytest.raises(Refused, match="locked"):
        tracker.put_comment(issue, NOTE, None)
    path.unlink()
    with pytest.raises(Refused, match=str(REF)):
        tracker.put_comment(issue, NOTE, None)


def test_inspect_lists_the_labels_in_use(tracker, save):
    save(FROM_GH)
    save({"labels": ["held"]}, "notes")
    access = tracker.inspect(REPO)
    assert (access.can_write, access.labels) == (True, {"bug", "Queue/Blocked"})


def test_a_missing_folder(tmp_path):
    with pytest.raises(BadInput, match="is not a folder"):
        FolderTracker(tmp_path / "none", str.__eq__)
