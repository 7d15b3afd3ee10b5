"""Search terms: the same for a word, a name and a flag, however each is spelled."""

import re
from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b
from itertools import chain

import numpy as np
import Stemmer  # type: ignore[import-not-found]
from bm25s.stopwords import STOPWORDS_EN_PLUS  # type: ignore[import-untyped]
from numpy.typing import NDArray

Keys = NDArray[np.uint64]

MAX_NAME_CHARS = 80  # anything longer is a hash or encoded data
_MAX_PIECES = 200_000

_NAME = re.compile(r"\w+(?:-\w+)*")
_PART = re.compile(r"[A-Z]{2,}(?=[A-Z][a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W_a-zA-Z]+")
_SEPARATORS = bytes(code for code in range(128) if not re.match(r"[\w\n-]", chr(code)))
_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
_STEMMER = Stemmer.Stemmer("english", 0)
STOPWORDS = frozenset(STOPWORDS_EN_PLUS)


def names(text: str) -> list[str]:
    """Words, identifiers and hyphenated names, as they are written."""
    return _NAME.findall(text)


def parts(name: str) -> list[str]:
    return [part.lower() for part in _PART.findall(name[:MAX_NAME_CHARS])]


def fold(name: str) -> str:
    """One spelling for `max_depth`, `maxDepth` and `--max-depth`."""
    return name.lower().replace("_", "").replace("-", "")


def plain(line: str) -> str:
    """A line's words without its markup."""
    return " ".join(names(line.lower()))


@lru_cache(maxsize=1 << 14)
def name_terms(name: str) -> tuple[str, ...]:
    """The stem of each part of a name, and the whole name if it has several parts."""
    if len(name) > MAX_NAME_CHARS or name[0].isdigit():
        return ()
    pieces = parts(name)
    words = [part for part in pieces if len(part) > 1 and part not in STOPWORDS]
    stems = _STEMMER.stemWords([word for word in words if not word.isdigit()])
    return (*stems, fold(name)) if len(pieces) > 1 else tuple(stems)


def terms(text: str) -> list[str]:
    return list(chain.from_iterable(map(name_terms, names(text))))


def term_key(term: str) -> bytes:
    """A term as an index holds it. With no vocabulary to keep, a rare name costs no memory."""
    return blake2b(term.encode("utf-8", "replace"), digest_size=8).digest()


def term_keys(terms: Iterable[str]) -> Keys:
    return np.frombuffer(b"".join(map(term_key, terms)), np.uint64)


def text_keys(text: str) -> Keys:
    """The key of each term of much text, in order, with a 0 at the end of each line."""
    pieces = text.encode("utf-8", "replace").translate(_TO_SPACES).replace(b"\n", b" \0 ").split()
    return np.frombuffer(b"".join(map(_PIECES.__getitem__, pieces)), np.uint64)


class _PieceKeys(dict[bytes, bytes]):
    """Splitting bytes is quicker than searching for every name, so a piece is searched once."""

    def __missing__(self, piece: bytes) -> bytes:
        if len(self) >= _MAX_PIECES:
            self.clear()
        keys = bytes(8) if piece == b"\0" else b"".join(map(term_key, terms(piece.decode())))
        if len(piece) <= MAX_NAME_CHARS:
            self[piece] = keys
        return keys


_PIECES = _PieceKeys()
