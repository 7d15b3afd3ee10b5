from dataclasses import replace

import pytest

from repacket_packets import check_packet
from repacket_packets.context import Context, Evidence
from repacket_packets.decide import decide
from repacket_packets.reader.offline import offline_reader
from repacket_packets.reading import read_facts
from repacket_packets.successor import READ_THE_THREAD
from tests.packets.situations import (
    CHANGE_CRITERIA,
    CHANGE_SECTION,
    POLICY,
    blocked,
    issue,
    outcome,
    queued,
    review,
    said,
)
from tests.support.packets import FIX_CRITERIA, TRIAGE_CRITERIA, mistyped, packet

AS_FIX = "repacket issue acme/app#7 --as implementation"
READY = issue(body=CHANGE_SECTION, trusted=True)
MIXED = [FIX_CRITERIA[0], "Do not change any code"]


def verdict_only(**fields):
    return packet(acceptance=list(TRIAGE_CRITERIA), **fields)


def inherited(**fields):
    return verdict_only(triage_follow_on={"from_task": 3}, **fields)


def excluding(*exclusions):
    return {"scope": {"include": ["src/importer.py"], "exclude": list(exclusions)}}


def test_triage_that_demands_a_change_becomes_a_fix():
    given = mistyped(origin="feeder")

    plan = review(blocked(given))

    assert outcome(plan) == ("requeue", "kind_mismatch")
    assert FIX_CRITERIA[0] in plan.defects[0].detail
    assert plan.repaired == given | {
        "title": "Fix acme/app#7: empty uploads crash",
        "body": f"Filed from the open issue.\n\n{READ_THE_THREAD}",
        "dedupe_key": "repo-health:v1:fix:acme/app:issue:7",
        "payload": given["payload"]
        | {
            "kind": "small_fix",
            "timebox_minutes": 45,
            "dedupe": plan.repaired["payload"]["dedupe"],
            "repacket": {
                "replaces": 10,
                "depth": 1,
                "kind": "small_fix",
                "repairs": ["kind_mismatch"],
            },
        },
    }


@pytest.mark.parametrize(
    ("title", "new"),
    [
        ("[triage] Empty uploads", "[Fix] Empty uploads"),
        ("Fix empty uploads", "Fix empty uploads"),
        ("acme/app#7: empty uploads", "Fix acme/app#7: empty uploads"),
        ("Triaged: empty uploads", "Fix: Triaged: empty uploads"),
    ],
)
def test_the_title_follows_the_kind(title, new):
    assert review(mistyped() | {"title": title}).repaired["title"] == new


def test_a_fix_that_demands_only_a_verdict_becomes_triage():
    repaired = review(verdict_only()).repaired

    assert repaired["dedupe_key"] == "repo-health:v1:triage:acme/app:issue:7"
    assert (repaired["payload"]["timebox_minutes"], repaired["title"][:7]) == (20, "Triage ")


@pytest.mark.parametrize(("task", "action"), [(queued, "keep"), (blocked, "requeue")])
def test_short_of_near_certainty_only_a_workers_block_retypes(task, action):
    facts = read_facts(task(mistyped()), Context(issue(), peers=()), POLICY, offline_reader())
    fairly_sure = replace(facts.criteria, reading=replace(facts.criteria.reading, confidence=0.8))

    assert outcome(decide(replace(facts, criteria=fairly_sure), POLICY)) == (
        action,
        "kind_mismatch",
    )


def test_a_criterion_that_is_only_quoted_or_hidden_demands_nothing():
    criteria = [TRIAGE_CRITERIA[0], f"> {FIX_CRITERIA[0]}", f"<!-- {FIX_CRITERIA[1]} -->"]

    plan = review(blocked(mistyped(acceptance=criteria)))

    assert (plan.scope, *outcome(plan)) == ("triage", "escalate", "unexplained_block")


@pytest.mark.parametrize(
    ("task", "about", "defects"),
    [
        (mistyped(acceptance=MIXED), None, ["kind_mismatch"]),
        (mistyped(risk={"level": "high", "flags": []}), None, ["kind_mismatch"]),
        (mistyped(evidence=["Two reports"]), None, ["kind_mismatch"]),
        (mistyped(), issue("area/security"), ["kind_mismatch"]),
        (mistyped(**excluding("Any code change")), None, ["kind_mismatch", "scope_conflict"]),
        (packet(**excluding("Billing", "No code changes")), None, ["scope_conflict"]),
        (packet(**excluding("Adding new tests")), None, ["scope_conflict"]),
        (
            packet("feature_slice", **excluding(f"Do not {FIX_CRITERIA[0]}.")),
            None,
            ["scope_conflict"],
        ),
        (verdict_only(), READY, ["kind_mismatch"]),
        (inherited(problem="The password is logged."), READY, ["inherited_criteria"]),
    ],
)
def test_the_offered_answer_settles_the_question_for_good(task, about, defects):
    asked = review(task, about)
    answered = review(task, about, answer="implementation")

    assert (*outcome(asked), asked.question.command) == ("escalate", *defects, AS_FIX)
    assert answered.action == "requeue"
    assert review(answered.repaired, about).action in ("keep", "relabel")
    assert not check_packet(answered.repaired).defects


def test_as_is_not_offered_when_something_else_must_be_corrected_first():
    plan = review(mistyped(evidence=["Two reports"], tests=[]))

    assert plan.question.command == "repacket answer 10 --set payload.tests=VALUE"
    assert "tests" in plan.question.text


def test_the_answer_triage_reaches_the_next_worker_once():
    first = review(blocked(mistyped()), answer="triage").repaired

    assert first["payload"]["kind"] == "triage"
    assert first["payload"]["acceptance"] == list(FIX_CRITERIA)
    assert first["body"].startswith("Filed from the open issue.\n\nRuled to be triage")
    assert review(first).action == review(first, answer="triage").action == "keep"
    assert "triage" not in review(first, answer="implementation").repaired["body"]


def test_an_answer_that_agrees_with_a_healthy_task_changes_nothing():
    assert review(packet(), answer="implementation").action == "keep"
    assert review(packet("pr_shepherd"), answer="triage").action == "keep"


def test_an_overruled_exclusion_stays_on_record():
    given = mistyped(**excluding("Any code change", "Billing"))

    payload = review(given, answer="implementation").repaired["payload"]

    assert payload["scope"]["exclude"] == ["Billing"]
    assert payload["repacket"]["superseded"] == {"scope.exclude": ["Any code change"]}


def test_a_ban_that_is_also_a_criterion_is_no_conflict():
    ban = "No changes to the public API"

    assert review(packet(acceptance=[*FIX_CRITERIA, ban], **excluding(ban))).action == "keep"
    assert review(packet("triage", **excluding("Any code change"))).action == "keep"


def test_inherited_criteria_give_way_to_the_issues_word_for_word():
    plan = review(inherited(), READY)

    assert outcome(plan) == ("requeue", "inherited_criteria")
    assert plan.repaired["payload"]["acceptance"] == CHANGE_CRITERIA
    assert plan.repaired["payload"]["tests"] != inherited()["payload"]["tests"]
    assert plan.repaired["payload"]["repacket"]["superseded"] == {
        "acceptance": list(TRIAGE_CRITERIA),
        "tests": inherited()["payload"]["tests"],
    }


def test_a_blocked_follow_on_with_vague_criteria_takes_the_issues_too():
    vague = packet(acceptance=["Look at it"], triage_follow_on={"from_task": 3})

    assert outcome(review(vague, READY)) == ("keep",)
    assert outcome(review(blocked(vague), READY)) == ("requeue", "inherited_criteria")
    assert outcome(review(blocked(vague))) == ("escalate", "unexplained_block")


@pytest.mark.parametrize("answer", [None, "triage", "implementation"])
def test_inherited_criteria_never_go_back_to_triage(answer):
    plan = review(inherited(), issue(comments=said(CHANGE_SECTION, trusted=False)), answer=answer)

    assert outcome(plan) == ("escalate", "inherited_criteria")
    assert plan.question.command == "repacket answer 10 --set payload.acceptance=VALUE"


def test_an_unexplained_block_quotes_the_blocker():
    plan = review(blocked(packet("triage"), blocker="Step two makes no sense"))

    assert '"Step two makes no sense"' in plan.defects[0].detail
    assert (plan.question.command, plan.question.quote) == (
        "repacket answer 10 --unblock",
        "Step two makes no sense",
    )


def test_size_alone_is_no_defect():
    assert outcome(review(packet(), issue("effort/l", "queue/queued"))) == ("keep",)


def test_an_inverted_priority_is_mentioned_and_left():
    urgent = issue("priority/high", "queue/queued")

    assert outcome(review(packet() | {"priority": 70}, urgent)) == ("keep", "priority_inverted")
    assert review(mistyped() | {"priority": 70}, urgent).repaired["priority"] == 70
    assert outcome(review(packet() | {"priority": 25}, urgent)) == ("keep",)


@pytest.mark.parametrize(
    ("news", "action"),
    [
        ({"moved": ("a.py:3 is now a.py:9",)}, "keep"),
        ({"gone": ("a.py:3-5",)}, "keep"),
        ({"gone": ("a.py:3-5", "src/b.py:4")}, "escalate"),
    ],
)
def test_stale_evidence_matters_once_all_cited_code_is_gone(news, action):
    given = packet(evidence=["a.py:3-5 calls src/b.py:4"])

    plan = review(given, evidence=[Evidence(source="code", summary="Read", **news)])

    assert outcome(plan) == (action, "stale_evidence")
