"""One task's plan: a pure function of the facts and the policy."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any

from repacket_packets.context import Peer
from repacket_packets.draft import Draft
from repacket_packets.facts import Facts
from repacket_packets.labels import NO_CHANGE, hard_stop, label_change
from repacket_packets.plan import REPLIES, Action, Defect, DefectKind, LabelChange, Plan, Question
from repacket_packets.policy import Policy
from repacket_packets.reader.base import Reader
from repacket_packets.rules import (
    BLOCK_RULES,
    OWN_BLOCK_RULES,
    OWN_PACKET_RULES,
    OWN_SUCCESSOR_RULES,
    PACKET_RULES,
    SUCCESSOR_RULES,
    blocks,
    chain,
    duplicates,
    gates,
    own_table,
    shape,
)
from repacket_packets.rules.finding import GIVE_UP, Ask, Finding, Rule
from repacket_packets.rules.promotion import obstacles
from repacket_packets.successor import successor
from repacket_packets.task_ids import TaskId
from repacket_packets.values import one_line, quoted

_MOST_TOLD = 4


@dataclass(frozen=True, slots=True)
class _Inspection:
    """The findings so far, and the packet with their patches."""

    facts: Facts
    policy: Policy
    packet: Draft
    findings: tuple[Finding, ...] = ()

    def under(self, rules: Iterable[Rule]) -> "_Inspection":
        packet, findings = self.packet, list(self.findings)
        for rule in rules:
            for finding in rule(packet, self.facts, self.policy):
                findings.append(finding)
                packet = packet.patched(finding.patch) if finding.patch else packet
        return _Inspection(self.facts, self.policy, packet, tuple(findings))

    def plus(self, *findings: Finding) -> "_Inspection":
        return replace(self, findings=(*self.findings, *findings))

    @property
    def repairs(self) -> list[DefectKind]:
        return list(dict.fromkeys(each.kind for each in self.findings if each.patch is not None))

    @property
    def asks(self) -> list[tuple[DefectKind, Ask]]:
        return [(each.kind, each.ask) for each in self.findings if each.ask]


def rules_version(reader: Reader) -> str:
    """Reviews are keyed on this, so that a change of the rules or the reader redoes them."""
    return f"{_source_digest()}:{reader.version}"


@cache
def _source_digest() -> str:
    digest = blake2b(digest_size=10)
    for path in sorted(Path(__file__).parent.rglob("*")):
        if path.suffix in (".py", ".json", ".toml"):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def decide(facts: Facts, policy: Policy) -> Plan:
    """What to do about a task. No stored payload, however broken, makes this raise."""
    policy = policy.for_kind(facts.packet.kind)
    outcome = _outcome(facts, policy)
    if isinstance(outcome, Plan):
        return outcome
    causes = {ask.cause or kind for kind, ask in outcome.asks}
    standing = {policy.answers.get(cause) for cause in causes}
    if len(standing) == 1 and (reply := standing.pop()) and not facts.answer:
        answered = _outcome(replace(facts, answer=REPLIES[reply]), policy)
        if isinstance(answered, Plan):
            return answered.model_copy(update={"readers": ("a standing answer in the policy",)})
    return _escalated(outcome)


def plain_plan(facts: Facts, policy: Policy) -> Plan | None:
    """As `decide`, but None where a question stands in the way, as wording one takes long."""
    outcome = _outcome(facts, policy.for_kind(facts.packet.kind))
    return outcome if isinstance(outcome, Plan) else None


def _outcome(facts: Facts, policy: Policy) -> Plan | _Inspection:
    """A plan, or else the inspection whose questions stand in the way of one."""
    found = _Inspection(facts, policy, facts.packet)
    if repo := gates.foreign_repo(facts, policy):
        found = found.plus(Finding(DefectKind.FOREIGN_REPO, f"{repo} is not among allowed_repos."))
        return _plan(found, "keep", f"{repo} is not an allowed repository.", silent=True)
    if reason := gates.foreign_packet(facts.packet, policy):
        return _plan(found, "keep", reason, silent=True)
    found = found.under(OWN_PACKET_RULES if policy.table else PACKET_RULES)
    is_mended = found.repairs and not blocks.ignores_the_worker(found.packet, facts)
    is_explained = is_mended or found.asks or any(each.retires for each in found.findings)
    if facts.task.status == "blocked" and facts.task.is_ours(policy) and not is_explained:
        found = found.under(OWN_BLOCK_RULES if policy.table else BLOCK_RULES)
    return _gated(found) or _ended(found) or _repaired(found)


def _gated(found: _Inspection) -> Plan | None:
    facts = found.facts
    is_held = facts.task.status == "claimed"
    if stop := hard_stop(facts.labels, found.policy):
        found = found.plus(Finding(DefectKind.HARD_STOP, f"The issue is labelled {quoted(stop)}."))
        reason = "Nothing is changed under a hard stop."
        return _plan(found, "keep", reason, silent=True, revisit=is_held)
    if why := gates.not_ours(facts, found.policy):
        return _plan(found, "keep", why, revisit=is_held or facts.claimed_by_comment)
    return None


def _ended(found: _Inspection) -> Plan | _Inspection | None:
    """The outcome for a task that needs no repair, since it goes or is to stay as it is."""
    facts, policy, packet = found.facts, found.policy, found.packet
    issue, undone = facts.context.issue, chain.undone(facts)
    if facts.answer == "retire":
        return _retirement(found, "It is retired, as answered.")
    # With two identities, the issue that was read may be the wrong one.
    certain = all(each.kind != DefectKind.IDENTITY_CONFLICT for each in found.findings)
    done = certain and gates.already_done(packet, facts, policy)
    if done and not (undone and undone.action == "retire"):
        found = found.plus(Finding(DefectKind.ALREADY_DONE, done))
        return _retired(found, "No work is left.", refilings=policy.max_chain)
    if undone:
        return _plan(
            found, "keep", f"A {undone.action} of this packet was undone; it is not redone."
        )
    if facts.answer == "leave":
        return _plan(found, "keep", "It is left as it is, as answered.")
    if issue and issue.state != "open":
        reason = f"{issue.ref} is {issue.state}, but this work may outlive it."
        return _plan(found, "keep", reason, revisit=None in facts.context.pulls.values())
    if certain and any(each.retires for each in found.findings):
        return _retired(found, "Nothing is left to do.", refilings=1)
    if certain and (keeper := duplicates.keeper(packet, facts, policy)):
        detail = f"Task {keeper.id}, which is {keeper.status}, has the same work."
        found = found.plus(Finding(DefectKind.DUPLICATE, detail))
        return _retired(found, f"Task {keeper.id} does this work.", refilings=1, keeper=keeper.id)
    return None


def _retired(
    found: _Inspection, reason: str, *, refilings: int, keeper: TaskId | None = None
) -> Plan | _Inspection:
    # Nobody need mend a task that goes.
    found = replace(found, findings=tuple(replace(each, ask=None) for each in found.findings))
    found = found.plus(*chain.refiled(found.facts, allowed=refilings, answers=GIVE_UP))
    if keeper:
        waiting = duplicates.dependants(Draft({}), found.facts, found.policy)
        found = found.plus(*waiting)
    if found.asks and own_table.can_take("retire", found.policy):
        return found
    return _retirement(found, reason, keeper)


def _retirement(found: _Inspection, reason: str, keeper: TaskId | None = None) -> Plan:
    if not own_table.can_take("retire", found.policy):
        return _plan(found, "keep", own_table.NO_RETIRING)
    return _plan(found, "retire", reason, duplicate_of=keeper, labels=_labels(found, "cancelled"))


def _repaired(found: _Inspection) -> Plan | _Inspection:
    facts, policy = found.facts, found.policy
    repairs = found.repairs
    if not (repairs or facts.edited):
        return found if found.asks else _kept(found)
    found = found.plus(*chain.end_of_chain(found.packet, facts, policy, repairs))
    found = found.under(OWN_SUCCESSOR_RULES if policy.table else SUCCESSOR_RULES)
    if not found.asks:
        packet = successor(found.packet, facts, policy, found.findings, repairs)
        found = replace(found, packet=packet)
        if not policy.table:
            found = found.plus(*shape.remaining_faults(packet, facts, policy, stored=False))
    if any(not ask.waits for _, ask in found.asks):
        return found
    if found.asks:
        return _plan(found, "keep", found.asks[0][1].reason, revisit=True)
    reason = f"The packet is filed again as {found.packet.kind}"
    if policy.table:
        reason = "The task is back in line, with its row changed in place"
    reason += ", as answered." if facts.answer else "."
    labels = _labels(found, "queued")
    return _plan(found, "requeue", reason, repaired=found.packet.fields, labels=labels)


def _kept(found: _Inspection) -> Plan:
    facts = found.facts
    if facts.task.status == "blocked":
        reason = f"The task is blocked as {quoted(facts.task.reason_class)}; its packet is sound."
        return _plan(found, "keep", reason)
    if change := _drift(found):
        wrong = [f"has {name}" for name in change.remove] + [f"lacks {name}" for name in change.add]
        detail = f"The task is queued, but the issue {' and '.join(wrong)}."
        found = found.plus(Finding(DefectKind.LABEL_DRIFT, detail))
        return _plan(found, "relabel", "The labels do not match the queue.", labels=change)
    if any(each.kind == DefectKind.KIND_MISMATCH for each in found.findings):
        return _plan(found, "keep", "The reading is not certain, so it waits for a worker's word.")
    # A reading that an endpoint could not be asked for is tried again.
    revisit = facts.criteria.reading.failure == "unavailable"
    return _plan(found, "keep", "The packet is sound.", revisit=revisit)


def _escalated(found: _Inspection) -> Plan:
    """Ask one question: the first that no plain reply ends, if there is one."""
    facts = found.facts
    if "unavailable" in (facts.blocker.failure, facts.criteria.reading.failure):
        return _plan(found, "keep", "The endpoint reader could not be asked.", revisit=True)
    asks = [(kind, ask) for kind, ask in found.asks if not ask.waits]
    hardest = (pair for pair in asks if pair[1].answers[0] not in ("fix", "triage", "unblock"))
    kind, ask = next(hardest, asks[0])
    answers = tuple(reply for reply in ask.answers if _ends_it(reply, found)) or ("leave",)
    defects = [each.kind for each in found.findings if each.detail]
    question = Question(
        text=ask.question,
        command=_command(answers[0], facts),
        reason=ask.reason,
        quote=one_line(ask.quote, 300),
        defect=kind if kind in defects or not defects else defects[0],
        cause=ask.cause or kind,
        also=_also_overruled(ask, found) if "fix" in answers else (),
        answers=answers,
    )
    return _plan(found, "escalate", _told(ask), question=question, labels=_drift(found))


def _told(ask: Ask) -> str:
    return f"{ask.reason.removesuffix('.')}: {quoted(ask.quote, 300)}" if ask.quote else ask.reason


def _also_overruled(asked: Ask, found: _Inspection) -> tuple[str, ...]:
    """Nobody should overrule an objection without having seen it."""
    facts, others = found.facts, [ask for _, ask in found.asks if not ask.waits]
    if facts.thread:
        barred = obstacles(DefectKind.OBJECTION, facts, found.policy, unconfirmed_bars=False)
        others[:0] = [each.ask for each in barred if each.ask and not each.ask.waits]
    return tuple(dict.fromkeys(_told(ask) for ask in others if ask != asked))[:_MOST_TOLD]


def _ends_it(reply: str, found: _Inspection) -> bool:
    """A reply is offered only if no other question would follow it."""
    if reply not in REPLIES or reply in GIVE_UP:
        return own_table.can_take(reply, found.policy)
    answer, facts = REPLIES[reply], found.facts
    answered = replace(facts, answer=answer, context=replace(facts.context, answer=answer))
    return isinstance(_outcome(answered, found.policy), Plan)


def _command(reply: str, facts: Facts) -> str:
    ref, task = facts.filed.issue_ref, facts.task.id
    if ref and reply in ("fix", "triage"):
        which = f" --task {task}" if duplicates.live_peers(facts) else ""
        return f"repacket issue {ref} --as {REPLIES[reply]}{which}"
    if not task:
        return "repacket check FILE"
    if reply in ("fix", "triage"):
        return f"repacket answer {task} --as {REPLIES[reply]}"
    return f"repacket answer {task} --{shlex.join(reply.split(' ', 1))}"


def _plan(found: _Inspection, action: Action, reason: str, **fields: Any) -> Plan:
    readers = (reader for each in found.findings for reader in each.readers)
    return Plan(
        action=action,
        scope=found.facts.criteria.scope,
        defects=_defects(found.findings),
        reason=reason,
        readers=tuple(dict.fromkeys(readers)),
        **{"silent": _is_silent(found), **fields},
    )


def _defects(findings: Sequence[Finding]) -> tuple[Defect, ...]:
    """Findings of one kind make one entry."""
    details: dict[DefectKind, list[str]] = {}
    for finding in findings:
        if finding.detail:
            details.setdefault(finding.kind, []).append(finding.detail)
    return tuple(Defect(kind=kind.value, detail=" ".join(told)) for kind, told in details.items())


def _is_silent(found: _Inspection) -> bool:
    issue = found.facts.context.issue
    return found.policy.is_rehearsal(found.facts.task.queue) or bool(
        issue and issue.state != "open"
    )


def _labels(found: _Inspection, status: str) -> LabelChange:
    """For the issue once this task, or its successor, has that status."""
    context, task = found.facts.context, found.facts.task
    if context.issue is None or _is_silent(found):
        return NO_CHANGE
    tasks = [peer for peer in context.peers or () if peer.id != task.id]
    return label_change(context.issue.labels, [*tasks, Peer(task.id, status)], found.policy)


def _drift(found: _Inspection) -> LabelChange:
    """For a plan that changes no task. Once we have set the labels, a person's change wins."""
    facts = found.facts
    return NO_CHANGE if facts.context.labels_settled else _labels(found, facts.task.status)
