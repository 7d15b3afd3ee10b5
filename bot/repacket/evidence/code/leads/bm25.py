"""BM25, as Lucene scores it, on flat arrays: 16 bytes for each term of each file."""

import math
from array import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from repacket.evidence.code.leads.words import Keys, term_keys

Scores = NDArray[np.float32]

_K1, _B = 1.5, 0.75


class Postings(NamedTuple):
    """One aspect of every file. The three arrays run together, in the order of the keys."""

    keys: Keys
    files: NDArray[np.int32]
    strengths: Scores  # from the term's count in the file, and the file's length
    file_count: int

    def scores(self, terms: Sequence[str]) -> Scores:
        total = np.zeros(self.file_count, np.float32)
        for found in self._runs(terms):
            if count := found.stop - found.start:
                idf = math.log(1 + (self.file_count - count + 0.5) / (count + 0.5))
                total[self.files[found]] += idf * self.strengths[found]
        return total

    def files_with(self, term: str) -> NDArray[np.int32]:
        return self.files[self._runs([term])[0]]

    def rarities(self, terms: Sequence[str]) -> list[float]:
        """Each term's inverse document frequency, or 0 if no file has it."""
        counts = (found.stop - found.start for found in self._runs(terms))
        return [math.log((self.file_count + 1) / count) if count else 0.0 for count in counts]

    def _runs(self, terms: Sequence[str]) -> list[slice]:
        wanted = term_keys(terms)
        starts, stops = self.keys.searchsorted(wanted), self.keys.searchsorted(wanted, "right")
        return list(map(slice, starts.tolist(), stops.tolist()))


class PostingsBuilder:
    def __init__(self) -> None:
        self._keys, self._counts = array("Q"), array("f")
        self._sizes: list[int] = []  # each file's distinct terms
        self._lengths: list[int] = []

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, keys: Keys) -> None:
        """Add the next file. A key of 0 is no term."""
        distinct, counts = np.unique(keys[keys != 0], return_counts=True)
        self._keys.frombytes(distinct.tobytes())
        self._counts.frombytes(counts.astype(np.float32).tobytes())
        self._sizes.append(len(distinct))
        self._lengths.append(int(counts.sum()) + 1)

    def build(self, numbers: NDArray[np.int32]) -> Postings:
        """`numbers` are those that the files get, in the order in which they were added."""
        keys, counts = np.frombuffer(self._keys, np.uint64), np.frombuffer(self._counts, np.float32)
        lengths = np.array(self._lengths)
        damping = (_K1 * (1 - _B + _B * lengths / lengths.mean())).astype(np.float32)
        counts /= counts + damping.repeat(self._sizes)
        order = keys.argsort()
        counts[:] = counts[order]
        files = numbers.repeat(self._sizes)[order]
        keys.sort()
        return Postings(keys, files, counts, len(numbers))
