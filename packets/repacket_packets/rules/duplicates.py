"""Two live tasks for one piece of work become one, and no work is done twice."""

from collections.abc import Iterator

from repacket_packets.context import Peer
from repacket_packets.draft import Draft
from repacket_packets.facts import Facts
from repacket_packets.keys import names_issue_only, split_key
from repacket_packets.labels import ENDED
from repacket_packets.plan import DefectKind
from repacket_packets.policy import Policy
from repacket_packets.rules.finding import GIVE_UP, Ask, Finding, going_ahead
from repacket_packets.task_ids import TaskId
from repacket_packets.text.references import named_by_key


def live_peers(facts: Facts) -> list[Peer]:
    peers = facts.context.peers or ()
    return [peer for peer in peers if peer.status not in ENDED and peer.id != facts.task.id]


def keeper(packet: Draft, facts: Facts, policy: Policy) -> Peer | None:
    """The live task that does this work in this one's stead, if there is one."""
    # A peer with this kind and the other kind's criteria will not do this work.
    other = "triage" if packet.kind == policy.fix_kind else "implementation"
    rivals = [
        peer
        for peer in live_peers(facts)
        if _same_work(packet, peer, facts, policy)
        and not (policy.retypes(packet.kind) and facts.peer_scopes.get(peer.id) == other)
    ]
    if not rivals:
        return None
    best = min(rivals, key=lambda peer: _standing(peer, facts, policy))
    if _is_retyped(packet, facts, policy):
        # The rival has the kind already, and does not see this task as a duplicate.
        waits = best.status == "blocked" and facts.task.status != "blocked"
        return None if waits or best.spent or best.packet_blocked else best
    is_ahead = _standing(best, facts, policy) < _standing(facts.task.peer(), facts, policy)
    return best if is_ahead else None


def covered_work(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """No successor while the work is in a pull request."""
    issue, kind = facts.context.issue, DefectKind.DUPLICATE
    pulls = issue.standing_pulls if issue and policy.retypes(packet.kind) else ()
    if ref := next((pull.ref for pull in pulls if pull.state == "open"), None):
        ask = Ask(
            "A second implementation would repeat an open pull request.",
            f"Will {ref} be merged? If it is, the task is retired; if it is closed, repaired.",
            ("leave", "retire"),
        )
        yield Finding(kind, f"The open pull request {ref} closes the issue.", ask=ask)
    elif (
        pulls and facts.after_merge and not (facts.answer or packet.payload.get("dedupe_override"))
    ):
        reason = "A pull request for the issue is merged, and the issue is still open."
        ask = Ask(reason, "Is work left?", _again(packet, policy), facts.after_merge)
        yield Finding(kind, "Some or all of the work is merged.", ask=ask)


def taken_key(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """No successor that a live task would collide with."""
    key, retyped = packet.get("dedupe_key"), _is_retyped(packet, facts, policy)
    for peer in live_peers(facts):
        same_work = _same_work(packet, peer, facts, policy)
        if peer.dedupe_key != key and not (retyped and same_work):
            continue
        # A duplicate that holds the key is retired by its own review.
        if same_work and not retyped and (peer.status == "queued" or peer.packet_blocked):
            reason = f"The repair waits until task {peer.id}, a duplicate, is retired."
            yield Finding(DefectKind.DUPLICATE, ask=Ask(reason, "", waits=True))
        else:
            ask = Ask(
                f"The repaired packet would collide with task {peer.id}.",
                f"Which task should stay? Retire this one or task {peer.id}.",
            )
            detail = f"Task {peer.id}, which is {peer.status}, has the same work."
            yield Finding(DefectKind.DUPLICATE, detail, ask=ask)
        return


def finished_work(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """No successor for work that a task has done, unless a person asks for it."""
    done = [
        peer.id
        for peer in facts.context.peers or ()
        if peer.status == "done"
        and (peer.dedupe_key == packet.get("dedupe_key") or _same_work(packet, peer, facts, policy))
    ]
    if not done or packet.payload.get("dedupe_override"):
        return
    if facts.answer:
        patch = {"payload.dedupe_override": f"Asked for again after task {max(done)} was done."}
        yield Finding(DefectKind.DUPLICATE, patch=patch)
    else:
        reason = "The work has been done once, and the issue is still open."
        ask = Ask(reason, "Should it be done again?", _again(packet, policy))
        detail = f"Task {max(done)} had the same work, and is done."
        yield Finding(DefectKind.DUPLICATE, detail, ask=ask)


def dependants(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """Cancelling a task releases those that wait on it, where the queue cannot repoint them."""
    if facts.context.stranded and not facts.answer:
        waiting = ", ".join(map(str, facts.context.stranded[:10]))
        ask = Ask(
            f"Other tasks wait on this one ({waiting}), and this queue would release them early.",
            "Should it be replaced all the same?",
            _again(packet, policy),
        )
        yield Finding(DefectKind.DEPENDANTS, ask=ask)


def _again(packet: Draft, policy: Policy) -> tuple[str, ...]:
    return going_ahead(packet, policy), *GIVE_UP


def _same_work(packet: Draft, peer: Peer, facts: Facts, policy: Policy) -> bool:
    """Peers are tasks of the same issue, so the kind decides unless a key tells them apart."""
    key = packet.get("dedupe_key")
    if policy.is_rehearsal(peer.queue) != policy.is_rehearsal(facts.task.queue):
        return False
    if policy.spell_kind(peer.kind or "") != packet.kind:
        return False
    if policy.table:  # it has no keys, so only the same criteria show the same work
        return bool(peer.criteria) and list(peer.criteria) == packet.texts("payload.acceptance")
    if not isinstance(key, str):
        return False
    is_same_part = _part(key, policy) == _part(peer.dedupe_key or "", policy)
    return peer.dedupe_key == key or (is_same_part and not packet.payload.get("dedupe_override"))


def _part(key: str, policy: Policy) -> tuple[str, str]:
    """What sets a task apart from others of its issue and kind: a slice, a pass, a second run."""
    family, rest, suffix = split_key(key, policy)
    if family == "set":
        return rest.partition(":")[0], suffix
    ending = rest.partition(":")[2]
    whole_issue = names_issue_only(family) and not any(
        mark in ending for mark in ("pr:", "slice-", "pass-")
    )
    return "" if whole_issue else ending, suffix


def _standing(peer: Peer, facts: Facts, policy: Policy) -> tuple[int, bool, TaskId]:
    """The lowest stays. It rests on what every bot sees alike, so all choose the same task."""
    issue, key = facts.context.issue, peer.dedupe_key or ""
    progress = {"queued": 1, "blocked": 2}.get(peer.status, 0) + (peer.packet_blocked or peer.spent)
    kind = policy.kinds.get(peer.kind or "")
    well_keyed = kind is not None and split_key(key, policy)[0] in kind.families
    left_behind = issue is not None and named_by_key(key).issue not in (None, issue.ref.number)
    return progress, peer.malformed or not well_keyed or left_behind, peer.id


def _is_retyped(packet: Draft, facts: Facts, policy: Policy) -> bool:
    return policy.spell_kind(facts.filed.kind) != packet.kind
