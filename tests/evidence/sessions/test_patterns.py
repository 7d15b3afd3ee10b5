"""Each pattern, its near misses and its way out, in every format that can show it."""

import pytest

from repacket.evidence.sessions.thresholds import Thresholds
from tests.evidence.sessions import opencode_store, t3_store, transcripts
from tests.evidence.sessions.script import (
    ABORT,
    ANSWER,
    COMPACTION,
    CONTINUE,
    CUT,
    EMPTY,
    ERROR,
    HANG,
    PROMPT,
    QUESTION,
    SECRET,
    SOON,
    THINK,
    TOO_LONG,
    Run,
    Step,
    deny,
    fail,
    report,
    run,
    together,
)

WRITERS = {
    "opencode-db": opencode_store.write_database,
    "opencode-export": opencode_store.write_export,
    "opencode-reply": opencode_store.write_reply,
    "opencode-v2": opencode_store.write_v2,
    "claude": transcripts.write_claude,
    "codex": transcripts.write_codex,
    "pi": transcripts.write_pi,
    "gemini": transcripts.write_gemini,
    "t3-v2": t3_store.write_v2,
    "t3-v1": t3_store.write_v1,
}
OPENCODE = [name for name in WRITERS if name.startswith("opencode")]
ALL = list(WRITERS)
COMPACTING = [name for name in WRITERS if name != "gemini"]
NOT_T3 = [name for name in WRITERS if not name.startswith("t3")]

SAME, OTHER, SLEEP = run("make test"), run("cat a.py"), run("sleep 5")
FAILS = [fail(f"cat {n}.py") for n in range(5)]
DENIALS = [deny(f"git push {n}") for n in range(3)]
FIVE = [run(f"cat {n}.py") for n in range(5)]
LONG = "x" * 5000
FAILED = ("retry_cascade", "provider_failure")
MUTE = Step("reply", thinks=True)

# pattern: (the steps after the prompt, the formats that record it)
STALLS = {
    "doom_loop": ([OTHER, *[SAME] * 4], ALL),
    "doom_loop, though the script's name says sleep": ([run("./sleepy.sh")] * 4, ALL),
    "doom_loop, though the timings differ": (
        [run("make", f"ok in 0.{n}s") for n in range(4)],
        ALL,
    ),
    "doom_loop, though each result has a new id": (
        [
            run("post", f"sent as om_{n}f3a9c1d20b7e5a4, 7c9e6679-7425-40de-944b-e07fc1f90ae{n}")
            for n in range(4)
        ],
        ALL,
    ),
    "doom_loop, though each result has the time": (
        [run("check", f"log\n2026-09-21T14:1{n}:20.{n}Z not ready, pid 41{n}") for n in range(4)],
        ALL,
    ),
    "doom_loop, of a search that finds nothing": (
        [Step("reply", runs=(Run("grep x a", "", "failed"),), finish="continues")] * 4,
        ALL,
    ),
    "alternating_loop": ([SAME, OTHER] * 3, ALL),
    "alternating_loop, of five calls": (FIVE * 3 + FIVE[:2], ALL),
    "permission_deadlock": (DENIALS, ALL),
    "retry_cascade": (FAILS, ALL),
    "retry_cascade, with waits between": ([s for each in FAILS for s in (each, SLEEP)], ALL),
    "empty_completion_loop": ([EMPTY, CONTINUE, EMPTY, CONTINUE, EMPTY, CONTINUE], ALL[:-1]),
    "empty_completion_loop, of thought alone": ([MUTE, CONTINUE] * 3, NOT_T3),
    "empty_reasoning_loop": ([OTHER, *[THINK] * 6], NOT_T3),
    "overflow_loop": ([OTHER, COMPACTION] * 3, COMPACTING),
    "output_length": ([TOO_LONG, CONTINUE], [*OPENCODE, "claude", "pi"]),
    "incomplete_stream": ([CUT, CONTINUE], [*OPENCODE, "t3-v2"]),
}
HEALTHY = {
    "three of the same call": [SAME] * 3,
    "the same call with new results": [run("tail log", str(n)) for n in range(6)],
    "arguments that differ only at their end": [run(f"echo {LONG}{n}") for n in range(6)],
    "results that differ only at their end": [run("cat log", f"{LONG}{n}") for n in range(6)],
    "polls with waits between": [SAME, SLEEP] * 6,
    "polls that wait first": [run("sleep 30 && cat status")] * 6,
    "the same call for each of four prompts": [SAME, ANSWER, PROMPT] * 4,
    "a cycle run twice": [SAME, OTHER] * 2,
    "edits between runs of one test": [s for n in range(6) for s in (run(f"edit {n}"), SAME)],
    "a count that goes up beside a time": [run("status", f"14:1{n}:20 {n} done") for n in range(6)],
    "a long number that goes up": [run("du", f"{40_000_000 + n} bytes") for n in range(6)],
    "two denials": DENIALS[:2],
    "four failures, a success and four more": [*FAILS[:4], OTHER, *FAILS[:4]],
    "two empty replies": [EMPTY, CONTINUE, EMPTY, CONTINUE],
    "two turns that end in thought alone": [MUTE, CONTINUE] * 2,
    "five turns of thought": [THINK] * 5,
    "checks that are watched": [run("gh pr checks 7 --watch")] * 6,
    "a long chat": [ANSWER, PROMPT] * 8,
    "compactions with new work between": [s for each in FIVE for s in (each, COMPACTION)],
    "an error that was shown": [OTHER, ERROR, CONTINUE],
}
STALL_CASES = [(name, form) for name, (_, forms) in STALLS.items() for form in forms]


@pytest.mark.parametrize(("name", "form"), STALL_CASES)
def test_a_stall_is_named_and_an_abort_does_not_clear_it(tmp_path, name, form):
    found = report(WRITERS[form](tmp_path, [PROMPT, *STALLS[name][0], ABORT]))

    assert (found.state, found.patterns) == ("stalled", (name.partition(",")[0],))
    assert SECRET not in found.model_dump_json()


@pytest.mark.parametrize(("name", "form"), STALL_CASES)
def test_a_session_that_got_out_has_recovered(tmp_path, name, form):
    found = report(WRITERS[form](tmp_path, [PROMPT, *STALLS[name][0], run("fix"), ANSWER]))

    assert (found.state, found.recovered) == ("recovered", (name.partition(",")[0],))
    assert found.burnt.tokens == 0


@pytest.mark.parametrize("form", COMPACTING)
@pytest.mark.parametrize("name", ["doom_loop", "alternating_loop", "overflow_loop"])
def test_turning_down_a_loop_s_next_call_does_not_clear_it(tmp_path, name, form):
    found = report(WRITERS[form](tmp_path, [PROMPT, *STALLS[name][0], deny("make test"), ABORT]))

    assert found.patterns == (name,)


@pytest.mark.parametrize("form", ALL)
@pytest.mark.parametrize("name", HEALTHY)
@pytest.mark.parametrize("end", [ANSWER, ABORT], ids=["answered", "aborted"])
def test_a_near_miss_is_healthy(tmp_path, name, form, end):
    found = report(WRITERS[form](tmp_path, [PROMPT, run("ls"), *HEALTHY[name], end]))

    assert (found.state, found.findings) == ("healthy", ())


@pytest.mark.parametrize("form", ALL)
@pytest.mark.parametrize(
    ("step", "pattern"), [(HANG, "no_terminal_event"), (QUESTION, "orphan_ask")]
)
def test_silence_is_a_stall_only_once_it_is_long(tmp_path, form, step, pattern):
    store = WRITERS[form](tmp_path, [PROMPT, OTHER, step])

    assert report(store, now=SOON).state == "working"
    assert report(store).patterns == (pattern,)


@pytest.mark.parametrize("form", NOT_T3)
@pytest.mark.parametrize("outcome", ["failed", "denied"])
def test_calls_sent_side_by_side_are_one_try(tmp_path, form, outcome):
    batch = together(*(Run(f"cat {n}", outcome=outcome) for n in range(6)))

    found = report(WRITERS[form](tmp_path, [PROMPT, batch, ABORT]))

    assert (found.tool_calls, found.findings) == (6, ())


@pytest.mark.parametrize("form", NOT_T3)
def test_a_finding_gives_its_cost_once(tmp_path, form):
    found = report(WRITERS[form](tmp_path, [PROMPT, OTHER, *[fail("make")] * 6, ABORT]))

    assert found.patterns == ("doom_loop", "retry_cascade")
    assert (found.burnt.input_tokens, found.burnt.output_tokens) == (6000, 180)
    assert (found.findings[0].count, found.findings[0].route.model) == (6, "big")


def test_a_loop_that_is_still_going_round_is_a_stall(tmp_path):
    store = opencode_store.write_export(
        tmp_path, [PROMPT, *[SAME] * 4, run("make test", outcome="open")]
    )

    assert report(store, now=SOON).patterns == ("doom_loop",)


def test_a_session_that_is_trying_something_new_is_neither_stalled_nor_recovered(tmp_path):
    store = opencode_store.write_export(tmp_path, [PROMPT, *FAILS, HANG])

    assert (report(store, now=SOON).state, report(store, now=SOON).recovered) == ("working", ())
    assert report(store).patterns == ("retry_cascade", "no_terminal_event")


def test_a_pattern_that_came_back_is_not_listed_as_recovered(tmp_path):
    found = report(
        opencode_store.write_export(tmp_path, [PROMPT, *[SAME] * 4, *[OTHER] * 4, ABORT])
    )

    assert (found.patterns, found.recovered) == (("doom_loop",), ())
    assert [finding.state for finding in found.findings] == ["stalled", "recovered"]


def test_a_failed_turn_that_restarts_and_replays_its_calls_is_told(tmp_path):
    steps = [PROMPT, SAME, OTHER, ERROR, SAME, OTHER, CUT, ABORT]

    (finding,) = report(opencode_store.write_export(tmp_path, steps)).findings

    assert (finding.pattern, finding.state) == ("incomplete_stream", "stalled")
    assert (finding.replayed_calls, finding.restarts) == (2, 1)


@pytest.mark.parametrize(("again", "replayed"), [([FIVE[1]], 0), (FIVE[1:3], 2), (FIVE[:1], 1)])
def test_only_a_turn_s_first_or_last_calls_make_a_replay(tmp_path, again, replayed):
    found = report(transcripts.write_pi(tmp_path, [PROMPT, *FIVE[:3], ERROR, *again, ANSWER]))

    assert sum(finding.replayed_calls for finding in found.findings) == replayed
    assert found.recovered == ("incomplete_stream",) * bool(replayed)


@pytest.mark.parametrize("form", NOT_T3)
@pytest.mark.parametrize(("tries", "patterns"), [(4, FAILED[1:]), (5, FAILED)])
def test_requests_that_fail_prompt_after_prompt_are_a_cascade(tmp_path, form, tries, patterns):
    steps = [PROMPT, ANSWER, *[CONTINUE, ERROR] * tries]

    assert report(WRITERS[form](tmp_path, steps)).patterns == patterns


@pytest.mark.parametrize("form", [*OPENCODE, "claude", "pi"])
def test_thought_that_goes_on_with_no_prompt_is_not_an_empty_reply(tmp_path, form):
    assert report(WRITERS[form](tmp_path, [PROMPT, *[MUTE] * 5, ANSWER])).findings == ()


def test_retries_that_never_get_through_are_a_cascade(tmp_path):
    assert report(transcripts.write_pi(tmp_path, [PROMPT, *[ERROR] * 5])).patterns == FAILED
    assert report(transcripts.write_pi(tmp_path, [PROMPT, *[ERROR] * 5, ANSWER])).state == "healthy"


def test_thresholds_move_the_line(tmp_path):
    store = opencode_store.write_export(tmp_path, [PROMPT, *[SAME] * 3, ABORT])

    assert report(store, thresholds=Thresholds(identical_calls=3)).patterns == ("doom_loop",)
