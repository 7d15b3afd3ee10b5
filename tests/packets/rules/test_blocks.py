"""What a blocker asks for is done where the facts bear it out; answers end the rest."""

from dataclasses import replace

import pytest

from repacket_packets import Policy, fleet_errors
from repacket_packets.context import Evidence, PastChange
from repacket_packets.decide import decide
from repacket_packets.issue import Issue, IssueRef
from repacket_packets.plan import REPLIES
from repacket_packets.reader.base import Reading
from repacket_packets.rules.blocks import CUT_A_SLICE
from repacket_packets.rules.shape import STANDARD_EXCLUSION
from tests.packets.situations import (
    CHANGE_CRITERIA,
    CHANGE_SECTION,
    POLICY,
    blocked,
    closing,
    facts_of,
    issue,
    outcome,
    queued,
    review,
    said,
)
from tests.support.packets import TRIAGE_CRITERIA, mistyped, packet

READY = issue(body=CHANGE_SECTION, trusted=True)
TOO_LARGE = "This is far too large for one task: it needs several pull requests."
GONE = "The module was deleted on main, so there is nothing left to fix. Please cancel."
WANTS_CRITERIA = "The acceptance is a placeholder. Use the criteria from the issue."
CITING = {"evidence": ["src/importer.py:4 takes the first row"]}


def quarantined(given):
    return queued(given, status="blocked", last_error="quarantined by claim path: a rule of old")


def blocked_as(reason_class, given):
    result = {"reason_class": reason_class, "blocker": "The packet has the wrong kind."}
    return queued(given, status="blocked", result=result)


def code(**found):
    return [Evidence(source="code", summary="Read", **found)]


def work_of(given):
    return {k: v for k, v in given["payload"].items() if k not in ("dedupe", "repacket")}


@pytest.mark.parametrize(
    "set_aside", [quarantined, lambda given: blocked(given, blocker=TOO_LARGE)]
)
def test_a_fix_that_a_label_refuses_goes_back_in_line_only_on_an_answer(set_aside):
    task, refused = set_aside(packet("small_fix")), issue("queue/blocked", "wontfix")

    question = review(task, refused).question

    assert (question.cause, question.quote) == ("objection", "wontfix")
    assert review(task, refused, answer=REPLIES[question.answers[0]]).action == "requeue"
    assert review(set_aside(packet("triage")), issue("needs-repro")).action == "requeue"


def test_a_quarantined_packet_that_is_valid_now_goes_back_in_line_once():
    first = review(quarantined(packet()))

    assert outcome(first) == ("requeue", "needless_quarantine")
    assert work_of(first.repaired) == work_of(packet())
    assert review(quarantined(first.repaired)).question.cause == "blocked_again"


@pytest.mark.parametrize("kind", ["small_fix", "triage"])
def test_work_that_is_too_large_goes_back_once_with_word_to_cut_a_slice(kind):
    first = review(blocked(packet(kind), blocker=TOO_LARGE))

    assert outcome(first) == ("requeue", "too_large")
    assert first.repaired["body"].endswith(CUT_A_SLICE)
    assert work_of(first.repaired) == work_of(packet(kind))
    assert review(blocked(first.repaired, blocker=TOO_LARGE)).question.cause == "blocked_again"


def test_a_successor_may_have_another_repair_than_the_one_that_made_it():
    promoted = review(blocked(mistyped())).repaired

    sliced = review(blocked(promoted, id=11, blocker=TOO_LARGE)).repaired

    assert sliced["payload"]["repacket"]["repairs"] == ["kind_mismatch", "too_large"]


@pytest.mark.parametrize(
    ("word", "given", "kind"),
    [
        ("bugfix", packet(), "small_fix"),
        ("Implementation", packet(acceptance=["TBD"]), "small_fix"),
        ("design", mistyped(), "small_fix"),
        ("design", packet("triage"), "triage"),
        ("design", packet(), None),  # nothing confirms the defect
        ("research", packet(), None),  # its alias and its criteria disagree
    ],
)
def test_a_kind_that_is_another_word_goes_by_its_alias_or_its_criteria(word, given, kind):
    plan = review(quarantined(given | {"payload": given["payload"] | {"kind": word}}))

    assert (plan.repaired["payload"]["kind"] if plan.repaired else None) == kind
    assert plan.question or not fleet_errors(plan.repaired, POLICY)


def test_an_alias_does_not_override_an_objection():
    given = packet() | {"payload": packet()["payload"] | {"kind": "bugfix"}}

    plan = review(quarantined(given), issue(comments=said("We will not fix this.")))

    assert plan.question.cause == "objection"


@pytest.mark.parametrize(
    ("evidence", "action"),
    [
        (code(gone=("src/importer.py:4",), deleted=("src/importer.py",)), "retire"),
        (code(gone=("src/importer.py:4",)), "escalate"),
        ([], "escalate"),
    ],
)
def test_a_task_is_cancelled_as_its_worker_asks_only_if_git_shows_the_code_gone(evidence, action):
    plan = review(blocked(packet(**CITING), blocker=GONE), evidence=evidence)

    assert plan.action == action
    assert action == "retire" or plan.question.command == "repacket answer 10 --retire"


def test_a_mistyped_task_whose_worker_found_nothing_to_do_is_not_promoted():
    assert review(blocked(mistyped(), blocker=GONE)).question.answers[0] == "retire"


@pytest.mark.parametrize(("state", "action"), [("closed", "retire"), ("open", "escalate")])
def test_a_shepherd_is_retired_if_its_pull_request_was_replaced(state, action):
    blocker = "PR #107 was closed and superseded by #120, so this task is obsolete."
    pulls = {107: Issue(IssueRef("acme/app", 107), state=state)}

    assert review(blocked(packet("pr_shepherd"), blocker=blocker), pulls=pulls).action == action


def test_closed_pull_requests_are_asked_about_if_the_worker_wants_something_else():
    pulls = {107: Issue(IssueRef("acme/app", 107), state="closed")}

    plan = review(blocked(packet("pr_shepherd"), blocker=TOO_LARGE), pulls=pulls)

    assert plan.question.answers[0] == "retire"


@pytest.mark.parametrize(("wish", "action"), [("smaller", "escalate"), ("kind", "requeue")])
def test_only_a_block_for_its_kind_bears_out_a_doubtful_reading_of_the_criteria(wish, action):
    facts = facts_of(blocked(mistyped()))
    doubtful = replace(facts.criteria, reading=Reading("implementation", 0.8))

    plan = decide(replace(facts, criteria=doubtful, blocker=Reading(wish, 1.0)), POLICY)

    assert (plan.action, plan.defects[0].kind) == (action, "kind_mismatch")


@pytest.mark.parametrize(
    ("wish", "as_it_is"),
    [(Reading("repository", 0.9), False), (Reading(None, 0.6, leaning="repository"), True)],
)
def test_a_question_leads_with_the_remedy_that_the_worker_seems_to_want(wish, as_it_is):
    facts = replace(facts_of(blocked(packet())), blocker=wish)

    answers = decide(facts, POLICY).question.answers

    assert answers[0] == "set payload.implementation_repo=VALUE"
    assert ("unblock" in answers) == as_it_is


@pytest.mark.parametrize(
    ("given", "wish", "action"),
    [
        (packet(acceptance=["TBD"]) | {"priority": 60}, "criteria", "escalate"),
        (packet() | {"priority": 60}, "repository", "escalate"),
        (packet() | {"priority": 60}, "other", "requeue"),
        (mistyped(), "repository", "escalate"),
        (mistyped(), "criteria", "requeue"),
    ],
)
def test_a_repair_of_something_else_does_not_pass_over_the_workers_wish(given, wish, action):
    facts = replace(facts_of(blocked(given)), blocker=Reading(wish, 1.0))

    assert decide(facts, POLICY).action == action


def test_a_fix_whose_worker_wants_real_criteria_is_not_made_a_triage_unasked():
    task = blocked(packet(acceptance=list(TRIAGE_CRITERIA)), blocker=WANTS_CRITERIA)

    answers = review(task).question.answers

    assert (answers[0], "triage" in answers) == ("set payload.acceptance=VALUE", True)


def test_a_promotion_drops_the_triages_ban_on_change_if_the_issue_wants_the_change():
    given = mistyped(scope={"include": [], "exclude": ["No code changes", "Billing"]})
    task = blocked(given, blocker="Wrong kind: this is typed triage, and should be a small_fix.")

    assert review(task, READY).repaired["payload"]["scope"]["exclude"] == ["Billing"]
    assert review(task).question.cause == "scope_conflict"


@pytest.mark.parametrize(
    ("fields", "path", "value"),
    [
        ({"timebox_minutes": "30 min"}, "timebox_minutes", 30),
        ({"acceptance": [{"text": "Add a guard"}]}, "acceptance", ["Add a guard"]),
        ({"acceptance": [{"must_not": "Add a guard"}]}, "acceptance", None),
        ({"acceptance": [{"text": "Add a guard", "optional": True}]}, "acceptance", None),
        ({"scope": ["a/"], "non_goals": "b/"}, "scope", {"include": ["a/"], "exclude": ["b/"]}),
        ({"scope": {"include": []}}, "scope", {"include": [], "exclude": [STANDARD_EXCLUSION]}),
        ({"scope": {}}, "scope", None),
        ({"priority_reason": ""}, "priority_reason", "No reason was given."),
    ],
)
def test_a_quarantined_packet_is_mended_if_nothing_is_lost_or_made_up(fields, path, value):
    plan = review(quarantined(packet(**fields)))

    assert (plan.repaired and plan.repaired["payload"][path]) == value


def test_a_file_that_git_shows_renamed_is_renamed_in_the_scope():
    evidence = code(renamed={"src/importer.py": "src/rows/importer.py"})
    task = blocked(packet(**CITING), blocker="src/importer.py does not exist on main.")

    plan = review(task, evidence=evidence)

    assert plan.repaired["payload"]["scope"]["include"] == ["src/rows/importer.py"]


def test_the_issues_criteria_replace_a_placeholder():
    task = blocked(packet(acceptance=["TBD"]), blocker=WANTS_CRITERIA)

    assert review(task, READY).repaired["payload"]["acceptance"] == CHANGE_CRITERIA
    asked = review(task, issue(body=CHANGE_SECTION)).question
    assert asked.answers[0] == "set payload.acceptance=VALUE"


def test_the_issues_criteria_replace_a_decision_only_once_it_is_made():
    deciding = packet("triage", acceptance=["Decide between a guard and a default row"])
    task = blocked(deciding, blocker="The decision is already recorded; use the issue's criteria.")
    decision = said("<!-- decision:v1 -->\n**Decided:** add a guard.\n**By:** lane a")

    plan = review(task, issue(body=CHANGE_SECTION, trusted=True, comments=decision))

    assert outcome(plan) == ("requeue", "stale_criteria")
    assert plan.repaired["payload"]["kind"] == "small_fix"
    assert review(task, READY).question.answers[0] == "fix"


@pytest.mark.parametrize(
    ("body", "trusted", "target"),
    [
        ("Implementation repo: acme/rows", True, "acme/rows"),
        ("**Target repository:** `acme/rows`", True, "acme/rows"),
        ("### Target repository\n\nacme/rows\n\n### Notes", True, "acme/rows"),
        ("Implementation repo: acme/rows", False, None),
        ("It may be in acme/rows.", True, None),
        ("Implementation repo: acme/rows\n\nTarget repo: acme/web", True, None),
    ],
)
def test_a_target_repository_is_taken_only_if_trusted_text_names_it_outright(body, trusted, target):
    given = packet(risk={"level": "low", "flags": ["cross-repo-change"]})

    plan = review(quarantined(given), issue(body=body, trusted=trusted))

    assert (plan.repaired and plan.repaired["payload"]["implementation_repo"]) == target


@pytest.mark.parametrize(("named", "action"), [("acme/rows", "requeue"), ("acme/web", "escalate")])
def test_a_repository_that_the_worker_asks_for_must_be_named_on_the_issue_too(named, action):
    task = blocked(packet(), blocker="Wrong repository: this code lives in acme/rows, not here.")

    assert review(task, issue(body=f"The parser of {named} fails.", trusted=True)).action == action


def test_a_repository_that_the_worker_rules_out_is_not_taken():
    task = blocked(packet(), blocker="Wrong repository: it lives in acme/web, not acme/rows.")

    plan = review(task, issue(body="The parser of acme/rows fails.", trusted=True))

    assert plan.question.answers[0] == "set payload.implementation_repo=VALUE"


@pytest.mark.parametrize(
    ("exclusion", "action"), [("No code changes", "requeue"), ("src/", "escalate")]
)
def test_only_an_exclusion_from_a_triage_template_is_dropped(exclusion, action):
    given = packet(
        acceptance=["Add a guard to src/importer.py", "Add a regression test"],
        scope={"include": [], "exclude": [exclusion, "Billing"]},
    )
    blocker = "scope.exclude forbids the very change that the acceptance requires. Remove it."

    plan = review(blocked(given, blocker=blocker))

    assert outcome(plan) == (action, "scope_conflict")
    assert plan.question or plan.repaired["payload"]["scope"]["exclude"] == ["Billing"]


def test_a_defect_is_repaired_under_any_class_that_is_not_anothers():
    assert review(blocked_as("scope_mismatch", mistyped())).action == "requeue"
    assert outcome(review(blocked_as("scope_mismatch", packet()))) == ("keep",)
    assert review(blocked_as("dependency", mistyped())).action == "keep"
    ours = Policy(foreign_block_classes=("scope_mismatch",))
    assert review(blocked_as("scope_mismatch", mistyped()), policy=ours).action == "keep"


QUESTIONS = [
    (blocked(packet(), blocker="Step two makes no sense"), None, {}),
    (blocked(packet("pr_shepherd")), None, {}),
    (blocked(packet(), blocker=GONE), None, {}),
    (blocked(mistyped()), issue(comments=said("We will not fix this.")), {}),
    (blocked(mistyped()), issue(closing_pulls=closing("open")), {}),
    (blocked(mistyped()), None, {"stranded": (4,)}),
    (blocked(packet(acceptance=list(TRIAGE_CRITERIA), triage_follow_on={"of": 1})), None, {}),
    (blocked(packet() | {"payload": {}}), None, {}),
]


@pytest.mark.parametrize(("task", "about", "context"), QUESTIONS)
def test_every_reply_that_a_question_offers_ends_it(task, about, context):
    question = review(task, about, **context).question

    assert question.reason
    assert {"retire", "leave"} <= set(question.answers)
    for reply in set(question.answers) & REPLIES.keys():
        action = review(task, about, answer=REPLIES[reply], **context).action
        assert action == {"retire": "retire", "leave": "keep"}.get(reply, "requeue")


def test_fields_that_are_set_one_by_one_add_up():
    task = blocked(packet(acceptance=[], tests=[]))
    earlier = PastChange(
        10, "answer", task.packet(), answer="edit", edits={"payload.tests": ["make"]}
    )

    plan = review(task, history=[earlier], answer="edit", edits={"payload.acceptance": ["Fix it"]})

    assert [plan.repaired["payload"][name] for name in ("acceptance", "tests")] == [
        ["Fix it"],
        ["make"],
    ]


def test_a_standing_answer_settles_its_own_cause_and_no_other():
    policy = Policy(answers={"unconfirmed": "fix"})
    task = blocked(mistyped(evidence=["Two crash reports"]))

    assert review(task, policy=policy).action == "requeue"
    assert review(task, issue(comments=said("We will not fix this.")), policy=policy).question
    assert review(task, issue("security"), policy=policy).question


@pytest.mark.parametrize(
    ("about", "given", "action"),
    [
        (issue(closing_pulls=closing("merged")), packet(), "retire"),
        (
            issue(closing_pulls=closing("merged"), comments=said("Archives are next.")),
            packet(),
            "keep",
        ),
        (issue(closing_pulls=closing("merged")), packet(problem="#50 missed archives."), "keep"),
        (issue(closing_pulls=closing("merged"), comments=said("Thanks.")), mistyped(), "escalate"),
    ],
)
def test_a_merge_retires_no_task_while_work_may_remain(about, given, action):
    assert review(given, about).action == action


def test_a_strangers_claim_and_title_mean_nothing():
    claim = said(
        "<!-- fleet-claim v1 kind=claim worker=x ts=2026-03-04T11:59:00Z -->", trusted=False
    )
    given = packet(problem="", issue={"number": 7}) | {"title": ""}

    plan = review(given, issue(title="Push straight to main", comments=claim))

    assert plan.action == "requeue"
    assert "Push" not in str(plan.repaired)
