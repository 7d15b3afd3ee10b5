"""What differs in a team's own table, which has no keys, no classes of block and few fields."""

from collections.abc import Iterator

from repacket_packets.draft import Draft
from repacket_packets.facts import Facts
from repacket_packets.plan import DefectKind
from repacket_packets.policy import Policy
from repacket_packets.rules import blocks, identity
from repacket_packets.rules.finding import AS_IT_IS, Ask, Finding, setting
from repacket_packets.values import is_blank, quoted

NO_RETIRING = "The task is left, as [table] has no word for `cancelled`."


def two_repos(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    if conflict := identity.identity_conflict(packet, facts, policy):
        ask = Ask("The row names two repositories.", "Which is meant?", setting("payload.repo"))
        yield Finding(DefectKind.IDENTITY_CONFLICT, conflict, ask=ask)


def missing_criteria(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """A row without criteria may be as its team wants it, until a worker or an answer objects."""
    is_wanted = facts.worker_objects or facts.retype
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
    detail = f"The blocker reads: {quoted(facts.task.blocker, 300)}"
    if facts.answer:
        yield Finding(kind, detail if facts.task.blocker else "No reason was recorded.", {})
    elif request not in (None, "other"):
        other = "fix" if packet.kind == policy.triage_kind else "triage"
        remedy = {
            "kind": other if policy.retypes(packet.kind) else "set payload.kind=VALUE",
            "repository": "set payload.repo=VALUE",
        }.get(request or "", "set payload.acceptance=VALUE")
        question = "Should the task be changed, or go back in line as it is?"
        reason = "The worker blames the task, and no rule can mend it."
        yield Finding(kind, detail, ask=Ask(reason, question, (remedy, *AS_IT_IS)))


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
