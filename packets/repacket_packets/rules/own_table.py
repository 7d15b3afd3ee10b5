"""What differs in a team's own table, which has no keys, no classes of block and few fields."""

from collections.abc import Iterator

from repacket_packets.draft import Draft
from repacket_packets.facts import Facts
from repacket_packets.plan import DefectKind
from repacket_packets.policy import Policy
from repacket_packets.record import chain_depth
from repacket_packets.rules import blocks, identity
from repacket_packets.rules.chain import BLOCKED_AGAIN
from repacket_packets.rules.finding import AS_IT_IS, Ask, Finding, going_ahead, setting
from repacket_packets.values import at, is_blank, quoted

NO_RETIRING = "The task is left, as [table] has no word for `cancelled`."


def two_repos(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    if conflict := identity.identity_conflict(packet, facts, policy):
        ask = Ask("The row names two repositories.", "Which is meant?", setting("payload.repo"))
        yield Finding(DefectKind.IDENTITY_CONFLICT, conflict, ask=ask)


def missing_criteria(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """A row without criteria may be as its team wants it, until it is blocked or answered."""
    # The issue's criteria may be for quite other work than a row of some other kind has.
    is_blocked = facts.task.status == "blocked" and policy.retypes(packet.kind)
    is_wanted = is_blocked or facts.retype or facts.blocker.answer == "criteria"
    are_offered = facts.offered.items and facts.offered.reading.answer != "unclear"
    if is_wanted and are_offered and is_blank(packet.get("payload.acceptance")):
        patch = {"payload.acceptance": list(facts.offered.items)}
        yield Finding(DefectKind.MISSING_FIELD, "The criteria are taken from the issue.", patch)


def answered_kind(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """No rule retypes a row of some other kind, but a person may."""
    if facts.retype and not policy.retypes(packet.kind):
        detail = f"Typed {quoted(packet.kind)}, but the answer given is {facts.retype}."
        patch = {"payload.kind": policy.kind_for(facts.retype)}
        yield Finding(DefectKind.KIND_MISMATCH, detail, patch)


def too_large(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """The repair is a sentence in the body, so it needs one."""
    if policy.table and policy.table.body:
        yield from blocks.too_large(packet, facts, policy)


def unexplained_block(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """A row may be blocked for anything, so we ask only if its worker blames the task itself."""
    request, kind = facts.blocker.answer, DefectKind.UNEXPLAINED_BLOCK
    detail = blocks.blocker_quoted(facts)
    if facts.answer:
        yield Finding(kind, detail, {})
    elif request not in (None, "other") and chain_depth(facts.filed.payload):
        # The blocker may still be the one from before the repair, so its wish is not offered.
        question = "Should it go back in line as it is? If it is wrong, set the field that is."
        yield Finding(kind, detail, ask=Ask(BLOCKED_AGAIN, question, AS_IT_IS))
    elif request not in (None, "other"):
        other = "fix" if packet.kind == policy.triage_kind else "triage"
        remedy = {
            "kind": other if policy.retypes(packet.kind) else "set payload.kind=VALUE",
            "repository": "set payload.repo=VALUE",
        }.get(request or "", "set payload.acceptance=VALUE")
        question = "Should the task be changed, or go back in line as it is?"
        reason = "The worker blames the task, and no rule can mend it."
        yield Finding(kind, detail, ask=Ask(reason, question, (remedy, *AS_IT_IS)))


def other_reason(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """A row may wait for a person or a credential, and have a defect besides."""
    is_free = facts.task.status != "blocked" or _is_blocked_for_it(packet, facts, policy)
    if is_free or _person_answered(facts):
        return
    ask = Ask(
        "The task can be repaired, but may be blocked for something else.",
        "Should it go back in line now? If it is left, it is reviewed again once it is unblocked.",
        (going_ahead(packet, policy), "leave", "retire"),
        facts.task.blocker,
    )
    yield Finding(DefectKind.UNEXPLAINED_BLOCK, blocks.blocker_quoted(facts), ask=ask)


def _is_blocked_for_it(packet: Draft, facts: Facts, policy: Policy) -> bool:
    assert policy.table
    request, unblocks = facts.blocker.answer, policy.table.unblocks
    if unblocks == "all" or request in ("kind", "criteria", "exclusion"):
        return True
    if facts.task.blocker:
        return request == "smaller" and bool(policy.table.body)
    # With no word from a worker, only the row's own criteria can speak against its kind.
    is_evident = packet.kind == facts.filed.kind or bool(facts.filed.texts("payload.acceptance"))
    return unblocks == "unexplained" and is_evident


def _person_answered(facts: Facts) -> bool:
    """A standing answer in the policy does not count, since it knows nothing of this row."""
    actions = [past.action for past in facts.context.history if past.task == facts.task.id]
    return bool(facts.context.answer or (facts.answer and actions[-1:] == ["answer"]))


def unread_issue(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """The issue that the row means may have a hard stop."""
    given = at(facts.task.own_fields, "issue")
    is_unread = facts.context.peers is not None and not (is_blank(given) or facts.filed.issue_ref)
    if is_unread and not facts.answer:
        field = "repo" if packet.get("payload.issue.number") else "issue.number"
        reason = f"The issue {quoted(given)} could not be checked, for want of a valid {field}."
        answers = (going_ahead(packet, policy), *setting(f"payload.{field}"))
        ask = Ask(reason, "Should the task be repaired all the same?", answers)
        yield Finding(DefectKind.MISSING_FIELD, ask=ask)


def turned_back(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """Whoever gave the row its old kind again, a person or a feeder, is not overruled."""
    kind = facts.filed.kind
    was_repaired = any(
        (past.task, past.action, past.undone) == (facts.task.id, "requeue", False)
        and at(past.packet, "payload", "kind") == kind
        for past in facts.context.history
    )
    is_ours = chain_depth(facts.filed.payload)
    if was_repaired and packet.kind != kind and not (is_ours or _person_answered(facts)):
        reason = "This task was repaired before, and someone has changed its kind back."
        answers = (going_ahead(packet, policy), "leave", "retire")
        ask = Ask(reason, "Should it be retyped once more?", answers)
        yield Finding(DefectKind.PING_PONG, ask=ask)


def other_work(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """No key says whether another row of the new kind has this very work, so a person must."""
    if facts.answer or packet.kind == facts.filed.kind:
        return
    for peer in facts.context.peers or ():
        if policy.spell_kind(peer.kind or "") == packet.kind and peer.id != facts.task.id:
            again = "triage" if packet.kind == policy.triage_kind else "fix"
            reason = "Another task of this issue may have the same work."
            ask = Ask(reason, "Is this task needed too?", (again, "retire", "leave"))
            state = "has left the queue" if peer.status == "done" else f"is {peer.status}"
            detail = f"Task {peer.id} is of kind {peer.kind}, and {state}."
            yield Finding(DefectKind.DUPLICATE, detail, ask=ask)
            return


def unknown_word(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """A kind that the team's workers do not know would strand the task."""
    is_ours = packet.kind != facts.packet.kind and policy.retypes(packet.kind)
    key = "triage" if packet.kind == policy.triage_kind else "fix"
    if is_ours and not getattr(policy.table, key):
        reason = f"No row shows which word the table has for the kind {key}."
        ask = Ask(reason, f"Which is it? Set `{key}` under [table].", setting("payload.kind"))
        yield Finding(DefectKind.UNKNOWN_KIND, ask=ask)


def can_take(reply: str, policy: Policy) -> bool:
    """Whether the queue has a place for what this reply would write."""
    if not policy.table:
        return True
    verb, _, field = reply.partition(" ")
    if verb == "set":
        return policy.table.can_write(field.partition("=")[0])
    return verb != "retire" or bool(policy.table.cancelled)
