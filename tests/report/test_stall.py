import re

import pytest

from repacket.evidence.sessions.pasted import pasted_reports
from repacket.queue.base import WorkerClaim
from repacket.report.stall import held_task_evidence, store_evidence
from tests.evidence.sessions.opencode_store import NO_MESSAGE, WORK, Store
from tests.evidence.sessions.script import (
    ABORT,
    ANSWER,
    HANG,
    LATER,
    PROMPT,
    SECRET,
    START,
    fail,
    reports,
)

LOOP = [PROMPT, *[fail("make")] * 9, ABORT]


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "opencode.db", routes=True)


def evidence(store, named=(), source="store"):
    return store_evidence(reports(store, sessions=named), source=source, named=named)


def everything(found):
    return "\n".join((found.summary, *found.lines, found.markdown))


def test_no_reports_are_no_evidence():
    assert store_evidence([], source="store", named=["ses_1"]) is None


def test_an_empty_completion_loop_is_told_with_its_rows_and_no_cause(store):
    store.add([PROMPT]).add_attempts([WORK, *[NO_MESSAGE] * 7], start=START - 1000)
    store.db.execute("UPDATE route_attempt SET time_ended = time_started")

    found = evidence(store, ["ses_1"])

    assert found.summary == (
        "Session ses_1: stalled since 2026-09-21 14:17:19 UTC: empty_completion_loop"
    )
    for words in (
        "7 attempts in a row recorded as success with no assistant message",
        "route_attempt rows 2, 3, 4, 5, 6, 7, 8",
        "median gap 4 min",
        "Last productive record: 1.",
        "770,028 tokens",
        "show work waiting",
        "look like cache keep-alives",
    ):
        assert words in " ".join(found.lines)
        assert words in found.markdown.replace("`", "")
    assert "tokens on `acme/big`" in found.markdown
    assert "!!!!]" in found.markdown
    assert "names no cause" in found.markdown


def test_rows_alone_cannot_rule_out_an_idle_session(store):
    found = evidence(store.add_attempts([NO_MESSAGE] * 3, gap=900), ["ses_1"])

    assert "cannot be ruled out" in found.markdown
    assert "look like cache keep-alives" not in found.markdown


def test_a_named_session_that_is_not_there_is_absent_not_healthy(store):
    found = evidence(store.add([PROMPT, ANSWER]), ["ses_1", "ses_gone"])

    assert found.summary == "Session ses_1: no stall found; 1 named session absent"
    assert "Absent from the records read: `ses_gone`" in found.markdown


def test_sessions_of_a_window_are_not_claimed_for_the_issue_and_have_a_control_group(store):
    store.add(LOOP, "ses_a").add([PROMPT, ANSWER], "ses_b")
    store.add([PROMPT, ANSWER], "ses_c", model="small")

    found = evidence(store)

    assert found.summary.startswith("1 of 3 sessions picked by time window stalled")
    assert "time window only" in found.lines[0]
    assert "| `acme/big` | 2 | 1 | 50.0% | 0 | 9,270 |" in found.markdown
    assert "| `acme/small` | 1 | 0 | 0.0% | 0 | 0 |" in found.markdown
    assert SECRET not in everything(found)
    assert store.path.name not in everything(found)


def test_pasted_reports_are_marked_wherever_they_show(store):
    found = store_evidence(reports(store.add(LOOP)), source="reporter", named=["ses_other"])

    for text in (found.summary, found.lines[0], found.markdown):
        assert text.startswith("Reporter-supplied")
    assert "may be unrelated" in found.markdown
    assert "absent" in found.summary


def test_one_session_in_two_stores_counts_once(store):
    twice = reports(store.add(LOOP)) * 2

    assert store_evidence(twice, source="store") == store_evidence(twice[:1], source="store")


def test_the_comment_stays_small_however_much_is_stalled(store):
    ids = [f"ses_{'x' * 110}{number:014}" for number in range(60)]
    for number, id in enumerate(ids):
        store.add(LOOP, id, model=f"{'m' * 70}{number}")

    found = evidence(store, [*ids, *(f"gone{id[4:]}" for id in ids)])

    assert len(found.markdown) < 8000
    assert "doom_loop" in found.markdown
    assert "more sessions, not shown" in found.markdown


@pytest.mark.parametrize("source", ["store", "reporter"])
def test_no_word_from_a_store_or_a_reporter_reaches_the_packet(store, source):
    store.add([PROMPT, *[fail("make")] * 9, HANG], "ses_CANARY", model="CANARY")
    store.add(LOOP, "ses_CANARY_child", "ses_CANARY", start=START + 1)
    store.add(LOOP, "ses_3b91c07d2ffe", start=START + 2)
    store.add(LOOP, "ses_3b91c07d2ffeCANARYDeleteIt", start=START + 3)
    text = "\n".join(each.model_dump_json() for each in reports(store))
    text = text.replace('"inverted_pair":null', '"inverted_pair":["CANARY","CANARY"]')
    planted = pasted_reports(re.sub("bash|prt|acme|opencode.db", "CANARY", text))

    for named in (["ses_CANARY"], ["ses_CANARY_absent", "ses_3b91c07d2ffe"], []):
        found = store_evidence(planted, source=source, named=named)

        assert "CANARY" not in " ".join(found.lines)
        assert "Session ses_3b91c07d2ffe (opencode): stalled" in " ".join(found.lines)
        assert "9 failed tool calls in a row." in " ".join(found.lines)
        assert "`CANARY`" in found.markdown

    claim = WorkerClaim(*["CANARY"] * 5, None, None, 1, None, False, None, None)
    for report in planted:
        held = held_task_evidence(claim, report, LATER, freed=False)

        assert "CANARY" not in " ".join(held.lines)
        assert "9 failed tool calls in a row." in " ".join(held.lines)
