"""A close reading of one file: which stretch of it has most in common with the issue."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from repacket.coderead.leads.clues import Clues
from repacket.coderead.leads.heads import head_offsets
from repacket.coderead.leads.index import Index
from repacket.coderead.leads.words import NameTable, name_terms

Phrase = tuple[str, ...]

MAX_PASSAGE_LINES = 60
PHRASE_WORDS = 4

_WORD = re.compile(r"\w+")
_LITERAL = re.compile(r"""(["'`])((?:(?!\1).){12,300}+)\1""")


@dataclass(frozen=True)
class Passage:
    start: int
    end: int
    counts: Counter[str]  # of the terms
    head: frozenset[str]  # those in its first line
    length: int


@dataclass(frozen=True)
class Reading:
    lines: list[str]
    passages: list[Passage]
    messages: set[Phrase]  # runs of words that the issue shares with a string literal


class Reader:
    """Reads files for one issue."""

    def __init__(self, clues: Clues, index: Index) -> None:
        rarity = index.fields["text"].rarity
        self.weights = {term: rarity(term) * n**0.5 for term, n in Counter(clues.terms).items()}
        self.title_weights = {term: rarity(term) for term in clues.title}
        self.phrases = set(phrases(clues.text))
        self._table = NameTable(lambda name: tuple(filter(self.weights.get, name_terms(name))))

    def read(self, text: str) -> Reading:
        lines = text.removesuffix("\n").split("\n")
        passages = []
        for start, end in _cuts(text, len(lines)):
            body = "\n".join(lines[start:end])
            counts, head = Counter(self.terms_in(body)), frozenset(self.terms_in(lines[start]))
            passages.append(Passage(start + 1, end, counts, head, len(body)))
        return Reading(lines, passages, self.messages_in(text))

    def terms_in(self, text: str) -> list[str]:
        return self._table.read(text)

    def messages_in(self, text: str) -> set[Phrase]:
        literals = "\n0\n".join(body for _, body in _LITERAL.findall(text) if " " in body)
        return self.phrases.intersection(phrases(literals))


def phrases(text: str) -> Iterator[Phrase]:
    words = _WORD.findall(text)
    return zip(*(words[skip:] for skip in range(PHRASE_WORDS)), strict=False)


def passage_score(passage: Passage, weights: dict[str, float]) -> float:
    """BM25 again, with the rarity that each term has in the whole repository."""
    damping = 0.6 + passage.length / 2500
    return sum(weights.get(term, 0) * n / (n + damping) for term, n in passage.counts.items())


def head_score(passage: Passage, weights: dict[str, float]) -> float:
    return sum(weights.get(term, 0) for term in sorted(passage.head))


def _cuts(text: str, line_count: int) -> Sequence[tuple[int, int]]:
    """Spans of lines, counted from 0: a new one at each definition, and none too long."""
    starts = [0]
    for before, offset in pairwise([0, *head_offsets(text)]):
        starts.append(starts[-1] + text.count("\n", before, offset))
    return [
        (start, min(start + MAX_PASSAGE_LINES, end))
        for first, end in pairwise([*starts, line_count])
        for start in range(first, end, MAX_PASSAGE_LINES)
    ]
