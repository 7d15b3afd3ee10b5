"""A linear model over words and letter runs: small, quick, and of some use in any script."""

import re
import zlib
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

BUCKETS = 2**17

# Chinese and Japanese have no spaces, so each of their characters is a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|\S")
_DIGITS = re.compile(r"\d+")


def buckets(text: str) -> list[int]:
    """The weight rows that a criterion touches."""
    words = _WORD.findall(_DIGITS.sub("0", text.lower().rstrip(".。")))
    features = {f"w {word}" for word in words}
    features.update(f"p {left} {right}" for left, right in pairwise(["^", *words, "$"]))
    features.update(f"e {left[-2:]} {right[-2:]}" for left, right in pairwise(["^", *words, "$"]))
    # The opening says most: an order, a question or a subject.
    features.update(f"o{size} {' '.join(words)[:size]}" for size in (3, 5, 7, 10))
    for word in words:
        marked = f"<{word}>"
        features.update(marked[start : start + 4] for start in range(len(marked) - 3))
    return sorted({zlib.crc32(name.encode(errors="replace")) % BUCKETS for name in features})


class Ngrams:
    def __init__(self, path: Path) -> None:
        with np.load(path) as arrays:
            self._weights = arrays["weights"]

    def logits(self, criteria: Sequence[str]) -> NDArray[np.float32]:
        """A row for each criterion and a column for each role. Unknown words score nothing."""
        return np.array(
            [
                self._weights[rows].sum(axis=0, dtype=np.float32) / len(rows) ** 0.5
                for rows in map(buckets, criteria)
            ]
        )
