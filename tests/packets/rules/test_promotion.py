import pytest

from repacket_packets.policy import Policy
from tests.packets.situations import NOW, issue, review, said
from tests.support.packets import mistyped, packet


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
    assert review(unconfirmed(), issue(body=words, trusted=True)).action == "requeue"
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
        'The log says "confirmed" here.',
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
    assert words.rpartition("but ")[2] in plan.reason
    assert review(mistyped(), issue(comments=said(words, trusted=False))).action == "requeue"
    assert review(mistyped(), issue(comments=said(words, "Confirmed."))).action == "requeue"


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
        (mistyped(tests=["pytest tests/test_approval_flow.py"]), None, "approval"),
        (mistyped(problem="GITHUB_TOKEN is printed."), None, "secrets"),
        (mistyped(evidence=["Confirmed: src/auth/refresh.py:4 takes no lock"]), None, "security"),
        (mistyped(risk={"level": "low", "flags": ["security-sensitive"]}), None, "security"),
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


UNLISTED_OBJECTION = "The importer is innocent; the proxy cuts the file short."
NOTE = "<!-- agent-note:v1 state=done task=3 -->\n"


def read_at(stamp):
    return mistyped(issue={"number": 7, "state_checked_at": stamp})


def test_a_reply_that_the_rules_cannot_read_is_quoted_to_a_person():
    about = issue(comments=said(UNLISTED_OBJECTION))

    plan = review(mistyped(), about)

    assert plan.action == "escalate"
    assert '"The importer is innocent;"' in plan.reason
    assert review(mistyped(), about, answer="implementation").action == "requeue"


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ("See src/rows.py:52 for where the first row is taken.", "requeue"),
        ('grep for "empty" finds nothing in src/rows.py.', "requeue"),
        ("Session ses_e5e4c6d3d7dffegQw6FgFK7K2u has 27 rows with no message.", "requeue"),
        ("Here is the log:\n```\nIndexError\n```", "requeue"),
        ("gate.py:9 fires on errors, so an empty file never triggers it.", "requeue"),
        ("Labelled as bug.", "requeue"),
        ("Claimed by worker-3.", "requeue"),
        ("But src/upload.py:8 rejects such files first.", "escalate"),
        ("I never triggered it.", "escalate"),
        ("Nope.", "escalate"),
        ("Invalid report", "escalate"),
        ("Is it?", "escalate"),
    ],
)
def test_evidence_and_short_remarks_stand_in_no_repairs_way(reply, action):
    assert review(mistyped(), issue(comments=said(reply))).action == action


@pytest.mark.parametrize("later", ["Confirmed.", "Go ahead.", f"{NOTE}Reproduced on main."])
def test_a_later_confirmation_answers_such_a_reply(later):
    assert review(mistyped(), issue(comments=said(UNLISTED_OBJECTION, later))).action == "requeue"


@pytest.mark.parametrize(
    ("stamp", "action"),
    [
        ("2026-03-04T13:00:00Z", "requeue"),
        ("2026-03-04T13:00:00", "requeue"),
        ("2026-03-04T11:00:00Z", "escalate"),
        ("this morning", "escalate"),
    ],
)
def test_so_does_a_packet_whose_feeder_had_seen_it(stamp, action):
    about = issue(comments=said(UNLISTED_OBJECTION, created_at=NOW))

    assert review(read_at(stamp), about).action == action


def test_a_plain_objection_stands_however_old():
    about = issue(comments=said("Works for me.", created_at=NOW))

    assert review(read_at("2026-03-05T00:00:00Z"), about).action == "escalate"


@pytest.mark.parametrize(
    ("later", "action"),
    [("Confirmed.", "escalate"), (f"{NOTE}Go ahead.", "escalate"), ("Go ahead.", "requeue")],
)
def test_only_a_persons_leave_lifts_a_hold(later, action):
    about = issue(comments=said("Hold off on this for now.", later))

    assert review(mistyped(), about).action == action


def test_a_fleets_own_stop_rule_has_no_look_alikes():
    given = mistyped(problem="The token count is wrong.")

    assert review(given).action == "requeue"
    assert review(given, policy=Policy(stop_rules={"billing": r"\btoken\b"})).action == "escalate"
