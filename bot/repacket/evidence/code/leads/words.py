"""Search terms: the same for a word, a name and a flag, however each is spelled."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import chain
from typing import Generic, TypeVar

import Stemmer  # type: ignore[import-not-found]
from bm25s.stopwords import STOPWORDS_EN_PLUS  # type: ignore[import-untyped]

T = TypeVar("T")

MAX_NAME_CHARS = 80  # anything longer is a hash or encoded data

_NAME = re.compile(r"\w+(?:-\w+)*")
_PART = re.compile(r"[A-Z]{2,}(?=[A-Z][a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W_a-zA-Z]+")
_SEPARATORS = bytes(code for code in range(128) if not re.match(r"[\w-]", chr(code)))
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


@lru_cache(maxsize=1 << 16)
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


class NameTable(dict[bytes, tuple[T, ...]], Generic[T]):
    """Turns much text into values. Splitting bytes is quicker than searching for every name, so
    only each distinct piece is searched."""

    def __init__(self, values_of: Callable[[str], Iterable[T]]) -> None:
        self._values_of = values_of

    def __missing__(self, piece: bytes) -> tuple[T, ...]:
        found = names(piece.decode())
        self[piece] = values = tuple(chain.from_iterable(map(self._values_of, found)))
        return values

    def read(self, text: str) -> list[T]:
        pieces = text.encode().translate(_TO_SPACES).split()
        return list(chain.from_iterable(map(self.__getitem__, pieces)))
