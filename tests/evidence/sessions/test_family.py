"""What child sessions show of their parent."""

import pytest

from tests.evidence.sessions import t3_store
from tests.evidence.sessions.opencode_store import Store
from tests.evidence.sessions.script import (
    ANSWER,
    HANG,
    LATER,
    PROMPT,
    QUESTION,
    START,
    STEP,
    report,
    reports,
    run,
)
from tests.evidence.sessions.transcripts import UUID, claude_lines, codex_lines, write_lines

CHILD_START = START + 2 * STEP


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "opencode.db")


def test_a_grandchild_s_question_holds_up_the_named_session(store):
    store.add([PROMPT, HANG], "ses_top").add([PROMPT, ANSWER], "ses_other")
    store.add([PROMPT, HANG], "ses_mid", "ses_top", start=CHILD_START)
    store.add([PROMPT, QUESTION], "ses_low", "ses_mid", start=CHILD_START + 2 * STEP)

    found = report(store, sessions=["ses_top"])

    assert (found.patterns, found.findings[0].child) == (("orphan_ask",), "ses_low")


def test_a_parent_whose_child_is_at_work_is_at_work(store):
    just_now = int(LATER.timestamp() * 1000) - 3 * STEP
    store.add([PROMPT, HANG], "ses_top").add([PROMPT, HANG], "ses_kid", "ses_top", start=just_now)

    assert [each.state for each in reports(store)] == ["working", "working"]


def test_a_parent_that_went_on_is_not_stalled_but_shows_its_child(store):
    store.add([PROMPT, *(run(f"cat {n}") for n in range(5)), ANSWER], "ses_top")
    store.add([PROMPT, QUESTION], "ses_kid", "ses_top", start=CHILD_START)

    found = report(store, sessions=["ses_top"])

    assert (found.stalled, found.recovered) == (False, ())
    assert [(each.child, each.state) for each in found.findings] == [("ses_kid", "background")]


def test_sessions_that_name_each_other_as_parent_are_still_read(store):
    store.add([PROMPT, ANSWER], "ses_a", "ses_b").add([PROMPT, ANSWER], "ses_b", "ses_a")

    assert len(reports(store)) == 2


@pytest.mark.parametrize("place", ["inline", "own file"])
def test_a_claude_subagent_is_a_session_of_its_own(tmp_path, place):
    main = claude_lines([PROMPT, HANG])
    loop = [PROMPT, *[run("ls")] * 4]
    if place == "inline":
        main += claude_lines(loop, tag="s", start=CHILD_START, isSidechain=True)
    else:
        side = claude_lines(loop, tag="s", start=CHILD_START, isSidechain=True, agentId="s0")
        write_lines(tmp_path / UUID / "subagents" / "agent-s0.jsonl", side)
    write_lines(tmp_path / f"{UUID}.jsonl", main)

    found = report(tmp_path, sessions=[UUID])

    assert (found.tool_calls, found.patterns) == (1, ("doom_loop",))
    assert found.findings[0].child == "agent-s0"


def test_codex_descendants_are_found_in_a_folder(tmp_path):
    write_lines(tmp_path / "a.jsonl", codex_lines([PROMPT, HANG], "top"))
    write_lines(tmp_path / "b.jsonl", codex_lines([PROMPT, HANG], "mid", parent_thread_id="top"))
    source = {"subagent": {"thread_spawn": {"parent_thread_id": "mid"}}}
    write_lines(tmp_path / "c.jsonl", codex_lines([PROMPT, QUESTION], "leaf", source=source))

    assert report(tmp_path, sessions=["top"]).findings[0].child == "leaf"


def test_a_t3_subagent_s_ask_holds_up_its_parent(tmp_path):
    t3_store.write_v2(tmp_path, [PROMPT], "top")
    path = t3_store.write_v2(tmp_path, [PROMPT, QUESTION], "kid")
    spawn = t3_store.item("top", 0, START + 1, "subagent", "running", childThreadId="kid")
    t3_store.insert(path, t3_store.V2 + "turn_items", [spawn])

    assert report(path, sessions=["top"]).patterns == ("orphan_ask",)
