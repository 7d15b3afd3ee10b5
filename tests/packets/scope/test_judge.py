import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from repacket_packets.scope import judge_scope
from repacket_packets.scope.roles import Reading, Role, scope_odds
from tests.support.shared import SHARED, needs_shared

CHANGE = "Add a timeout to the webhook client"
FINDING = "Determine whether the report still holds"


class Told:
    """A model that gives each criterion the role that the test names."""

    name = "told"

    def __init__(self, *roles, certainty=1000.0):
        self.fits = [{r: certainty if r is role else 1.0 for r in Role} for role in roles]
        self.asked = []

    def read(self, criteria):
        self.asked.append(list(criteria))
        return Reading(self.fits, max_risk=0.05)


@pytest.mark.parametrize(
    ("roles", "scope", "quoted"),
    [
        ("change check", "implementation", "a"),
        ("inquiry change", "implementation", "b"),
        ("change option", "implementation", "a"),
        ("inquiry option", "triage", "ab"),
        ("report ban neutral", "triage", "ab"),
        ("change neutral report", "mixed", "ac"),
        ("ban change", "mixed", "ba"),
        ("vague vague", "unclear", ""),
        ("check neutral", "unclear", ""),
    ],
)
def test_roles_add_up_to_a_scope(roles, scope, quoted):
    roles = [Role(name) for name in roles.split()]

    verdict = judge_scope(list("abc"[: len(roles)]), model=Told(*roles))

    assert (verdict.scope, verdict.quotes) == (scope, tuple(quoted))
    assert verdict.judged_by_model
    assert not verdict.explicit


def test_a_hesitant_model_gives_no_verdict():
    assert judge_scope(["a"], model=Told(Role.CHANGE, certainty=6)).scope == "unclear"


def test_a_plain_case_never_reaches_the_model():
    model = Told(Role.REPORT)

    assert judge_scope([CHANGE, "Add a regression test"], model=model).scope == "implementation"
    assert model.asked == []


@pytest.mark.parametrize(
    ("role", "scope"),
    [(Role.CHANGE, "implementation"), (Role.VAGUE, "implementation"), (Role.REPORT, "unclear")],
)
def test_a_lone_plain_criterion_stands_unless_the_model_reads_the_opposite(role, scope):
    assert judge_scope([CHANGE], model=Told(role)).scope == scope


def test_the_model_cannot_overrule_a_plain_demand():
    assert judge_scope([CHANGE, "b"], model=Told(Role.REPORT, Role.REPORT)).scope == "unclear"


@pytest.mark.parametrize(
    ("criteria", "roles", "explicit"),
    [
        (["Replace each literal with its name", "b"], "change check", True),
        ([CHANGE, "Mend the rest, time permitting"], "change option", False),
        (["Make a list of callers", "b"], "inquiry change", False),
    ],
)
def test_the_model_can_only_take_explicitness_away(criteria, roles, explicit):
    verdict = judge_scope(criteria, model=Told(*map(Role, roles.split())))

    assert (verdict.scope, verdict.explicit) == ("implementation", explicit)


def test_an_order_that_the_model_misreads_still_stands_against_triage():
    criteria = ["Do not change anything", "Rename the package and publish it"]

    assert not judge_scope(criteria, model=Told(Role.BAN, Role.REPORT)).explicit


def test_tests_and_include_bear_on_explicitness_but_acceptance_leads():
    behaviour = ["The cart survives a reload", "The editor renders tables"]

    assert judge_scope(behaviour, include=[CHANGE]).explicit
    assert judge_scope([CHANGE], tests=["bun test"], include=["Triage of #12"]).explicit
    assert not judge_scope([CHANGE], include=["No code changes"]).explicit
    assert judge_scope([FINDING], include=[CHANGE]).scope == "triage"
    assert not judge_scope([FINDING], include=[CHANGE]).explicit
    assert judge_scope(["TBD"], include=[CHANGE]).scope == "unclear"


@pytest.mark.parametrize(
    "typed",
    [
        ["- [ ] No code changes\r\n\r\n- [x] Add a retry to\r\n  the hook\r\n"],
        ["\ufeff1. NO CODE CHANGES.", "", "2) **Add** a\u00a0retry to the hook "],
    ],
)
def test_criteria_as_typed_are_judged_like_clean_ones(typed):
    verdict = judge_scope(typed)

    assert verdict.scope == "mixed"
    assert all(quote in "".join(typed) for quote in verdict.quotes)


@pytest.mark.parametrize(
    "criteria",
    [[], [" ", "\n"], [CHANGE] * 41, [CHANGE, "x" * 1001], [f"{CHANGE} {'x' * 900}"] * 9],
)
def test_nothing_or_too_much_is_unclear_without_asking_the_model(criteria):
    model = Told(Role.CHANGE)

    assert judge_scope(criteria, model=model).scope == "unclear"
    assert model.asked == []


@given(st.lists(st.text() | st.sampled_from([CHANGE, FINDING, "No PR"]), max_size=5))
def test_the_order_of_criteria_does_not_matter_to_the_rules(criteria):
    forwards, backwards = judge_scope(criteria), judge_scope(criteria[::-1])

    assert (forwards.scope, forwards.explicit) == (backwards.scope, backwards.explicit)


@given(
    st.lists(
        st.fixed_dictionaries(dict.fromkeys(Role, st.floats(1e-4, 1))), min_size=1, max_size=40
    )
)
def test_odds_are_probabilities(fits):
    odds = scope_odds(fits).values()

    assert min(odds) >= 0
    assert sum(odds) == pytest.approx(1)


@needs_shared
def test_sample_packets_need_no_model():
    folder = SHARED / "queue" / "packets"
    for name, expected in json.loads((folder / "expected.json").read_text())["packets"].items():
        payload = json.loads((folder / name).read_text())["payload"]
        verdict = judge_scope(
            payload["acceptance"], tests=payload["tests"], include=payload["scope"]["include"]
        )

        assert expected["scope"] in (None, verdict.scope), name
        assert verdict.explicit or "kind_mismatch" not in expected["defects"], name
