"""Where in a file to start reading, and a reason that the reader can check there."""

import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from repacket.evidence.code.leads.clues import Clues
from repacket.evidence.code.leads.kinds import subject
from repacket.evidence.code.leads.outline import definitions
from repacket.evidence.code.leads.passages import Passage, Reader, Reading
from repacket.evidence.code.leads.places import Place
from repacket.evidence.code.leads.spans import Span, cut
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


class Evidence(NamedTuple):
    span: Span
    bonus: float
    why: str


def focus(
    path: str, reading: Reading, places: Sequence[Place], clues: Clues, reader: Reader
) -> tuple[Span, str] | None:
    """None if nothing that can be put in words ties the file to the issue."""
    lines = reading.lines
    spans = cut(definitions(path, "\n".join(lines)), lines)
    if not spans:
        return None
    passages = {span: reader.passage(lines, span.start, span.end) for span in spans}
    scores = _word_scores(passages, reader)
    reasons: dict[Span, str] = {}
    for evidence in (
        _place_evidence(spans, places[:MAX_PLACES], len(lines)),
        _message_evidence(spans, reading),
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
        or _word_reason(best, passages[best], clues, reader)
        or _path_reason(path, clues)
    )
    return (best, reason) if reason else None


def _word_scores(passages: dict[Span, Passage], reader: Reader) -> dict[Span, float]:
    totals = dict.fromkeys(passages, 0.0)
    for weights in (reader.weights, reader.title_weights):
        scores = {
            span: passage.score(weights) * (1 if span.name else UNNAMED)
            for span, passage in passages.items()
        }
        best = max(scores.values()) or 1
        for span, score in scores.items():
            totals[span] += score / best
    return totals


def _place_evidence(
    spans: Sequence[Span], places: Sequence[Place], line_count: int
) -> Iterator[Evidence]:
    for place in places:
        if not place.line:
            continue
        bonus = place.share * (TRACED * 0.8**place.depth if place.frame else CITED)
        # A trace may be of another version: a function's name outlasts its line number.
        in_frame = names(place.frame or "")
        called = [span for span in spans if span.name in in_frame]
        if called:
            span = _nearest(called, place.line)
            yield Evidence(span, bonus, f"A stack trace in the issue names {span.name}.")
        elif place.line <= line_count:
            who = "A stack trace in the issue names" if place.frame else "The issue cites"
            why = f"{who} line {place.line} of {_which(place)}."
            yield Evidence(_nearest(spans, place.line), bonus, why)


def _message_evidence(spans: Sequence[Span], reading: Reading) -> Iterator[Evidence]:
    for line, words in heapq.nlargest(MAX_MESSAGES, reading.quoted_lines(), lambda q: len(q[1])):
        quoted = words[:MAX_QUOTED_WORDS]
        why = f'A string on line {line} shares "{" ".join(quoted)}" with the issue.'
        yield Evidence(_nearest(spans, line), QUOTED * len(quoted) / MAX_QUOTED_WORDS, why)


def _name_evidence(spans: Sequence[Span], clues: Clues) -> Iterator[Evidence]:
    title = set(clues.title_names)
    for span in spans:
        if span.name and (name := span.name.rstrip("?!")) in clues.spellings:
            why = f"Defines {span.name}, which the issue mentions."
            yield Evidence(span, IN_TITLE if name in title else NAMED, why)
        elif owners := [owner for owner in span.owners if owner in clues.spellings]:
            yield Evidence(span, NAMED, f"Part of {owners[0]}, which the issue mentions.")


def _citation_reason(places: Sequence[Place]) -> str | None:
    surest = max(places, key=lambda place: place.share, default=None)
    return f"The issue names {_which(surest)}." if surest else None


def _word_reason(span: Span, passage: Passage, clues: Clues, reader: Reader) -> str | None:
    """One common word in both is chance, unless it is a name or all that the issue has."""
    weights = {
        word: reader.weights[terms[-1]] + reader.title_weights.get(terms[-1], 0)
        for terms, word in reversed(clues.words.items())
        if terms[-1] in passage.counts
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


def _which(place: Place) -> str:
    return "this file" if place.share == 1 else "a file of this name"
