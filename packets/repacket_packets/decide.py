"""One task's verdict: a pure function of the task, what surrounds it, and the policy."""

import re
from dataclasses import replace
from typing import Any

from repacket_packets import gates, scope
from repacket_packets.context import Context
from repacket_packets.plan import Plan, Question
from repacket_packets.policy import Policy
from repacket_packets.rules import duplicates, identity, meaning, memory, remarks, shape, successor
from repacket_packets.rules.outcome import drift, labels_when, plan
from repacket_packets.rules.review import REFILE, Review
from repacket_packets.scope import ScopeModel
from repacket_packets.task import Task
from repacket_packets.validator import faults
from repacket_packets.values import at, is_repo, quoted, texts

# Reviews are keyed on this: raise the first number whenever a rule changes.
RULES_VERSION = f"2.{scope.VERSION}"

_VERSIONED_SCHEMA = re.compile(r"[a-z0-9_-]+/v[0-9]+")


def decide(task: Task, context: Context, policy: Policy, model: ScopeModel | None = None) -> Plan:
    """What to do about a task. No stored payload, however broken, makes this raise."""
    return decide_packet(task.packet(), task, context, policy, model)


def decide_packet(
    packet: dict[str, Any], task: Task, context: Context, policy: Policy, model: ScopeModel | None
) -> Plan:
    """As `decide`, for a packet whose envelope may be too broken for a row to hold."""
    issue, payload = context.issue, packet.get("payload")
    payload = payload if isinstance(payload, dict) else {}
    on_pulls = (label for pull in context.pulls.values() if pull for label in pull.labels)
    labels = issue.labels if issue else [*_copied_labels(payload.get("labels")), *on_pulls]
    answer = memory.given_answer(task, packet, context)
    review = Review(task, packet, packet, payload, labels, context, policy, model, answer)
    review.silent = policy.is_rehearsal(task.queue) or bool(issue and issue.state != "open")
    if reason := _foreign(review):
        review.scope, review.silent = meaning.judge(review).scope, True
        return plan(review, "keep", reason)
    _inspect(review)
    return _gated(review) or _retired(review) or _repaired(review)


def _copied_labels(labels: Any) -> list[str]:
    """The packet's copy of the issue's labels: names, or objects as `gh` prints them."""
    listed = labels if isinstance(labels, list) else [labels]
    return texts([at(label, "name") or label for label in listed])


def _foreign(review: Review) -> str | None:
    """Why the packet is none of our business, if it is not."""
    policy, issue = review.policy, review.context.issue
    for repo in (review.payload.get("repo"), issue.ref.repo if issue else None):
        if isinstance(repo, str) and not policy.allows(repo) and is_repo(repo):
            review.note("foreign_repo", f"{repo} is not among allowed_repos.")
            return f"{repo} is not an allowed repository."
    if policy.spell_kind(review.kind) in policy.ignored_kinds:
        return f"Packets of kind {quoted(review.kind)} are not reviewed."
    schema = review.payload.get("schema")
    if schema != policy.packet_schema and any(map(_VERSIONED_SCHEMA.fullmatch, texts(schema))):
        return f"Packets of schema {quoted(schema)} are not reviewed."
    return None


def _inspect(review: Review) -> None:
    """Run every rule on the packet, and mend a draft of it."""
    sound = not faults(review.packet, review.policy, stored=True)
    if not sound:
        shape.mend_fields(review)
    if identity.check_identity(review, key_is_sound=sound):
        if not sound:
            shape.mend_key(review)
        identity.follow_transfer(review)
    verdict = meaning.judge(review)
    review.scope = verdict.scope
    meaning.check_meaning(review, verdict)
    if review.packet is not review.original:
        shape.report_faults(review, faults(review.packet, review.policy, stored=True))
    if review.task.packet_blocked and not review.repaired and not review.asks:
        remarks.explain_block(review)
    remarks.check_citations(review)
    remarks.check_priority(review)


def _gated(review: Review) -> Plan | None:
    context, policy, claimed = review.context, review.policy, review.task.status == "claimed"
    if stop := gates.hard_stop(review.labels, policy):
        review.silent = True
        review.note("hard_stop", f"The issue is labelled {quoted(stop)}.")
        return plan(review, "keep", "Nothing is changed under a hard stop.", revisit=claimed)
    if reason := gates.not_ours(review.task):
        return plan(review, "keep", reason, revisit=claimed)
    if context.issue and gates.claimed_by_comment(context.issue, context.now, policy):
        return plan(review, "keep", "A worker has just claimed the issue by comment.", revisit=True)
    return None


def _retired(review: Review) -> Plan | None:
    context, undone = review.context, memory.undone(review)
    # With two identities, the issue that was read may be the wrong one.
    certain = not review.has("identity_conflict")
    done = certain and gates.already_done(review.payload, context)
    if done and not (undone and undone.action == "retire"):
        review.note("already_done", done)
        return _retire(review, "No work is left.", refilings=review.policy.max_chain)
    if undone:
        return plan(
            review, "keep", f"A {undone.action} of this packet was undone; it is not redone."
        )
    if context.issue and context.issue.state != "open":
        reason = f"{context.issue.ref} is {context.issue.state}, but this work may outlive it."
        return plan(review, "keep", reason, revisit=None in context.pulls.values())
    if certain and (keeper := duplicates.keeper(review)):
        review.note("duplicate", f"Task {keeper.id}, which is {keeper.status}, has the same work.")
        return _retire(review, f"Task {keeper.id} does this work.", refilings=1, keeper=keeper.id)
    return None


def _retire(review: Review, reason: str, *, refilings: int, keeper: int | None = None) -> Plan:
    review.asks.clear()  # nobody need mend a task that goes
    memory.ask_if_refiled(review, allowed=refilings)
    if review.asks:
        return _escalated(review)
    labels = labels_when(review, "cancelled")
    return plan(review, "retire", reason, duplicate_of=keeper, labels=labels)


def _repaired(review: Review) -> Plan:
    memory.ask_if_chain_ends(review)
    if review.repaired:
        identity.ask_if_issue_unread(review)
        identity.follow_rename(review)
        if holder := duplicates.yielding_holder(review):
            reason = f"The repair waits until task {holder.id}, a duplicate, is retired."
            return plan(review, "keep", reason, revisit=True)
        duplicates.ask_if_covered(review)
        memory.ask_if_refiled(review, allowed=0 if memory.repaired_before(review) else 1)
    if review.repaired and not review.asks:
        successor.finish(review)
        shape.report_faults(review, faults(review.packet, review.policy))
    if review.asks:
        return _escalated(review)
    if review.repaired:
        reason = f"The packet is filed again as {review.kind}"
        reason += ", as answered." if review.answer else "."
        labels = labels_when(review, "queued")
        return plan(review, "requeue", reason, repaired=review.packet, labels=labels)
    if change := drift(review):
        wrong = [f"has {name}" for name in change.remove] + [f"lacks {name}" for name in change.add]
        review.note("label_drift", f"The task is queued, but the issue {' and '.join(wrong)}.")
        return plan(review, "relabel", "The labels do not match the queue.", labels=change)
    return plan(review, "keep", "The packet is sound.")


def _escalated(review: Review) -> Plan:
    """Ask one question, and offer `--as` only if that answer would settle everything."""
    ask = next((ask for ask in review.asks if ask.answer is None), review.asks[0])
    ref = review.filed_for
    if ref is None:
        text = f"What is meant? {REFILE}" if ask.answer else ask.question
        question = Question(text=text, command="repacket run")
    elif ask.answer is None or review.context.answer:
        question = Question(text=ask.question, command=f"repacket issue {ref}")
    else:
        answered = replace(review.context, answer=ask.answer)
        trial = decide_packet(review.original, review.task, answered, review.policy, review.model)
        command = f"repacket issue {ref} --as {ask.answer}"
        if duplicates.live_peers(review):
            command += f" --task {review.task.id}"
        question = trial.question or Question(text=ask.question, command=command)
    return plan(review, "escalate", ask.reason, question=question, labels=drift(review))
