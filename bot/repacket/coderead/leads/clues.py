"""What an issue's text gives to go on."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from markdown_it import MarkdownIt

from repacket.coderead.leads.words import STOPWORDS, fold, names, parts, terms

MAX_CHARS = 65_536  # the most that GitHub allows in a body
MAX_REPEATS = 3  # of one term: a log says the same thing many times

_BLOCKS = MarkdownIt("commonmark").disable("inline")
_URL = re.compile(r"https?://[^\s)>\]]+")
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_SPAN = re.compile(r"`([^`\n]{1,200})`")
_CALLED = re.compile(r"\b(\w++)\(|\.(\w++)")
_DOTTED = re.compile(r"(?<![\w-])[\w-]++(?:(?:[./\\]|::)[\w-]++)++")
# Words of any report, which say nothing of this one.
_FILLER = frozenset(
    terms(
        """actual also anyone anything behavior behaviour broken bug could describe description
        doesn't expected feature fix following get hello help hi however idea instead issue know
        like look make maybe need one please possible problem reproduce see seems something steps
        still thanks thing think tried try us use using want way work would wrong"""
    )
)


@dataclass(frozen=True)
class Clues:
    text: str
    title: list[str]  # search terms, as are the next two
    prose: list[str]
    code: list[str]
    names: dict[str, str]  # each name of a thing in the code, folded, and as it was written
    title_names: frozenset[str]
    prose_names: frozenset[str]
    dotted: frozenset[tuple[str, ...]]  # a.b.c, a/b/c and A::B, in folded pieces

    @property
    def terms(self) -> list[str]:
        return [*self.title, *self.prose, *self.code]


def read_clues(text: str) -> Clues:
    text = _COMMENT.sub(" ", text[:MAX_CHARS].lstrip("\ufeff \r\n"))
    title, _, body = _URL.sub(" ", text).partition("\n")
    blocks = _BLOCKS.parse(body)
    code = "\n".join(block.content for block in blocks if block.type in {"fence", "code_block"})
    prose = "\n".join(block.content for block in blocks if block.type in {"inline", "html_block"})
    title_names = [name for name in names(title) if _is_telling(name)]
    prose_names = _code_names(prose)
    return Clues(
        text=text,
        title=_search_terms(title),
        prose=_search_terms(prose),
        code=_search_terms(code),
        names={fold(name): name for name in (*_code_names(code), *prose_names, *title_names)},
        title_names=frozenset(map(fold, title_names)),
        prose_names=frozenset(map(fold, prose_names)),
        dotted=frozenset(
            tuple(map(fold, re.split(r"[./\\]|::", chain))) for chain in _DOTTED.findall(text)
        ),
    )


def _is_telling(name: str) -> bool:
    return any(term not in _FILLER for term in terms(name))


def _code_names(text: str) -> list[str]:
    """Names in code spans, names that are called, and names of several parts."""
    marked = names(" ".join(_SPAN.findall(text)))
    called = ["".join(groups) for groups in _CALLED.findall(text)]
    compound = [name for name in dict.fromkeys(names(text)) if len(parts(name)) > 1]
    return [name for name in dict.fromkeys([*marked, *called, *compound]) if terms(name)]


def _search_terms(text: str) -> list[str]:
    found = [term for term in terms(text) if term not in _FILLER]
    return _capped([*found, *_joined_words(text)])


def _joined_words(text: str) -> set[str]:
    """ "retry delay" is written `retryDelay` in code."""
    return {
        (first + second).lower()
        for first, second in pairwise(names(text))
        if first.isalpha() and second.isalpha() and not {first.lower(), second.lower()} & STOPWORDS
    }


def _capped(found: Iterable[str]) -> list[str]:
    counts = sorted(Counter(found).items())
    return [term for term, count in counts for _ in range(min(count, MAX_REPEATS))]
