import json

import pytest

from repacket_packets import check_packet, fleet_errors
from repacket_packets.values import at
from tests.packets.situations import (
    CHANGE_CRITERIA,
    CHANGE_SECTION,
    POLICY,
    blocked,
    issue,
    outcome,
    review,
    without,
)
from tests.support.packets import FIX_CRITERIA, mistyped, packet

KEY = "repo-health:v1:"
CHECKLIST = "## Acceptance criteria\r\n\r\n- [ ] {}\r\n* [x] {}\r\n".format(*FIX_CRITERIA)
PULL = {"number": 107, "title": "Guard"}


def keyed(given, rest):
    return given | {"dedupe_key": KEY + rest}


def spelt(kind):
    given = packet()
    given["payload"]["kind"] = kind
    return given


@pytest.mark.parametrize(
    ("given", "defect", "path", "value"),
    [
        *(
            (spelt(k), "unknown_kind", "payload.kind", "small_fix")
            for k in ("Small Fix", "SMALL-FIX ", "smallFix")
        ),
        (
            keyed(packet(), "triage:acme/app:issue:7"),
            "bad_dedupe_key",
            "dedupe_key",
            f"{KEY}fix:acme/app:issue:7",
        ),
        (
            keyed(packet(), "bug:ACME/app:issue:007:dispatch:0123abcd"),
            "bad_dedupe_key",
            "dedupe_key",
            f"{KEY}fix:acme/app:issue:7:dispatch:0123abcd",
        ),
        (
            without(packet("second_pass"), "dedupe_key"),
            "bad_dedupe_key",
            "dedupe_key",
            f"{KEY}second-pass:acme/app:7:pass-1",
        ),
        (
            keyed(packet("pr_shepherd", prs=[{"number": 9}, {"number": 4}]), "pr-set:acme/app:9-4"),
            "bad_dedupe_key",
            "dedupe_key",
            f"{KEY}pr-set:acme/app:4-9",
        ),
        (
            keyed(packet("pr_shepherd", prs=[{"number": 9}, {"number": 4}]), "watch:acme/app:pr:9"),
            "bad_dedupe_key",
            "dedupe_key",
            f"{KEY}pr:acme/app:pr:9",
        ),
        *(
            (packet() | {"priority": given}, "bad_priority", "priority", step)
            for given, step in ((60, 70), (80, 70), (35, 40), (100, 90), (-1, 10), (22.5, 20))
        ),
        (packet() | {"priority": "70"}, "misplaced_field", "priority", 70),
        (packet() | {"body": " "}, "misplaced_field", "body", None),
        (
            packet() | {"payload": json.dumps(packet()["payload"])},
            "misplaced_field",
            "payload.kind",
            "small_fix",
        ),
        (packet(acceptance=CHECKLIST), "misplaced_field", "payload.acceptance", list(FIX_CRITERIA)),
        (
            packet(tests="1. Run the suite,\n   twice\n2) Lint"),
            "misplaced_field",
            "payload.tests",
            ["Run the suite, twice", "Lint"],
        ),
        (packet(tests="pytest -k a,b"), "misplaced_field", "payload.tests", ["pytest -k a,b"]),
        (packet(evidence=[{"line": 3}]), "misplaced_field", "payload.evidence", ['{"line": 3}']),
        (
            packet(issue={"number": "7", "x": 1}),
            "misplaced_field",
            "payload.issue",
            {"number": 7, "x": 1},
        ),
        (packet(issue="#7"), "misplaced_field", "payload.issue", {"number": 7}),
        (packet(risk="Low"), "misplaced_field", "payload.risk", {"level": "low", "flags": []}),
        (packet(timebox_minutes=30.0), "misplaced_field", "payload.timebox_minutes", 30),
        (
            packet(acceptance=None, acceptance_criteria=FIX_CRITERIA[0]),
            "misplaced_field",
            "payload.acceptance",
            [FIX_CRITERIA[0]],
        ),
        (packet("pr_shepherd", prs=None, pr=PULL), "misplaced_field", "payload.prs", [PULL]),
        (packet("pr_shepherd", prs=["107"]), "misplaced_field", "payload.prs", [{"number": 107}]),
        (without(packet(), "payload.schema"), "missing_field", "payload.schema", "repo-task/v1"),
        (without(packet(), "payload.context_refs"), "missing_field", "payload.context_refs", []),
        (
            without(packet("triage"), "payload.timebox_minutes"),
            "missing_field",
            "payload.timebox_minutes",
            20,
        ),
        (
            packet(problem=""),
            "missing_field",
            "payload.problem",
            "An empty upload crashes the importer",
        ),
        (without(packet(), "payload.issue"), "missing_field", "payload.issue", {"number": 7}),
        (without(packet(), "payload.repo"), "missing_field", "payload.repo", "acme/app"),
    ],
)
def test_what_can_be_mended(given, defect, path, value):
    before = json.dumps(given)

    plan = check_packet(given)

    assert outcome(plan) == ("requeue", defect)
    assert json.dumps(at(plan.repaired, *path.split("."))) == json.dumps(value)
    assert not fleet_errors(plan.repaired, POLICY)
    assert json.dumps(given) == before


@pytest.mark.parametrize(
    ("given", "defect"),
    [
        (
            spelt("design") | {"payload": spelt("design")["payload"] | {"acceptance": ["TBD"]}},
            "unknown_kind",
        ),
        (spelt(None), "missing_field"),
        (without(packet(), "priority"), "bad_priority"),
        (packet() | {"priority": "urgent"}, "bad_priority"),
        (packet(acceptance=[{"text": "Add a guard", "done": True}]), "misplaced_field"),
        (packet(risk={"level": "severe", "flags": []}), "misplaced_field"),
        (packet(acceptance=[]), "missing_field"),
        (without(packet(), "payload.tests"), "missing_field"),
        (without(packet(), "payload.risk"), "missing_field"),
        (without(packet("feature_slice"), "payload.slice"), "missing_field"),
        (without(packet("second_pass"), "payload.review.gap_list"), "missing_field"),
        (packet(risk={"level": "low", "flags": ["cross-repo-change"]}), "missing_target_repo"),
        (packet(problem="x" * 16384), "oversize"),
    ],
)
def test_what_would_have_to_be_made_up(given, defect):
    plan = check_packet(given)

    assert outcome(plan) == ("escalate", defect)
    assert plan.repaired is None
    assert plan.question.answers[0].startswith(("fix", "set ", "retire"))


@pytest.mark.parametrize("payload", [{}, None, [], "text", 4])
def test_an_empty_payload_is_asked_about(payload):
    plan = review(packet() | {"payload": payload})

    assert (plan.action, plan.question.command) == ("escalate", "repacket answer 10 --retire")


@pytest.mark.parametrize(
    "given",
    [
        packet() | {"priority": 15},
        packet(max_attempts=1000) | {"max_attempts": 3},
        packet(timebox_minutes=300, assignee="someone", pr=4),
        packet() | {"not_before": "2026-03-04T12:00:00.25+00:00"},
        packet("ci_investigation", acceptance=list(FIX_CRITERIA)),
        packet("triage", problem="Fix it. Add a guard.", evidence=["Add a test"]),
        packet("triage", acceptance=["TBD"]),
        packet(acceptance=[CHECKLIST]),
    ],
)
def test_what_is_no_defect(given):
    assert outcome(review(given)) == ("keep",)


def test_several_defects_make_one_successor():
    given = without(mistyped(acceptance=CHECKLIST), "payload.dedupe") | {"priority": 25}
    given["payload"]["kind"] = "Triage"

    plan = review(given)

    assert outcome(plan) == (
        *("requeue", "bad_priority", "kind_mismatch", "misplaced_field"),
        *("missing_dedupe_stamp", "unknown_kind"),
    )
    assert outcome(review(plan.repaired)) == ("keep",)


def test_a_stamp_claims_only_a_check_that_was_made():
    given = without(packet(), "payload.dedupe")

    assert check_packet(given).repaired["payload"]["dedupe"]["checked_at"] == "never"
    assert review(given).repaired["payload"]["dedupe"]["checked_at"] == "2026-03-04T12:00:00Z"


def test_missing_criteria_come_only_from_an_author_with_write_access():
    given = blocked(packet(acceptance=[]))

    trusted = review(given, issue(body=CHANGE_SECTION, trusted=True))

    assert trusted.repaired["payload"]["acceptance"] == CHANGE_CRITERIA
    assert review(given, issue(body=CHANGE_SECTION)).action == "escalate"


def test_an_answer_names_an_unknown_kind():
    assert review(spelt("design")).question.command.endswith("--as implementation")
    assert (
        review(spelt("design"), answer="implementation").repaired["payload"]["kind"] == "small_fix"
    )
