"""The model of progress, as every format that can show a case shows it."""

import json
from dataclasses import replace
from datetime import timedelta

import pytest

from repacket.evidence.sessions.figures import Figures
from repacket.evidence.sessions.thresholds import Thresholds
from tests.evidence.sessions import opencode_store, transcripts
from tests.evidence.sessions.script import (
    ABORT,
    ANSWER,
    COMPACTION,
    CONTINUE,
    EMPTY,
    ERROR,
    HANG,
    NUDGE,
    PROMPT,
    START,
    STEP,
    Run,
    Step,
    moment,
    report,
    reports,
    run,
)
from tests.evidence.sessions.transcripts import codex_lines, write_lines

MINUTE = 60_000
LOOK, STATUS = run("cat a.py"), run("deployctl status")
WRITERS = {
    "opencode": opencode_store.write_database,
    "claude": transcripts.write_claude,
    "codex": transcripts.write_codex,
    "pi": transcripts.write_pi,
    "gemini": transcripts.write_gemini,
}


@pytest.fixture(params=WRITERS)
def judged(request, tmp_path):
    return lambda *steps, **options: report(WRITERS[request.param](tmp_path, steps), **options)


def after(minutes, step):
    return replace(step, pause=minutes * MINUTE)


def test_answers_to_the_harness_are_no_progress(judged):
    found = judged(PROMPT, LOOK, ANSWER, *[NUDGE, ANSWER] * 7)

    assert (found.patterns, found.findings[0].count) == (("empty_reasoning_loop",), 8)
    assert found.last_progress_at < moment(START + 3 * STEP)


def test_an_answer_to_the_harness_does_not_break_a_loop_of_calls(judged):
    assert judged(PROMPT, *[LOOK, ANSWER, NUDGE] * 5, LOOK, ANSWER).patterns == ("doom_loop",)


@pytest.mark.parametrize(
    "steps",
    [
        [ANSWER, NUDGE, ANSWER, NUDGE, ANSWER],
        [s for n in range(8) for s in (ANSWER, NUDGE, run(f"edit {n}"))] + [ANSWER],
        [LOOK, EMPTY, NUDGE, ANSWER],
        [ANSWER, NUDGE, EMPTY],
    ],
    ids=["two refusals", "work between", "an answer at the second try", "nothing to add"],
)
def test_a_nudge_that_leads_somewhere_is_healthy(judged, steps):
    assert judged(PROMPT, *steps).state == "healthy"


def test_a_person_s_answered_prompt_ends_the_harness_s_loop(judged):
    found = judged(PROMPT, ANSWER, *[NUDGE, ANSWER] * 7, CONTINUE, ANSWER)

    assert found.recovered == ("empty_reasoning_loop",)


def test_a_slow_stop_hook_is_a_nudge_and_a_slow_unsigned_prompt_a_schedule(tmp_path):
    steps = [PROMPT, ANSWER, *[after(10, NUDGE), ANSWER] * 7]

    assert report(transcripts.write_claude(tmp_path, steps)).stalled
    assert report(transcripts.write_pi(tmp_path, steps)).state == "healthy"


@pytest.mark.parametrize("form", ["opencode", "claude"])
def test_answers_between_compactions_are_no_progress(tmp_path, form):
    steps = [PROMPT, LOOK, *[COMPACTION, ANSWER] * 3]

    assert report(WRITERS[form](tmp_path, steps)).patterns == ("overflow_loop",)


def stamped(command, outputs):
    """Each output has a time and an id of its own."""
    return [
        run(command, f"10:00:{n:02} job 5f5e226f-e38a-4b21-80e1-{n:012}: {output}")
        for n, output in enumerate(outputs)
    ]


@pytest.mark.parametrize("period", [2, 5, 20])
def test_a_cycle_of_one_command_s_outputs_is_seen_past_ids_and_times(judged, period):
    steps = stamped("./rotate", [f"on node {n}" for n in range(period)] * 3)

    (finding,) = judged(PROMPT, *steps, ABORT, thresholds=Thresholds(longest_cycle=20)).findings

    assert (finding.pattern, finding.cycle) == ("alternating_loop", period)


@pytest.mark.parametrize(
    ("failing", "patterns"), [([1, 2] * 3, ("alternating_loop",)), ([1, 2, 1, 3, 1, 4], ())]
)
def test_an_edit_and_its_undoing_are_a_cycle_only_if_the_results_come_round(
    judged, failing, patterns
):
    checks = stamped("make check", [f"test {n} fails" for n in failing])
    edits = [run("git stash"), run("git stash pop")] * 3
    steps = [step for pair in zip(edits, checks, strict=True) for step in pair]

    assert judged(PROMPT, *steps, ABORT).patterns == patterns


@pytest.mark.parametrize(
    ("reply", "patterns"),
    [
        (Step("reply", "I will look once more. " * 100), ("output_length",)),
        (Step("reply", "The first half", finish="length"), ()),
    ],
    ids=["a runaway", "a long answer"],
)
def test_an_abort_of_the_harness_s_next_request_clears_all_but_a_runaway(judged, reply, patterns):
    assert judged(PROMPT, reply, NUDGE, ABORT).patterns == patterns


def test_calls_at_a_pace_are_polls(judged):
    assert judged(PROMPT, *[after(5, STATUS)] * 6, ABORT).state == "healthy"


def test_a_poll_that_fails_at_a_pace_is_no_cascade(judged):
    down = after(5, run("curl -f localhost", "refused", "failed"))

    assert judged(PROMPT, *[down] * 6, ABORT).state == "healthy"


@pytest.mark.parametrize(
    "poll", [[after(10, STATUS)], [STATUS, after(10, run("sleep 600"))]], ids=["paced", "sleeps"]
)
def test_waiting_has_a_bound(judged, poll):
    (finding,) = judged(PROMPT, *poll * 9, ABORT).findings

    assert (finding.pattern, finding.state, finding.waiting) == ("doom_loop", "stalled", True)


def test_the_bound_is_a_setting(judged):
    limits = Thresholds(waiting_minutes=120)

    assert not judged(PROMPT, *[after(10, STATUS)] * 9, ABORT, thresholds=limits).stalled


def test_a_long_wait_that_brings_news_is_healthy(judged):
    steps = [after(10, run("deployctl status", f"{n // 3} of 5 up")) for n in range(15)]

    assert judged(PROMPT, *steps, ABORT).state == "healthy"


@pytest.mark.parametrize(
    ("command", "output", "stalled"),
    [
        ("grep -rn old{} src", "", False),
        ("cd src && git grep old{} 2>&1", "", False),
        ("cat a | rg -c old{}", "", False),
        ("LC_ALL=C grep old{} a", "", False),
        ("env A='b c' timeout 5s rg old{}", "", False),
        ("ls | xargs -n 1 grep -q old{} && echo found", "", False),
        ("command -v tool{}", "", False),
        ("TOOL=grep ./check {}", "", True),
        ("grep old{} absent", "grep: absent: No such file", True),
        ("./check {}", "", True),
    ],
)
def test_a_search_that_finds_nothing_has_not_failed(judged, command, output, stalled):
    searches = [run(command.format(n), output, "failed") for n in range(6)]

    assert judged(PROMPT, *searches, ABORT).patterns == ("retry_cascade",) * stalled


@pytest.mark.parametrize(
    ("command", "output", "stalled"),
    [
        ("diff -u want{} got", "--- want\n+++ got\n@@ -1 +1 @@\n" + "-old\n" * 200, False),
        ("diff <(sort a{}) <(sort b)", "2,3d1\n< pear", False),
        ("cmp a{} b", "a b differ: byte 4, line 1", False),
        ("git diff --quiet v{}", "", False),
        ("[ $(wc -l < a) -gt {} ] && echo long", "", False),
        ("diff absent{} b", "diff: absent: No such file or directory", True),
        ("make t{} && git diff --exit-code", "make: *** Error 1", True),
        ("diff a b; ./check {}", "@@ -1 +1 @@\n-old", True),
        ("bin/test {}", "", True),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_comparison_that_says_no_has_not_failed(judged, command, output, stalled):
    comparisons = [run(command.format(n), output, "failed") for n in range(6)]

    assert judged(PROMPT, *comparisons, ABORT).patterns == ("retry_cascade",) * stalled


@pytest.mark.parametrize(
    ("output", "stalled"),
    [
        ("packed\n" + "c0ffee{0}a" * 4 + "  dist/app.tar", False),
        ("MD5 (app.tar) = " + "c0ffee{0}a" * 4, False),
        ("5f5e226f-e38a-4b21-80e1-00000000000{}", False),
        ("/tmp/tmp.Zk3PqLw0a{}", False),
        ("10:00:0{}", True),
        ("upload refused\n5f5e226f-e38a-4b21-80e1-00000000000{}", True),
        ("no lock in /var/tmp.Zk3PqLw0a{}", True),
        ("cannot open /tmp/tmpw_x81k{}z/a.db", True),
        ("cannot open /tmp/pytest-of-ci/pytest-{}/a.db", True),
        ("cannot open /tmp/build-xQ7b{}k/a.db", True),
        ("wrote /tmp/frame-00000{}.png", False),
    ],
)
def test_an_id_or_a_temporary_name_is_news_only_if_it_is_the_result(
    judged, monkeypatch, output, stalled
):
    monkeypatch.setattr(Run, "printed", property(lambda self: self.output))
    steps = [run("./step", output.format(n)) for n in range(5)]

    assert judged(PROMPT, *steps, ABORT).patterns == ("doom_loop",) * stalled


def test_a_cycle_of_eight_calls_is_a_loop(judged):
    (finding,) = judged(PROMPT, *[run(f"cat {n}") for n in range(8)] * 3, ABORT).findings

    assert (finding.pattern, finding.cycle) == ("alternating_loop", 8)


def test_the_same_result_from_new_arguments_is_healthy(judged):
    steps = [run(f"./fuzz --seed {n}", "all 40 cases passed") for n in range(12)]

    assert judged(PROMPT, *steps, ABORT).state == "healthy"


CALL_JSON = '{"name": "read", "arguments": {"path": "a.py"}}'


@pytest.mark.parametrize(
    ("text", "state"),
    [
        (f"I will look.\n<tool_call>{CALL_JSON}</tool_call>\n", "stalled"),
        ("<function=read>\n<parameter=path>a.py</parameter>\n</function>", "stalled"),
        (f"[TOOL_CALLS][{CALL_JSON}]", "stalled"),
        (CALL_JSON, "unknown"),
        (f"Next:\n```json\n{CALL_JSON}\n```", "unknown"),
        (f"It looks like this:\n```\n<tool_call>{CALL_JSON}</tool_call>\n```", "healthy"),
        (f"The parser now takes <tool_call>{CALL_JSON}</tool_call> too.", "healthy"),
        ("<function>main</function>", "healthy"),
        ('{"name": "shop", "version": "1.0"}', "healthy"),
    ],
)
def test_a_call_that_is_written_as_text_is_no_answer(judged, text, state):
    found = judged(PROMPT, LOOK, Step("reply", text))

    assert (found.state, found.patterns) == (state, ("incomplete_stream",) * (state == "stalled"))


def test_a_written_call_that_is_then_made_is_healthy(judged):
    written = Step("reply", f"<tool_call>{CALL_JSON}</tool_call>")

    assert judged(PROMPT, written, NUDGE, LOOK, ANSWER).state == "healthy"


def test_a_session_that_ends_on_an_error_counts_against_its_model(judged):
    found = judged(PROMPT, LOOK, ERROR)

    assert found.patterns == ("provider_failure",)
    assert [(r.model, t.stalled) for r, t in Figures.of([found]).worst_routes()] == [("big", 1)]


@pytest.mark.parametrize(("errors", "stalled"), [(1, False), (3, True)])
def test_an_abort_clears_one_error_and_not_a_run(judged, errors, stalled):
    assert judged(PROMPT, LOOK, *[ERROR, CONTINUE] * errors, ABORT).stalled is stalled


def test_an_agent_that_retries_is_given_time_to(tmp_path):
    path, failed = transcripts.write_pi(tmp_path, [PROMPT, ERROR]), moment(START + STEP)

    assert report(path, now=failed + timedelta(seconds=30)).state == "working"
    assert report(path, now=failed + timedelta(minutes=3)).patterns == ("provider_failure",)


def test_a_session_that_ends_on_one_empty_reply_did_not_finish(judged):
    assert judged(PROMPT, LOOK, EMPTY).patterns == ("empty_completion_loop",)


def test_silence_after_a_result_is_a_stall(judged):
    found = judged(PROMPT, LOOK)

    assert (found.patterns, found.findings[0].route.model) == (("no_terminal_event",), "big")


@pytest.mark.parametrize("form", ["opencode", "pi"])
def test_a_call_that_never_came_is_a_broken_reply(tmp_path, form):
    steps = [PROMPT, Step("reply", "I will look.", finish="continues")]

    (finding,) = report(WRITERS[form](tmp_path, steps)).findings

    assert (finding.pattern, finding.lost_call) == ("incomplete_stream", True)


@pytest.mark.parametrize(
    ("text", "patterns"),
    [
        ("First. " + "I should read that again. " * 90, ("output_length",)),
        ("".join(f"| row {n} | passed |\n" for n in range(300)), ()),
        ("Done.\n" + "=" * 3000, ()),
    ],
    ids=["runaway", "table", "rule"],
)
def test_a_reply_that_repeats_itself_is_no_answer(judged, text, patterns):
    assert judged(PROMPT, LOOK, Step("reply", text)).patterns == patterns


def waits_for_agent(times):
    lines = codex_lines([PROMPT, *[after(3, run("wait", "timed out"))] * times, ABORT], "top")
    for number, line in enumerate(lines):
        if line["payload"].get("name"):
            arguments = json.dumps({"timeout_ms": 1000 * number})
            line["payload"] |= {"name": "wait_agent", "arguments": arguments}
    return lines


@pytest.mark.parametrize(
    ("waits", "child", "pattern"),
    [
        (5, [LOOK, ANSWER], "doom_loop"),
        (2, [LOOK, ANSWER], None),
        (30, [*(after(10, run(f"cat {n}")) for n in range(9)), ANSWER], None),
        (5, [HANG], "no_terminal_event"),
    ],
    ids=["ended", "just ended", "long at work", "hung"],
)
def test_waiting_ends_when_the_child_does(tmp_path, waits, child, pattern):
    write_lines(tmp_path / "a.jsonl", waits_for_agent(waits))
    write_lines(tmp_path / "b.jsonl", codex_lines([PROMPT, *child], "kid", parent_thread_id="top"))

    parent, _ = reports(tmp_path)

    assert parent.patterns == ((pattern,) if pattern else ())


def test_a_person_who_stops_a_parent_stops_its_child(tmp_path):
    store = opencode_store.Store(tmp_path / "o.db").add([PROMPT, HANG, ABORT], "ses_top")
    store.add([PROMPT, HANG], "ses_kid", "ses_top", start=START + 1)

    assert [each.state for each in reports(store)] == ["healthy", "healthy"]
