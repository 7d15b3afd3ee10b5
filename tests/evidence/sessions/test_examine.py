"""Opening stores: files as people save them, folders, live databases and bad input."""

import json
import os
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from repacket.errors import BadInput
from repacket.evidence.sessions.examine import OwnFault, examine
from repacket.evidence.sessions.patterns import PATTERNS
from repacket.evidence.sessions.thresholds import Thresholds
from tests.evidence.sessions.opencode_store import Store, messages, write_database, write_export
from tests.evidence.sessions.script import (
    ABORT,
    ANSWER,
    LATER,
    PROMPT,
    START,
    moment,
    report,
    reports,
    run,
)
from tests.evidence.sessions.transcripts import (
    UUID,
    claude_lines,
    codex_lines,
    gemini_lines,
    pi_lines,
    write_claude,
    write_codex,
    write_lines,
    write_pi,
)
from tests.support.shared import SHARED, needs_shared

LOOP = [PROMPT, *[run("make")] * 4, ABORT]
DAY = 86_400_000


def write_saved(folder, steps):
    path = folder / "saved.txt"
    path.write_text(report(write_export(folder, steps)).model_dump_json() + "\n")
    return path


@needs_shared
def test_the_sample_store_is_judged_as_labelled():
    folder = SHARED / "stores" / "opencode"
    expected = json.loads((folder / "expected.json").read_text())
    found = {r.session: r for r in reports(folder, now=datetime.fromisoformat(expected["now"]))}

    assert found.keys() == expected["sessions"].keys()
    for id, label in expected["sessions"].items():
        if label["stalled"] is not None:
            assert found[id].stalled == label["stalled"], label
            assert list(found[id].recovered) == label["recovered"], label
            assert set(found[id].patterns[:1]) <= set(label["any_of"]), label


@pytest.mark.parametrize("write", [write_export, write_claude, write_codex, write_pi, write_saved])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_from_a_windows_shell_reads_the_same(tmp_path, write, encoding):
    path = write(tmp_path, LOOP)
    clean = report(path)
    banner = "Exporting session: ses_1\n" * (write is write_export)
    path.write_text(f"{banner}{path.read_text()}\n\n", encoding, newline="\r\n")

    assert report(path) == clean
    assert clean.patterns == ("doom_loop",)


@pytest.mark.parametrize("write", [write_claude, write_codex, write_pi])
def test_lines_that_end_in_a_bare_carriage_return_read_the_same(tmp_path, write):
    path = write(tmp_path, LOOP)
    clean = report(path)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r"))

    assert report(path) == clean


@pytest.mark.parametrize("write", [write_claude, write_codex, write_pi])
def test_a_half_written_last_line_is_left_for_later(tmp_path, write):
    path = write(tmp_path, LOOP)
    clean = report(path)
    path.write_bytes(path.read_bytes() + b'{"type": "user", "message": "caf\xc3')

    assert report(path) == clean


def test_a_damaged_line_is_counted_and_proves_no_open_turn(tmp_path):
    path = write_codex(tmp_path, [PROMPT, run("ls"), ANSWER])
    path.write_text(path.read_text().replace('"task_complete"', "\0\0"))

    assert (report(path).damaged_records, report(path).state) == (1, "unknown")


def test_damage_before_a_stall_does_not_hide_it(tmp_path):
    path = write_codex(tmp_path, [PROMPT, ANSWER, PROMPT, run("ls")])
    path.write_text(path.read_text().replace('"task_complete"', "\0\0"))

    assert (report(path).damaged_records, report(path).patterns) == (1, ("no_terminal_event",))


def test_replies_that_cannot_be_read_are_not_taken_for_empty_ones(tmp_path):
    path = write_claude(tmp_path, [PROMPT, *(run(f"cat {n}") for n in range(4))])
    path.write_text(path.read_text().replace('"name"', '"renamed"'))

    assert (report(path).damaged_records, report(path).findings) == (4, ())


def test_a_database_is_read_while_its_agent_writes_and_is_left_as_it_was(tmp_path):
    store = Store(tmp_path / "what? 100% #1.db")
    store.db.execute("PRAGMA journal_mode = WAL")
    store.add(LOOP)
    store.db.execute("BEGIN IMMEDIATE")
    store.add(LOOP, "ses_uncommitted")
    before = store.path.read_bytes()

    assert report(store).patterns == ("doom_loop",)
    assert store.path.read_bytes() == before


def test_a_closed_database_gets_no_files_beside_it(tmp_path):
    store = Store(tmp_path / "opencode.db").add(LOOP)
    store.db.execute("PRAGMA journal_mode = WAL")
    store.db.close()

    assert report(store).stalled
    assert list(tmp_path.iterdir()) == [store.path]


def test_a_closed_database_that_changes_under_us_is_not_trusted(tmp_path):
    store = Store(tmp_path / "opencode.db").add(LOOP).add(LOOP, "ses_2")
    store.db.execute("PRAGMA journal_mode = WAL")
    store.db.close()
    reading = examine(str(store), now=LATER, thresholds=Thresholds())
    next(reading)
    os.utime(store.path, (0, 0))

    with pytest.raises(BadInput, match="changed it while it was read"):
        next(reading)


def test_a_locked_database_is_said_to_be_locked(tmp_path):
    store = Store(tmp_path / "opencode.db").add(LOOP)
    store.db.execute("BEGIN EXCLUSIVE")

    with pytest.raises(BadInput, match=r"opencode\.db: the database is locked"):
        reports(store)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"dear diary\n", "not a session store"),
        (bytes(range(256)), "not a session store"),
        (b'{"name": "app"}', "no session in it"),
        (b'{"a": 1}\n{"a": 2}\n', "no session in it"),
        (b"[]", "no session in it"),
        (b'{"info": {"id": "ses_1"}, "messages": [{"info"', "cut short"),
        (b'{"info": {}, "messages": []}', "unknown schema"),
        (b'{"type": "user", "sessionId": "a", "when": 1}\n', "unknown schema"),
        (b'{"store": "a", "session": "b", "stalled": true}', "was changed"),
        (b"[" * 100_000, "bad JSON"),
        (b"SQLite format 3\0" + b"x" * 200, "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_store_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "store").write_bytes(content)

    with pytest.raises(BadInput, match=cause):
        reports(tmp_path / "store")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("DROP TABLE message; DROP TABLE part", "unknown schema"),
        ("ALTER TABLE part RENAME COLUMN data TO body", r"unknown schema \(no such column: data"),
        ("""UPDATE message SET data = '{"author": "model"}'""", "unknown schema"),
        ("DELETE FROM message; DELETE FROM session", "no sessions"),
    ],
)
def test_a_database_that_we_cannot_read_is_never_healthy(tmp_path, change, cause):
    path = write_database(tmp_path, LOOP)
    with closing(sqlite3.connect(path)) as db:
        db.executescript(change)

    with pytest.raises(BadInput, match=cause):
        reports(path)


def test_one_odd_session_does_not_hide_the_rest_of_a_database(tmp_path):
    store = Store(tmp_path / "opencode.db", routes=True).add(LOOP, "ses_odd").add(LOOP)
    store.add_attempts([{"time_ended": "soon"}], "ses_odd")
    found = []

    with pytest.raises(BadInput, match="unknown schema in one session"):
        found.extend(examine(str(store), now=LATER, thresholds=Thresholds()))

    assert [each.session for each in found] == ["ses_1"]


def test_a_session_with_no_messages_is_unknown(tmp_path):
    assert report(write_database(tmp_path, [])).state == "unknown"


@pytest.mark.parametrize(("name", "cause"), [("absent", "No such file"), ("", "no session store")])
def test_a_path_with_no_store_is_refused(tmp_path, name, cause):
    with pytest.raises(BadInput, match=cause):
        reports(tmp_path / name)


def test_an_unreadable_file_in_a_folder_is_named_after_the_others_are_reported(tmp_path, caplog):
    write_database(tmp_path, LOOP)
    write_codex(tmp_path / "2026" / "09", LOOP)
    (tmp_path / "0-cut.json").write_text('{"info": {')
    (tmp_path / "settings.json").write_text("{}")
    found = []

    with pytest.raises(BadInput, match=r"0-cut\.json: .* cut short"):
        found.extend(examine(str(tmp_path), now=LATER, thresholds=Thresholds()))

    assert [each.format for each in found] == ["opencode", "codex"]
    assert "settings.json" in caplog.text


def test_a_named_session_is_found_wherever_it_stands_in_a_folder(tmp_path):
    long = claude_lines([PROMPT, run("cat", "x" * 100_000)], "first", tag="f")
    write_lines(tmp_path / "renamed.jsonl", long + claude_lines(LOOP))

    assert report(tmp_path, sessions=[UUID, "ses_absent"]).session == UUID


def test_a_window_picks_the_sessions_active_in_it(tmp_path):
    store = Store(tmp_path / "opencode.db")
    for day in (0, 5, 10):
        store.add(LOOP, f"ses_{day}", start=START + day * DAY)
    write_codex(tmp_path, LOOP)
    within = moment(START + 5 * DAY + 20_000)

    assert report(tmp_path, window=(within, within + timedelta(days=1))).session == "ses_5"


JUNK = st.sampled_from([None, True, -1, 1e300, 10**30, "", "x", [], [None], {}, {"type": 1}])


def _places(value):
    keys = value if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _places(value[key])


@pytest.mark.parametrize(
    "lines", [claude_lines, codex_lines, pi_lines, gemini_lines, lambda s: [messages(s)]]
)
@given(data=st.data())
def test_a_field_of_the_wrong_type_never_crashes_a_reader(tmp_path_factory, lines, data):
    records = lines(LOOP)
    places = list(_places(records))
    holder, key = places[data.draw(st.integers(0, len(places) - 1))]
    holder[key] = data.draw(JUNK)
    path = write_lines(tmp_path_factory.getbasetemp() / "junk.jsonl", records)

    try:
        outcome = [each.model_dump_json() for each in reports(path)]
    except BadInput as error:
        outcome = [str(error)]

    assert outcome
    assert "hunter2" not in "".join(outcome)


@pytest.mark.parametrize("write", [write_database, write_claude])
def test_a_fault_of_our_own_is_not_told_as_a_bad_store(tmp_path, monkeypatch, write):
    broken = replace(PATTERNS["doom_loop"], detect=lambda progress: progress.evnets)
    monkeypatch.setitem(PATTERNS, "doom_loop", broken)

    with pytest.raises(OwnFault, match=r"fault in repacket itself \(AttributeError\), not in the"):
        reports(write(tmp_path, LOOP))


def test_an_agent_s_ordinary_files_are_passed_over_in_silence(tmp_path, caplog):
    home = tmp_path / ".claude"
    write_claude(home / "projects" / "app", LOOP)
    (home / "projects" / "app" / "agent-1.meta.json").write_text("{}")
    (home / "settings.json").write_text("{ // cut")

    assert (report(home).stalled, report(home / "projects").stalled) == (True, True)
    assert not caplog.text


def test_a_key_that_stands_where_a_name_should_never_comes_out(tmp_path):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    lines = claude_lines(LOOP, key, tag=key, cwd=f"/work/{key}")
    path = write_lines(tmp_path / f"{key}.jsonl", lines)
    path.write_text(path.read_text().replace("Bash", key).replace('"big"', f'"acme/{key}"'))
    found = report(path)
    saved = found.model_dump_json().replace("unnamed", key)
    (tmp_path / "saved.json").write_text(saved)

    assert found.stalled
    assert key in saved
    assert key not in found.model_dump_json() + report(tmp_path / "saved.json").model_dump_json()


@pytest.mark.parametrize(
    ("folder", "project"),
    [("/home/ann/café app/", "café app"), ("C:\\src\\shop", "shop"), ("/Users/ann", None)],
)
def test_a_project_is_its_folder_s_own_name_unless_that_is_a_home(tmp_path, folder, project):
    path = write_lines(tmp_path / "a.jsonl", codex_lines(LOOP, cwd=folder))

    assert report(path).project == project
