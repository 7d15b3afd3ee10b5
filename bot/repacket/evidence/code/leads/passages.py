"""A close reading of one file: what each stretch of it has in common with the issue."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, groupby, pairwise

from repacket.evidence.code.leads.clues import Clues
from repacket.evidence.code.leads.heads import head_offsets
from repacket.evidence.code.leads.index import Index
from repacket.evidence.code.leads.words import NameTable, name_terms

Phrase = tuple[str, ...]

MAX_PASSAGE_LINES = 60
PHRASE_WORDS = 4

_WORD = re.compile(r"\w+")
_LITERAL = re.compile(r"""(["'`])((?:(?!\1).){0,300}+)\1""")


@dataclass(frozen=True)
class Passage:
    counts: Counter[str]  # of the terms
    head: list[str]  # those in its first line
    length: int

    def score(self, weights: Mapping[str, float]) -> float:
        """As in BM25, repeats count for less and less, and for less in a longer passage."""
        damping = 0.6 + self.length / 2500
        return sum(weights.get(term, 0) * n / (n + damping) for term, n in self.counts.items())

    def head_score(self, weights: Mapping[str, float]) -> float:
        return sum(weights.get(term, 0) for term in dict.fromkeys(self.head))


@dataclass(frozen=True)
class Reading:
    lines: list[str]
    passages: list[Passage]
    messages: set[Phrase]  # runs of words that the issue shares with a string literal

    def quoted_lines(self) -> Iterator[tuple[int, list[str]]]:
        """The lines that hold those strings, each with the words of every run."""
        for number, line in enumerate(self.lines if self.messages else (), 1):
            for literal in _literals(line):
                for is_shared, run in groupby(_phrases(literal), self.messages.__contains__):
                    if is_shared:
                        first, *rest = run
                        yield number, [*first, *(phrase[-1] for phrase in rest)]


class Reader:
    """Reads files for one issue. A term weighs by how rare it is in the whole repository."""

    def __init__(self, clues: Clues, index: Index) -> None:
        rarity = index.fields["text"].rarity
        self.weights = {term: rarity(term) * n**0.5 for term, n in Counter(clues.terms).items()}
        self.title_weights = {term: rarity(term) for term in clues.title}
        self._phrases = set(_phrases(clues.layout.text))
        self._table = NameTable(lambda name: filter(self.weights.get, name_terms(name)))

    def read(self, text: str) -> Reading:
        lines = text.removesuffix("\n").split("\n")
        passages = [self.passage(lines, start, end) for start, end in _cuts(text, len(lines))]
        phrases = chain.from_iterable(map(_phrases, _literals(text)))
        return Reading(lines, passages, self._phrases.intersection(phrases))

    def passage(self, lines: list[str], start: int, end: int) -> Passage:
        body = "\n".join(lines[start - 1 : end])
        return Passage(
            Counter(self._table.read(body)), self._table.read(lines[start - 1]), len(body)
        )


def _literals(text: str) -> list[str]:
    return [body for _, body in _LITERAL.findall(text) if " " in body]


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
