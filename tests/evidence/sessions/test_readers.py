"""The traps of each format."""

import json

import pytest

from repacket.evidence.sessions.formats.calls import command_purpose, error_outcome
from tests.evidence.sessions import t3_store
from tests.evidence.sessions.opencode_store import Store, messages
from tests.evidence.sessions.script import (
    ABORT,
    ANSWER,
    EMPTY,
    PROMPT,
    SECRET,
    START,
    STEP,
    Step,
    deny,
    fail,
    iso,
    report,
    reports,
    run,
)
from tests.evidence.sessions.transcripts import (
    UUID,
    claude_lines,
    codex_lines,
    pi_lines,
    write_lines,
)

LOOP = [PROMPT, *[run("make")] * 4]
POSTED = Step("reply", "The nightly job ran.")


@pytest.fixture
def judged(tmp_path):
    return lambda lines: report(write_lines(tmp_path / "session.jsonl", lines))


@pytest.mark.parametrize(
    ("command", "purpose"),
    [
        ("sleep 5", "wait"),
        ("/bin/sleep 0.5 && echo waited", "wait"),
        ("Start-Sleep -Seconds 5", "wait"),
        (["bash", "-lc", "sleep 10"], "wait"),
        ("sleep 5; make", "poll"),
        ("make\nsleep 5", "poll"),
        ("until curl -s localhost; do sleep 1; done", "poll"),
        ("python3 -c 'import time; time.sleep(5)'", "poll"),
        ("gh run watch 12", "poll"),
        ("sleep 5; echo 'open", "wait"),
        ("./sleepy.sh", "work"),
        ("sh sleep.sh", "work"),
        ("sleep 0", "work"),
        ("grep -rn sleep .", "work"),
        ("git commit -m 'x; sleep 5'", "work"),
        ("cat > a.sh <<E\nsleep 5\nE", "work"),
    ],
)
def test_what_counts_as_waiting(command, purpose):
    assert command_purpose(command) == purpose


@pytest.mark.parametrize(
    ("words", "outcome"),
    [
        ("The user rejected permission to use this specific tool call.", "denied"),
        ("Permission to use Bash with command git push has been denied.", "denied"),
        ('exec_command failed: CreateProcess { message: "Rejected(\\"no', "denied"),
        ("EACCES: permission denied, open '/etc/shadow'", "failed"),
        ("Exit code 1\nremote: this change requires approval", "failed"),
        ("Tool execution aborted", "aborted"),
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", "aborted"),
    ],
)
def test_a_denial_is_known_by_the_agent_s_own_words(words, outcome):
    assert error_outcome(words) == outcome


def test_opencode_waits_for_the_person_after_a_rejection(tmp_path):
    assert report(Store(tmp_path / "o.db").add([PROMPT, deny("git push")])).state == "healthy"


def test_opencode_with_an_unanswered_prompt_has_an_open_turn(tmp_path):
    store = Store(tmp_path / "o.db").add([PROMPT, ANSWER, PROMPT])

    assert report(store).patterns == ("no_terminal_event",)


def test_opencode_commands_that_the_person_ran_are_not_the_agent_s(tmp_path):
    found = messages([Step("prompt", "The following tool was executed by the user"), fail("x")] * 6)
    for prompt in found[::2]:
        prompt["parts"][0]["synthetic"] = True

    assert report(Store(tmp_path / "o.db").add_messages(found)).findings == ()


def test_opencode_calls_replayed_within_one_message_are_told(tmp_path):
    found = messages([PROMPT, run("deploy"), ANSWER])
    start, call, finish = found[1]["parts"]
    again = [start, call, start, call, finish]
    found[1]["parts"] = [part | {"id": f"prt_{n}"} for n, part in enumerate(again)]

    (finding,) = report(Store(tmp_path / "o.db").add_messages(found)).findings

    assert (finding.pattern, finding.restarts, finding.replayed_calls) == (
        "incomplete_stream",
        1,
        1,
    )


def test_the_order_of_an_argument_s_keys_does_not_matter(judged):
    lines = claude_lines(LOOP)
    block = lines[2]["message"]["content"][0]
    block["input"] = dict(reversed(block["input"].items()))

    assert judged(lines).patterns == ("doom_loop",)


def test_half_a_surrogate_pair_is_read(judged):
    found = judged(claude_lines([PROMPT, *[run("echo \ud83d", "\ud83d")] * 4]))

    assert (found.patterns, found.damaged_records) == (("doom_loop",), 0)


def test_claude_that_marks_no_turns_is_stalled_after_a_result_and_unknown_after_a_prompt(judged):
    assert judged(claude_lines([PROMPT, ANSWER, PROMPT, run("ls")])).stalled
    assert judged(claude_lines([PROMPT, ANSWER, PROMPT])).state == "unknown"


@pytest.mark.parametrize(
    ("last", "extra", "stalled"),
    [
        ("Now the docs.", {}, True),
        ("Caveat", {"isMeta": True}, False),
        ("<command-name>", {}, False),
        ("Unknown skill: tset", {}, False),
    ],
)
def test_claude_that_marks_turns_shows_an_unanswered_prompt(judged, last, extra, stalled):
    *lines, prompt = claude_lines([PROMPT, ANSWER, Step("prompt", last)])
    end = lines[-1] | {"type": "system", "subtype": "turn_duration", "uuid": "end"}

    assert judged([*lines, end, prompt | extra]).stalled is stalled


def test_claude_lines_written_twice_or_out_of_order_change_nothing(judged):
    *lines, call, result = claude_lines([PROMPT, *[run("make")] * 3])

    found = judged([*lines, result, call, *lines])

    assert (found.patterns, found.tool_calls) == (("no_terminal_event",), 3)
    assert not found.findings[0].open_call


def test_claude_s_non_zero_exits_count_though_it_marks_no_error(judged):
    lines = claude_lines([PROMPT, *(run(f"test -f {n}") for n in range(5))])
    exited = {"toolUseResult": {"returnCodeInterpretation": "Condition is false"}}

    assert judged([line | exited for line in lines]).patterns == ("retry_cascade",)


def test_claude_s_notes_after_empty_replies_stand_for_them(judged):
    note = Step("prompt", "[Your previous response had no visible output. Please continue.]")

    assert judged(claude_lines([PROMPT, note] * 3)).patterns == ("empty_completion_loop",)


def test_a_resumed_claude_file_does_not_make_the_earlier_session_look_cut_off(tmp_path):
    earlier = claude_lines([PROMPT, run("ls"), ANSWER], "earlier")
    write_lines(tmp_path / "a.jsonl", earlier)
    write_lines(tmp_path / "b.jsonl", earlier[:3] + claude_lines([PROMPT, ANSWER], tag="n"))

    assert [(r.session, r.stalled) for r in reports(tmp_path)] == [
        ("earlier", False),
        (UUID, False),
    ]


def test_a_stray_line_of_an_earlier_claude_session_does_not_stand_for_it(tmp_path):
    stray = claude_lines([ABORT], "earlier", start=START + 100 * STEP)
    write_lines(tmp_path / "a.jsonl", claude_lines(LOOP, "earlier"))
    alone = write_lines(tmp_path / "b.jsonl", stray + claude_lines([PROMPT, ANSWER], tag="n"))

    assert report(alone).session == UUID
    assert [(r.session, r.stalled) for r in reports(tmp_path)] == [("earlier", True), (UUID, False)]


def test_codex_proves_nothing_by_lacking_a_turn_s_end_unless_it_marks_turns(judged):
    steps = [PROMPT, run("ls")]

    assert judged(codex_lines(steps, turns=False)).state == "unknown"
    assert judged(codex_lines(steps)).patterns == ("no_terminal_event",)


def test_an_early_codex_file_has_no_wrapper(judged):
    items = [line["payload"] for line in codex_lines(LOOP) if line["type"] == "response_item"]
    header = {"id": UUID, "timestamp": iso(START), "instructions": None}

    found = judged([header, {"record_type": "state"}, *items])

    assert (found.session, found.patterns) == (UUID, ("doom_loop",))


@pytest.mark.parametrize(
    ("output", "stalled"),
    [
        (json.dumps({"output": "no", "metadata": {"exit_code": 2, "duration_seconds": 1}}), True),
        ("Exit code: 1\nWall time: 0 seconds\nOutput:\nno", True),
        ("apply_patch verification failed: no such line", True),
        ({"content": "no", "success": False}, True),
        ("Exit code: 0\nWall time: 0 seconds\nOutput:\nExit code: 1\nerror", False),
        ("Plan updated", False),
        ([{"type": "input_text", "text": "3 rows"}], False),
    ],
)
def test_codex_failures_are_read_from_the_output(judged, output, stalled):
    lines = codex_lines([PROMPT, *(run(f"cat {n}") for n in range(5)), ABORT])
    for line in lines:
        if "output" in line["payload"]:
            line["payload"]["output"] = output

    assert judged(lines).patterns == ("retry_cascade",) * stalled


def test_pi_counts_only_the_branch_that_the_file_ends_on(judged):
    lines = pi_lines([*LOOP, ANSWER])
    lines[-1]["parentId"] = lines[1]["id"]

    assert (judged(lines).state, judged(lines).tool_calls) == ("healthy", 0)


@pytest.mark.parametrize(
    ("steps", "state"),
    [
        ([PROMPT, ANSWER, *[POSTED] * 7], "healthy"),
        ([PROMPT, ANSWER, PROMPT, POSTED], "healthy"),
        ([PROMPT, ANSWER, PROMPT, POSTED, PROMPT], "stalled"),
        ([*LOOP, POSTED], "stalled"),
    ],
)
def test_what_pi_s_host_posted_is_no_reply_of_the_model(judged, steps, state):
    lines = pi_lines(steps)
    for line in lines[1:]:
        if line["message"]["content"] == [{"type": "text", "text": POSTED.text}]:
            line["message"]["model"] = "delivery-mirror"

    assert judged(lines).state == state


def test_a_pi_tool_may_hand_the_turn_back(judged):
    lines = pi_lines([PROMPT, run("ls")])
    assert judged(lines).patterns == ("no_terminal_event",)

    lines[-1]["message"]["details"] = {"status": "yielded"}

    assert judged(lines).state == "healthy"


def test_pi_version_1_has_no_ids(judged):
    header, *entries = pi_lines(LOOP)
    bare = [{k: v for k, v in entry.items() if k not in ("id", "parentId")} for entry in entries]

    assert judged([header, *bare]).patterns == ("doom_loop",)


@pytest.mark.parametrize(
    ("kind", "state"), [("proposed_plan", "healthy"), ("reasoning", "stalled")]
)
def test_a_t3_turn_with_no_message_is_not_always_empty(tmp_path, kind, state):
    path = t3_store.write_v2(tmp_path, [PROMPT, EMPTY] * 3)
    items = [t3_store.item("thread:1", n, START + n * STEP, kind, "completed") for n in (1, 3, 5)]
    t3_store.insert(path, t3_store.V2 + "turn_items", items)

    assert report(path).state == state


def test_t3_edits_whose_content_is_not_kept_are_no_loop(tmp_path):
    path = t3_store.write_v2(tmp_path, [PROMPT, ABORT])
    edit = {"kind": "file_change", "status": "completed", "fileName": "a.py"}
    items = [t3_store.item("thread:1", n, START + n, **edit) for n in range(1, 6)]
    t3_store.insert(path, t3_store.V2 + "turn_items", items)

    assert (report(path).state, report(path).tool_calls) == ("healthy", 5)


def test_names_that_hold_arguments_or_paths_stay_in_the_store(tmp_path):
    found = messages(LOOP, model=f"/home/{SECRET}/models/small.gguf")
    for message in found[1:]:
        message["parts"][1]["tool"] = f"bash(cat {SECRET})"

    told = report(Store(tmp_path / "o.db").add_messages(found, f"/home/{SECRET}"))

    assert (told.findings[0].tools, told.routes[0].model) == (("unnamed",), "small.gguf")
    assert SECRET not in told.model_dump_json()
