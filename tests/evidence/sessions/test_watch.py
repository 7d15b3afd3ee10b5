"""Following stores while they are written."""

import json
from contextlib import closing
from datetime import timedelta
from itertools import islice
from threading import Event

import pytest

from repacket.evidence.sessions.files import TextStore
from repacket.evidence.sessions.places import Folder
from repacket.evidence.sessions.thresholds import Thresholds
from repacket.evidence.sessions.watch import Watch
from tests.evidence.sessions.opencode_store import Store, messages
from tests.evidence.sessions.script import (
    ANSWER,
    HANG,
    PROMPT,
    SOON,
    START,
    STEP,
    fail,
    moment,
    run,
)
from tests.evidence.sessions.transcripts import (
    claude_lines,
    codex_lines,
    gemini_lines,
    pi_lines,
    write_lines,
)

LOOP = [PROMPT, *[run("make")] * 4]
FAILS = [fail(f"cat {n}") for n in range(7)]


class Following:
    def __init__(self, store, now=SOON, **limits):
        self.warnings = []
        store = store if isinstance(store, Folder) else str(store)
        watch = Watch([store], now=now, thresholds=Thresholds(**limits), warn=self.warnings.append)
        self.changes = watch.changes(Event())
        self.close = self.changes.close
        self.at_first = self.next(1)

    def next(self, ticks=60):
        """The next changes, or none if that many ticks bring none."""
        found = next(filter(None, islice(self.changes, ticks)), [])
        return [(change.event, change.report.session) for change in found]


def append(path, text):
    with path.open("a") as file:
        file.write(text)


@pytest.mark.parametrize("lines", [claude_lines, codex_lines, pi_lines, gemini_lines])
def test_a_file_read_in_pieces_gives_what_it_gives_whole(tmp_path, lines):
    text = "".join(json.dumps(line) + "\n" for line in lines([*LOOP, ANSWER, PROMPT, HANG]))
    path, start = tmp_path / "a.jsonl", text.index("\n", 300)
    path.write_text(text[:start])
    store = TextStore(path)

    for at in range(start, len(text), 97):
        store.read()
        append(path, text[at : at + 97])

    assert repr(store.read()) == repr(TextStore(path).read())


def test_what_was_read_is_not_read_again_unless_the_file_is_replaced(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", claude_lines(LOOP, "first"))
    store = TextStore(path)
    store.read()

    path.write_text(path.read_text().replace("first", "other"))
    assert store.read()[0].id == "first"

    write_lines(tmp_path / "new", claude_lines(LOOP, "third")).replace(path)
    assert store.read()[0].id == "third"


def test_a_stall_in_a_new_place_is_told_once_and_so_is_its_end(tmp_path):
    path = tmp_path / ".codex" / "sessions" / "2026" / "a.jsonl"
    with closing(Following(Folder(tmp_path / ".codex", ("sessions/*",)))) as following:
        write_lines(path, codex_lines([PROMPT, *FAILS[:5]], "one"))
        assert following.next() == [("stalled", "one")]

        for steps in (FAILS[:6], [*FAILS[:6], run("cat 6", outcome="open")]):
            write_lines(path, codex_lines([PROMPT, *steps], "one"))
            assert following.next(3) == []

        write_lines(path, codex_lines([PROMPT, *FAILS[:6], run("cat 6"), ANSWER], "one"))
        assert (following.next(), following.warnings) == ([("recovered", "one")], [])


def test_a_database_is_followed_while_its_agent_writes(tmp_path):
    store = Store(tmp_path / "opencode.db")
    store.db.execute("PRAGMA journal_mode = WAL")
    store.add(LOOP, "ses_old")
    with closing(Following(store)) as following:
        assert following.at_first == [("stalled", "ses_old")]

        store.add_messages(
            messages([*LOOP[:-1], run("make", outcome="open")], "ses_new"), "ses_new"
        )
        assert following.next(3) == []

        done = messages(LOOP, "ses_new")[-1]["parts"][1]
        store.db.execute("UPDATE part SET data = ? WHERE id = ?", (json.dumps(done), done["id"]))
        assert following.next() == [("stalled", "ses_new")]


def test_a_silence_is_told_though_nothing_is_written(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", codex_lines([PROMPT, HANG], "one"))
    now = moment(START + STEP) - timedelta(seconds=1)
    with closing(Following(path, now=now, quiet_minutes=0.01)) as following:
        assert (following.at_first, following.next()) == ([], [("stalled", "one")])


def test_a_parent_is_told_once_its_child_has_long_been_done(tmp_path):
    write_lines(tmp_path / "a.jsonl", codex_lines([PROMPT, HANG], "top"))
    child = codex_lines([PROMPT, ANSWER], "kid", start=START + 5 * STEP, parent_thread_id="top")
    write_lines(tmp_path / "b.jsonl", child)
    with closing(Following(tmp_path, moment(START + 6 * STEP), quiet_minutes=0.01)) as following:
        assert (following.at_first, following.next()) == ([], [("stalled", "top")])


def test_a_bad_file_is_named_once_and_the_others_are_followed(tmp_path):
    (tmp_path / "cut.json").write_text('{"info": {')
    with closing(Following(tmp_path)) as following:
        (tmp_path / "cut.json").touch()
        write_lines(tmp_path / "a.jsonl", codex_lines(LOOP, "one"))

        assert following.next() == [("stalled", "one")]
        assert ["cut.json" in warning for warning in following.warnings] == [True]
