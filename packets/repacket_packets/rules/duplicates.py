"""Two live tasks for one piece of work become one, and no work is done twice."""

from repacket_packets.context import Peer
from repacket_packets.keys import names_issue_only, split_key
from repacket_packets.labels import ENDED
from repacket_packets.policy import Policy
from repacket_packets.rules.identity import named_by_key
from repacket_packets.rules.review import Review
from repacket_packets.scope import judge_scope
from repacket_packets.values import at, texts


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


def _standing(review: Review, peer: Peer) -> tuple[int, bool, int]:
    """The lowest stays. It rests on what every bot sees alike, so all choose the same task."""
    policy, issue, key = review.policy, review.context.issue, peer.dedupe_key or ""
    progress = {"queued": 1, "blocked": 2}.get(peer.status, 0) + (peer.packet_blocked or peer.spent)
    kind = policy.kinds.get(peer.kind or "")
    well_keyed = kind is not None and split_key(key, policy)[0] in kind.families
    left_behind = issue is not None and named_by_key(key)[1] not in (None, issue.ref.number)
    return progress, peer.malformed or not well_keyed or left_behind, peer.id


def live_peers(review: Review) -> list[Peer]:
    peers = review.context.peers or ()
    return [peer for peer in peers if peer.status not in ENDED and peer.id != review.task.id]


def _is_retyped(review: Review) -> bool:
    filed_as = "".join(texts(at(review.original, "payload", "kind")))
    return review.policy.spell_kind(filed_as) != review.kind


def _misfits(review: Review, peer: Peer) -> bool:
    """The peer has the draft's kind and the other kind's criteria, so it will not do this work."""
    if not review.retypable:
        return False
    scope = judge_scope(peer.criteria, model=review.model).scope
    return scope in ("triage", "implementation") and scope != review.usual_answer


def keeper(review: Review) -> Peer | None:
    """The live task that does this work in this one's stead, if there is one."""
    rivals = [p for p in live_peers(review) if _same_work(review, p) and not _misfits(review, p)]
    if not rivals:
        return None
    best = min(rivals, key=lambda peer: _standing(review, peer))
    if _is_retyped(review):
        # The rival has the kind already, and does not see this task as a duplicate.
        waits = best.status == "blocked" and review.task.status != "blocked"
        return None if waits or best.spent or best.packet_blocked else best
    return best if _standing(review, best) < _standing(review, review.task.peer()) else None


def _key_holder(review: Review) -> Peer | None:
    """A live task that the successor would collide with."""
    key, retyped = review.packet.get("dedupe_key"), _is_retyped(review)
    for peer in live_peers(review):
        if peer.dedupe_key == key or (retyped and _same_work(review, peer)):
            return peer
    return None


def yielding_holder(review: Review) -> Peer | None:
    """A duplicate that holds the successor's key, and that its own review will retire."""
    holder = _key_holder(review)
    if holder and not _is_retyped(review) and _same_work(review, holder):
        return holder if holder.status == "queued" or holder.packet_blocked else None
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
    if holder := _key_holder(review):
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
