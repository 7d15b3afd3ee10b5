"""What a worker's blocker asks for is done where the facts bear it out, and offered where not."""

from collections.abc import Iterator
from dataclasses import replace

from repacket_packets.draft import Draft
from repacket_packets.facts import Facts
from repacket_packets.keys import pull_numbers
from repacket_packets.plan import DefectKind
from repacket_packets.policy import Policy
from repacket_packets.record import chain_depth
from repacket_packets.rules.chain import BLOCKED_AGAIN
from repacket_packets.rules.finding import AS_IT_IS, Ask, Finding, setting
from repacket_packets.rules.promotion import stop_label
from repacket_packets.rules.remarks import cited_code_is_gone
from repacket_packets.values import quoted

CUT_A_SLICE = (
    "An earlier worker found this too large for one task. Do not block it for its size: finish a"
    " first slice that stands by itself, and say on the issue what remains."
)

_RETIRE = "Should the task be retired?"
# What a worker may ask for, the question that offers it, and the field that holds it.
_REMEDIES = {
    "kind": ("another kind of task", "Should its kind be changed?", "kind"),
    "criteria": ("other criteria", "What are the right criteria?", "acceptance"),
    "repository": ("another repository", "Which repository is it for?", "implementation_repo"),
    "exclusion": ("an exclusion to go", "What should scope.exclude say?", "scope.exclude"),
}


def closed_pulls(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """A worker blocked a task about pull requests, all of which were closed unmerged."""
    task = facts.task
    if facts.answer or not (task.block_class and task.is_ours(policy)):
        return
    if _pulls_are_closed(packet, facts, policy):
        kind, closed = (
            DefectKind.NOTHING_TO_DO,
            "Every pull request of the packet was closed unmerged.",
        )
        detail = f"{closed} {blocker_quoted(facts)}"
        if facts.blocker.guess == "cancel":
            yield Finding(kind, detail, retires=True, readers=(facts.blocker.reader,))
        else:
            ask = Ask(closed, _RETIRE, ("retire", "unblock", "leave"), task.blocker)
            yield Finding(kind, detail, ask=ask)


def _pulls_are_closed(packet: Draft, facts: Facts, policy: Policy) -> bool:
    numbers = () if policy.retypes(packet.kind) else pull_numbers(packet.payload)
    pulls = [facts.context.pulls.get(number) for number in numbers]
    return bool(pulls) and all(pull and pull.state == "closed" for pull in pulls)


def nothing_to_do(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """The worker asks for the task to be cancelled."""
    if facts.blocker.guess != "cancel" or facts.answer or _pulls_are_closed(packet, facts, policy):
        return
    kind, said, readers = DefectKind.NOTHING_TO_DO, blocker_quoted(facts), (facts.blocker.reader,)
    if facts.blocker.answer and cited_code_is_gone(packet, facts, by_git=True):
        detail = f"The code that the packet cites has been deleted. {said}"
        yield Finding(kind, detail, retires=True, readers=readers)
    elif not _renamed_paths(packet, facts):
        reason = "The worker found nothing to do, and that could not be checked."
        ask = Ask(reason, _RETIRE, ("retire", "fix", "unblock", "leave"), facts.task.blocker)
        yield Finding(
            kind, f"A worker asks for it to be cancelled. {said}", ask=ask, readers=readers
        )


def too_large(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """Size alone is no defect, as a worker can cut its own slice."""
    if facts.blocker.answer == "smaller":
        body = "".join(packet.texts("body")).replace(CUT_A_SLICE, "").rstrip()
        yield Finding(
            DefectKind.TOO_LARGE,
            f"Blocked for the size of the work. {blocker_quoted(facts)}",
            {"body": f"{body}\n\n{CUT_A_SLICE}".lstrip()},
            readers=(facts.blocker.reader,),
        )
        yield from _unless_stopped(DefectKind.TOO_LARGE, packet, facts, policy)


def _unless_stopped(
    kind: DefectKind, packet: Draft, facts: Facts, policy: Policy
) -> Iterator[Finding]:
    """A change that was decided against while it lay blocked does not go back in line unasked."""
    if packet.kind != policy.triage_kind and not facts.answer:
        yield from (Finding(kind, ask=ask) for ask in stop_label(facts, policy, AS_IT_IS))


def moved_files(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """A blocked task may change only a file that git shows to have a new name."""
    if facts.task.status == "blocked" and (renamed := _renamed_paths(packet, facts)):
        include = [renamed.get(path, path) for path in packet.texts("payload.scope.include")]
        detail = " ".join(f"{old} is now {new}." for old, new in renamed.items())
        yield Finding(DefectKind.STALE_EVIDENCE, detail, {"payload.scope.include": include})


def _renamed_paths(packet: Draft, facts: Facts) -> dict[str, str]:
    include = packet.texts("payload.scope.include")
    renames = (pair for found in facts.context.evidence for pair in found.renamed.items())
    return {old: new for old, new in renames if old in include}


def ignores_the_worker(packet: Draft, facts: Facts) -> bool:
    """Whether the repairs so far leave alone what the worker asked to have changed."""
    if facts.answer or facts.blocker.answer not in _REMEDIES:
        return False
    # A clash among these three can be mended in any of them.
    fields = ["kind", "acceptance", "scope"]
    if facts.blocker.answer == "repository":
        fields = ["implementation_repo", "scope.include"]
    return all(packet.get(f"payload.{f}") == facts.filed.get(f"payload.{f}") for f in fields)


def unexplained_block(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """For a blocked task whose block no other rule mends or asks about."""
    task = facts.task
    detail = f"Blocked for its packet. {blocker_quoted(facts)}"
    if facts.answer:
        yield Finding(DefectKind.UNEXPLAINED_BLOCK, detail, {})
    elif task.quarantined and task.packet_blocked:
        detail = f"The validator set it aside, and it is valid now. {blocker_quoted(facts)}"
        yield Finding(DefectKind.NEEDLESS_QUARANTINE, detail, {})
        yield from _unless_stopped(DefectKind.NEEDLESS_QUARANTINE, packet, facts, policy)
    elif task.packet_blocked:
        ask = _remedy(packet, facts, policy)
        if chain_depth(facts.filed.payload):
            ask = replace(ask, reason=BLOCKED_AGAIN)
        yield Finding(DefectKind.UNEXPLAINED_BLOCK, detail, ask=ask)


def _remedy(packet: Draft, facts: Facts, policy: Policy) -> Ask:
    """What the worker asked for comes first, since the same packet would be blocked again."""
    other = "fix" if packet.kind == policy.triage_kind else "triage"
    retypes = (other,) if policy.retypes(packet.kind) else ()
    wish, said = facts.blocker.guess or "", facts.task.blocker
    if wish not in _REMEDIES:
        reason, question = (
            "No rule finds a defect in the packet.",
            "Should it be unblocked as it is?",
        )
        return Ask(reason, question, (*AS_IT_IS, *retypes), said)
    wanted, question, field = _REMEDIES[wish]
    answers = setting(f"payload.{field}")
    # As a fix, a triage gets the criteria.
    has_criteria = wish == "criteria" and other == "fix" and facts.offered.scope == "implementation"
    if wish == "kind" or has_criteria:
        answers = (*retypes, *answers)
    if not facts.blocker.answer:
        return Ask(f"The worker may be asking for {wanted}.", question, (*answers, "unblock"), said)
    return Ask(
        f"The worker asks for {wanted}, which could not be settled.", question, answers, said
    )


def blocker_quoted(facts: Facts) -> str:
    words = facts.task.blocker
    return f"The blocker reads: {quoted(words, 300)}" if words else "No reason was recorded."
