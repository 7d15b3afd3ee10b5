"""Findings that change no packet: a priority, stale citations, a block that no rule explains."""

import re

from repacket_packets.rules.memory import without_our_evidence
from repacket_packets.rules.review import Review
from repacket_packets.values import quoted, texts

_TOO_LARGE = re.compile(
    r"\btoo (?:large|big|broad|much)\b|\bre-?scop|\beffort/x?l\b|\bneeds? (?:slicing|splitting)"
    r"|\b(?:split|sliced?) (?:it|up|into)\b|\b(?:exceeds?|fit) (?:\w+ ){0,4}?timebox\b",
    re.IGNORECASE,
)
_CITATION = re.compile(r"(?<![\w./-])[\w./-]{1,300}\.\w{1,10}:\d+")


def check_priority(review: Review) -> None:
    priority, policy = review.packet.get("priority"), review.policy
    bands = [label for label in policy.priority_labels if label in review.labels]
    if bands and type(priority) is int and (band := policy.priority_label(priority)) not in bands:
        review.note(
            "priority_inverted",
            f"Priority {priority} means {band}, but the issue is labelled {bands[0]}."
            " Lower numbers run sooner; the number is left as it is.",
        )


def check_citations(review: Review) -> None:
    moved = [text for found in review.context.evidence for text in found.moved]
    gone = [text for found in review.context.evidence for text in found.gone]
    if not moved and not gone:
        return
    told = [
        f"{name}: {'; '.join(found[:3])}."
        for name, found in (("Moved", moved), ("Gone", gone))
        if found
    ]
    review.note("stale_evidence", f"Cited code has changed. {' '.join(told)}")
    # One lost citation among several, or one from the thread, does not undo the packet's case.
    cited = _CITATION.findall("\n".join(texts(without_our_evidence(review.payload))))
    lost = set(_CITATION.findall("\n".join(gone)))
    if cited and lost.issuperset(cited) and not review.answer:
        review.ask(
            "The code that the packet cites is gone.",
            "Does the defect still exist? If not, close the issue.",
            review.usual_answer,
        )


def explain_block(review: Review) -> None:
    """For a task that is blocked for its packet, in which no other rule finds a fault."""
    words = review.task.blocker
    said = f"The blocker reads: {quoted(words, 300)}" if words else "No reason was recorded."
    if review.retypable and _TOO_LARGE.search(words[:2000]):
        kind, reason = "too_large", "Size alone is no defect: a worker can cut its own slice."
        review.note(kind, f"Blocked for the size of the work. {said}")
    else:
        kind, reason = "unexplained_block", "No rule finds a defect in the packet."
        review.note(kind, f"Blocked for its packet. {said}")
    if review.answer:
        review.edit()
        review.repaired = True
        return
    other = "implementation" if review.usual_answer == "triage" else "triage"
    review.ask(
        reason,
        "Should it be unblocked as it is?"
        + (f" To change its kind, answer with --as {other}." if review.retypable else ""),
        review.usual_answer,
    )
