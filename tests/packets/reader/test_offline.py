"""The shipped reader, on the real weights."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from packets.training.corpus import DATA, load
from repacket.scope_model import load_scope_model
from repacket_packets import judge_scope
from repacket_packets.reader.base import REQUEST, SCOPE, STANCE, SUBJECT
from repacket_packets.reader.offline import WEIGHTS, OfflineReader, offline_reader
from repacket_packets.text.provenance import Text
from tests.support.shared import SHARED, needs_shared

CHANGE = "Add a timeout to the webhook client"
TOPICS = (SCOPE, STANCE, SUBJECT, REQUEST)


@pytest.mark.parametrize(
    ("scope", "criteria"),
    [
        ("implementation", ["Add a mutex around the refresh", "Add a regression test for it"]),
        ("implementation", ["The probe returns 503 while draining", "A test covers the drain"]),
        ("implementation", ["Skip every draft whose author has left", "Test both branches"]),
        ("implementation", ["The importer no longer crashes on an empty file"]),
        ("triage", ["Determine whether the crash is a regression"]),
        ("triage", ["Identify the root cause and propose a fix", "No code changes"]),
        ("triage", ["Reproduce the bug", "Fix it if small, else send it on"]),
        ("unclear", ["TBD"]),
    ],
)
def test_plain_criteria_are_judged_with_no_model_given(scope, criteria, tmp_path):
    verdict = judge_scope(criteria)

    assert verdict.scope == scope
    assert set(verdict.quotes) <= set(criteria)
    assert bool(verdict.quotes) == (scope != "unclear")
    assert judge_scope(criteria, model=load_scope_model(tmp_path)) == verdict


def test_only_a_near_certain_reading_is_explicit():
    assert judge_scope([CHANGE, "Add a regression test"]).explicit
    assert not judge_scope(["TBD"]).explicit


def test_criteria_as_typed_are_judged_like_clean_ones():
    typed = ["\ufeff- [ ] **Add** a\u00a0retry to\r\n  the hook\r\n\r\n- [x] Add a test for it\r\n"]
    clean = ["Add a retry to the hook", "Add a test for it"]

    assert judge_scope(typed).scope == judge_scope(clean).scope == "implementation"


@pytest.mark.parametrize(
    "criteria",
    [[], [" ", "\n"], [f"{CHANGE} {n}" for n in range(41)], [f"{CHANGE} {'x' * 900}"] * 9],
)
def test_nothing_or_too_much_is_unclear_and_unread(criteria):
    verdict = judge_scope(criteria)

    assert (verdict.scope, verdict.judged_by_model) == ("unclear", False)


@pytest.mark.parametrize(
    "words", ["NACK", "-1", "👎", "Veto.", "Tracked in #88.", "The fix would break every plugin."]
)
def test_terse_objections(words):
    assert offline_reader().read(STANCE, [Text(words)])[0].guess == "against"


@pytest.mark.parametrize("words", ["Confirmed on main at 10:00 EST.", "Reproduced on EL 9."])
def test_a_confirmation_is_one_whatever_it_mentions(words):
    assert offline_reader().read(STANCE, [Text(words)])[0].answer == "confirms"


def test_a_reading_does_not_depend_on_its_batch():
    texts = [Text(f"We might {'not ' * count}want this.") for count in range(6)]

    together = OfflineReader().read(STANCE, texts)

    for text, reading in zip(texts, together, strict=True):
        [alone] = offline_reader().read(STANCE, [text])
        assert alone.confidence == pytest.approx(reading.confidence, abs=1e-4)


@given(st.sampled_from(TOPICS), st.text(st.characters(), max_size=40))
def test_any_text_gets_a_known_answer_or_none(topic, words):
    [reading] = offline_reader().read(topic, [Text(words)])

    assert reading.guess in (None, *topic.answers)
    assert 0 <= reading.confidence <= 1.0001


def test_the_version_is_that_of_the_weights_which_stay_within_their_limit():
    manifest = json.loads((WEIGHTS / "heads.json").read_bytes())
    files = [(WEIGHTS / name).read_bytes() for name in ("reader.onnx", "tokenizer.model")]

    digest = hashlib.sha256(b"".join([json.dumps(manifest["heads"]).encode(), *files]))

    assert offline_reader().version == digest.hexdigest()
    assert sum(map(len, files)) < 90_000_000
    for topic in TOPICS:
        assert tuple(manifest["heads"][topic.name]["columns"]) == topic.answers


def test_the_training_text_is_well_formed():
    training, held_back = load([DATA])

    assert {example.question for example in held_back} == {topic.name for topic in TOPICS}
    assert len(training) > 10 * len(held_back)


def test_a_change_to_a_rule_changes_the_version(tmp_path):
    package = Path(WEIGHTS).parents[1]
    subprocess.run(["cp", "-Rs", package, tmp_path], check=True)
    program = (
        "from repacket_packets.decide import rules_version\n"
        "from repacket_packets.reader.offline import offline_reader\n"
        "print(rules_version(offline_reader()))"
    )

    def version():
        return subprocess.check_output([sys.executable, "-B", "-c", program], cwd=tmp_path)

    before = version()
    (tmp_path / package.name / "rules" / "new.py").write_text("LIMIT = 1\n")

    assert version() != before


def test_no_rule_imports_re():
    sources = [path.read_text() for path in (WEIGHTS.parents[1] / "rules").glob("*.py")]

    assert sources
    assert not [text for text in sources if "\nimport re\n" in text or "\nfrom re " in text]


@needs_shared
def test_the_sample_packets():
    folder = SHARED / "queue" / "packets"
    for name, expected in json.loads((folder / "expected.json").read_text())["packets"].items():
        criteria = json.loads((folder / name).read_text())["payload"]["acceptance"]

        assert expected["scope"] in (None, judge_scope(criteria).scope), name
