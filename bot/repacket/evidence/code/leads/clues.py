"""What an issue's text gives to go on."""

import re
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass
from itertools import pairwise

from repacket.evidence.code.layout import Layout
from repacket.evidence.code.leads.words import (
    STOPWORDS,
    fold,
    name_terms,
    names,
    parts,
    plain,
    terms,
)
from repacket_packets.text.markdown import parse
from repacket_packets.text.redact import MASK, redact

MAX_CHARS = 66_000  # the longest title and body that GitHub allows
MAX_REPEATS = 3  # of one term: a log says the same thing many times

_URL = re.compile(r"https?://[^\s)>\]]+")
# A line in a list of what is installed.
_VERSION = re.compile(
    r"[\W_]{0,8}+(?:[\w@/.()*`-]{1,40}+[ :=|]{1,40}+){1,4}?"
    r"(?:v?\d++\.\d[\w.+-]*+|(?<=: )None)[\W_]{0,8}$"
)
_SPAN = re.compile(r"`([^`\n]{1,200})`")
_CALLED = re.compile(r"\b(\w++)\(|\.(\w++)")
_QUALIFIED = re.compile(r"(?<![\w-])[\w-]++(?:(?:[./#]|::)[\w-]++)++")
# Words of any report, which say nothing of this one.
_FILLER = frozenset(
    terms(
        """actual also anyone anything behavior behaviour broken bug could describe description
        expected feature fix following get hello help hi however idea instead issue know like look
        make maybe need one please possible problem reproduce see seems something steps still thanks
        thing think tried us use want way work would wrong"""
    )
)


@dataclass(frozen=True)
class Clues:
    layout: Layout
    # Search terms, by where they stand.
    title: list[str]
    prose: list[str]
    code: list[str]
    words: dict[tuple[str, ...], str]  # the terms of each telling word, and its first spelling
    # As written: every telling word of the title, and whatever looks like code outside it.
    title_names: list[str]
    prose_names: list[str]
    spellings: frozenset[str]
    names: dict[str, str]  # the same by their folded form
    marked: frozenset[str]  # those that the title or the prose writes as code
    members: frozenset[tuple[str, str]]  # from `Queue.claim` and `Queue::claim`

    @property
    def terms(self) -> list[str]:
        return [*self.title, *self.prose, *self.code]

    def is_code(self, word: str) -> bool:
        return word in self.marked or len(parts(word)) > 1


def read_clues(text: str, form_lines: Container[str]) -> Clues:
    # A lead's reason repeats single words, and out of its place a secret cannot be recognised.
    text = redact(text[: 2 * MAX_CHARS]).replace(MASK, "")
    layout = Layout(text[:MAX_CHARS].lstrip("\ufeff \r\n"))
    title, *lines = layout.text.split("\n")
    own = (line for line in lines if plain(line) not in form_lines and not _VERSION.match(line))
    blocks = parse(_URL.sub(" ", "\n".join(own))).tokens
    code = "\n".join(block.content for block in blocks if block.type in {"fence", "code_block"})
    prose = "\n".join(block.content for block in blocks if block.type in {"inline", "html_block"})

    words = [word for word in dict.fromkeys(names(f"{title}\n{prose}\n{code}")) if _tells(word)]
    in_title = {fold(name): name for name in names(title) if _tells(name)}
    marked = _code_names(f"{title}\n{prose}")
    in_prose = {fold(name): name for name in marked if fold(name) not in in_title}
    spellings = [*_code_names(code), *marked, *in_title.values()]
    chains = _QUALIFIED.findall(layout.text)
    return Clues(
        layout=layout,
        title=_search_terms(title),
        prose=_search_terms(prose),
        code=_search_terms(code),
        words={name_terms(word): word for word in reversed(words)},
        title_names=list(in_title.values()),
        prose_names=list(in_prose.values()),
        spellings=frozenset(spellings),
        names={fold(name): name for name in spellings},
        marked=frozenset(marked),
        members=frozenset(
            (a, b) for chain in chains for a, b in pairwise(map(fold, names(chain))) if a != b
        ),
    )


def _tells(word: str) -> bool:
    return not _FILLER.issuperset(name_terms(word))


def _code_names(text: str) -> list[str]:
    """Names in code spans, names that are called, and names of several parts."""
    spans = names(" ".join(_SPAN.findall(text)))
    called = ["".join(groups) for groups in _CALLED.findall(text)]
    compound = [name for name in dict.fromkeys(names(text)) if len(parts(name)) > 1]
    return [name for name in dict.fromkeys([*spans, *called, *compound]) if name_terms(name)]


def _search_terms(text: str) -> list[str]:
    counts = Counter(term for term in terms(text) if term not in _FILLER)
    # What prose calls the retry delay, code calls `retryDelay`.
    pairs = set(pairwise(names(text.lower())))
    counts.update(a + b for a, b in pairs if (a + b).isalpha() and STOPWORDS.isdisjoint((a, b)))
    return [term for term in sorted(counts) for _ in range(min(counts[term], MAX_REPEATS))]
