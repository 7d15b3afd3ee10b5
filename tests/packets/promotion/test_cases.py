"""The reader was trained on most of these cases, so they catch regressions and measure nothing."""

import pytest

from tests.packets.promotion.scoring import cases_in, outcome_of

CASES = cases_in("cases.jsonl")


@pytest.mark.parametrize("case", [c for c in CASES if not c.get("missed")], ids=lambda c: c["gate"])
def test_a_labelled_case_has_its_outcome(case):
    """`missed` marks a case that the offline reader is known to get wrong."""
    assert outcome_of(case) == case["want"], case
