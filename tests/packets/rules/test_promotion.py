from dataclasses import replace

import pytest

from repacket_packets.context import Context
from repacket_packets.decide import decide
from repacket_packets.facts import Remark
from repacket_packets.policy import Policy
from repacket_packets.reader.base import Reading
from repacket_packets.reader.offline import offline_reader
from repacket_packets.reading import read_facts
from tests.packets.situations import NOW, POLICY, blocked, issue, review, said
from tests.support.packets import mistyped, packet

GO_AHEAD = "I take my objection back: go ahead and fix it."


def unconfirmed(**fields):
    return mistyped(evidence=["Two crash reports"], **fields)


@pytest.mark.parametrize(
    "words",
    [
        "Confirmed.",
        "**Triage: CONFIRMED** by a code read. Not reproduced locally.",
        "I can reproduce this on main.",
        "Reproduced with the attached file; it needs a test that reproduces it too.",
        "I could not reproduce it, but a code read confirms the fault.",
        "This was unconfirmed last week. It is confirmed now.",
        "Confirmed: the importer does not check the length. The provider's cause is unverified.",
        "Root cause: the first row is read unchecked.",
        "Bisected to 4be1c09.",
        "Confirmed by code read, so we don't need a reproduction.",
        "Fehler bestätigt.",
        "I see it too, and traced it to the importer.",
        "Verdict: valid bug.",
        "Confirmed by code read (could not reproduce).",
        "Verified on main. The cause of the crash is unconfirmed.",
        "Confirmed by code read. Not verified locally.",
    ],
)
def test_a_confirmation_counts_only_from_the_packet_or_with_write_access(words):
    assert review(mistyped(evidence=[words])).action == "requeue"
    assert review(unconfirmed(), issue(comments=said(words))).action == "requeue"
    assert (
        review(unconfirmed(), issue(body=words, comments=said(words, trusted=False))).action
        == "escalate"
    )
    assert review(unconfirmed(), issue(comments=said(words, ours=True))).action == "escalate"


@pytest.mark.parametrize(
    "words",
    [
        "> Confirmed.",
        "```\nconfirmed\n```",
        "<!-- confirmed -->",
        "Has anyone confirmed this?",
        "Once it is confirmed we can fix it.",
        "This should be verified first.",
        "Confirmed: no",
        "The reporter confirmed it twice.",
        "Verified that the issue is still open.",
        "The root cause is unknown.",
        "The root cause is probably the cache.",
        "Nicht bestätigt.",
        "Verified the tests pass.",
        "Confirmed with the team that we will look next week.",
        "A test that reproduces the crash is required.",
        "Is this a real bug?",
        "Show a confirmation dialog.",
    ],
)
def test_words_that_confirm_nothing(words):
    assert review(mistyped(evidence=[words])).action == "escalate"
    assert review(unconfirmed(), issue(comments=said(words))).action == "escalate"


@pytest.mark.parametrize(
    "words",
    [
        "I can't reproduce this.",
        "Not confirmed after all.",
        "This hasn't been verified by anyone.",
        "Waiting for a reproduction from the reporter.",
        "Could you share steps to reproduce?",
        "I withdraw my confirmation.",
        "The claim is withdrawn.",
        "Confirmed earlier, but I was wrong.",
        "Works as intended.",
        "Confirmed fixed on main.",
        "Confirmed that this is not reproducible on main.",
        "Confirmed there is no bug here.",
        "I confirmed the code already handles empty files.",
        "I take back my confirmation.",
        "Disregard my comment above, I misread the logs.",
        "Triage: UNCONFIRMED, hypothesis only.",
        "Suspected, not yet confirmed locally.",
        "Could not confirm the cause or the bug.",
        "We need a session id before anything can be done.",
        "Still waiting on logs from the reporter.",
        "This doesn't happen for me.",
    ],
)
def test_only_write_access_overrules_and_the_last_word_stands(words):
    plan = review(mistyped(), issue(comments=said(words)))

    assert plan.action == "escalate"
    assert plan.question.quote == words
    assert words in plan.reason
    assert review(mistyped(), issue(comments=said(words, trusted=False))).action == "requeue"
    assert review(mistyped(), issue(comments=said(words, GO_AHEAD))).action == "requeue"


def test_a_reproduction_that_nobody_tried_does_not_undo_a_code_read():
    assert review(mistyped(), issue(comments=said("Not reproduced locally."))).action == "requeue"


def test_doubt_anywhere_in_the_packet_or_in_a_label_prevails():
    assert review(mistyped() | {"body": "Unconfirmed; needs a repro."}).action == "escalate"
    assert review(mistyped(), issue("status: needs repro")).action == "escalate"
    assert review(unconfirmed(), issue("triage/confirmed")).action == "requeue"


@pytest.mark.parametrize(
    ("body", "missing"),
    [
        ("It crashes.", "the version, steps to reproduce, logs."),
        ("My session hangs on v2.1. No logs, sorry.", "steps to reproduce, the session id, logs."),
        ("Session ses_01abcdef on 2.1.0\n1. Upload\n2. Wait", "logs."),
    ],
)
def test_the_question_asks_for_exactly_what_is_missing(body, missing):
    assert f"still needs: {missing}" in review(unconfirmed(), issue(body=body)).question.text


@pytest.mark.parametrize(
    ("given", "about", "subject"),
    [
        (mistyped(problem="A subagent's permission ask is never routed."), None, "approval"),
        (mistyped(problem="GITHUB_TOKEN is printed."), None, "secrets"),
        (mistyped(risk={"level": "low", "flags": ["security-sensitive"]}), None, "a subject"),
        (mistyped(), issue(title="Empty upload allows path traversal"), "security"),
        (mistyped(), issue(body="The fix touches how approvals are routed."), "approval"),
        (mistyped(), issue(comments=said("Careful: this can leak credentials.")), "secrets"),
    ],
)
def test_a_stop_rule_yields_only_to_a_person(given, about, subject):
    plan = review(given, about)

    assert plan.action == "escalate"
    assert plan.reason.startswith(f"The work touches {subject}")
    assert review(given, about, answer="implementation").action == "requeue"


@pytest.mark.parametrize(
    ("given", "about"),
    [
        (mistyped(problem="The author's 4-token replies loop."), None),
        (mistyped(scope={"include": [], "exclude": ["Credentials and security"]}), None),
        (mistyped(evidence=["Confirmed by a read", "No permission prompt was pending"]), None),
        (mistyped(), issue(body="We run in auto-approve mode. It does not affect security.")),
        (mistyped(), issue(body="```\nfix permission denied\n```")),
    ],
)
def test_a_passing_mention_stops_nothing(given, about):
    assert review(given, about).action == "requeue"


def test_a_fix_that_its_feeder_filed_is_not_second_guessed():
    assert review(packet(problem="The password is logged.")).action == "keep"


@pytest.mark.parametrize(
    ("later", "action"),
    [
        ("Confirmed.", "escalate"),
        (f"<!-- agent-note:v1 state=triaged task=3 -->\n{GO_AHEAD}", "escalate"),
        (GO_AHEAD, "requeue"),
    ],
)
def test_only_a_persons_leave_lifts_an_objection(later, action):
    about = issue(comments=said("Hold off on this for now.", later))

    assert review(mistyped(), about).action == action


def test_a_confirmation_settles_only_the_doubts_before_it():
    doubt, confirmation = "I can't reproduce this.", "Reproduced on main."

    assert review(mistyped(), issue(comments=said(doubt, confirmation))).action == "requeue"
    assert review(mistyped(), issue(comments=said(confirmation, doubt))).action == "escalate"


def test_a_trusted_authors_report_needs_no_confirmation():
    report = "Uploading an empty file makes the importer crash."

    assert review(unconfirmed(), issue(body=report, trusted=True)).action == "requeue"
    assert review(unconfirmed(), issue(body=report)).question.cause == "unconfirmed"


def test_the_sentence_that_objects_is_quoted_from_a_long_comment():
    objection = "We will not fix this, as the importer is being removed."
    advice = "The code is in rows.py, near the top of the function that reads the header. " * 6

    plan = review(mistyped(), issue(comments=said(f"{advice}\n\n{objection}\n\n{advice}")))

    assert (plan.question.cause, plan.question.quote) == ("objection", objection)


HEADERS = [
    "<!-- agent-note:v1 state={state} task=3 verdict={verdict} -->\n{words}",
    "agent-note:v1\nstate: {state}\nverdict: {verdict}\n\n{words}",
    "agent-note:v1 transition: picked-up -> {state} verdict={verdict}\n{words}",
]


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize(
    ("state", "verdict", "words", "action"),
    [
        ("triaged", "valid", "Too big for a triage, so it is handed back.", "requeue"),
        ("triaged", "not_a_bug", "Reproduced on main.", "escalate"),
        ("triaged", "Needs-Info", "Thanks.", "escalate"),
        ("triaged", "see_below", "Reproduced on main.", "requeue"),
        ("triaged", "see_below", "This is intended, and must stay.", "escalate"),
        ("parked", "none", "Reproduced on main.", "escalate"),
    ],
)
def test_a_notes_header_decides_before_its_words(header, state, verdict, words, action):
    note = header.format(state=state, verdict=verdict, words=words)

    assert review(unconfirmed(), issue(comments=said(note))).action == action
    assert review(unconfirmed(), issue(comments=said(note, trusted=False))).action == "escalate"


@pytest.mark.parametrize("state", ["picked-up", "claimed", "parked", "blocked"])
def test_an_agents_bookkeeping_takes_no_side(state):
    note = f"<!-- agent-note:v1 state={state} task=3 -->\nI have taken this. Do not work on it."

    assert review(mistyped(), issue(comments=said(note))).action == "requeue"


def test_verdict_words_are_the_policys():
    about = issue(comments=said("<!-- agent-note:v1 state=triaged verdict=green -->\nDone."))

    assert review(unconfirmed(), about, policy=Policy(verdicts={"green": "confirms"})).repaired
    assert review(mistyped(), about, policy=Policy(verdicts={"green": "against"})).question


@pytest.mark.parametrize(
    ("stance", "seen", "action"),
    [
        (Reading(None, 0.1), True, "requeue"),
        (Reading(None, 0.1), False, "escalate"),
        (Reading(None, 0.4, leaning="against"), True, "escalate"),
        (Reading("neutral", 0.99), False, "requeue"),
    ],
)
def test_an_unsure_reading_passes_only_if_the_worker_had_the_comment(stance, seen, action):
    facts = read_facts(blocked(mistyped()), Context(issue(), peers=()), POLICY, offline_reader())
    thread = replace(facts.thread, comments=(Remark("a comment", stance, seen=seen),))

    assert decide(replace(facts, thread=thread), POLICY).action == action


@pytest.mark.parametrize(
    ("blocker", "blocked_at", "seen"),
    [
        ("Typed as triage, but it needs an implementation task.", "2026-03-05T00:00:00Z", True),
        ("Typed as triage, but it needs an implementation task.", "2026-03-03T00:00:00Z", False),
        ("Typed as triage, but it needs an implementation task.", None, False),
        ("The test runner is out of disk space.", "2026-03-05T00:00:00Z", False),
    ],
)
def test_a_worker_has_seen_what_came_before_its_request_for_this_repair(blocker, blocked_at, seen):
    task = blocked(mistyped(), blocker=blocker, updated_at=blocked_at)
    context = Context(issue(comments=said("Thanks.", created_at=NOW)), peers=())

    [remark] = read_facts(task, context, POLICY, offline_reader()).thread.comments

    assert remark.seen == seen


@pytest.mark.parametrize(
    "about", [issue(older_comments=True), issue(comments=said(*["word " * 4000] * 4))]
)
def test_a_thread_that_was_not_read_whole_bars_a_promotion(about):
    assert review(blocked(mistyped()), about).question.cause == "unread_thread"
    assert review(blocked(mistyped()), about, answer="implementation").action == "requeue"


def test_a_fleets_own_stop_rule_is_a_pattern():
    given = mistyped(problem="The tokenCount is wrong.")
    own = Policy(stop_rules={"billing": r"\btoken count\b"})

    assert review(given).action == "requeue"
    assert review(given, policy=own).reason.startswith("The work touches billing")


def test_an_empty_stop_rule_turns_a_subject_off():
    given = mistyped(problem="The API key is printed in the log.")

    assert review(given).action == "escalate"
    assert review(given, policy=Policy(stop_rules={"secrets": ""})).action == "requeue"


@pytest.mark.parametrize(
    "given",
    [
        mistyped(risk={"level": "high", "flags": []}),
        mistyped(acceptance=["Add a guard for empty files", "Do not change any code"]),
        mistyped(scope={"include": [], "exclude": ["Any code change"]}),
    ],
)
def test_no_objection_hides_behind_another_obstacle(given):
    objection = "We will not fix this."
    about = issue(comments=said(objection, "I can't reproduce this."))

    question = review(blocked(given), about).question

    assert objection in " ".join([question.quote, *question.also])
    assert review(blocked(given), about, policy=Policy(answers={"unconfirmed": "fix"})).question


def test_a_quote_shows_no_part_of_a_secret():
    comment = "We will not fix this; billing uses sk_live_MADEUP0123456789abcdefGH for it."
    policy = Policy(stop_rules={"billing": "billing"})

    assert "MADEUP" not in str(review(mistyped(), issue(comments=said(comment)), policy=policy))


def test_evidence_that_points_at_the_tasks_own_issue_is_no_objection():
    def action(pointer):
        return review(blocked(mistyped(evidence=["Reproduced on main", pointer]))).action

    assert action("Tracked in #7.") == action("Tracked in acme/app#7.") == "requeue"
    assert action("Tracked in #71.") == "escalate"
