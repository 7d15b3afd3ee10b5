"""Fits how far to believe each model, and when to abstain, on the calibration cases."""

from collections.abc import Sequence
from dataclasses import replace
from math import log

from scipy.optimize import minimize

from repacket.scope_model.checkpoint import Array
from repacket.scope_model.reader import Blend
from repacket_packets.scope.roles import likely_scope, scope_odds

# Half of the 1% that may get the opposite scope, as a margin for cases unlike these.
MAX_OPPOSITE = 0.005
_RISKS = (0.1, 0.07, 0.05, 0.03, 0.02, 0.01, 0.005, 0.002, 0.0)
_CLEAR = {"triage", "implementation"}

Scored = tuple[Array, Array | float, str]  # a case's logits by n-grams and by encoder; its scope


def calibrate(cases: Sequence[Scored]) -> Blend:
    def loss(weights: Sequence[float]) -> float:
        blend = Blend(*weights, max_risk=0.0)
        return -sum(
            log(scope_odds(blend.reading(ngrams, encoder).fits)[scope] + 1e-9)
            for ngrams, encoder, scope in cases
        )

    weights = minimize(loss, [0.5, 0.0], method="L-BFGS-B", bounds=[(0, 3)] * 2).x
    blend = Blend(*(round(float(weight), 2) for weight in weights), max_risk=0.0)
    allowed = MAX_OPPOSITE * sum(scope in _CLEAR for *_, scope in cases)
    blends = (replace(blend, max_risk=risk) for risk in _RISKS)
    return next(blend for blend in blends if _opposites(blend, cases) <= allowed)


def _opposites(blend: Blend, cases: Sequence[Scored]) -> int:
    return sum(
        {likely_scope(blend.reading(ngrams, encoder)), scope} == _CLEAR
        for ngrams, encoder, scope in cases
    )
