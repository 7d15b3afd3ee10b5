"""How each agent records that a call failed, waited, ran beside another or was stopped."""

import json

import pytest

from repacket.evidence.sessions.events import Usage
from repacket.evidence.sessions.formats.calls import error_outcome, start_call
from tests.evidence.sessions.opencode_store import Store, messages
from tests.evidence.sessions.script import (
    ABORT,
    PROMPT,
    START,
    Run,
    fail,
    iso,
    report,
    run,
    together,
)
from tests.evidence.sessions.transcripts import claude_lines, codex_lines, pi_lines, write_lines

FIVE = [PROMPT, *(run(f"cat {n}") for n in range(5)), ABORT]
FIVE_SAME = [PROMPT, *[run("make")] * 5, ABORT]
BATCH = [PROMPT, together(*(Run(f"cat {n}", outcome="failed") for n in range(5))), ABORT]
SCRIPT = "Script completed\nWall time 0.{n} seconds\nOutput:\n"


@pytest.fixture
def patterns(tmp_path):
    return lambda lines: report(write_lines(tmp_path / "session.jsonl", lines)).patterns


@pytest.fixture
def opencode_patterns(tmp_path):
    return lambda found: report(Store(tmp_path / "opencode.db").add_messages(found)).patterns


def codex_with(steps, output):
    lines = codex_lines(steps)
    for n, line in enumerate(lines):
        if "output" in line["payload"]:
            line["payload"]["output"] = output(n)
    return lines


def tool_states(found):
    return [part["state"] for each in found for part in each["parts"] if part["type"] == "tool"]


def echoed(code):
    command = "Command: /bin/sh -c 'make\nExit code: 0'\n"
    return lambda n: f"{command}Chunk ID: {n}a\nProcess exited with code {code}\nOutput:\nno"


def scripted(*codes):
    def output(n):
        head = {"chunk_id": f"{n}a", "wall_time_seconds": n / 7}
        results = [head | {"exit_code": code, "output": "no"} for code in codes]
        texts = [SCRIPT.format(n=n), *(json.dumps(r, separators=(",", ":")) for r in results)]
        return [{"type": "input_text", "text": text} for text in texts]

    return output


@pytest.mark.parametrize(
    ("steps", "output", "expected"),
    [
        (FIVE, echoed(2), ("retry_cascade",)),
        (FIVE, echoed(0), ()),
        (FIVE_SAME, echoed(0), ("doom_loop",)),
        (FIVE, scripted(2), ("retry_cascade",)),
        (FIVE, scripted(2, 0), ()),
        (FIVE_SAME, scripted(0), ("doom_loop",)),
        (FIVE, lambda n: "approval policy is Never; reject command", ("permission_deadlock",)),
    ],
)
def test_codex_results_are_read_past_their_head(patterns, steps, output, expected):
    assert patterns(codex_with(steps, output)) == expected


@pytest.mark.parametrize(
    ("details", "expected"),
    [
        ({"status": "error"}, ("retry_cascade",)),
        ({"status": "completed", "exitCode": 1}, ("retry_cascade",)),
        ({"status": "completed", "exitCode": 0}, ()),
        ("error", ()),
    ],
)
def test_pi_failures_may_stand_only_in_the_details(patterns, details, expected):
    lines = pi_lines(FIVE)
    for line in lines[1:]:
        line["message"]["details"] = details

    assert patterns(lines) == expected


@pytest.mark.parametrize(
    ("words", "outcome"),
    [
        ("compiling\n" * 100 + "\nCommand aborted", "aborted"),
        ("Exit code 137\n[Request interrupted by user for tool use]", "aborted"),
        ("Command aborted\n\nCommand exited with code 1", "failed"),
        (f"Permission to use Bash with command {'x' * 900} has been denied.", "denied"),
        ("This action was rejected due to unacceptable risk.", "denied"),
    ],
)
def test_an_outcome_is_found_however_long_the_words(words, outcome):
    assert error_outcome(words) == outcome


@pytest.mark.parametrize("tag", ["bash_metadata", "shell_metadata"])
def test_an_opencode_command_that_the_person_killed_is_no_new_result(opencode_patterns, tag):
    found = messages(FIVE_SAME)
    output = f"half\n\n<{tag}>\nUser aborted the command\n</{tag}>"
    tool_states(found)[-1].update(output=output, metadata={"exit": None})

    assert opencode_patterns(found) == ("doom_loop",)


def test_opencode_commands_that_time_out_have_failed(opencode_patterns):
    found = messages(FIVE)
    note = "shell tool terminated command after exceeding timeout 5 ms"
    for state in tool_states(found):
        state.update(output=f"<shell_metadata>\n{note}\n</shell_metadata>", metadata={"exit": None})

    assert opencode_patterns(found) == ("retry_cascade",)


def test_claude_calls_of_one_reply_are_one_try_though_each_ends_before_the_next(patterns):
    lines = claude_lines([PROMPT, *(fail(f"cat {n}") for n in range(5)), ABORT])
    assert patterns(lines) == ("retry_cascade",)

    for n, line in enumerate(lines):
        line["timestamp"] = iso(START + n)
        line["message"]["id"] = "one"

    assert patterns(lines) == ()


@pytest.mark.parametrize(("steps", "expected"), [(1, ()), (5, ("retry_cascade",))])
def test_opencode_calls_of_one_step_are_one_try(opencode_patterns, steps, expected):
    found = messages(BATCH)
    for n, state in enumerate(tool_states(found)):
        state["time"] = {"start": START + 10_000 + 10 * n, "end": START + 10_001 + 10 * n}
    start, *calls, finish = found[1]["parts"]
    groups = [calls] if steps == 1 else [[call] for call in calls]
    parts = [part for group in groups for part in (start, *group, finish)]
    found[1]["parts"] = [part | {"id": f"prt_{n:02}"} for n, part in enumerate(parts)]

    assert opencode_patterns(found) == expected


@pytest.mark.parametrize(
    ("tool", "arguments", "purpose"),
    [
        ("wait_agent", {}, "poll"),
        ("mcp__browser__wait_for", {"time": 5}, "poll"),
        ("computer", {"action": "wait"}, "poll"),
        ("process", {"action": "poll", "timeout": 5000}, "poll"),
        ("exec", 'text((await tools.write_stdin({session_id: 7, chars: ""})).output)', "poll"),
        ("exec", 'await tools.exec_command({cmd: "sleep 30; cat log"})', "poll"),
        ("exec", 'await tools.exec_command({cmd: "./sleepy.sh"})', "work"),
        ("process", {"action": "poll"}, "work"),
        ("list_waitlist", {}, "work"),
    ],
)
def test_a_tool_other_than_the_shell_may_wait(tool, arguments, purpose):
    assert start_call("1", START, Usage(), tool, arguments).purpose == purpose
