import json
import runpy
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from repacket_packets.stall_text import StallReading, is_stall, read_stall
from repacket_packets.stall_text.features import title_and_blocks
from repacket_packets.stall_text.model import trained_models
from tests.packets.stall_text.scoring import f1, issues_in, share_of_patterns_right, written
from tests.support.shared import SHARED, needs_shared, shared_cases

TITLE = "Agent is stuck calling one tool"
REPORT = "It ran the same grep 80 times in a row, got the same result and never edited a file."
TRAINING = Path(__file__).parents[3] / "packets/training/stall_text/train.py"


def test_a_report_gives_its_pattern_session_and_window():
    session = "ses_4c1d9e07affeHq3Lw8ZkT0bVnm"

    reading = read_stall(TITLE, f"{REPORT}\n\n```\n2026-11-07T00:50Z to 01:45Z {session}\n```")

    assert (reading.stall, reading.patterns) == (True, ("doom_loop",))
    assert reading.session_ids == (session,)
    assert [moment.isoformat() for moment in reading.window] == [
        "2026-11-07T00:50:00+00:00",
        "2026-11-07T01:45:00+00:00",
    ]


def test_another_kind_of_issue_gives_its_session_but_no_pattern():
    session = "ses_4c1d9e07affeHq3Lw8ZkT0bVnm"

    reading = read_stall("Compaction summary has the wrong font", f"See {session}.")

    assert reading == StallReading(False, (), (session,), None)


def test_patterns_called_by_name_are_taken_as_said():
    reading = read_stall(TITLE, f"{REPORT} It may be an `orphan_ask` or a retry_cascade.")

    assert set(reading.patterns) == {"orphan_ask", "retry_cascade"}


@pytest.mark.parametrize(
    "text",
    [
        f"{TITLE}\n{REPORT}",
        f"# {TITLE}\n\n{REPORT}",
        f"\ufeff# {TITLE}\r\n\r\n{REPORT}\r\n",
        f"{TITLE}\n\n{REPORT}".upper(),
        f"{TITLE}\n\n{REPORT}".replace(" ", "\N{NO-BREAK SPACE}"),
        f"<!-- {'Please describe the bug. ' * 20}-->\n\n{TITLE}\n\n{REPORT}",
    ],
)
def test_the_title_may_stand_in_the_body(text):
    assert read_stall("", text) == StallReading(True, ("doom_loop",))


def test_a_first_line_is_a_title_even_with_no_blank_line_after_it():
    body = "A session that is stuck in a loop for hours needs its own colour."

    assert not is_stall("", f"Add a badge\n{body}")


def test_a_long_log_does_not_hide_the_report_after_it():
    log = "INFO service=bus type=message.part.updated publishing\n" * 1000

    assert is_stall("Problem", f"```\n{log}```\n\n{TITLE}. {REPORT}")


@pytest.mark.parametrize("wrapping", ["> {}", "<!-- {} -->", "```\n{}\n```", "- [x] {}"])
def test_words_that_are_not_the_authors_report_nothing(wrapping):
    said = f"{TITLE}. {REPORT}"

    assert is_stall("Problem with opencode", said)
    assert not is_stall("Problem with opencode", wrapping.format(said))


@pytest.mark.parametrize(
    ("stall", "look_alike"),
    [
        ("The agent is stuck for hours", "The ssh-agent is stuck for hours"),
        ("Claude hangs in the middle of a task", "The TUI hangs while scrolling"),
        ("Codex never finishes the task", "Codex finishes the task correctly"),
        ("The agent loops forever", "Add an option in case the agent loops forever"),
        ("Subagent freezes during a tool call", "Codex freezes on the loading screen"),
        ("Stalled subagent after compaction", "Stale subagent after compaction"),
        ("The agent stops in the middle of a task", "Agent hooks stop firing mid-session"),
        ("Agent stuck in a loop", "[Feature]: alert for an agent stuck in a loop"),
    ],
)
def test_a_few_words_tell_a_stall_from_its_look_alike(stall, look_alike):
    assert is_stall(stall, "")
    assert not is_stall(look_alike, "")


@pytest.mark.parametrize("heading", ["### {}\n\n", "**{}**\n"])
def test_a_form_is_read_for_its_answers_about_the_fault(heading):
    form = {
        "Which model were you using?": "big-one",
        "What happened?": "It sat idle. https://example.org/stuck",
        "Plugins": "loop-guard",
        "Shell tool never returns": "Twice today.",
        "Steps to reproduce": "_No response_",
        "Expected behaviour": "It goes on.\n\nAnd it finishes.",
        "Environment": f"Debian\n\n{REPORT}",
    }
    body = "\n\n".join(heading.format(question) + answer for question, answer in form.items())

    _, blocks = title_and_blocks(TITLE, body)

    assert blocks == ["It sat idle. ", "Shell tool never returns", "Twice today.", REPORT]


@pytest.mark.parametrize(
    ("title", "report", "stall"),
    [
        ("Trouble with Claude", f"{TITLE}. {REPORT}", True),
        ("Trouble with Claude", "The diff has the wrong colours.", False),
    ],
)
def test_a_form_on_one_line_is_read_like_any_other(title, report, stall):
    boxes = "- [x] I looked for other reports of this, open and closed, and found none " * 8
    form = f"### Checks {boxes}### What happened? {report} ### What did you expect? {REPORT}"

    assert title_and_blocks(title, form)[1] == ["Checks", report]
    assert is_stall(title, form) == stall


@given(st.text(), st.lists(st.sampled_from([*REPORT.split(), *"\n>`|", "<!--", "\ud800", "²"])))
def test_any_text_can_be_read(title, words):
    body = " ".join(words)

    reading = read_stall(title, body)

    assert reading.stall == is_stall(title, body)
    assert reading.stall or not reading.patterns


def test_model_written_issues():
    assert f1(written(), is_stall) >= 0.9
    assert share_of_patterns_right(written()) >= 0.75


def test_the_weights_are_those_that_training_gives():
    """An edit to the phrases, features or stalls needs a new run of train.py.

    The patterns' models show it, since they alone are fitted without the real issues.
    """
    training = runpy.run_path(str(TRAINING))

    for name, weights in training["pattern_models"](training["examples"]()).items():
        shipped = trained_models()[name]
        # Rounding, and the cut of small weights, can fall either way on another processor.
        gaps = [abs(weights.get(key, 0) - shipped.get(key, 0)) for key in {*weights, *shipped}]
        assert max(gaps) < 0.07, name


@needs_shared
def test_the_sample_issues():
    issues = shared_cases("stall-issues.jsonl")

    assert f1(issues, is_stall) >= 0.9
    for issue in issues:
        assert list(read_stall(issue["title"], issue["body"]).session_ids) == issue["session_ids"]


@needs_shared
def test_exits_and_lost_output_are_no_stalls_but_a_hang_beside_another_session_is():
    issues = issues_in(SHARED / "faults/stall-issues.jsonl")

    assert [is_stall(i["title"], i["body"]) for i in issues] == [i["stall"] for i in issues]


@needs_shared
def test_a_hook_that_keeps_a_session_from_ending_is_a_stall():
    issue = json.loads((SHARED / "faults/reports/stop-hook-text-a.json").read_bytes())

    assert is_stall(issue["title"], issue["body"])


@needs_shared
def test_issues_of_ordinary_libraries_are_no_stalls():
    assert [
        case["id"] for case in shared_cases("localise.jsonl") if is_stall("", case["text"])
    ] == []


@needs_shared
def test_the_founding_issue():
    payload = json.loads((SHARED / "queue/packets/11037-mistyped.json").read_bytes())["payload"]

    reading = read_stall(payload["issue"]["title"], payload["problem"])

    assert reading == StallReading(True, ("empty_completion_loop",))
