"""Fit the models that recognise stall issues, cross-validate them, and write weights.json.

    real_issues.py CLONES > real.jsonl
    train.py --real real.jsonl [--cross-validate]

The issues beside this file are model-written and model-labelled, and a file's name is its label.
asides.txt holds remarks that any issue about an agent may make, stall or not. The shipped weights
are fitted to the real issues too; without them the model raises more false alarms.
"""

import argparse
import json
from collections import Counter
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from repacket_packets.stall_text.features import Features, features_of, title_and_blocks
from repacket_packets.stall_text.model import (
    BIAS,
    NO_PATTERN,
    SUBJECT,
    SYMPTOM,
    Models,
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
# The weights of these features are drawn towards these values, and all others towards zero.
SUBJECT_PRIORS = {"agent product": 2.0, "elsewhere count": -2.0}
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
# The patterns have too few examples to learn from these.
FINE_WORDING = ("pair ", "title ")
# A real issue counts for this many written ones, and few real ones are stalls.
REAL_WEIGHT = {True: 10.0, False: 3.0}
PENALTY = 4.0
SYMPTOM_PENALTY = 9.0
STEPS = 150
SMALLEST_WEIGHT = 0.05
FOLDS = 5


class Case(NamedTuple):
    found: Features
    answer: bool
    weight: float = 1.0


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


def real_cases(path: Path) -> list[Case]:
    issues = map(json.loads, path.read_bytes().splitlines())
    return [
        Case(
            features_of(*title_and_blocks(i["title"], i["body"])),
            i["stall"],
            REAL_WEIGHT[i["stall"]],
        )
        for i in issues
    ]


def stall_models(known: list[Example], real: list[Case]) -> Models:
    def stalls_against(*labels: str) -> list[Case]:
        return [
            Case(found, example.label == STALL)
            for example in known
            if example.label in (STALL, *labels)
            for found in (example.found, example.padded)
        ]

    # Every real issue is from an agent's tracker, so none is an example of another subject.
    subjects = stalls_against(OTHER_SOFTWARE, ORDINARY) + [case for case in real if case.answer]
    symptoms = stalls_against(AGENT_ISSUE, ORDINARY) + real
    return {
        SUBJECT: fit(subjects, SUBJECT_SIGNS, SUBJECT_PRIORS),
        SYMPTOM: fit(symptoms, SYMPTOM_SIGNS, {}, NO_SYMPTOMS, SYMPTOM_PENALTY),
    }


def pattern_models(known: list[Example]) -> Models:
    stalls = [(e.found, e.patterns or [NO_PATTERN]) for e in known if e.label == STALL]
    models = {}
    for name in sorted({name for _, names in stalls for name in names}):
        cases = [Case(found, name in names) for found, names in stalls]
        models[name] = fit(cases, PATTERN_SIGNS, PATTERN_PRIORS.get(name, {}), FINE_WORDING)
    return models


def fit(
    cases: list[Case],
    signs: dict[str, int],
    priors: dict[str, float],
    ignored: tuple[str, ...] = (),
    penalty: float = PENALTY,
) -> dict[str, float]:
    """Ridge logistic regression over the features that occur more than twice."""
    counts = Counter(name for case in cases for name in case.found)
    names = sorted(name for name, n in counts.items() if n > 2 and not name.startswith(ignored))
    column_of = {name: at for at, name in enumerate(names)}
    cells = [
        (at, column_of[name], value)
        for at, case in enumerate(cases)
        for name, value in case.found.items()
        if name in column_of
    ]
    rows, columns, values = map(np.array, zip(*cells, strict=True))
    answers = np.array([case.answer for case in cases])
    say = np.array([case.weight for case in cases])
    sign = np.array([signs.get(name.split()[0], 0) for name in names])
    weights = ahead = prior = np.array([priors.get(name, 0.0) for name in names])
    mean = np.bincount(columns, values * say[rows]) / say.sum()
    bias = 0.0
    # Gradient descent with momentum on centred features, each weight held to its sign.
    for _ in range(STEPS):
        scores = np.bincount(rows, values * ahead[columns], len(cases)) - mean @ ahead + bias
        error = say * (1 / (1 + np.exp(-scores)) - answers)
        slope = np.bincount(columns, values * error[rows]) - mean * error.sum()
        stepped = ahead - 2 * (slope + penalty * (ahead - prior)) / say.sum()
        stepped[stepped * sign < 0] = 0
        weights, ahead = stepped, stepped + 0.93 * (stepped - weights)
        bias -= 4 * error.sum() / say.sum()
    kept = {
        name: round(float(w), 2)
        for name, w in zip(names, weights, strict=True)
        if abs(w) >= SMALLEST_WEIGHT
    }
    return {BIAS: round(float(bias - mean @ weights), 2), **kept}


def cross_validate(known: list[Example], real: list[Case]) -> str:
    """Score each real issue by models that were fitted without it."""
    ordered = sorted(real, key=lambda case: case.answer)
    tally: Counter[tuple[bool, bool]] = Counter()
    for fold in range(FOLDS):
        models = stall_models(known, [c for at, c in enumerate(ordered) if at % FOLDS != fold])
        tally.update((c.answer, reports_stall(c.found, models)) for c in ordered[fold::FOLDS])
    found, missed, alarms = tally[True, True], tally[True, False], tally[False, True]
    return (
        f"{found} of {found + missed} stalls found, {alarms} false alarms in "
        f"{len(real) - found - missed}, F1 {2 * found / (2 * found + missed + alarms):.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--real", type=Path, metavar="FILE", help="what real_issues.py printed")
    parser.add_argument("--cross-validate", action="store_true", help="score, and write nothing")
    arguments = parser.parse_args()
    if arguments.cross_validate and not arguments.real:
        parser.error("--cross-validate scores the real issues, so it needs --real")
    known, real = examples(), real_cases(arguments.real) if arguments.real else []
    if arguments.cross_validate:
        print(cross_validate(known, real))
    else:
        models = stall_models(known, real) | pattern_models(known)
        WEIGHTS.write_text(json.dumps(models, indent=0, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    main()
