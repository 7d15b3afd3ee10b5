import json
import select
import subprocess
import sys

import pytest
from click.testing import CliRunner

from repacket.cli import main
from repacket.errors import BadInput
from repacket.settings import load_settings
from tests.evidence.sessions.opencode_store import Store
from tests.evidence.sessions.script import ABORT, ANSWER, HANG, LATER, PROMPT, SECRET, SOON, run
from tests.evidence.sessions.transcripts import (
    UUID,
    claude_lines,
    codex_lines,
    write_lines,
    write_pi,
)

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
    assert (
        "1 of 2 sessions stalled, 1 healthy. Burnt while stalled: 4,120 tokens (0.04 USD)." in shown
    )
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


@pytest.mark.parametrize(("key", "value"), [("identical_calls", "1"), ("identical_call", "5")])
def test_a_wrong_threshold_is_named(key, value, monkeypatch):
    monkeypatch.setenv(f"REPACKET_THRESHOLDS__{key.upper()}", value)

    with pytest.raises(BadInput, match=f"thresholds.{key}: "):
        load_settings()


def test_saved_output_is_a_store_too(store, tmp_path):
    store.add([PROMPT, HANG], "ses_top").add([PROMPT, HANG], "ses_kid", "ses_top")
    first = stall(store, "--json", "--now", LATER)
    (tmp_path / "saved.jsonl").write_text(first.stdout)

    again = stall(tmp_path / "saved.jsonl", "--json")

    assert (again.exit_code, again.stdout) == (1, first.stdout)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    return tmp_path


LOOP = [PROMPT, *[run("make")] * 4]


def test_with_no_store_the_usual_places_are_read_and_the_stalled_come_first(home, monkeypatch):
    (home / ".local/share/opencode").mkdir(parents=True)
    Store(home / ".local/share/opencode/opencode.db").add([PROMPT, ANSWER], "ses_fine")
    write_lines(home / ".claude/projects/app/a.jsonl", claude_lines([PROMPT, ANSWER], "fine"))
    write_lines(home / ".claude/projects/app/b.jsonl", [{"type": "summary"}])
    (home / ".claude/projects/app/a.meta.json").write_text("{")
    monkeypatch.setenv("CODEX_HOME", str(home / "moved"))
    rollout = codex_lines(LOOP, "looping", cwd="/src/shop")
    write_lines(home / "moved/sessions/2026/09/21/rollout-1.jsonl", rollout)

    shown = stall("--now", LATER)

    assert (shown.exit_code, shown.stderr) == (1, "")
    assert shown.stdout.startswith("looping  codex in shop, 4 tool calls, last active 2 d ago: st")
    assert "fine" not in shown.stdout
    assert "1 of 3 sessions stalled, 2 healthy." in shown.stdout
    assert [line["project"] for line in lines(stall("--json"))] == ["shop", None, None]


def test_with_no_store_anywhere_the_places_are_named(home):
    result = stall()

    assert result.exit_code == 2
    assert ".codex" in result.stderr


def test_the_command_gets_each_stall_and_its_failure_is_told(store, tmp_path):
    result = stall(store, "--json", "--on-stall", f"cat >> {tmp_path / 'got'}; exit 3")

    assert json.loads((tmp_path / "got").read_text()) == lines(result)[0] | {"event": "stalled"}
    assert (result.exit_code, "ses_loop exited with 3" in result.stderr) == (1, True)


def test_watch_prints_each_change_and_runs_the_command_until_it_is_stopped(home):
    path, got = write_lines(home / ".claude/projects/app/a.jsonl", claude_lines(LOOP)), home / "got"
    command = [sys.executable, "-m", "repacket", "stall", "--watch", "--json", "--now", str(SOON)]
    command += ["--on-stall", f"cat >> {got}; echo stopped"]

    with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0) as watch:

        def next_line():
            assert select.select([watch.stdout], [], [], 30)[0]
            return json.loads(watch.stdout.readline())

        try:
            first = next_line()
            write_lines(path, claude_lines([*LOOP, ANSWER]))
            second = next_line()
        finally:
            watch.terminate()
        rest = watch.stdout.read()

    assert [(line["event"], line["state"]) for line in (first, second)] == [
        ("stalled", "stalled"),
        ("recovered", "recovered"),
    ]
    assert (json.loads(got.read_text()), rest, watch.returncode) == (first, b"", 0)
