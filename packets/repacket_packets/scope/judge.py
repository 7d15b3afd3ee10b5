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
    scope_odds,
)
from repacket_packets.scope.wording import Wording, bare, read_wording

# More criteria than this are not read at all: any one of them could turn the verdict.
MAX_CRITERIA = 40

_LIST_ITEM = re.compile(r"\n(?=[ \t]{0,16}(?:[-*+•]|\d{1,3}[.)]|\[[ xX]\])\s)")


@dataclass(frozen=True, slots=True)
class ScopeVerdict:
    scope: Scope
    quotes: tuple[str, ...] = ()  # the criteria that decide it, verbatim
    explicit: bool = False  # the rules found an outright demand of this scope, and none against
    judged_by_model: bool = False


_SIDES: dict[Scope, tuple[frozenset[Role], ...]] = {
    "implementation": (CHANGING,),
    "triage": (ANSWERING,),
    "mixed": (CHANGING, OPPOSING),
    "unclear": (),
}


def judge_scope(
    acceptance: Sequence[str],
    *,
    tests: Sequence[str] = (),
    include: Sequence[str] = (),
    model: ScopeModel | None = None,
) -> ScopeVerdict:
    """What the criteria demand. `tests` and `include` bear only on whether that is explicit."""
    criteria = [line for text in acceptance for line in _items(text)]
    if not criteria or len(criteria) > MAX_CRITERIA:
        return ScopeVerdict("unclear")
    wordings = [read_wording(text) for text in criteria]
    scope = _plain_scope(wordings)
    by_model = scope is None and model is not None
    if scope is not None:
        quotes = tuple(
            text
            for text, wording in zip(criteria, wordings, strict=True)
            if any(wording.role in side for side in _SIDES[scope])
        )
    elif model is not None:
        reading = model.read([bare(text) for text in criteria])
        odds = scope_odds(reading.fits)
        scope = max(odds, key=odds.__getitem__)
        if odds[scope] < reading.threshold:
            scope = "unclear"
        quotes = _best_quotes(criteria, reading.fits, scope)
    else:
        return ScopeVerdict("unclear")
    others = [read_wording(text) for text in (*tests[:MAX_CRITERIA], *include[:MAX_CRITERIA])]
    return ScopeVerdict(scope, quotes, _is_explicit(scope, wordings, others), by_model)


def _items(text: str) -> list[str]:
    """A whole checklist in one string is several criteria; a wrapped sentence is one."""
    if "\n" not in text:
        return [text] if text.strip() else []
    return [item.strip() for item in _LIST_ITEM.split(text) if item.strip()]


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


def _best_quotes(criteria: Sequence[str], fits: Sequence[Fit], scope: Scope) -> tuple[str, ...]:
    chosen = set()
    for side in _SIDES[scope]:
        shares = [sum(fit[role] for role in side) / sum(fit.values()) for fit in fits]
        enough = min(0.5, max(shares))
        chosen |= {place for place, share in enumerate(shares) if share >= enough}
    return tuple(criteria[place] for place in sorted(chosen))


def _is_explicit(scope: Scope, criteria: Sequence[Wording], others: Sequence[Wording]) -> bool:
    leading = {wording.role for wording in criteria}
    roles = leading | {wording.role for wording in others}
    if scope == "implementation":
        against = (leading & OPPOSING) | (roles & {Role.BAN, Role.OPTION})
        return Role.CHANGE in roles and not against
    if scope == "triage":
        return bool(leading & {Role.INQUIRY, Role.REPORT, Role.BAN}) and Role.CHANGE not in roles
    return False
