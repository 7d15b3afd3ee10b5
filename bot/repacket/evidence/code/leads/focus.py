"""Where in a file to start reading, and a reason that the reader can check there."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from repacket.evidence.code.leads.clues import Clues
from repacket.evidence.code.leads.kinds import subject
from repacket.evidence.code.leads.passages import FileText, Query
from repacket.evidence.code.leads.places import CitedPlace
from repacket.evidence.code.leads.spans import Span
from repacket.evidence.code.leads.words import fold, names

MAX_PLACES = 20
MAX_MESSAGES = 5
MAX_QUOTED_WORDS = 8
UNNAMED = 0.7  # what the words of a span count for if it is no definition

# What each adds to a span's score. Its words give at most 2: 1 for the title, and 1 in all.
CITED = 3.0
TRACED = 1.0
QUOTED = 0.7
IN_TITLE = 0.7
NAMED = 0.2


class Reason(NamedTuple):
    span: Span
    bonus: float
    why: str


def focus(
    file: FileText, places: Sequence[CitedPlace], clues: Clues, query: Query
) -> tuple[Span, str] | None:
    """None if nothing that can be put in words ties the file to the issue."""
    if not (spans := file.spans):
        return None
    scores = _word_scores(file, query)
    reasons: dict[Span, str] = {}
    for evidence in (
        _place_evidence(spans, places[:MAX_PLACES], file.line_count),
        _message_evidence(file, query),
        _name_evidence(spans, clues),
    ):
        # Of one kind of evidence, only a span's strongest counts.
        strongest = {found.span: found for found in sorted(evidence, key=lambda found: found.bonus)}
        for span, bonus, why in strongest.values():
            scores[span] += bonus
            reasons.setdefault(span, why)
    best = max(spans, key=scores.__getitem__)
    reason = (
        reasons.get(best)
        or _citation_reason(places)
        or _word_reason(best, file, clues, query)
        or _path_reason(file.path, clues)
    )
    return (best, reason) if reason else None


def _word_scores(file: FileText, query: Query) -> dict[Span, float]:
    shares = np.array([1 if span.name else UNNAMED for span in file.spans])
    totals = np.zeros(len(shares))
    for weights in (query.weights, query.title_weights):
        scores = file.span_scores(weights) * shares
        totals += scores / (scores.max() or 1)
    return dict(zip(file.spans, totals.tolist(), strict=True))


def _place_evidence(
    spans: Sequence[Span], places: Sequence[CitedPlace], line_count: int
) -> Iterator[Reason]:
    for place in places:
        if not place.line:
            continue
        bonus = place.share * (TRACED * 0.8**place.depth if place.frame else CITED)
        # A trace may be of another version: a function's name outlasts its line number.
        in_frame = names(place.frame or "")
        called = [span for span in spans if span.name in in_frame]
        if called:
            span = _nearest(called, place.line)
            yield Reason(span, bonus, f"A stack trace in the issue names {span.name}.")
        elif place.line <= line_count:
            who = "A stack trace in the issue names" if place.frame else "The issue cites"
            why = f"{who} line {place.line} of {_which(place)}."
            yield Reason(_nearest(spans, place.line), bonus, why)


def _message_evidence(file: FileText, query: Query) -> Iterator[Reason]:
    quoted_lines = file.quoted_lines(file.messages(query))
    for line, words in heapq.nlargest(MAX_MESSAGES, quoted_lines, lambda q: len(q[1])):
        quoted = words[:MAX_QUOTED_WORDS]
        why = f'A string on line {line} shares "{" ".join(quoted)}" with the issue.'
        yield Reason(_nearest(file.spans, line), QUOTED * len(quoted) / MAX_QUOTED_WORDS, why)


def _name_evidence(spans: Sequence[Span], clues: Clues) -> Iterator[Reason]:
    title = set(clues.title_names)
    for span in spans:
        if span.name and (name := span.name.rstrip("?!")) in clues.spellings:
            why = f"Defines {span.name}, which the issue mentions."
            yield Reason(span, IN_TITLE if name in title else NAMED, why)
        elif owners := [owner for owner in span.owners if owner in clues.spellings]:
            yield Reason(span, NAMED, f"Part of {owners[0]}, which the issue mentions.")


def _citation_reason(places: Sequence[CitedPlace]) -> str | None:
    surest = max(places, key=lambda place: place.share, default=None)
    return f"The issue names {_which(surest)}." if surest else None


def _word_reason(span: Span, file: FileText, clues: Clues, query: Query) -> str | None:
    """One common word in both is chance, unless it is a name or all that the issue has."""
    in_issue, in_title = query.weights.by_term, query.title_weights.by_term
    words = [(terms[-1], word) for terms, word in reversed(clues.words.items())]
    weights = {
        word: in_issue[term] + in_title.get(term, 0)
        for term, word in compress(words, file.holds(span, [term for term, _ in words]))
        if in_issue.get(term)
    }
    shared = heapq.nlargest(3, weights, weights.__getitem__)
    if not shared or (len(shared) == 1 and len(clues.words) > 2 and not clues.is_code(shared[0])):
        return None
    verb = f"{span.name} matches" if span.name else "Matches"
    return f"{verb} the issue's words: {', '.join(shared)}."


def _path_reason(path: str, clues: Clues) -> str | None:
    written = clues.names.get(fold(subject(path)))
    return f"Its path matches {written} in the issue." if written else None


def _nearest(spans: Sequence[Span], line: int) -> Span:
    return min(spans, key=lambda span: span.distance(line))


def _which(place: CitedPlace) -> str:
    return "this file" if place.share == 1 else "a file of this name"
