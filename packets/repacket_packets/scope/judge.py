"""The scope of a packet: by its wording where that is plain, else by a model, else unclear."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from repacket_packets.plan import Scope
from repacket_packets.scope.roles import (
    ANSWERING,
    CHANGING,
    OPPOSING,
    Fit,
    Role,
    ScopeModel,
    likely_scope,
)
from repacket_packets.scope.wording import MAX_CHARS, Wording, bare, read_wording

# Past these nothing is read, since the part left out could turn the verdict.
MAX_CRITERIA = 40
MAX_TOTAL_CHARS = 8000

_LIST_ITEM = re.compile(r"\n(?=[ \t]{0,16}(?:[-*+•]|\d{1,3}[.)]|\[[ xX]\])\s)")
_SIDES: dict[Scope, tuple[frozenset[Role], ...]] = {
    "implementation": (CHANGING,),
    "triage": (ANSWERING,),
    "mixed": (CHANGING, OPPOSING),
    "unclear": (),
}
_LIMITING = frozenset({Role.BAN, Role.OPTION})


@dataclass(frozen=True, slots=True)
class ScopeVerdict:
    scope: Scope
    quotes: tuple[str, ...] = ()  # the criteria that decide it, verbatim
    explicit: bool = False  # the rules found an outright demand of this scope, and none against
    judged_by_model: bool = False


def judge_scope(
    acceptance: Sequence[str],
    *,
    tests: Sequence[str] = (),
    include: Sequence[str] = (),
    model: ScopeModel | None = None,
) -> ScopeVerdict:
    """What the criteria demand. `tests` and `include` bear only on whether that is explicit."""
    criteria = _criteria(acceptance)
    if not criteria:
        return ScopeVerdict("unclear")
    wordings = [read_wording(text) for text in criteria]
    roles = [wording.role for wording in wordings]
    if scope := _plain_scope(wordings):
        quotes = tuple(
            text
            for side in _SIDES[scope]
            for text, role in zip(criteria, roles, strict=True)
            if role in side
        )
        return ScopeVerdict(scope, quotes, _is_explicit(scope, roles, [*tests, *include]))
    if model is None:
        return ScopeVerdict("unclear")

    reading = model.read([bare(text) for text in criteria])
    scope = likely_scope(reading)
    if _contradicts(scope, roles):
        scope = "unclear"
    # The model cannot make a demand explicit, but a condition that only it noticed still counts.
    limited = scope == "implementation" and any(
        _share(fit, _LIMITING) > 0.5 for fit in reading.fits
    )
    explicit = not limited and _is_explicit(scope, roles, [*tests, *include])
    return ScopeVerdict(scope, _best_quotes(criteria, reading.fits, scope), explicit, True)


def _criteria(acceptance: Sequence[str]) -> list[str]:
    """The criteria one by one, or none if they are past a limit."""
    if sum(map(len, acceptance)) > MAX_TOTAL_CHARS:
        return []
    # A whole checklist in one string is several criteria; a wrapped sentence is one.
    items = [
        item
        for text in acceptance
        for item in (map(str.strip, _LIST_ITEM.split(text)) if "\n" in text else (text,))
        if bare(item)
    ]
    too_much = len(items) > MAX_CRITERIA or any(len(item) > MAX_CHARS for item in items)
    return [] if too_much else items


def _plain_scope(wordings: Sequence[Wording]) -> Scope | None:
    roles = {wording.role for wording in wordings}
    if Role.CHANGE in roles and not OPPOSING.isdisjoint(roles):
        return "mixed"
    if any(wording.doubtful for wording in wordings):
        return None
    if Role.CHANGE in roles:
        return "implementation" if ANSWERING.isdisjoint(roles) else None
    # A criterion that the rules cannot place may state behaviour, so triage allows none.
    return "triage" if None not in roles else None


def _contradicts(scope: Scope, roles: Sequence[Role | None]) -> bool:
    if scope == "implementation":
        return not OPPOSING.isdisjoint(roles)
    return scope == "triage" and Role.CHANGE in roles


def _share(fit: Fit, side: frozenset[Role]) -> float:
    return sum(fit[role] for role in side) / sum(fit.values())


def _best_quotes(criteria: Sequence[str], fits: Sequence[Fit], scope: Scope) -> tuple[str, ...]:
    left = dict(enumerate(fits))
    quotes = []
    for side in _SIDES[scope]:
        shares = {place: _share(fit, side) for place, fit in left.items()}
        enough = min(0.5, max(shares.values(), default=0.0))
        for place, share in shares.items():
            if share >= enough:
                quotes.append(criteria[place])
                del left[place]
    return tuple(quotes)


def _is_explicit(scope: Scope, leading: Sequence[Role | None], others: Sequence[str]) -> bool:
    if len(others) > 2 * MAX_CRITERIA:
        return False
    roles = {*leading, *(read_wording(text).role for text in others)}
    if scope == "implementation":
        return Role.CHANGE in roles and _LIMITING.isdisjoint(roles)
    asks = not {Role.INQUIRY, *OPPOSING}.isdisjoint(leading)
    return scope == "triage" and asks and Role.CHANGE not in roles
