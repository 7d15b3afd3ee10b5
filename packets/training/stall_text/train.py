"""Fit the models that recognise stall issues, cross-validate them, and write weights.json.

Run as `python packets/training/stall_text/train.py`. The issues beside this file are model-written
and model-labelled, and a file's name is its label. asides.txt holds remarks that any issue about an
agent may make, stall or not.
"""

import json
from collections import Counter
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from repacket_packets.stall_text.features import Features, features_of, title_and_blocks
from repacket_packets.stall_text.model import (
    BIAS,
    NO_PATTERN,
    SUBJECT,
    SYMPTOM,
    Models,
    likely_patterns,
    reports_stall,
)

HERE = Path(__file__).parent
WEIGHTS = HERE.parents[1] / "repacket_packets/stall_text/weights.json"
STALL = "stalls"
AGENT_ISSUE = "agent_issues"
OTHER_SOFTWARE = "other_software"
ORDINARY = "ordinary"

# Many examples are look-alikes on purpose. Left free, a fit would learn from them that "stuck"
# speaks against a stall, so each group of concepts may push one way only.
SUBJECT_SIGNS = {"agent": 1, "elsewhere": -1}
SYMPTOM_SIGNS = {"symptom": 1, "healthy": -1, "other_matter": -1}
PATTERN_SIGNS = {"topic": 1, "symptom": 1}
# Real reports are blunter than these examples, and say it in the title. So the weights of the
# plainest features are drawn towards these values, and all others towards zero.
SUBJECT_PRIORS = {"agent and no other": 2.0, "agent product": 2.0, "elsewhere count": -2.0}
SYMPTOM_PRIORS = {
    "symptom stuck_in_loop": 3.0,
    "symptom stuck_in_loop in title": 4.0,
    "symptom stall in title": 2.0,
    "symptom loop in title": 2.0,
    "symptom nudge": 2.0,
    "symptom no_finish in title": 2.0,
    "topic no_waits in title": -4.0,
    "elsewhere in title": -2.0,
    "elsewhere web in title": -3.0,
    "other_matter setup in title": -3.0,
    "claim stuck of agent": 2.0,
    "claim stuck of agent in title": 2.0,
    "claim stuck of product": -2.0,
    "claim stuck of product in title": -1.0,
    "other_matter asked for in title": -2.5,
    "symptom stuck at work in title": 1.5,
    "other_matter display in title": -2.0,
    "other_matter slow in title": -3.0,
    "other_matter crash in title": -3.0,
    "healthy false_alarm": -2.0,
    "other_matter tagged as a request": -4.0,
    "other_matter long, and nothing plain in title": -11.0,
    "other_matter only an error in title": -1.5,
    "symptom stuck alone in title": 1.5,
    "symptom of the work itself in title": 1.5,
    "symptom on the work itself in title": 1.5,
    "other_matter regression in title": -3.0,
    "other_matter control in title": -3.0,
    "other_matter conduct in title": -2.0,
    "other_matter serving in title": -2.0,
    "other_matter shutdown in title": -3.0,
    "other_matter wrong_value in title": -2.0,
    "other_matter input in title": -2.0,
    "symptom freeze in title": 1.5,
    "symptom stops in title": 2.0,
}
# Most stalls fit no pattern, so a fit is slow to name one even when the title does.
PATTERN_PRIORS = {
    "overflow_loop": {"topic compaction in title": 3.0, "topic compaction": 2.0},
    "id_order_inversion": {"topic ordering in title": 3.0, "topic ordering": 2.0},
    "retry_cascade": {"symptom retries in title": 3.0, "symptom retries": 1.0},
    "doom_loop": {
        "symptom same_call in title": 2.0,
        "symptom same_call": 2.0,
        "symptom same": 2.5,
        "symptom repeat": 2.0,
        "symptom many": 1.0,
    },
    "empty_completion_loop": {"symptom empty in title": 2.0, "symptom empty": 1.0},
    "output_length": {"symptom output_cap": 3.0},
    "alternating_loop": {"symptom alternates": 2.0},
    "permission_deadlock": {"topic permission": 1.5},
}
# How often a text names an agent says nothing of a symptom, though a fit would find that it does.
NO_SYMPTOMS = ("agent ", "elsewhere count", "topic count", "topic in title")
PENALTY = 4.0
STEPS = 150
SMALLEST_WEIGHT = 0.05
FOLDS = 7

Case = tuple[Features, bool]


class Example(NamedTuple):
    found: Features
    padded: Features
    label: str
    patterns: list[str]


def examples() -> list[Example]:
    """Each issue as written, and again with the length and the asides of a real one."""
    issues = {
        label: list(map(json.loads, (HERE / f"{label}.jsonl").read_text("utf-8").splitlines()))
        for label in (STALL, AGENT_ISSUE, OTHER_SOFTWARE, ORDINARY)
    }
    of_libraries = cycle(issue["body"].rpartition("\n\n")[2] for issue in issues[ORDINARY])
    of_agents = cycle((HERE / "asides.txt").read_text("utf-8").splitlines())
    known = []
    for label, listed in issues.items():
        for issue in listed:
            title, blocks = title_and_blocks(issue["title"], issue["body"])
            asides = [*islice(of_libraries, len(known) % 2)]
            if label in (STALL, AGENT_ISSUE):
                asides += islice(of_agents, 2 + len(known) % 7)
            else:
                asides += islice(of_libraries, 1 + len(known) % 3)
            padded = features_of(title, [*blocks, *asides])
            known.append(
                Example(features_of(title, blocks), padded, label, issue.get("patterns", []))
            )
    return known


def train(known: list[Example]) -> Models:
    def stalls_against(*labels: str) -> list[Case]:
        return [
            (found, example.label == STALL)
            for example in known
            if example.label in (STALL, *labels)
            for found in (example.found, example.padded)
        ]

    symptoms = [
        ({name: value for name, value in found.items() if not name.startswith(NO_SYMPTOMS)}, stall)
        for found, stall in stalls_against(AGENT_ISSUE, ORDINARY)
    ]
    models = {
        SUBJECT: fit(stalls_against(OTHER_SOFTWARE, ORDINARY), SUBJECT_SIGNS, SUBJECT_PRIORS),
        SYMPTOM: fit(symptoms, SYMPTOM_SIGNS, SYMPTOM_PRIORS),
    }
    stalls = [(e.found, e.patterns or [NO_PATTERN]) for e in known if e.label == STALL]
    for name in sorted({name for _, names in stalls for name in names}):
        cases = [(found, name in names) for found, names in stalls]
        models[name] = fit(cases, PATTERN_SIGNS, PATTERN_PRIORS.get(name, {}))
    return models


def fit(cases: list[Case], signs: dict[str, int], priors: dict[str, float]) -> dict[str, float]:
    """Ridge logistic regression over the features that occur more than twice."""
    counts = Counter(name for found, _ in cases for name in found)
    names = sorted(name for name, count in counts.items() if count > 2)
    rows = np.array([[found.get(name, 0.0) for name in names] for found, _ in cases])
    answers = np.array([answer for _, answer in cases], dtype=float)
    sign = np.array([signs.get(name.split()[0], 0) for name in names])
    weights, bias = descend(
        rows, answers, sign, np.array([priors.get(name, 0.0) for name in names])
    )
    kept = {
        name: round(float(w), 2)
        for name, w in zip(names, weights, strict=True)
        if abs(w) >= SMALLEST_WEIGHT
    }
    return {BIAS: round(bias, 2), **kept}


def descend(
    rows: NDArray[np.float64],
    answers: NDArray[np.float64],
    sign: NDArray[np.int64],
    prior: NDArray[np.float64],
) -> tuple[NDArray[np.float64], float]:
    """Gradient descent with momentum, each weight held to its sign."""
    mean = rows.mean(axis=0)
    centred = rows - mean
    weights = ahead = prior
    bias = 0.0
    for _ in range(STEPS):
        error = 1 / (1 + np.exp(-(centred @ ahead + bias))) - answers
        stepped = ahead - 2 * (error @ centred + PENALTY * (ahead - prior)) / len(answers)
        stepped[stepped * sign < 0] = 0
        weights, ahead = stepped, stepped + 0.93 * (stepped - weights)
        bias -= 4 * float(error.mean())
    return weights, bias - float(mean @ weights)


def cross_validate(known: list[Example]) -> str:
    tally: Counter[str] = Counter()
    for fold in range(FOLDS):
        models = train([example for at, example in enumerate(known) if at % FOLDS != fold])
        for found, _, label, patterns in known[fold::FOLDS]:
            stall, said_stall = label == STALL, reports_stall(found, models)
            tally.update(stalls=stall, said=said_stall, right=stall and said_stall)
            tally.update(pattern=stall and list(likely_patterns(found, models)) == patterns)
    f1 = 2 * tally["right"] / (tally["stalls"] + tally["said"])
    return (
        f"{len(known)} issues, {FOLDS} folds: F1 {f1:.2f}, "
        f"first pattern right for {tally['pattern']} of {tally['stalls']} stalls"
    )


if __name__ == "__main__":
    known = examples()
    WEIGHTS.write_text(json.dumps(train(known), indent=0, ensure_ascii=False) + "\n", "utf-8")
    print(cross_validate(known))
