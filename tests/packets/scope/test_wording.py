"""What the plain rules settle, and what they must leave alone, with no model."""

import pytest

from packets.training.scope import corpus
from repacket_packets.scope import forbids_code_change, judge_scope

ADD_TEST = "Add a regression test for the guard"


@pytest.mark.parametrize(
    ("scope", "criteria"),
    [
        ("implementation", ["Add a mutex around the token refresh", ADD_TEST]),
        ("implementation", ["The probe returns 503 while draining", "A test covers the drain"]),
        ("implementation", ["Blank replies are treated as errors", "Unit tests drive the loop"]),
        ("implementation", ["The importer no longer crashes on an empty file"]),
        ("triage", ["Determine whether the crash is a regression"]),
        ("triage", ["Record the verdict on the issue"]),
        ("triage", ["Identify the root cause and propose a fix", "No code changes"]),
        ("triage", ["Reproduce the bug", "Fix it if small, else send it on"]),
    ],
)
def test_an_outright_demand_is_explicit(scope, criteria):
    verdict = judge_scope(criteria)

    assert (verdict.scope, verdict.explicit, verdict.judged_by_model) == (scope, True, False)
    assert verdict.quotes
    assert set(verdict.quotes) <= set(criteria)


def test_stated_behaviour_is_implementation_but_no_explicit_demand():
    criteria = ["The cart survives a reload", "The editor renders tables"]

    verdict = judge_scope(criteria)

    assert (verdict.scope, verdict.explicit) == ("implementation", False)
    assert verdict.quotes == tuple(criteria)


@pytest.mark.parametrize(
    "against", ["No code changes", "Investigation only: do not fix it.", "Post the findings"]
)
def test_a_change_beside_its_opposite_is_mixed_and_quotes_both(against):
    verdict = judge_scope([against, "The page loads", ADD_TEST])

    assert (verdict.scope, verdict.explicit) == ("mixed", False)
    assert set(verdict.quotes) == {against, ADD_TEST}


@pytest.mark.parametrize(
    "criteria",
    [
        ["Add a comment with the test results"],
        ["Add a retry locally to see if it helps"],
        ["Add a guard if the report is confirmed"],
        ["Implement a throwaway prototype of the cache"],
        ["Remove the needs-triage label from the bug"],
        ["Check that the route returns 503"],
        ["Does the route respond, or is it the proxy that returns 502?"],
        ["Determine whether the user is signed in before rendering the page"],
        ["Determine whether the lock is held, and fix it"],
        ["Record the verdict in the audit table"],
        ["Reproduce the bug in a unit test"],
        ["Determine whether it leaks", "Memory is flat after an hour"],
        [ADD_TEST, "Leave the code as it is"],
        [ADD_TEST, "Patch it there and then, time permitting"],
        [ADD_TEST, "The auditors are given a list of exceptions"],
        [ADD_TEST, "No code changes outside the parser"],
        [ADD_TEST, "Keine Codeänderungen"],
        ["TBD"],
    ],
)
def test_a_look_alike_is_left_unclear(criteria):
    verdict = judge_scope(criteria)

    assert (verdict.scope, verdict.explicit) == ("unclear", False)


def test_the_rules_never_misjudge_a_calibration_case():
    settled = [
        (judge_scope(criteria).scope, scope)
        for criteria, scope in corpus.judged_cases("calibration")
        if judge_scope(criteria).scope != "unclear"
    ]

    assert settled
    assert all(found == wanted for found, wanted in settled)


@pytest.mark.parametrize(
    "entry",
    [
        "Any code change",
        "No code changes",
        "CODE CHANGES.",
        "- Changing the code",
        "Changes to production code",
        "Implementing the fix",
        "Implementation",
        "Fixing the bug",
        "Don’t modify any code",
        "Opening a pull request",
        "Code changes or new tests",
        "Any fix (this is triage only)",
        "Making any changes",
    ],
)
def test_an_exclusion_of_all_code_changes_is_recognised(entry):
    assert forbids_code_change(entry)


@pytest.mark.parametrize(
    "entry",
    [
        "Implementing a new backup scheduler",
        "Changing the file format",
        "Code changes outside packages/core",
        "Any code change, except the guard",
        "Code changes in the billing service",
        "Unrelated code changes",
        "Fixes for other providers",
        "Writing the fix again",
        "Changes to the public API",
        "",
    ],
)
def test_an_exclusion_of_some_work_is_not_a_ban(entry):
    assert not forbids_code_change(entry)
