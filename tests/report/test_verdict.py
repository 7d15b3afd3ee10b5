"""A plan in each place where it is shown: the comment, the terminal and the job summary."""

import re
from datetime import UTC, datetime

import click
import pytest

from repacket.queue.base import Delivery, Glance, LastReview, Record
from repacket.report.comment import render_comment
from repacket.report.summary import Summary
from repacket.report.terminal import result_lines
from repacket.results import Result
from repacket_packets.issue import IssueRef
from repacket_packets.plan import Plan, Question
from repacket_packets.task import Task
from tests.support.packets import FIX_CRITERIA, TRIAGE_CRITERIA, packet

REF = IssueRef("acme/app", 7)
FIX = "repacket issue acme/app#7 --as implementation"
OBJECTION = Plan(
    action="escalate",
    reason='A comment objects to a fix: "Leave this as it is"',
    readers=("the offline reader",),
    question=Question(
        text="Change code all the same?",
        command=FIX,
        reason="A comment objects to a fix.",
        quote="Leave this as it is",
        cause="objection",
    ),
)
FIRST_RELEASE = Plan.model_validate(
    {
        "action": "escalate",
        "reason": "The risk is high.",
        "question": {"text": "Is this a fix?", "command": FIX},
    }
)
BEFORE = packet(acceptance=list(TRIAGE_CRITERIA), tests=["The verdict is posted"])
REPAIR = Plan(action="requeue", reason="Filed again.", repaired=packet(repacket={"depth": 1}))


def comment(plan, answer=None):
    delivery = Delivery(issue=REF, version=1, relabel=False)
    live = [Glance(1, "blocked", "triage", None, "general", True, *REF, (), "print")]
    if plan.question:
        delivery.reviews = {1: LastReview(fingerprint="print", plan=plan)}
    else:
        before, at = Task(id=1, status="blocked", **BEFORE), datetime.now(UTC)
        told = {"plan": plan, "before": before, "answer": answer, "successor": 2}
        delivery.records = [Record(id=1, at=at, issue=REF, **told)]
    return render_comment(delivery, live, None)


def terminal(plan):
    return click.unstyle("\n".join(result_lines(Result(1, REF, plan, "planned", before=BEFORE))))


def summary_of(*plans):
    summary = Summary(dry_run=True)
    for plan in plans:
        summary.add(Result(1, REF, plan, "planned", before=BEFORE))
    return summary


def job_summary(plan):
    return summary_of(plan).markdown()


everywhere = pytest.mark.parametrize("show", [comment, terminal, job_summary])


@everywhere
def test_a_question_gives_its_reason_words_and_reader_and_warns_of_overruling(show):
    shown = show(OBJECTION)

    assert "A comment objects to a fix." in shown
    assert "> Leave this as it is" in shown
    assert "the offline reader" in shown
    assert shown.index(FIX) < shown.index("This overrules the objection.")


@everywhere
def test_an_objection_behind_another_cause_is_shown_before_the_command(show):
    told = {"cause": "sensitive", "also": ('The owner objects: "Not this week"',)}
    question = OBJECTION.question.model_copy(update=told)

    shown = show(OBJECTION.model_copy(update={"question": question}))

    assert shown.index("Not this week") < shown.index(FIX) < shown.index("This overrules")


@everywhere
def test_a_command_that_changes_no_code_overrules_nothing(show):
    question = OBJECTION.question.model_copy(update={"command": "repacket answer 1 --retire"})

    assert "overrules" not in show(OBJECTION.model_copy(update={"question": question}))


@everywhere
def test_a_question_of_the_first_release_gives_its_reason_and_names_no_reader(show):
    shown = show(FIRST_RELEASE)

    assert ("The risk is high." in shown, "Is this a fix?" in shown) == (True, True)
    assert "decided by" not in shown.lower()


@everywhere
def test_replaced_criteria_and_tests_are_shown_and_no_other_field_is_named(show):
    shown = show(REPAIR)

    assert set(re.findall(r"payload\.[\w.]+", shown)) == {"payload.acceptance", "payload.tests"}
    for words in (*TRIAGE_CRITERIA, *FIX_CRITERIA, "The verdict is posted", "pytest tests/"):
        assert words in shown
    assert "unchanged" not in shown


@pytest.mark.parametrize(
    ("answer", "words"),
    [("triage", "`--as triage`"), ("unblock", "unblocked"), ("edit", "an edit of the packet")],
)
def test_an_answer_is_worded_as_it_was_given(answer, words):
    [why] = [line for line in comment(REPAIR, answer).splitlines() if "**Why:**" in line]

    assert (words in why, "--as" in why) == (True, answer == "triage")


def test_a_run_is_counted_by_cause():
    double = [{"kind": kind, "detail": ""} for kind in ("kind_mismatch", "duplicate")]
    retired = Plan(action="retire", defects=double)

    assert summary_of(OBJECTION, retired, OBJECTION).causes() == [
        "Retired: duplicate 1",
        "Escalated: objection 2",
    ]


def test_the_job_summary_stays_under_githubs_limit():
    question = OBJECTION.question.model_copy(update={"reason": "&" * 400, "text": "&" * 800})

    markdown = summary_of(*[OBJECTION.model_copy(update={"question": question})] * 400).markdown()

    assert len(markdown.encode()) < 1024 * 1024
    assert "more are not shown" in markdown
