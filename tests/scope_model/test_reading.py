"""The shipped weights, on whole cases. The encoder's tests need it in Hugging Face's cache."""

import pytest

from packets.training.scope import corpus
from repacket.scope_model import load_scope_model
from repacket.scope_model.pretrained import TENSORS, Pretrained
from repacket_packets.scope import judge_scope
from tests.support.shared import needs_shared, shared_cases

CACHED = Pretrained.from_hub().folder
CLEAR = {"triage", "implementation"}


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    empty = tmp_path_factory.mktemp("empty")
    return load_scope_model(empty, empty)


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    if not (CACHED / TENSORS).exists():
        pytest.skip("roberta-base has not been downloaded")
    return load_scope_model(tmp_path_factory.mktemp("home"), CACHED)


def shares(model, cases):
    """Of the clear cases, the shares judged rightly and given the opposite scope."""
    pairs = [
        (judge_scope(case, model=model).scope, scope) for case, scope in cases if scope in CLEAR
    ]
    right = sum(found == wanted for found, wanted in pairs)
    opposite = sum({found, wanted} == CLEAR for found, wanted in pairs)
    return right / len(pairs), opposite / len(pairs)


def test_the_shipped_model_abstains_rather_than_errs(shipped):
    right, opposite = shares(shipped, corpus.judged_cases("calibration"))

    assert right >= 0.45
    assert opposite <= 0.01


@pytest.mark.parametrize("criteria", [["ตรวจสอบสาเหตุ"], ["🙂🙂"], ["\ud83d"], ["- [ ]"], ["."]])
def test_text_that_it_has_never_seen_is_unclear(shipped, criteria):
    assert judge_scope(criteria, model=shipped).scope == "unclear"


@pytest.mark.parametrize(
    ("scope", "criteria"),
    [
        ("implementation", ["The doctor page diagnoses each printer", "A remedy is suggested"]),
        ("implementation", ["See why the tiles tear", "Tiles line up at every zoom level"]),
        ("triage", ["Describe the guard that we would add", "Say which test it needs"]),
        ("triage", ["Is the kiln really overshooting?", "Mend it if that is trivial"]),
        ("mixed", ["Leave the code alone; we want a diagnosis", "Carts survive a logout"]),
        ("unclear", ["Stuff is sorted", "Everyone is content"]),
    ],
)
def test_the_encoder_goes_by_what_a_criterion_is_about(full, scope, criteria):
    assert judge_scope(criteria, model=full).scope == scope
    assert full.name == "roberta-base+ngrams"


@pytest.mark.parametrize(
    "criterion",
    [
        "Fix forward or roll back: pick one for the migration and justify it",
        "Reject or accept the feature request for a new CLI flag, with reasons",
        "Delete the duplicate bug and link the original",
    ],
)
def test_one_verb_that_only_sounds_like_a_change_demands_none(shipped, criterion):
    assert not judge_scope([criterion], model=shipped).explicit


def test_a_lone_plain_demand_that_the_model_believes_stands(shipped):
    verdict = judge_scope(["Add a timeout to the webhook client"], model=shipped)

    assert (verdict.scope, verdict.explicit) == ("implementation", True)


def test_the_encoder_reads_every_one_of_many_odd_criteria(full):
    criteria = ["<s> </s> <mask>", "half a pair \ud83d", "", "x1 " * 330, *["Wombats noted"] * 30]

    assert len(full.read(criteria).fits) == len(criteria)


@needs_shared
def test_the_samples_are_judged_rightly_or_not_at_all(full):
    cases = [(case["acceptance"], case["label"]) for case in shared_cases("scope.jsonl")]

    right, opposite = shares(full, cases)

    assert right >= 0.9
    assert opposite == 0
