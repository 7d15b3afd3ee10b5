import json

import pytest
from click.testing import CliRunner

from repacket.cli import main
from repacket_packets.issue import COMMENT_MARKER
from tests.evidence.code.scenes import function
from tests.support.git_repo import GitRepo

ROUTE, RETRY = function("route"), function("retry")


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    repo = GitRepo(tmp_path_factory.mktemp("repo"))
    repo.commit({"src/a.py": ROUTE}, date="2026-01-01T00:00:00Z")
    repo.commit({"src/a.py": RETRY + ROUTE}, date="2026-01-05T00:00:00Z")
    return repo


def read(stdin, *args):
    return CliRunner().invoke(main, ["read", "-", *map(str, args)], input=stdin)


def lines(stdin, *args):
    return [json.loads(line) for line in read(stdin, "--json", *args).stdout.splitlines()]


def test_without_a_checkout_citations_are_only_listed():
    (line,) = lines("See src/a.py:2-3 in ses_3b91c07d2ffeQm4TzLw8RkVa1d")

    assert line.keys() >= {"stall", "patterns", "session_ids", "citations", "claims", "leads"}
    assert line["session_ids"] == ["ses_3b91c07d2ffeQm4TzLw8RkVa1d"]
    expected = {"path": "src/a.py", "start": 2, "end": 3, "status": "unchecked", "now": None}
    assert line["citations"][0].items() >= expected.items()


def test_a_checkout_gives_places_and_leads(repo):
    (line,) = lines("`audit_route` fails at a.py:3", "--checkout", repo.path, "--cited-at", "HEAD~")

    assert line["citations"][0]["now"] == {"path": "src/a.py", "start": 8, "end": None}
    assert line["leads"][0]["path"] == "src/a.py"


def test_the_terminal_shows_the_same(repo):
    shown = read("a.py:3", "--checkout", repo.path, "--cited-at", "HEAD~").stdout

    assert "a.py:3 moved to src/a.py:8" in shown


def test_each_comment_is_followed_from_its_date_and_ours_is_skipped(repo):
    issue = {
        "title": "Wrong",
        "body": None,
        "comments": [
            {"body": "src/a.py:2", "createdAt": "2026-01-02T00:00:00Z"},
            {"body": f"{COMMENT_MARKER}\nsrc/a.py:4"},
            {"body": "src/a.py:3", "createdAt": "2026-01-06T00:00:00Z"},
        ],
    }

    (line,) = lines(json.dumps(issue, indent=2), "--checkout", repo.path)

    assert [(one["start"], one["now"]["start"]) for one in line["citations"]] == [(2, 7), (3, 3)]


def test_a_packets_commit_holds_for_all_its_evidence(repo):
    base = repo.git("rev-parse", "HEAD~")
    packet = {"title": "T", "payload": {"evidence": [f"Read at {base}: fine", "src/a.py:2 is not"]}}

    (line,) = lines(json.dumps(packet), "--checkout", repo.path)

    assert line["citations"][0]["status"] == "moved"


ENTRIES = [{"text": "a.py:1"}, {"title": "b.py:2", "body": ""}]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [json.dumps(ENTRIES), "\r\n\r\n".join(map(json.dumps, ENTRIES))])
def test_a_list_gives_a_line_each(text, encoding):
    assert [line["citations"][0]["path"] for line in lines(text.encode(encoding))] == [
        "a.py",
        "b.py",
    ]


def test_text_that_opens_with_a_bracket_is_still_text():
    assert lines("[BUG] a.py:1 fails")[0]["citations"][0]["path"] == "a.py"


def test_a_bad_entry_is_named_and_the_rest_are_read():
    result = read('{"text": "a.py"}\n{"text": oops}\n{"text": "b.py"}\n', "--json")

    assert result.exit_code == 2
    assert "line 2" in result.stderr
    assert len(result.stdout.splitlines()) == 2


@pytest.mark.parametrize(
    ("stdin", "args", "cause"),
    [
        ("", [], "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", [], "not text"),
        ('{"a": ' * 100_000, [], "nested too deeply"),
        ('{"number": 1}', [], "none of `title`"),
        ('{"body": "x", "createdAt": "Tuesday"}', [], "not a time"),
        ("x", ["missing.md"], "Cannot read missing.md"),
        ("x", ["--ref", "main"], "Add --checkout"),
        ("x", ["--checkout", "{repo}", "--ref=--all"], "no commit '--all'"),
        ("x", ["--checkout", "{repo}", "--cited-at", "nope"], "no commit 'nope'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_names_its_cause(repo, stdin, args, cause):
    result = read(stdin, *(arg.format(repo=repo.path) for arg in args))

    assert result.exit_code == 2
    assert cause in result.stderr
