"""The part that one criterion plays, and the scope that the parts add up to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from math import prod
from typing import Protocol

from repacket_packets.plan import Scope


class Role(StrEnum):
    CHANGE = "change"  # the product, its tests or its docs must differ afterwards
    INQUIRY = "inquiry"  # find something out, which may be the first step of a fix
    REPORT = "report"  # a verdict, a plan or a write-up that is wanted for its own sake
    OPTION = "option"  # a change that is allowed, or asked for only if things turn out so
    BAN = "ban"  # nothing is to be changed
    CHECK = "check"  # what goes with a change: passing tests, a review, nothing else broken
    NEUTRAL = "neutral"  # fits any work: a deadline, a link, telling someone
    VAGUE = "vague"  # says nothing that can be acted on


# How well each role explains a criterion. Only the ratios matter.
Fit = Mapping[Role, float]


@dataclass(frozen=True, slots=True)
class Reading:
    fits: Sequence[Fit]  # one for each criterion
    max_risk: float  # no verdict is given if the opposite scope is likelier than this


class ScopeModel(Protocol):
    @property
    def name(self) -> str: ...

    def read(self, criteria: Sequence[str]) -> Reading: ...


@dataclass(frozen=True, slots=True)
class Profile:
    prior: float
    shares: Fit  # how often each role turns up among the criteria of this scope
    needs: tuple[frozenset[Role], ...]  # at least one criterion from each of these


CHANGING = frozenset({Role.CHANGE})
ANSWERING = frozenset({Role.INQUIRY, Role.REPORT, Role.OPTION, Role.BAN})
# Finding the cause is part of any fix, so only these stand against a change.
OPPOSING = frozenset({Role.REPORT, Role.BAN})

PROFILES: Mapping[Scope, Profile] = {
    "implementation": Profile(
        0.42,
        {
            Role.CHANGE: 0.78,
            Role.CHECK: 0.12,
            Role.INQUIRY: 0.04,
            Role.NEUTRAL: 0.03,
            Role.VAGUE: 0.02,
            Role.OPTION: 0.01,
        },
        (CHANGING,),
    ),
    "triage": Profile(
        0.42,
        {
            Role.REPORT: 0.42,
            Role.INQUIRY: 0.38,
            Role.BAN: 0.06,
            Role.OPTION: 0.06,
            Role.NEUTRAL: 0.05,
            Role.VAGUE: 0.02,
            Role.CHECK: 0.01,
        },
        (ANSWERING,),
    ),
    "mixed": Profile(
        0.08,
        {
            Role.CHANGE: 0.48,
            Role.REPORT: 0.34,
            Role.BAN: 0.08,
            Role.INQUIRY: 0.06,
            Role.CHECK: 0.02,
            Role.NEUTRAL: 0.02,
        },
        (CHANGING, OPPOSING),
    ),
    "unclear": Profile(0.08, {Role.VAGUE: 0.7, Role.NEUTRAL: 0.2, Role.CHECK: 0.1}, ()),
}


_OPPOSITE: Mapping[Scope, Scope] = {"triage": "implementation", "implementation": "triage"}
_MIN_ODDS = 0.65


def likely_scope(reading: Reading) -> Scope:
    """The scope that the reading makes likely, or unclear."""
    odds = scope_odds(reading.fits)
    scope = max(odds, key=odds.__getitem__)
    risk = opposite_odds(scope, odds)
    return scope if odds[scope] >= _MIN_ODDS and risk <= reading.max_risk else "unclear"


def opposite_odds(scope: Scope, odds: Mapping[Scope, float]) -> float:
    return odds[_OPPOSITE[scope]] if scope in _OPPOSITE else 0.0


def scope_odds(fits: Sequence[Fit]) -> dict[Scope, float]:
    """The probability of each scope, by Bayes' rule over every way to give the criteria roles."""
    blind = [dict.fromkeys(Role, 1.0)] * len(fits)
    weights = {}
    for scope, profile in PROFILES.items():
        possible = len(fits) >= len(profile.needs)
        weights[scope] = (
            profile.prior
            * max(_likelihood(fits, profile.shares, profile.needs), 0.0)
            / _likelihood(blind, profile.shares, profile.needs)
            if possible
            else 0.0
        )
    total = sum(weights.values()) or 1.0
    return {scope: weight / total for scope, weight in weights.items()}


def _likelihood(fits: Sequence[Fit], shares: Fit, needs: tuple[frozenset[Role], ...]) -> float:
    if not needs:
        return prod(sum(share * fit[role] for role, share in shares.items()) for fit in fits)
    # All the ways, less those in which no criterion meets the first need.
    others = {role: share for role, share in shares.items() if role not in needs[0]}
    return _likelihood(fits, shares, needs[1:]) - _likelihood(fits, others, needs[1:])
