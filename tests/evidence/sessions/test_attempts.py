"""What `route_attempt` shows, alone and beside the session's messages."""

import pytest

from tests.evidence.sessions.opencode_store import FAILURE, MINUTES_4, NO_MESSAGE, WORK, Store
from tests.evidence.sessions.script import (
    ABORT,
    ANSWER,
    HANG,
    PROMPT,
    START,
    moment,
    report,
    reports,
    run,
)

SILENT = WORK | {"output_started": 0, "tokens_output": 2}
OVERFLOW = FAILURE | {"error_tag": "ContextOverflow"}
SUMMARY = {"tokens_output": 900}
AFTER_MESSAGES = START + MINUTES_4


@pytest.fixture
def rows_only(tmp_path):
    return Store(tmp_path / "opencode.db", sessions=False, routes=True)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "opencode.db", routes=True)


@pytest.mark.parametrize(
    ("rows", "pattern"),
    [
        ([NO_MESSAGE] * 3, "empty_completion_loop"),
        ([NO_MESSAGE] * 3 + [{"outcome": "interrupted"}], "empty_completion_loop"),
        ([NO_MESSAGE, {"outcome": "hedged-out"}] * 3, "empty_completion_loop"),
        ([NO_MESSAGE] * 3 + [SUMMARY], "empty_completion_loop"),
        ([SILENT] * 3, "empty_completion_loop"),
        ([FAILURE] * 3 + [{"outcome": "timeout"}] * 2, "retry_cascade"),
        ([OVERFLOW, SUMMARY] * 3, "overflow_loop"),
    ],
)
def test_rows_that_are_a_stall(rows_only, rows, pattern):
    assert report(rows_only.add_attempts([WORK, *rows])).patterns == (pattern,)


@pytest.mark.parametrize(
    "rows",
    [
        [NO_MESSAGE] * 2,
        [NO_MESSAGE, WORK] * 4,
        [WORK | {"tokens_output": 2}] * 5,
        [{"tokens_output": None}] * 5,
        [SUMMARY] * 3,
        [FAILURE] * 4,
        [FAILURE] * 9 + [WORK],
        [{"outcome": "resolution-failure"}] * 6,
        [{"outcome": "something-new"}] * 6,
        [OVERFLOW, SUMMARY, WORK] * 3,
        [NO_MESSAGE | {"session_id": None}] * 4,
    ],
)
def test_rows_that_are_none(rows_only, rows):
    assert report(rows_only.add_attempts([WORK, *rows])).state == "healthy"


def test_rows_of_different_sessions_make_no_streak(rows_only):
    rows_only.add_attempts([NO_MESSAGE | {"session_id": f"ses_{n % 3}"} for n in range(6)])

    assert [each.stalled for each in reports(rows_only)] == [False] * 3


def test_a_productive_row_after_the_streak_is_a_recovery(rows_only):
    found = report(rows_only.add_attempts([*[NO_MESSAGE] * 3, WORK]))

    assert (found.stalled, found.recovered) == (False, ("empty_completion_loop",))


def test_the_finding_holds_the_proof(rows_only):
    (finding,) = report(rows_only.add_attempts([WORK, WORK, *[NO_MESSAGE] * 20])).findings

    assert finding.record_ids == ("3", "4", "5", "6", "19", "20", "21", "22")
    assert (finding.count, finding.last_productive) == (20, "2")
    assert (finding.since, finding.median_gap_ms) == (moment(START + 2 * MINUTES_4), MINUTES_4)
    assert (finding.spend.tokens, finding.output_range) == (20 * 110_004, (4, 4))
    assert (finding.regular, finding.work_waiting) == (True, False)


@pytest.mark.parametrize("end", [ANSWER, ABORT])
def test_an_idle_session_kept_warm_is_healthy(store, end):
    store.add([PROMPT, run("ls"), end]).add_attempts([NO_MESSAGE] * 7, start=AFTER_MESSAGES)

    assert report(store).state == "healthy"


def test_a_prompt_after_an_idle_time_does_not_make_that_time_a_stall(store):
    later = AFTER_MESSAGES + 8 * MINUTES_4
    store.add([PROMPT, ANSWER]).add_attempts([NO_MESSAGE] * 7, start=AFTER_MESSAGES)
    store.db.execute("DELETE FROM session")
    store.add([PROMPT], start=later)

    assert report(store, now=moment(later + 1000)).state == "working"


@pytest.mark.parametrize("waiting", [PROMPT, HANG, run("ls")])
def test_the_same_rows_while_work_waits_are_a_certain_stall(store, waiting):
    store.add([PROMPT, ANSWER, PROMPT, waiting])
    store.add_attempts([NO_MESSAGE] * 7, start=AFTER_MESSAGES)

    finding = report(store).findings[0]

    assert (finding.pattern, finding.work_waiting) == ("empty_completion_loop", True)


def test_keep_alives_during_a_slow_tool_are_healthy(rows_only):
    slow = WORK | {"time_ended": START + 10 * MINUTES_4}

    assert report(rows_only.add_attempts([slow, *[NO_MESSAGE] * 5])).state == "healthy"
