import pytest

from tests.packets.promotion.scoring import cases_in, outcome_of

# `still_asked` marks a promotion that would be right, and that the rules put to a person.
SETTLED = [case for case in cases_in("tuned.jsonl") if not case.get("still_asked")]
SETTLED += [case for case in cases_in("held_out.jsonl") if case["want"] == "ask"]


@pytest.mark.parametrize("case", SETTLED, ids=lambda case: case["gate"])
def test_a_labelled_case_has_its_outcome(case):
    assert outcome_of(case) == case["want"], case
