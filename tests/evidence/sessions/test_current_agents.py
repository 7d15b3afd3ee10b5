"""What the current releases of each agent write: requests, scripts, status files and forks."""

import gzip
import json
import tempfile
from datetime import datetime

import pytest

from repacket.errors import BadInput
from repacket.evidence.sessions import files
from repacket.evidence.sessions.files import zstd
from tests.evidence.sessions.opencode_store import Store, messages
from tests.evidence.sessions.script import (
    ABORT,
    ANSWER,
    EMPTY,
    HANG,
    PROMPT,
    SOON,
    START,
    STEP,
    Step,
    iso,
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
    write_codex,
    write_lines,
)
from tests.support.shared import SHARED, needs_shared

LOOK = run("cat a.py")
LOOP = [PROMPT, *[LOOK] * 4, ABORT]
SIX = [PROMPT, *(run(f"cat {n}") for n in range(6)), ABORT]
DAY = 86_400_000
LAST = iso(START + 9 * STEP)


@pytest.fixture
def judged(tmp_path):
    path = tmp_path / "projects" / "app" / "session.jsonl"
    return lambda lines, **options: report(write_lines(path, lines), **options)


def claude(kind, id="extra", **fields):
    return {"type": kind, "sessionId": UUID, "uuid": id, "timestamp": LAST, **fields}


def request(source="repl_main_thread", id="request"):
    return claude("api-request", id, querySource=source, params={"model": "huge"})


def claude_says(text, id="said", **fields):
    return claude("user", id, message={"content": text}, **fields)


def status(tmp_path, state, session=UUID, at=START + 9 * STEP):
    line = {"sessionId": session, "status": state, "statusUpdatedAt": at}
    write_lines(tmp_path / "sessions" / "4242.json", [line])


ASKED_AGAIN = [*claude_lines([PROMPT, ANSWER]), claude_says("Go on."), request()]
EXIT = {"type": "cost-state", "sessionId": UUID}


@pytest.mark.parametrize(
    ("lines", "state"),
    [
        ([*claude_lines([PROMPT]), request("sdk")], "stalled"),
        ([*claude_lines([PROMPT, LOOK]), request()], "stalled"),
        ([*claude_lines([PROMPT]), request("sdk"), EXIT], "stalled"),
        (ASKED_AGAIN, "unknown"),
        ([*ASKED_AGAIN, EXIT], "healthy"),
        ([*ASKED_AGAIN, claude_says("<command-name>/exit</command-name>", "exit")], "healthy"),
        ([*claude_lines([PROMPT, ANSWER]), request("generate_session_title")], "healthy"),
    ],
    ids=["headless", "mid-turn", "timed out", "hang or Esc", "quit", "/exit", "a side request"],
)
def test_claude_s_request_with_no_reply(judged, lines, state):
    assert judged(lines).state == state


def test_claude_s_failed_first_request_names_its_model(judged):
    failed = claude("assistant", message={"model": "<synthetic>"}, isApiErrorMessage=True)

    (finding,) = judged([*claude_lines([PROMPT]), request("sdk"), failed]).findings

    assert (finding.pattern, finding.route.model) == ("provider_failure", "huge")


def test_claude_s_error_for_the_output_limit_is_not_the_provider_s(judged):
    failed = claude("assistant", message={}, isApiErrorMessage=True, apiError="max_output_tokens")

    assert judged([*claude_lines([PROMPT, LOOK]), failed]).patterns == ("output_length",)


def test_claude_that_exits_after_its_note_got_another_empty_reply(judged):
    note = claude_says("[Your previous response had no visible output.]", isMeta=True)

    found = judged([*claude_lines([PROMPT, LOOK]), note, request("sdk"), EXIT])

    assert (found.patterns, found.findings[0].count) == (("empty_completion_loop",), 2)


@pytest.mark.parametrize(
    ("before", "patterns"), [(LOOK, ("empty_completion_loop",)), (ANSWER, ()), (ABORT, ())]
)
def test_claude_s_stubs_are_empty_replies_while_work_is_unfinished(judged, before, patterns):
    lines = claude_lines([PROMPT, before])
    for n in range(3):
        lines.append(claude_says("Continue from where you left off.", f"go{n}", isMeta=True))
        lines.append(claude("assistant", f"stub{n}", message={"model": "<synthetic>"}))

    assert judged(lines).patterns == patterns


def test_claude_s_turn_may_end_on_a_call_that_never_came(judged):
    lines = claude_lines([PROMPT, ANSWER])
    lines[-1]["message"]["stop_reason"] = "tool_use"

    found = judged([*lines, claude("system", subtype="turn_duration")], now=SOON)

    assert found.patterns == ("incomplete_stream",)


def test_a_call_is_the_same_under_a_new_label(judged):
    lines = claude_lines(LOOP)
    for number, line in enumerate(lines):
        for block in line["message"]["content"]:
            if "input" in block and isinstance(block, dict):
                block["input"] |= {"description": f"Try {number}", "timeout": number}

    assert judged(lines).patterns == ("doom_loop",)


@pytest.mark.parametrize(
    ("lines", "state", "verdict"),
    [
        (claude_lines([PROMPT, HANG]), "waiting", ("stalled", ("orphan_ask",))),
        (claude_lines([PROMPT, HANG]), "busy", ("stalled", ("no_terminal_event",))),
        (ASKED_AGAIN, "busy", ("stalled", ("no_terminal_event",))),
        (ASKED_AGAIN, "idle", ("healthy", ())),
    ],
)
def test_claude_s_status_file_tells_what_its_transcript_cannot(
    judged, tmp_path, lines, state, verdict
):
    status(tmp_path, state)

    assert (judged(lines).state, judged(lines).patterns) == verdict


@pytest.mark.parametrize("other", [{"session": "another"}, {"at": START}])
def test_a_status_of_another_session_or_an_earlier_time_is_ignored(judged, tmp_path, other):
    status(tmp_path, "idle", **other)
    (tmp_path / "sessions" / "1.json").write_text("{")

    assert judged(ASKED_AGAIN).state == "unknown"


def codex_scripts(command, code, label=""):
    """Each call is a script that prints only the output, so the exit code is in another record."""
    lines = []
    for number, line in enumerate(codex_lines(SIX)):
        payload, ran = line["payload"], command.format(number)
        if "arguments" in payload:
            script = f"{label.format(number)} text((await tools.exec_command({{cmd: '{ran}'}})))"
            payload |= {"type": "custom_tool_call", "name": "exec", "input": script}
            del payload["arguments"]
            item = {"type": "CommandExecution", "command": ["sh", "-c", ran], "exit_code": code}
            event = {"type": "event_msg", "payload": {"type": "item_completed", "item": item}}
            lines += [line, line | event]
        else:
            if "output" in payload:
                payload["output"] = [{"text": "Script completed\nWall time 0.1 seconds\nOutput:\n"}]
            lines.append(line)
    return lines


def pi_scripts(command, code, label=""):
    lines = pi_lines(SIX)
    for number, line in enumerate(lines[2:-1]):
        message, ran = line["message"], command.format(number // 2)
        if message["role"] == "assistant":
            script = f"{label.format(number)} return tools.bash({{command: '{ran}'}})"
            message["content"][0] |= {"name": "codemode", "arguments": {"code": script}}
        else:
            call = {"arguments": {"command": ran}, "status": "error" if code else "ok"}
            call["error"] = f"(no output)\n\nCommand exited with code {code}"
            message["nestedCalls"] = {"calls": [call]}
            message["content"] = [{"type": "text", "text": f'{{"wall_time_seconds":{number}}}'}]
    return lines


@pytest.mark.parametrize("scripts", [codex_scripts, pi_scripts])
@pytest.mark.parametrize(
    ("command", "code", "label", "patterns"),
    [
        ("make {}", 2, "", ("retry_cascade",)),
        ("make {}", 0, "", ()),
        ("grep old{} a", 1, "", ()),
        ("make", 0, "/* try {} */", ("doom_loop",)),
        ("make", 0, "await tools.apply_patch('{}');", ()),
    ],
)
def test_commands_run_from_a_script_count(judged, scripts, command, code, label, patterns):
    assert judged(scripts(command, code, label)).patterns == patterns


def codex_calling(steps, tools, output):
    lines, names = codex_lines(steps), iter(tools)
    for line in lines:
        if "arguments" in line["payload"]:
            line["payload"] |= {"name": next(names), "arguments": "{}"}
        elif "output" in line["payload"]:
            line["payload"]["output"] = output
    return lines


@pytest.mark.parametrize(
    ("end", "state"), [([ABORT], "stalled"), ([], "working"), ([ANSWER], "healthy")]
)
def test_a_silent_command_is_hung_only_once_it_is_given_up(judged, end, state):
    output = "Chunk ID: 1\nWall time: 5 seconds\nProcess running with session ID 7\nOutput:\n"
    lines = codex_calling([PROMPT, *[LOOK] * 7, *end], ["write_stdin"] * 7, output)

    assert judged(lines, now=SOON).state == state


@pytest.mark.parametrize(
    ("then", "pattern"), [("sleep", "orphan_ask"), ("read", "no_terminal_event")]
)
def test_codex_s_question_returns_at_once_and_is_open_while_it_only_waits(judged, then, pattern):
    lines = codex_calling([PROMPT, LOOK, HANG], ["request_user_input_async", then], "{}")

    assert judged(lines).patterns == (pattern,)


def test_codex_s_error_for_the_output_limit_and_its_goal_are_read(judged):
    lines = codex_lines([PROMPT, LOOK, Step("reply", finish="error")])
    lines[-1]["payload"]["error"]["message"] = "Incomplete response, reason: max_output_tokens"
    goal = {"type": "function_call_output", "name": "goal_objective", "output": "Pass"}
    lines.insert(-1, lines[-1] | {"type": "response_item", "payload": goal})

    assert (judged(lines).patterns, judged(lines).damaged_records) == (("output_length",), 0)


def test_a_pi_extension_s_refusal_is_a_denial(judged):
    refused = (run(f"sudo {n}", "Risky command blocked", "failed") for n in range(3))

    assert judged(pi_lines([PROMPT, *refused, ABORT])).patterns == ("permission_deadlock",)


@pytest.mark.parametrize(("starts", "state"), [(3, "working"), (6, "stalled")])
def test_opencode_restarts_a_cut_stream_within_one_message(tmp_path, starts, state):
    found = messages([PROMPT, HANG])
    found[1]["parts"] = [{"id": f"prt_{n}", "type": "step-start"} for n in range(starts)]
    store = Store(tmp_path / "o.db").add_messages(found)

    assert report(store, now=SOON).state == state
    assert report(store).patterns == ("incomplete_stream",)


@pytest.mark.parametrize(
    ("steps", "state"), [([LOOK], "unknown"), ([ANSWER], "healthy"), ([EMPTY, PROMPT], "stalled")]
)
def test_a_turn_that_gemini_takes_back(judged, steps, state):
    assert judged([*gemini_lines([PROMPT, *steps]), {"$rewindTo": "m0"}]).state == state


def pi_cut_off(steps, at):
    lines = pi_lines([*steps, ABORT])
    lines[-1]["timestamp"], lines[-1]["message"]["errorMessage"] = iso(at), "Request aborted"
    return lines


def codex_cut_off(steps, at):
    lines = codex_lines([*steps, ABORT], source="exec")
    lines[-1]["timestamp"] = iso(at)
    return lines


def gemini_cut_off(steps, at):
    return [*gemini_lines(steps), {"$rewindTo": "m0"}, {"$set": {"lastUpdated": iso(at)}}]


@pytest.mark.parametrize("cut_off", [pi_cut_off, codex_cut_off, gemini_cut_off])
@pytest.mark.parametrize("steps", [[PROMPT], [PROMPT, LOOK]])
@pytest.mark.parametrize(
    ("minutes", "verdict"), [(1, ("unknown", ())), (31, ("stalled", ("no_terminal_event",)))]
)
def test_an_abort_that_may_be_a_supervisor_s_clears_no_silence(
    judged, cut_off, steps, minutes, verdict
):
    found = judged(cut_off(steps, START + minutes * 60_000))

    assert (found.state, found.patterns) == verdict


def test_esc_in_pi_is_a_person_s_however_late(judged):
    lines = pi_cut_off([PROMPT, LOOK], START + DAY)
    lines[-1]["message"]["errorMessage"] = "Operation aborted"

    assert judged(lines).state == "healthy"


@pytest.mark.parametrize(("entrypoint", "state"), [("sdk-cli", "stalled"), ("cli", "healthy")])
def test_claude_s_shutdown_in_a_command_is_a_kill_if_no_person_is_there(judged, entrypoint, state):
    killed = run("make", "It was cut off: it was killed while Claude Code was shutting down")
    lines = claude_lines([PROMPT, killed], entrypoint=entrypoint)
    lines[-1]["message"]["content"][0]["is_error"] = True

    assert judged(lines).state == state


@pytest.mark.parametrize(
    ("lines", "at", "call", "patterns"),
    [
        (gemini_lines([PROMPT, LOOK]), 60_000, "c1.0", ("provider_failure",)),
        (gemini_lines([PROMPT, LOOK]), 60_000, "another", ("no_terminal_event",)),
        (gemini_lines([PROMPT, LOOK]), 0, "c1.0", ("no_terminal_event",)),
        (gemini_lines([PROMPT, LOOK, ANSWER]), 60_000, "c1.0", ()),
        (gemini_cut_off([PROMPT], START + 5000), 5001, "", ("provider_failure",)),
        (gemini_cut_off([PROMPT], START + 5000), 9000, "", ()),
    ],
)
def test_gemini_s_error_report_counts_for_its_own_session(
    judged, tmp_path, monkeypatch, lines, at, call, patterns
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    time = iso(START + at).replace(":", "-").replace(".", "-")
    name = f"gemini-client-error-Turn.run-sendMessageStream-{time}.json"
    write_lines(tmp_path / name, [{"context": [{"functionCall": {"id": call}}]}])

    assert judged(lines).patterns == patterns


@pytest.mark.parametrize(("then", "patterns"), [([], ("output_length",)), ([ANSWER], ())])
def test_gemini_s_loop_guard_tells_of_the_runaway_reply_that_it_drops(judged, then, patterns):
    guard = Step("nudge", "Potential loop detected. Details: Repeating content detected")

    assert judged(gemini_lines([PROMPT, LOOK, guard, *then])).patterns == patterns


@pytest.mark.parametrize("before", [[], [LOOK], [LOOK, ANSWER, PROMPT]])
@pytest.mark.parametrize(("then", "state"), [([], "stalled"), ([PROMPT, ANSWER], "recovered")])
def test_gemini_s_rewind_does_not_hide_a_runaway_reply(judged, before, then, state):
    guard = Step("nudge", "Potential loop detected. Details: Repeating content detected")
    lines = gemini_lines([PROMPT, *before, guard, *then])
    end = len(gemini_lines([PROMPT, *before, guard]))
    # The guard takes back the prompt of each reply that it drops: the person's, and then its own.
    lines.insert(end, {"$rewindTo": f"m{len(before) + 1}"})
    if before != [LOOK]:
        lines.insert(end - 2, {"$rewindTo": f"m{len(before)}"})

    assert [(f.pattern, f.state) for f in judged(lines).findings] == [("output_length", state)]


def test_gemini_s_earlier_chats_are_one_document(tmp_path):
    header, *lines = gemini_lines(LOOP)
    chat = header | {"messages": list({m["id"]: m for m in lines if "id" in m}.values())}
    (tmp_path / "session.json").write_text(json.dumps(chat, indent=2))

    assert report(tmp_path).patterns == ("doom_loop",)


def test_gemini_s_project_and_subagents_are_told_by_their_folders(tmp_path):
    child = gemini_lines(LOOP, "kid")
    child[0]["kind"] = "subagent"
    write_lines(tmp_path / "chats" / "top" / "kid.jsonl", child)
    write_lines(tmp_path / "chats" / "session.jsonl", gemini_lines([PROMPT, HANG], "top"))
    (tmp_path / ".project_root").write_text("/home/ann/shop")

    found = report(tmp_path, sessions=["top"])

    assert (found.project, found.findings[0].child) == ("shop", "kid")


def codex_fork(own):
    replayed = [line | {"timestamp": iso(START + DAY)} for line in codex_lines(LOOP, "parent")]
    header, *rest = codex_lines(own, start=START + DAY + 5, forked_from_id="parent")
    return [header, *replayed, *rest]


def claude_fork(own):
    queued = {"type": "queue-operation", "timestamp": iso(START + DAY)}
    return [queued, *claude_lines(LOOP), *claude_lines(own, tag="f", start=START + DAY)]


def claude_branch(own):
    copies = claude_lines(LOOP, forkedFrom={"sessionId": "parent"})
    return copies + claude_lines(own, tag="f", start=START + DAY)


def pi_fork(own):
    header, *entries = pi_lines([*LOOP, *own])
    return [header | {"parentSession": "a.jsonl", "timestamp": iso(START + 6 * STEP)}, *entries]


@pytest.mark.parametrize("fork", [codex_fork, claude_fork, claude_branch, pi_fork])
@pytest.mark.parametrize(
    ("own", "state", "calls"),
    [([], "unknown", 0), ([PROMPT, LOOK, ANSWER], "healthy", 1), (LOOP, "stalled", 4)],
)
def test_a_fork_s_replayed_history_is_its_parent_s(judged, fork, own, state, calls):
    found = judged(fork(own))

    assert (found.state, found.tool_calls) == (state, calls)


@pytest.mark.parametrize(("asked_before", "calls"), [(False, 1), (True, 5)])
def test_claude_s_replies_to_requests_that_it_never_made_are_copies(judged, asked_before, calls):
    history = claude_lines(LOOP, requestRef="first")
    history[1:1] = [request(id="first")] * asked_before
    prompt, *own = claude_lines([PROMPT, LOOK, ANSWER], tag="f", start=START + DAY)

    found = judged([*history, prompt, request(), *own])

    assert (found.tool_calls, bool(found.findings)) == (calls, asked_before)


def test_an_opencode_fork_holds_its_parent_s_messages(tmp_path):
    store = Store(tmp_path / "o.db").add([*LOOP, PROMPT, ANSWER])
    store.db.execute(f"UPDATE session SET time_created = {START + 6 * STEP}")
    assert report(store).tool_calls == 4

    store.db.execute("UPDATE session SET title = 'Fix it (fork #1)'")

    assert (report(store).state, report(store).tool_calls) == ("healthy", 0)


@pytest.mark.parametrize(("suffix", "pack"), [("zst", zstd.compress), ("gz", gzip.compress)])
def test_a_compressed_rollout_is_read_and_a_cut_one_refused(tmp_path, suffix, pack):
    plain = write_codex(tmp_path, LOOP)
    expected, text = report(plain), plain.read_bytes()
    packed = plain.rename(tmp_path / f"renamed.jsonl.{suffix}")
    packed.write_bytes(pack(text[:500]) + pack(text[500:]))

    assert report(tmp_path, sessions=[UUID]).findings == expected.findings

    packed.write_bytes(packed.read_bytes()[:-20])
    with pytest.raises(BadInput, match="compressed, and cut short"):
        report(packed)


@pytest.mark.parametrize("lines", [claude_lines, codex_lines, pi_lines, gemini_lines])
@pytest.mark.parametrize("slurped", [True, False])
def test_a_transcript_that_went_through_jq_reads_the_same(judged, tmp_path, lines, slurped):
    documents = [lines(LOOP)] if slurped else lines(LOOP)
    (tmp_path / "jq.json").write_text("\n".join(json.dumps(each, indent=2) for each in documents))

    assert report(tmp_path / "jq.json").findings == judged(lines(LOOP)).findings != ()


def test_a_line_past_the_limit_is_skipped_as_damage(judged, monkeypatch):
    monkeypatch.setattr(files, "LONGEST_LINE", 5000)

    found = judged(claude_lines([PROMPT, Step("reply", "long " * 90_000), *LOOP]))

    assert (found.damaged_records, found.patterns) == (1, ("doom_loop",))


def sample_labels():
    path = SHARED / "stores" / "agents" / "expected.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()]


@needs_shared
def test_the_stores_that_real_agents_wrote_are_judged_as_labelled():
    for label in sample_labels():
        path, now = SHARED / "stores" / "agents" / label["path"], label["now"]
        found = report(path, sessions=[label["session"]], now=datetime.fromisoformat(now))

        assert not found.damaged_records, label
        if label["truth"] == "stalled":
            assert found.stalled, label
            assert found.patterns[0] in label["pattern"], label
        elif label["truth"] != "undecidable":
            assert not found.stalled, label


@needs_shared
def test_the_stores_of_the_fault_reports_are_judged_as_expected():
    folder = SHARED / "faults" / "reports"
    cases = map(json.loads, (folder / "expected.jsonl").read_text().splitlines())
    for case in (case for case in cases if case["command"].startswith("repacket stall")):
        now = datetime.fromisoformat(case["command"].split()[-1])
        found = reports(folder / case["file"], now=now)
        stalled = [each for each in found if each.stalled]
        got = {"stalled": bool(stalled), "exit": int(bool(stalled))}
        got |= {"patterns": list(found[0].patterns), "stalled_sessions": len(stalled)}
        got["burnt_tokens"] = sum(each.burnt.tokens for each in found)

        assert got.items() >= case["expected"].items(), case["file"]
