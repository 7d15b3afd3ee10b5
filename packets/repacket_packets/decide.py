"""One task's verdict: a pure function of the task, what surrounds it, and the policy."""

import re
from dataclasses import replace
from typing import Any

from repacket_packets import gates, scope
from repacket_packets.context import Context, Peer
from repacket_packets.labels import NO_CHANGE, label_change
from repacket_packets.plan import Action, LabelChange, Plan, Question, Scope
from repacket_packets.policy import Policy
from repacket_packets.rules import duplicates, identity, meaning, memory, remarks, shape, successor
from repacket_packets.rules.review import REFILE, Review
from repacket_packets.scope import ScopeModel
from repacket_packets.task import Task, issue_ref
from repacket_packets.validator import faults
from repacket_packets.values import is_repo, quoted, texts

# Reviews are keyed on this: raise the first number whenever a rule changes.
RULES_VERSION = f"1.{scope.VERSION}"

_VERSIONED_SCHEMA = re.compile(r"[\w-]+/v\d+")


def decide(task: Task, context: Context, policy: Policy, model: ScopeModel | None = None) -> Plan:
    """What to do about a task. No stored payload, however broken, makes this raise."""
    return decide_packet(task.packet(), task, context, policy, model)


def decide_packet(
    packet: dict[str, Any], task: Task, context: Context, policy: Policy, model: ScopeModel | None
) -> Plan:
    """As `decide`, for a packet whose envelope may be too broken for a row to hold."""
    payload = packet.get("payload")
    payload = payload if isinstance(payload, dict) else {}
    labels = context.issue.labels if context.issue else texts(payload.get("labels"))
    answer = memory.given_answer(task, packet, context)
    review = Review(task, packet, packet, payload, labels, context, policy, model, answer)
    if reason := _foreign(review):
        verdict = _Verdict(review, meaning.judge(review).scope)
        verdict.silent = True
        return verdict.plan("keep", reason)
    verdict = _Verdict(review, _inspect(review))
    return _gated(verdict) or _retired(verdict) or _repaired(verdict)


def _foreign(review: Review) -> str | None:
    """Why the packet is none of our business, if it is not."""
    policy, issue = review.policy, review.context.issue
    for repo in (review.payload.get("repo"), issue.ref.repo if issue else None):
        if isinstance(repo, str) and not policy.allows(repo) and is_repo(repo):
            review.note("foreign_repo", f"{repo} is not among allowed_repos.")
            return f"{repo} is not an allowed repository."
    if review.kind not in policy.kinds and policy.spell_kind(review.kind) in policy.ignored_kinds:
        return f"Packets of kind {quoted(review.kind)} are not reviewed."
    schema = review.payload.get("schema")
    if schema != policy.packet_schema and _VERSIONED_SCHEMA.fullmatch(" ".join(texts(schema))):
        if str(schema).lower() != policy.packet_schema:
            return f"Packets of schema {quoted(schema)} are not reviewed."
    return None


def _inspect(review: Review) -> Scope:
    """Run every rule on the packet, and mend a draft of it."""
    sound = not faults(review.packet, review.policy, stored=True)
    if not sound:
        shape.mend_fields(review)
    if identity.check_identity(review, key_is_sound=sound):
        if not sound:
            shape.mend_key(review)
        identity.follow_transfer(review)
    judged = meaning.judge(review)
    meaning.check_meaning(review, judged)
    if review.packet is not review.original:
        shape.report_faults(review, faults(review.packet, review.policy, stored=True))
    if review.task.packet_blocked and not review.repaired and not review.asks:
        remarks.explain_block(review)
    remarks.check_citations(review)
    remarks.check_priority(review)
    return judged.scope


class _Verdict:
    """Writes a review's plan, with the labels of the queue as that plan leaves it."""

    __slots__ = ("review", "scope", "silent")

    def __init__(self, review: Review, scope: Scope) -> None:
        self.review, self.scope = review, scope
        issue = review.context.issue
        self.silent = review.policy.is_rehearsal(review.task.queue) or (
            issue is not None and issue.state != "open"
        )

    def plan(self, action: Action, reason: str, **fields: Any) -> Plan:
        defects = tuple(self.review.defects)
        return Plan(
            action=action,
            scope=self.scope,
            defects=defects,
            reason=reason,
            silent=self.silent,
            **fields,
        )

    def labels(self, status: str) -> LabelChange:
        """For the issue once this task, or its successor, has that status."""
        context, task = self.review.context, self.review.task
        if context.issue is None or self.silent:
            return NO_CHANGE
        others = [peer for peer in context.peers or () if peer.id != task.id]
        return label_change(
            context.issue.labels, [*others, Peer(task.id, status)], self.review.policy
        )

    def drift(self) -> LabelChange:
        settled = self.review.context.labels_settled
        return NO_CHANGE if settled else self.labels(self.review.task.status)


def _gated(verdict: _Verdict) -> Plan | None:
    review = verdict.review
    context, policy = review.context, review.policy
    if stop := gates.hard_stop(review.labels, policy):
        verdict.silent = True
        review.note("hard_stop", f"The issue is labelled {quoted(stop)}.")
        reason = f"Nothing is changed while the issue is labelled {quoted(stop)}."
        return verdict.plan("keep", reason, revisit=review.task.status == "claimed")
    if why := gates.not_ours(review.task):
        return verdict.plan("keep", why, revisit=review.task.status == "claimed")
    if context.issue and gates.claimed_by_comment(context.issue, context.now, policy):
        return verdict.plan("keep", "A worker has just claimed the issue by comment.", revisit=True)
    return None


def _retired(verdict: _Verdict) -> Plan | None:
    review = verdict.review
    undone = memory.undone(review)
    # With two identities, the issue that was read may be the wrong one.
    certain = not review.has("identity_conflict")
    done = certain and gates.already_done(review.payload, review.context)
    if done and not (undone and undone.action == "retire"):
        review.note("already_done", done)
        if len(memory.earlier_filings(review)) > review.policy.max_chain:
            memory.ask_if_refiled(review, retiring=True)
        if not review.has("ping_pong"):
            return verdict.plan("retire", "No work is left.", labels=verdict.labels("cancelled"))
        return _escalated(verdict)
    if undone:
        return verdict.plan(
            "keep", f"A {undone.action} of this packet was undone, and is not redone."
        )
    issue = review.context.issue
    if issue and issue.state != "open":
        unread = None in review.context.pulls.values()
        reason = f"{issue.ref} is {issue.state}, but this work may outlive it."
        return verdict.plan("keep", reason, revisit=unread)
    if certain and (keeper := duplicates.keeper(review)):
        review.note("duplicate", f"Task {keeper.id}, which is {keeper.status}, has the same work.")
        review.asks.clear()
        if memory.ask_if_refiled(review, retiring=True):
            return _escalated(verdict)
        reason = f"Task {keeper.id} does this work."
        labels = verdict.labels("cancelled")
        return verdict.plan("retire", reason, duplicate_of=keeper.id, labels=labels)
    return None


def _repaired(verdict: _Verdict) -> Plan:
    review = verdict.review
    memory.ask_if_chain_ends(review)
    if review.repaired:
        identity.follow_rename(review)
        duplicates.ask_if_covered(review)
        memory.ask_if_refiled(review, retiring=False)
    if review.repaired and not review.asks:
        successor.finish(review)
        shape.report_faults(review, faults(review.packet, review.policy))
    if review.asks:
        return _escalated(verdict)
    if review.repaired:
        reason = f"The packet is filed again as {review.kind}."
        labels = verdict.labels("queued")
        return verdict.plan("requeue", reason, repaired=review.packet, labels=labels)
    if drift := verdict.drift():
        wrong = [f"has {label}" for label in drift.remove] + [
            f"lacks {label}" for label in drift.add
        ]
        review.note("label_drift", f"The task is queued, but the issue {' and '.join(wrong)}.")
        return verdict.plan("relabel", "The labels do not match the queue.", labels=drift)
    return verdict.plan("keep", "The packet is sound.")


def _escalated(verdict: _Verdict) -> Plan:
    """Ask one question, and offer `--as` only if that answer would settle everything."""
    review = verdict.review
    ask = next((ask for ask in review.asks if ask.answer is None), review.asks[0])
    ref = issue_ref(review.original.get("payload"), review.original.get("dedupe_key"))
    if ref is None:
        text = f"What is meant? {REFILE}" if ask.answer else ask.question
        question = Question(text=text, command="repacket run")
    elif ask.answer is None or review.answer:
        question = Question(text=ask.question, command=f"repacket issue {ref}")
    else:
        answered = replace(review.context, answer=ask.answer)
        trial = decide_packet(review.original, review.task, answered, review.policy, review.model)
        command = f"repacket issue {ref} --as {ask.answer}"
        question = trial.question or Question(text=ask.question, command=command)
    return verdict.plan("escalate", ask.reason, question=question, labels=verdict.drift())
