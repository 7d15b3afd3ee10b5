"""A close reading of one file: what each stretch of it has in common with an issue."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from repacket.evidence.code.leads.clues import Clues
from repacket.evidence.code.leads.definitions import definitions, head_offsets
from repacket.evidence.code.leads.index import Index
from repacket.evidence.code.leads.spans import Span, cut
from repacket.evidence.code.leads.words import Keys, term_keys, text_keys

Phrase = tuple[str, ...]
Numbers = NDArray[np.int64]
Values = NDArray[np.float64]

MAX_PASSAGE_LINES = 60
PHRASE_WORDS = 4

_WORD = re.compile(r"\w+")
_LITERAL = re.compile(r""""([^"\n]{0,300}+)"|'([^'\n]{0,300}+)'|`([^`\n]{0,300}+)`""")


class TermWeights(NamedTuple):
    by_term: Mapping[str, float]
    keys: Keys  # in order, and each with its value below
    values: Values

    @classmethod
    def of(cls, by_term: Mapping[str, float]) -> "TermWeights":
        keys = term_keys(by_term)
        order = keys.argsort()
        return cls(by_term, keys[order], np.fromiter(by_term.values(), float)[order])


class Query:
    """An issue, for close reading. A term weighs by how rare it is in the whole repository."""

    def __init__(self, clues: Clues, index: Index) -> None:
        counts = Counter(clues.terms)
        rarity = dict(zip(counts, index.fields["text"].rarities(list(counts)), strict=True))
        self.weights = TermWeights.of({term: rarity[term] * n**0.5 for term, n in counts.items()})
        self.title_weights = TermWeights.of({term: rarity[term] for term in clues.title})
        self.phrases = {hash(phrase): phrase for phrase in _phrases(clues.layout.text)}
        self.phrase_hashes = np.fromiter(self.phrases, np.int64)


class FileText:
    """A file, taken apart once for all the issues that lead to it. Lines count from 1."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self._text = text.removesuffix("\n")
        keys = text_keys(f"{self._text}\n")
        line_ends = np.flatnonzero(keys == 0)
        self.line_count = len(line_ends)
        self._keys = keys[keys != 0]
        # Where each line ends, in terms and in characters.
        self._term_ends = np.append(0, line_ends - np.arange(self.line_count))
        self._char_ends = np.cumsum([0, *map(len, self._lines())]) + np.arange(self.line_count + 1)
        self._passages = np.array(_cuts(text, self.line_count)).T
        phrases = chain.from_iterable(map(_phrases, _literals(text)))
        self._phrase_hashes = np.unique(np.fromiter(map(hash, phrases), np.int64))

    @cached_property
    def spans(self) -> list[Span]:
        return cut(definitions(self.path, self._text), self._lines())

    def best_passage(self, weights: TermWeights) -> tuple[float, float]:
        """The best score of a passage, and of a passage's first line."""
        starts, ends = self._passages
        hits = self._hits(weights)
        heads, terms, _ = self._counts(starts, starts, hits)
        best_head = np.bincount(heads, weights.values[terms]).max(initial=0)
        return self._scores(starts, ends, weights, hits).max(), best_head

    def span_scores(self, weights: TermWeights) -> Values:
        starts, ends = np.array([span[:2] for span in self.spans]).clip(max=self.line_count).T
        return self._scores(starts, ends, weights, self._hits(weights))

    def holds(self, span: Span, terms: Sequence[str]) -> NDArray[np.bool_]:
        first, last = self._term_ends[[span.start - 1, min(span.end, self.line_count)]]
        return np.isin(term_keys(terms), self._keys[first:last])

    def messages(self, query: Query) -> set[Phrase]:
        """The runs of words that the issue shares with a string literal."""
        shared = query.phrase_hashes[_find(query.phrase_hashes, self._phrase_hashes)[0]]
        return {query.phrases[key] for key in shared.tolist()}

    def quoted_lines(self, messages: set[Phrase]) -> Iterator[tuple[int, list[str]]]:
        """The lines that hold those strings, each with the words of every run."""
        for number, line in enumerate(self._lines() if messages else (), 1):
            for literal in _literals(line):
                for is_shared, run in groupby(_phrases(literal), messages.__contains__):
                    if is_shared:
                        first, *rest = run
                        yield number, [*first, *(phrase[-1] for phrase in rest)]

    def _lines(self) -> list[str]:
        return self._text.split("\n")

    def _hits(self, weights: TermWeights) -> tuple[Numbers, Numbers]:
        return _find(self._keys, weights.keys)

    def _scores(
        self, starts: Numbers, ends: Numbers, weights: TermWeights, hits: tuple[Numbers, Numbers]
    ) -> Values:
        """As in BM25, repeats count for less and less, and for less in a longer stretch."""
        stretches, terms, counts = self._counts(starts, ends, hits)
        damping = 0.6 + (self._char_ends[ends] - self._char_ends[starts - 1] - 1) / 2500
        scores = weights.values[terms] * counts / (counts + damping[stretches])
        return np.bincount(stretches, scores, len(starts)).astype(float)

    def _counts(
        self, starts: Numbers, ends: Numbers, hits: tuple[Numbers, Numbers]
    ) -> tuple[Numbers, Numbers, Numbers]:
        """A row for each stretch and each term that it holds: the two, and how often."""
        positions, terms = hits
        firsts = positions.searchsorted(self._term_ends[starts - 1])
        sizes = positions.searchsorted(self._term_ends[ends]) - firsts
        stretches = np.arange(len(starts)).repeat(sizes)
        within = np.arange(len(stretches)) + (firsts - sizes.cumsum() + sizes).repeat(sizes)
        pairs, counts = np.unique(stretches << 32 | terms[within], return_counts=True)
        return pairs >> 32, pairs & 0xFFFFFFFF, counts


def _find(values: Keys | Numbers, among: Keys | Numbers) -> tuple[Numbers, Numbers]:
    """Which of `values` are among the sorted others, and where each stands there."""
    places = among.searchsorted(values).clip(max=len(among) - 1)
    found = np.flatnonzero(among[places] == values) if len(among) else places[:0]
    return found, places[found]


def _literals(text: str) -> list[str]:
    return [body for body in map("".join, _LITERAL.findall(text)) if " " in body]


def _phrases(text: str) -> Iterator[Phrase]:
    words = _WORD.findall(text)
    return zip(*(words[skip:] for skip in range(PHRASE_WORDS)), strict=False)


def _cuts(text: str, line_count: int) -> list[tuple[int, int]]:
    """First and last lines: a new passage starts at each definition, and none is too long."""
    starts = [1]
    for before, offset in pairwise([0, *head_offsets(text)]):
        starts.append(starts[-1] + text.count("\n", before, offset))
    return [
        (start, min(start + MAX_PASSAGE_LINES, following) - 1)
        for first, following in pairwise([*starts, line_count + 1])
        for start in range(first, following, MAX_PASSAGE_LINES)
    ]
