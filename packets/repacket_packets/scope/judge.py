"""The scope of a packet: by its wording where that is plain, else by a model, else unclear."""

import re
from collections.abc import Iterable, Sequence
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
    opposite_odds,
    scope_odds,
)
from repacket_packets.scope.wording import Wording, read_wording
from repacket_packets.scope.words import MAX_CHARS, bare

# Past these nothing is read, since the part left out could turn the verdict.
MAX_CRITERIA = 40
MAX_TOTAL_CHARS = 8000

_MOST_DOUBT = 0.2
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
    others = [*tests, *include]
    scope = _plain_scope(wordings)
    if scope and not (model and len(criteria) == 1 and _objects(model, criteria[0], scope)):
        explicit = _is_explicit(scope, wordings, others)
        return ScopeVerdict(scope, _plain_quotes(criteria, wordings, scope), explicit)
    if model is None:
        return ScopeVerdict("unclear")

    reading = model.read([bare(text) for text in criteria])
    scope = likely_scope(reading)
    if _contradicts(scope, wordings):
        scope = "unclear"
    explicit = _is_explicit(scope, wordings, others) and not _doubts(scope, wordings, reading.fits)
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
        if item.strip()
    ]
    too_much = len(items) > MAX_CRITERIA or any(len(item) > MAX_CHARS for item in items)
    return [] if too_much else items


def _plain_demands(wordings: Iterable[Wording]) -> set[Role | None]:
    return {wording.demand for wording in wordings if wording.plain}


def _plain_scope(wordings: Sequence[Wording]) -> Scope | None:
    demands = _plain_demands(wordings)
    if Role.CHANGE in demands and not OPPOSING.isdisjoint(demands):
        return "mixed"
    if not all(wording.plain for wording in wordings):
        return None
    if demands <= ANSWERING:
        return "triage"
    # One behavioural verb in a lone sentence is too little to go by.
    enough = Role.CHANGE in demands or len(wordings) > 1
    return "implementation" if enough and ANSWERING.isdisjoint(demands) else None


def _objects(model: ScopeModel, criterion: str, scope: Scope) -> bool:
    """A lone criterion's verb has nothing to bear it out: "Fix forward or roll back: pick one"."""
    return opposite_odds(scope, scope_odds(model.read([bare(criterion)]).fits)) > _MOST_DOUBT


def _plain_quotes(
    criteria: Sequence[str], wordings: Sequence[Wording], scope: Scope
) -> tuple[str, ...]:
    demanding = tuple(
        text
        for side in _SIDES[scope]
        for text, wording in zip(criteria, wordings, strict=True)
        if wording.plain and wording.demand in side
    )
    return demanding or tuple(criteria)


def _contradicts(scope: Scope, wordings: Sequence[Wording]) -> bool:
    demands = _plain_demands(wordings)
    if scope == "implementation":
        return not OPPOSING.isdisjoint(demands)
    return scope == "triage" and Role.CHANGE in demands


def _doubts(scope: Scope, wordings: Sequence[Wording], fits: Sequence[Fit]) -> bool:
    """The model cannot make a demand explicit. It can doubt one, or notice something against it."""
    if scope == "triage":
        return any(_share(fit, CHANGING) > 0.5 for fit in fits)
    believed = [
        wording.plain or _share(fit, CHANGING) > 0.5
        for wording, fit in zip(wordings, fits, strict=True)
        if wording.demand is Role.CHANGE
    ]
    against = any(_share(fit, _LIMITING | OPPOSING) > 0.5 for fit in fits)
    return against or (bool(believed) and not any(believed))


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


def _is_explicit(scope: Scope, wordings: Sequence[Wording], others: Sequence[str]) -> bool:
    if scope not in ("triage", "implementation") or len(others) > 2 * MAX_CRITERIA:
        return False
    leading = {wording.demand for wording in wordings}
    # No model has looked at `tests` and `include`, so only their plain demands count.
    demands = leading | _plain_demands(map(read_wording, others))
    if scope == "implementation":
        return Role.CHANGE in demands and _LIMITING.isdisjoint(demands)
    return Role.CHANGE not in demands and not leading.isdisjoint({Role.INQUIRY, *OPPOSING})
