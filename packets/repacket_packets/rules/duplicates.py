"""Two live tasks for one piece of work become one, and no work is done twice."""

from repacket_packets.context import Peer
from repacket_packets.keys import names_issue_only, split_key
from repacket_packets.labels import ENDED
from repacket_packets.policy import Policy
from repacket_packets.rules.review import Review


def _same_work(review: Review, peer: Peer) -> bool:
    """Peers are tasks of the same issue, so the kind decides unless a key tells them apart."""
    policy, key = review.policy, review.packet.get("dedupe_key")
    if policy.is_rehearsal(peer.queue) != policy.is_rehearsal(review.task.queue):
        return False
    if policy.spell_kind(peer.kind or "") != review.kind or not isinstance(key, str):
        return False
    if peer.dedupe_key == key:
        return True
    return not review.payload.get("dedupe_override") and _part(key, policy) == _part(
        peer.dedupe_key or "", policy
    )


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


def _standing(peer: Peer, policy: Policy) -> tuple[int, bool, int]:
    """The lowest stays. It rests on what every bot sees alike, so all choose the same task."""
    progress = {"claimed": 0, "parked": 0, "queued": 1, "blocked": 2}.get(peer.status, 0)
    kind = policy.kinds.get(peer.kind or "")
    well_keyed = kind is not None and split_key(peer.dedupe_key or "", policy)[0] in kind.families
    return progress + peer.packet_blocked, peer.malformed or not well_keyed, peer.id


def keeper(review: Review) -> Peer | None:
    """The live task that does this work in this one's stead, if there is one."""
    policy = review.policy
    rivals = [
        peer
        for peer in review.context.peers or ()
        if peer.status not in ENDED and peer.id != review.task.id and _same_work(review, peer)
    ]
    if not rivals:
        return None
    best = min(rivals, key=lambda peer: _standing(peer, policy))
    own = review.task.peer()
    if policy.spell_kind(own.kind or "") != review.kind:
        # The rival has the kind already, and does not see this task as a duplicate.
        return None if best.status == "blocked" and own.status != "blocked" else best
    return best if _standing(best, policy) < _standing(own, policy) else None


def key_holder(review: Review) -> Peer | None:
    """A live task that the successor would collide with."""
    key = review.packet.get("dedupe_key")
    retyped = review.policy.spell_kind(review.task.peer().kind or "") != review.kind
    for peer in review.context.peers or ():
        live = peer.status not in ENDED and peer.id != review.task.id
        if live and (peer.dedupe_key == key or (retyped and _same_work(review, peer))):
            return peer
    return None


def ask_if_covered(review: Review) -> None:
    """No successor while the work is in an open pull request, held elsewhere, or done."""
    issue = review.context.issue
    pulls = [pull.ref for pull in issue.closing_pulls if pull.state == "open"] if issue else []
    if pulls and review.retypable:
        review.note("duplicate", f"The open pull request {pulls[0]} closes the issue.")
        review.ask(
            "A second implementation would repeat an open pull request.",
            f"Will {pulls[0]} be merged? If it is, the task is retired; if it is closed, repaired.",
        )
    if holder := key_holder(review):
        review.note("duplicate", f"Task {holder.id}, which is {holder.status}, has the same work.")
        review.ask(
            f"The repaired packet would collide with task {holder.id}.",
            f"Which task should stay? Cancel this one or task {holder.id}.",
        )
    key = review.packet.get("dedupe_key")
    done = [
        peer.id
        for peer in review.context.peers or ()
        if peer.status == "done" and (peer.dedupe_key == key or _same_work(review, peer))
    ]
    if not done or review.payload.get("dedupe_override"):
        return
    if review.answer:
        review.payload["dedupe_override"] = f"Asked for again after task {max(done)} was done."
    else:
        review.note("duplicate", f"Task {max(done)} had the same work, and is done.")
        review.ask(
            "The work has been done once, and the issue is still open.",
            "Should it be done again? If not, close the issue.",
            review.usual_answer,
        )
