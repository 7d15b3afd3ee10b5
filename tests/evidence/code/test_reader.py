from datetime import UTC, datetime

import pytest

from repacket.evidence.code.git import Repository
from repacket.evidence.code.reader import MAX_CITATIONS, CodeReader
from repacket.evidence.code.thread import MAX_ORIGINS
from repacket_packets.text.provenance import Text
from tests.evidence.code.scenes import fates, function, read
from tests.support.git_repo import GitRepo

ROUTE, RETRY, STORE = map(function, ("route", "retry", "store"))


def day(number):
    return datetime(2026, 1, number, tzinfo=UTC)


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Line 2 of src/a.py is now line 12 if cited at the first commit, and 7 at the second."""
    repo = GitRepo(tmp_path_factory.mktemp("history"))
    repo.first = repo.commit({"src/a.py": ROUTE, "src/old.py": function("old")}, date=day(2))
    repo.git("tag", "v1.0.0")
    repo.git("branch", "release/one")
    repo.second = repo.commit({"src/a.py": RETRY + ROUTE, "src/old.py": None}, date=day(4))
    repo.commit({"src/a.py": STORE + RETRY + ROUTE, "src/new.py": "x = 1\n"}, date=day(6))
    return repo


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("src/a.py:2", "moved src/a.py:7"),
        ("Read main at {short}: src/a.py:2", "moved src/a.py:12"),
        ("src/a.py:2 (commit `{first}`)", "moved src/a.py:12"),
        ("As of https://github.com/acme/app/commit/{first}, src/a.py:2", "moved src/a.py:12"),
        ("On v1.0.0, src/a.py:2", "moved src/a.py:12"),
        ("Seen on v1.0.0. On main it is src/a.py:2", "moved src/a.py:7"),
        ("With Node version 1.0.0, src/a.py:2", "moved src/a.py:7"),
        ("Introduced in commit {short}. See src/a.py:2", "moved src/a.py:7"),
        ("Fixed by commit {short}. See src/a.py:2", "moved src/a.py:7"),
        ("The session stopped at 9f8e7d6c. See src/a.py:2", "moved src/a.py:7"),
        ("Read main at 9f8e7d6c: src/a.py:2", "unchecked src/a.py"),
        ("{blob}/{first}/src/a.py#L2", "moved src/a.py:12"),
        ("{blob}/v1.0.0/src/a.py#L2", "moved src/a.py:12"),
        ("{blob}/release/one/src/a.py#L2", "moved src/a.py:12"),
        ("{blob}/main/src/a.py#L2", "moved src/a.py:7"),
        ("{blob}/--all/src/a.py#L2", "unchecked src/a.py"),
        ("https://github.com/other/app/blob/{first}/src/a.py#L2", "unchecked"),
        ("src/new.py:1", "unchecked src/new.py"),
        ("src/new.py", "intact src/new.py"),
    ],
)
def test_origin_is_the_named_commit_or_else_the_last_before_the_date(history, text, expected):
    blob = "https://github.com/Acme/app/blob"
    text = text.format(first=history.first, short=history.first[:7], blob=blob)

    assert fates(read(history, text, written_at=day(5), repos=["acme/app"])) == [expected]


def test_each_sentence_keeps_its_own_commit(history):
    text = f"src/a.py:2 at {history.first} was wrong. So is src/a.py:3 at {history.second}."

    assert fates(read(history, text)) == ["moved src/a.py:12", "moved src/a.py:8"]


def test_a_quoted_citation_keeps_the_date_of_the_comment_that_made_it(history):
    thread = [
        Text("src/a.py:2", written_at=day(3)),
        Text("> src/a.py:2\n\nAgreed.", written_at=day(7)),
    ]

    assert fates(CodeReader(Repository(history.path)).read(thread)) == ["moved src/a.py:12"]


def test_work_merged_after_the_date_was_not_yet_on_main(repo):
    repo.commit({"a.py": ROUTE}, date=day(1))
    repo.git("switch", "--quiet", "--create", "side")
    repo.commit({"a.py": RETRY + ROUTE}, date=day(2))
    repo.git("switch", "--quiet", "main")
    repo.git("merge", "--quiet", "--no-ff", "--no-edit", "side", date=day(9))

    assert fates(read(repo, "a.py:2", written_at=day(3))) == ["moved a.py:7"]


def test_only_a_file_that_was_once_there_is_known_to_be_gone(history):
    text = "src/old.py:2, src/never.py:2, src/a.py:900, /usr/lib/python3.11/a.py:2 and repro.py"

    assert [(one.status, one.existed) for one in read(history, text).citations] == [
        ("gone", True),
        ("gone", False),
        ("gone", False),
        ("unchecked", False),
        ("unchecked", False),
    ]


def test_a_whole_file_is_followed_through_a_rename_but_not_guessed_after_a_rewrite(repo):
    base = repo.commit({"a/one.py": ROUTE, "a/two.py": RETRY, "a/three.py": "x = 3\n"})
    repo.commit(dict.fromkeys(("a/one.py", "a/two.py", "a/three.py")))
    repo.commit({"b/uno.py": ROUTE, "b/two.py": "y = 2\n"})

    reading = read(repo, "one.py, two.py, three.py", cited_at=base)

    assert fates(reading) == ["moved b/uno.py", "ambiguous", "gone"]


def test_a_trace_of_another_version_is_followed_by_the_line_that_it_shows(history):
    frame = 'File "/srv/src/a.py", line {}, in f\n    {}\n'
    text = frame.format(2, "audit_route(found)") + frame.format(3, "no_such_line()")

    assert fates(read(history, text)) == ["moved src/a.py:13", "unchecked src/a.py"]


def test_a_shallow_clone_says_what_it_could_not_follow(history, repo):
    repo.git("pull", "--quiet", "--depth=1", history.path.as_uri(), "main")

    for text in ("src/a.py:2", f"src/a.py:2 at {history.first}"):
        reading = read(repo, f"{text}, src/old.py:1, src/new.py", written_at=day(3))
        assert fates(reading) == ["unchecked src/a.py", "unchecked", "intact src/new.py"]
        assert all("shallow" in one.note for one in reading.citations[:2])
    assert fates(read(repo, "src/a.py:2", written_at=day(7))) == ["intact src/a.py:2"]


@pytest.fixture(scope="module")
def namesakes(tmp_path_factory):
    repo = GitRepo(tmp_path_factory.mktemp("namesakes") / "repo")
    (repo.path.parent / "secret.py").write_text("password = 1\n")
    (repo.path / "link.py").symlink_to("../secret.py")
    repo.commit(
        {
            "api/util.py": ROUTE,
            "cli/util.py": RETRY,
            "main.go": "package main\n",
            "jvm/Thread.java": "package com.acme;\n",
            "blob.c": b"\0\1\n",
            "huge.js": "x\n" * 1_100_000,
        }
    )
    return repo


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("util.py:2 is wrong", "ambiguous"),
        ("`load_retry` in util.py:2 is wrong", "intact cli/util.py:2"),
        ("`request` in util.py:2 is wrong", "ambiguous"),
        ("util.py:2 calls load_route and load_retry", "ambiguous"),
        ("util.py:2 should call `load_retry`", "ambiguous"),
        ("util.py:2 is wrong. See api/util.py.", "intact api/util.py:2"),
        ("D:\\code\\app\\cli\\util.py:2", "intact cli/util.py:2"),
        ("app/cli/util.py:2", "intact cli/util.py:2"),
        ("/venv/lib/python3.11/site-packages/cli/util.py:2", "intact cli/util.py:2"),
        ("/venv/lib/python3.11/site-packages/urllib3/util.py:2", "unchecked"),
        ("/build/app/main.go:1", "intact main.go:1"),
        ("/root/go/pkg/mod/example.com/x@v1.0.0/main.go:1", "unchecked"),
        ("at com.acme.Thread.run(Thread.java:1)", "intact jvm/Thread.java:1"),
        ("at java.lang.Thread.run(Thread.java:1)", "unchecked"),
        ("../secret.py:1", "unchecked"),
        ("api/../../secret.py:1", "unchecked"),
        ("link.py", "unchecked"),
        ("blob.c:1", "unchecked blob.c"),
        ("huge.js:1", "unchecked huge.js"),
    ],
)
def test_which_file_is_meant(namesakes, text, expected):
    assert fates(read(namesakes, text))[0] == expected


def test_of_too_many_citations_the_first_and_the_latest_are_checked(history):
    thread = [Text("src/a.py:1, src/a.py:2") for _ in range(500)]

    checked = CodeReader(Repository(history.path)).read(thread).citations

    assert len(checked) == 1000
    assert sum(one.status == "intact" for one in checked) == MAX_CITATIONS
    assert [checked[index].status for index in (0, 2, -1)] == ["intact", "unchecked", "intact"]


def test_of_too_many_commits_the_rest_are_said_to_be_unfollowed(repo):
    dates = [datetime(2026, 1, 1, 0, minute, tzinfo=UTC) for minute in range(MAX_ORIGINS + 1)]
    for date in dates:
        repo.commit({"a.py": ROUTE}, date=date)

    reading = CodeReader(Repository(repo.path)).read(
        [Text("a.py:1", written_at=date) for date in dates]
    )

    (unfollowed,) = (one for one in reading.citations if one.status != "intact")
    assert f"over {MAX_ORIGINS} commits" in unfollowed.note
