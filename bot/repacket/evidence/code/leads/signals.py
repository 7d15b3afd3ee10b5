"""Measures of how well each file fits an issue, most between 0 and 1. `ranking` weighs them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from repacket.evidence.code.leads.bm25 import Scores
from repacket.evidence.code.leads.clues import Clues
from repacket.evidence.code.leads.index import Index
from repacket.evidence.code.leads.kinds import FileKind
from repacket.evidence.code.leads.passages import FileText, Query
from repacket.evidence.code.leads.places import CitedPlace
from repacket.evidence.code.leads.related import Relations
from repacket.evidence.code.leads.words import parts

Signals = dict[str, Scores]
Mask = NDArray[np.bool_]


def index_signals(
    clues: Clues, places: Sequence[CitedPlace], index: Index, relations: Relations
) -> Signals:
    """For every file, what the index alone can tell."""
    source = index.of_kind[FileKind.SOURCE]
    signals = (
        _word_signals(clues, index, source)
        | _name_signals(clues, index, relations, source)
        | _place_signals(places, index)
    )
    return signals | {
        "tested": _tested(clues, index, relations),
        "recent": _relative(np.log1p(index.recent_commits), source),
        "not_source": ~source * (1 - signals["cited_in_title"]),
    }


def reading_signals(files: Sequence[FileText], query: Query, source: Mask) -> Signals:
    """For the few files that were read closely, what their best passages and strings tell."""
    bodies, heads = zip(*(file.best_passage(query.title_weights) for file in files), strict=True)
    messages = [file.messages(query) for file in files]
    holders = Counter(phrase for phrases in messages for phrase in phrases)
    shared = (sum(1 / holders[phrase] for phrase in sorted(phrases)) for phrases in messages)
    return {
        "passage_title": _relative(_array(bodies), source),
        "head_title": _relative(_array(heads), source),
        "message": np.log1p(_array(shared).clip(0, 10)),
    }


def _word_signals(clues: Clues, index: Index, source: Mask) -> Signals:
    """BM25 of a part of the issue against an aspect of each file."""
    queries = {"title": clues.title, "prose": clues.prose, "code": clues.code, "all": clues.terms}
    asked = {
        "text": ("title", "prose", "all"),
        "definitions": ("title", "code"),
        "path": ("all",),
        "history": ("title", "prose", "all"),
    }
    return {
        f"{field}_{part}": _relative(index.fields[field].scores(queries[part]), source)
        for field in asked
        for part in asked[field]
    }


def _name_signals(clues: Clues, index: Index, relations: Relations, source: Mask) -> Signals:
    """Files that define or use what the issue names. Files that share a name share its credit."""
    count = len(index.files)
    sums: Signals = defaultdict(lambda: np.zeros(count, np.float32))
    for part, names in {"title": clues.title_names, "prose": clues.prose_names}.items():
        defines, uses = sums[f"defines_{part}"], sums[f"uses_{part}"]
        for name in names:
            definers, users = index.defining(name), index.using(name)
            if len(definers) and len(users) and clues.is_code(name):
                # A single word that many files use may be meant as no more than a word.
                doubt = np.log(len(users)) / np.log(count + 1) if len(parts(name)) == 1 else 0
                defines[definers] += (1 - doubt) / len(definers)
            users = users[source[users]]
            uses[users] += 1 / max(len(users), 1)
    members = sums["defines_member"]
    for owner, member in clues.members:
        if len(owners := index.defining(owner)):
            both = np.intersect1d(owners, index.defining(member))
            members[both] = np.maximum(members[both], 1 / max(len(both), 1))
    named = np.zeros(count, np.float32)
    for name in clues.names.keys() & relations.by_subject.keys():
        files = relations.by_subject[name]
        named[files] = 1 / max(source[files].sum(), 1) ** 0.5
    return {name: np.log1p(values) for name, values in sums.items()} | {"named": named}


def _place_signals(places: Sequence[CitedPlace], index: Index) -> Signals:
    names = ("cited", "cited_in_title", "traced", "raised")
    signals = {name: np.zeros(len(index.files), np.float32) for name in names}
    for place in places:
        if (number := index.numbers.get(place.path)) is None:
            continue
        if place.frame:
            values = {"traced": 1, "raised": 0.5**place.depth}
        else:
            values = {"cited": 1, "cited_in_title": place.in_title}
        for name, value in values.items():
            signals[name][number] = max(signals[name][number], place.share * value)
    return signals


def _tested(clues: Clues, index: Index, relations: Relations) -> Scores:
    """A test speaks the user's language, so one that fits the issue points at what it tests."""
    fit = index.fields["text"].scores(clues.terms + 2 * clues.title)
    best_few = _relative(fit, index.of_kind[FileKind.TEST]) ** 4
    sources, tests = relations.pairs
    tested = np.zeros_like(best_few)
    np.maximum.at(tested, sources, best_few[tests])
    return tested


def _relative(scores: Scores, among: Mask) -> Scores:
    """Scores as shares of the best among some files, so that issues of any length compare."""
    best = scores[among].max(initial=0) or scores.max(initial=0) or 1
    return np.asarray(scores / best, np.float32).clip(max=1)


def _array(values: Iterable[float]) -> Scores:
    return np.fromiter(values, np.float32)
