"""Defects of meaning: the packet is valid, and asks for other work than its kind allows."""

from collections.abc import Iterator
from typing import Any

from repacket_packets.draft import Draft, Patch
from repacket_packets.facts import Criteria, Facts
from repacket_packets.plan import DefectKind, Retype, Scope
from repacket_packets.policy import Policy
from repacket_packets.record import record
from repacket_packets.rules.finding import FIX_OR_NOT, Ask, Finding, setting
from repacket_packets.rules.identity import rekeyed
from repacket_packets.rules.promotion import IS_IT_A_FIX, obstacles
from repacket_packets.rules.shape import CHECKED_BY_CRITERIA, STANDARD_EXCLUSION
from repacket_packets.text.references import retitled
from repacket_packets.values import quoted

_DEMANDS = {
    "implementation": "demand a change",
    "triage": "ask only for a verdict",
    "mixed": "ask for both a verdict and a change",
}


def wrong_criteria(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """The issue's criteria replace a triage's, a placeholder, or a decision that has been made."""
    if not (kind := _criteria_defect(packet, facts, policy)):
        return
    own, offered = facts.criteria, facts.offered
    detail = (
        f"This fix kept the criteria of the triage before it{_cite(own)}"
        if kind == DefectKind.INHERITED_CRITERIA
        else f"The packet's criteria are not those of the work that is left{_cite(own)}"
    )
    if facts.retype == "triage":
        reason = "Its triage is done, and a second one would file this same packet again."
    elif offered.scope == "implementation":
        yield _with_offered_criteria(kind, detail, packet, facts, policy)
        if not facts.retype:
            is_triage = packet.kind == policy.triage_kind
            yield from obstacles(kind, facts, policy, unconfirmed_bars=is_triage)
        return
    else:
        reason = "No criteria that ask for a change are known."
    question = (
        "What must the fix achieve? Someone with write access can say so on the issue, in a list"
        " under the heading Acceptance criteria."
    )
    answers = setting("payload.acceptance") + ("triage",) * (kind == DefectKind.STALE_CRITERIA)
    ask = Ask(reason, question, answers, "; ".join(own.items))
    yield Finding(kind, detail, ask=ask, readers=_readers(own))


def _criteria_defect(packet: Draft, facts: Facts, policy: Policy) -> DefectKind | None:
    own, offered = facts.criteria, facts.offered
    if not policy.retypes(packet.kind) or _is_settled(packet, facts, policy):
        return None
    if "payload.acceptance" in facts.edited or "payload" in facts.edited:
        return None
    has_better = offered.scope == "implementation" and offered.items != own.items
    is_asked_for = facts.blocker.answer == "criteria"
    falls_short = own.scope != "implementation"
    if packet.kind == policy.fix_kind and packet.payload.get("triage_follow_on"):
        # It has its triage's criteria by construction, so a worker's block is sign enough.
        is_blocked_for_it = has_better and (is_asked_for or (facts.worker_objects and falls_short))
        is_inherited = own.scope == "triage" or facts.retype == "triage" or is_blocked_for_it
        return DefectKind.INHERITED_CRITERIA if is_inherited else None
    if facts.retype:
        return None
    is_placeholder = own.reading.answer == "unclear"
    if packet.kind == policy.fix_kind:
        if is_asked_for and own.scope == "triage":
            return DefectKind.STALE_CRITERIA  # even with none better: it is not to become a triage
        is_stale = (is_asked_for and falls_short) or (is_placeholder and facts.worker_objects)
    else:
        asks_for_fix = is_asked_for or facts.blocker.answer == "kind"
        is_stale = asks_for_fix and (
            is_placeholder or (own.scope == "triage" and _is_decided(facts))
        )
    return DefectKind.STALE_CRITERIA if is_stale and has_better else None


def _is_decided(facts: Facts) -> bool:
    """Whether the thread bears out a worker who says that the triage has its answer."""
    comments = facts.thread.comments if facts.thread else ()
    return any(remark.stance.answer in ("confirms", "lifts") for remark in comments)


def kind_mismatch(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    as_filed = facts.packet.patched(
        {"payload.kind": policy.spell_kind(facts.packet.kind) or packet.kind}
    )
    if not policy.retypes(packet.kind) or _criteria_defect(as_filed, facts, policy):
        return
    if facts.retype:
        yield from _as_answered(packet, facts, policy, facts.retype)
        return
    scope, typed = _scope(facts), policy.scope_of(packet.kind)
    is_fine = scope in ("unclear", typed) or (scope, typed) == ("mixed", "implementation")
    if is_fine or _is_settled(packet, facts, policy):
        return
    kind, own = DefectKind.KIND_MISMATCH, facts.criteria
    yield Finding(kind, _mismatch(packet, scope, own), readers=_readers(own))
    quote = "; ".join(own.deciding)
    if scope == "mixed":
        reason = "The criteria mix triage with implementation."
        yield Finding(kind, ask=Ask(reason, IS_IT_A_FIX, FIX_OR_NOT, quote))
    elif scope == "triage" and facts.offered.scope == "implementation":
        reason = "The packet asks only for a verdict, but the issue's criteria ask for a change."
        yield Finding(
            kind, ask=Ask(reason, IS_IT_A_FIX, FIX_OR_NOT, "; ".join(facts.offered.items))
        )
    elif scope in ("implementation", "triage") and (own.near_certain or _is_borne_out(facts)):
        yield Finding(kind, patch=_retyped(packet, scope, policy))
        if scope == "implementation":
            yield from obstacles(kind, facts, policy, unconfirmed_bars=True)
    elif facts.worker_objects:  # mended in all else, it would be blocked again for its kind
        reason = "The criteria seem not to fit the kind, and the worker does not say."
        yield Finding(kind, ask=Ask(reason, IS_IT_A_FIX, FIX_OR_NOT, quote))


def _scope(facts: Facts) -> Scope:
    """A reader's leaning counts if a worker, who had the task in hand, says the same."""
    reading = facts.criteria.reading
    return (reading.guess if facts.blocker.answer == "kind" else reading.answer) or "unclear"


def _is_borne_out(facts: Facts) -> bool:
    """A block for the size or the place of the work says nothing of its kind."""
    return facts.worker_objects and facts.blocker.answer not in ("smaller", "repository")


def _is_settled(packet: Draft, facts: Facts, policy: Policy) -> bool:
    """A person has said that the packet is to keep its kind, now or when it was filed."""
    if facts.retype:
        return False
    was_answered = record(packet.payload).get("answer") == policy.scope_of(packet.kind)
    return was_answered or facts.answer == "unblock"


def _as_answered(packet: Draft, facts: Facts, policy: Policy, answer: Retype) -> Iterator[Finding]:
    own, kind = facts.criteria, DefectKind.KIND_MISMATCH
    same_kind = policy.scope_of(packet.kind) == answer
    # Criteria that pull the other way would have the next worker block the task, unless the
    # answer reaches it in a new packet.
    against = ("implementation", "mixed") if answer == "triage" else ("triage",)
    if same_kind and (own.scope not in against or record(packet.payload).get("answer") == answer):
        return
    detail = f"Typed {packet.kind}, but the answer given is {answer}."
    if same_kind or own.scope == answer:
        detail = _mismatch(packet, own.scope, own)
    if (answer, own.scope, facts.offered.scope) == ("implementation", "triage", "implementation"):
        yield _with_offered_criteria(kind, detail, packet, facts, policy)
    else:
        yield Finding(kind, detail, _retyped(packet, answer, policy))


def scope_conflict(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """`scope.exclude` forbids what the packet demands."""
    is_replaced = tuple(packet.texts("payload.acceptance")) != facts.criteria.items
    criteria, kind = facts.offered if is_replaced else facts.criteria, DefectKind.SCOPE_CONFLICT
    is_ruled_a_fix = facts.retype == "implementation" and policy.retypes(packet.kind)
    demands_change = is_ruled_a_fix or criteria.scope == "implementation"
    demands_change |= policy.retypes(packet.kind) and _scope(facts) in ("implementation", "mixed")
    if not (criteria.conflicts and demands_change) or facts.retype == "triage":
        return
    if _is_settled(facts.packet, facts, policy):
        return
    first = criteria.conflicts[0]
    forbidden, demanded = quoted(first.exclusion), quoted(first.demand)
    detail = f"scope.exclude has {forbidden}, but the packet demands {demanded}."
    if not (facts.retype or _is_left_from_triage(criteria, facts, policy)):
        question = "Should the exclusion be dropped, and the change made?"
        ask = Ask("The packet forbids what it demands.", question, FIX_OR_NOT, first.exclusion)
        yield Finding(kind, detail, ask=ask)
        return
    dropped = [conflict.exclusion for conflict in criteria.conflicts]
    kept = [text for text in packet.texts("payload.scope.exclude") if text not in dropped]
    if facts.retype:
        detail = f"The answer given overrules {', '.join(map(quoted, dropped))} in scope.exclude."
    patch = {"payload.scope.exclude": kept or [STANDARD_EXCLUSION]}
    yield Finding(kind, detail, patch, superseded={"scope.exclude": dropped})
    if not facts.retype:
        yield from obstacles(kind, facts, policy, unconfirmed_bars=False)


def _is_left_from_triage(criteria: Criteria, facts: Facts, policy: Policy) -> bool:
    """Whether the ban on all change is the mistake, and not the criteria that demand one."""
    if criteria.scope != "implementation" or not all(each.blanket for each in criteria.conflicts):
        return False
    if facts.blocker.guess == "exclusion" or facts.packet.payload.get("triage_follow_on"):
        return True
    # A worker who asks for a fix asks for the ban to go too. The issue must want the change.
    asks_for_fix = facts.blocker.answer == "kind" and facts.packet.kind == policy.triage_kind
    return asks_for_fix and facts.offered.scope == "implementation"


def _retyped(packet: Draft, scope: Retype, policy: Policy) -> Patch:
    """A change of kind, with all that follows from it: key, timebox and title."""
    patch: dict[str, Any] = {"payload.kind": policy.kind_for(scope)}
    patch |= rekeyed(packet.patched(patch), policy)
    looking, fixing = (policy.kinds[kind].timebox for kind in (policy.triage_kind, policy.fix_kind))
    if type(minutes := packet.get("payload.timebox_minutes")) is int:
        if scope == "implementation":
            patch["payload.timebox_minutes"] = max(minutes, fixing)
        elif minutes == fixing:
            patch["payload.timebox_minutes"] = looking
    if isinstance(title := packet.get("title"), str) and title.strip():
        patch["title"] = retitled(title, scope, packet.issue_ref)
    return patch


def _with_offered_criteria(
    kind: DefectKind, detail: str, packet: Draft, facts: Facts, policy: Policy
) -> Finding:
    """The old tests were those of the old criteria, so they go too. Both stay on record."""
    new = {"acceptance": list(facts.offered.items), "tests": [CHECKED_BY_CRITERIA]}
    patch = {f"payload.{name}": value for name, value in new.items()}
    return Finding(
        kind,
        detail,
        {**_retyped(packet, "implementation", policy), **patch},
        superseded={name: packet.payload.get(name) for name in new},
        readers=_readers(facts.offered),
    )


def _mismatch(packet: Draft, scope: Scope, criteria: Criteria) -> str:
    return f"Typed {packet.kind}, but the criteria {_DEMANDS[scope]}{_cite(criteria)}"


def _cite(criteria: Criteria) -> str:
    """The first and the last of the criteria that decide."""
    deciding = criteria.deciding or criteria.items
    quotes = dict.fromkeys(deciding[:1] + deciding[-1:])
    return f": {' and '.join(map(quoted, quotes))}." if quotes else "."


def _readers(criteria: Criteria) -> tuple[str, ...]:
    return (criteria.reading.reader,) if criteria.reading.reader else ()
