import json

import pytest
from click.testing import CliRunner

from repacket.cli import main
from tests.evidence.sessions.opencode_store import Store
from tests.evidence.sessions.script import ABORT, ANSWER, HANG, LATER, PROMPT, SECRET, SOON, run
from tests.evidence.sessions.transcripts import UUID, write_pi

KEYS = {"store", "session", "format", "tool_calls", "stalled", "patterns", "recovered", "findings"}


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "opencode.db").add([PROMPT, *[run("make")] * 4, ABORT], "ses_loop")
    return store.add([PROMPT, ANSWER], "ses_fine", model="small")


def stall(*arguments):
    return CliRunner().invoke(main, ["stall", *map(str, arguments)], catch_exceptions=False)


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_json_is_a_line_a_session_in_input_order_and_safe_to_paste(store, tmp_path):
    result = stall(store, write_pi(tmp_path, [PROMPT, ANSWER]), "--json")

    assert result.exit_code == 1
    assert [line["session"] for line in lines(result)] == ["ses_loop", "ses_fine", UUID]
    assert all(line.keys() >= KEYS for line in lines(result))
    assert lines(result)[0]["store"] == "opencode.db"
    assert tmp_path.name not in result.stdout
    assert SECRET not in result.stdout


def test_the_terminal_shows_the_finding_a_timeline_and_the_control_group(store):
    shown = " ".join(stall(store).stdout.split())

    assert "doom_loop (stalled): 4 bash calls in a row" in shown
    assert "!!!!]" in shown
    assert "1 of 2 sessions stalled. Burnt while stalled: 4,120 tokens (0.04 USD)." in shown
    assert "acme/big 1 1 100.0% 0 4,120 acme/small 1 0 0.0% 0 0" in shown


def test_a_healthy_session_exits_with_0(store):
    assert stall(store, "--session", "ses_fine").exit_code == 0


def test_a_session_that_is_not_there_is_an_error(store):
    result = stall(store, "--session", "ses_fine", "--session", "ses_typo", "--json")

    assert (result.exit_code, len(lines(result))) == (2, 1)
    assert "no session ses_typo" in result.stderr


def test_a_bad_store_does_not_hide_the_next(store, tmp_path):
    result = stall(tmp_path / "absent.db", store, "--json")

    assert (result.exit_code, len(lines(result))) == (2, 2)
    assert "absent.db: No such file" in result.stderr


def test_now_decides_whether_a_silence_is_long(tmp_path):
    path = write_pi(tmp_path, [PROMPT, HANG])

    assert stall(path, "--now", SOON.isoformat()).exit_code == 0
    assert stall(path, "--now", LATER.date()).exit_code == 1
    assert "not a time" in stall(path, "--now", "yesterday").stderr


def test_thresholds_come_from_the_settings(store, monkeypatch):
    monkeypatch.setenv("REPACKET_THRESHOLDS__IDENTICAL_CALLS", "5")

    assert stall(store).exit_code == 0


def test_saved_output_is_a_store_too(store, tmp_path):
    store.add([PROMPT, HANG], "ses_top").add([PROMPT, HANG], "ses_kid", "ses_top")
    first = stall(store, "--json", "--now", LATER)
    (tmp_path / "saved.jsonl").write_text(first.stdout)

    again = stall(tmp_path / "saved.jsonl", "--json")

    assert (again.exit_code, again.stdout) == (1, first.stdout)
