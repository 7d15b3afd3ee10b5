"""Findings that change no packet: a priority that its label contradicts, and stale citations."""

from collections.abc import Iterator

from repacket_packets.draft import Draft
from repacket_packets.facts import Facts
from repacket_packets.plan import DefectKind
from repacket_packets.policy import Policy
from repacket_packets.record import without_our_evidence
from repacket_packets.rules.finding import Ask, Finding
from repacket_packets.text.references import cited_lines
from repacket_packets.values import texts


def priority_inverted(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    priority = packet.get("priority")
    bands = [label for label in policy.priority_labels if label in facts.labels]
    if bands and type(priority) is int and (band := policy.priority_label(priority)) not in bands:
        yield Finding(
            DefectKind.PRIORITY_INVERTED,
            f"Priority {priority} means {band}, but the issue is labelled {bands[0]}."
            " Lower numbers run sooner; the number is left as it is.",
        )


def stale_evidence(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    moved = [text for found in facts.context.evidence for text in found.moved]
    gone = [text for found in facts.context.evidence for text in found.gone]
    changed = {"Moved": moved, "Gone": gone}
    told = [f"{name}: {'; '.join(found[:3])}." for name, found in changed.items() if found]
    if not told:
        return
    ask = None
    if cited_code_is_gone(packet, facts) and not facts.answer:
        reason, question = "The code that the packet cites is gone.", "Does the defect still exist?"
        ask = Ask(reason, question, ("retire", "fix", "unblock", "leave"), "; ".join(gone[:3]))
    yield Finding(DefectKind.STALE_EVIDENCE, f"Cited code has changed. {' '.join(told)}", ask=ask)


def cited_code_is_gone(packet: Draft, facts: Facts, *, by_git: bool = False) -> bool:
    """One lost citation among several, or one from the thread, does not undo the packet's case.

    `by_git` asks for more: that git shows each cited file to have existed.
    """
    evidence = facts.context.evidence
    cited = cited_lines("\n".join(texts(without_our_evidence(packet.payload))))
    lost = set(cited_lines("\n".join(text for found in evidence for text in found.gone)))
    deleted = {path for found in evidence for path in found.deleted}
    if by_git and not all(line.rpartition(":")[0] in deleted for line in cited):
        return False
    return bool(cited) and lost.issuperset(cited)
