"""Logistic models over an issue's features. packets/training/stall_text writes the weights."""

import json
from functools import cache
from importlib.resources import files
from math import exp

from repacket_packets.stall_text.features import Features

# Each model's weight for each feature, and its intercept under BIAS.
Models = dict[str, dict[str, float]]

BIAS = "bias"
# A stall needs both: the subject is a coding agent, and it went nowhere.
SUBJECT, SYMPTOM = "subject", "symptom"
NO_PATTERN = "no pattern"
_STALL_THRESHOLD = 0.3


@cache
def trained_models() -> Models:
    models: Models = json.loads(files(__package__).joinpath("weights.json").read_bytes())
    return models


def reports_stall(found: Features, models: Models) -> bool:
    # Wording alone, however like a report's, is not enough.
    if not any(name.startswith("symptom ") for name in found):
        return False
    return _chance(found, models[SUBJECT]) * _chance(found, models[SYMPTOM]) >= _STALL_THRESHOLD


def likely_patterns(found: Features, models: Models) -> tuple[str, ...]:
    """The pattern that a stall report describes best, unless it describes none."""
    best = max([*pattern_names(models), NO_PATTERN], key=lambda name: _chance(found, models[name]))
    return () if best == NO_PATTERN else (best,)


def pattern_names(models: Models) -> list[str]:
    return [name for name in models if name not in (SUBJECT, SYMPTOM, NO_PATTERN)]


def _chance(found: Features, weights: dict[str, float]) -> float:
    score = weights[BIAS] + sum(value * weights.get(name, 0.0) for name, value in found.items())
    return 1 / (1 + exp(-score))
