"""Findings that change no packet: a priority, stale citations, a block that no rule explains."""

import re

from repacket_packets.rules.clauses import any_of, gap, lead_in, plain, unnegated
from repacket_packets.rules.memory import without_our_evidence
from repacket_packets.rules.review import Review
from repacket_packets.values import quoted, texts

_TOO_LARGE = any_of(
    r"too (?:large|big|broad|much|wide|ambitious)|re-?scop\w*|effort/x?l|(?:an|is) epic|oversized",
    r"feature.slices?",
    r"needs? (?:slicing|splitting|decompos\w+)",
    r"(?:split|sliced?|break|broken) (?:it|this|up|down|into)",
    r"be (?:split|sliced|decomposed)|multi-?(?:day|week|pr)|(?:days|weeks|hours) of work",
    rf"(?:exceeds?|beyond|overruns?) {gap(4)}(?:timebox|budget)",
    rf"not {gap(2)}(?:fit|done|finish\w*|complet\w+) {gap(4)}(?:timebox|minutes|one \w+)",
    r"more than (?:one|a|a single) (?:pr|pull request|task|small.fix|slice)|(?:bigger|larger) than",
    r"(?:several|multiple|two|three|four|five|six|\d+) (?:separate |unrelated |independent )?"
    r"(?:prs|pull requests|slices|features|requests|(?:hours|days|weeks)(?! ago| old))",
    r"(?:nowhere near|more than|well over) \d+ minutes",
    r"not a small.(?:fix|change)",
    r"(?:whole|full|entire|large) (?:feature|subsystem|rewrite|redesign)",
)
_NOT_THE_WORK = any_of(r"file|fixture|payload|logs?|output|image|download|attachment|dump|timeout")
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


def _blames_size(blocker: str) -> bool:
    claims = unnegated(_TOO_LARGE, plain(blocker).replace(". ", ", ").replace(";", ","))
    return any(not _NOT_THE_WORK.search(lead_in(claim)) for claim in claims)


def explain_block(review: Review) -> None:
    """For a task that is blocked for its packet, in which no other rule finds a fault."""
    words = review.task.blocker
    said = f"The blocker reads: {quoted(words, 300)}" if words else "No reason was recorded."
    if review.retypable and _blames_size(words[:2000]):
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
