"""A look at the raw words that dismisses most issues before any Markdown is parsed."""

import string
from functools import cache

from repacket_packets.stall_text.concepts import phrases
from repacket_packets.stall_text.words import stems

_SEPARATORS = (string.punctuation + string.digits).encode()
_LOWER_CASE_WORDS = bytes.maketrans(
    string.ascii_uppercase.encode() + _SEPARATORS,
    string.ascii_lowercase.encode() + b" " * len(_SEPARATORS),
)
# Words that give away a symptom told in several words. "#" stands for a number in letters.
_PARTS_OF_SYMPTOMS = """
    # never ever until times minutes night morning hundreds thousands dozens row circles round
    each every back middle mid half cut limit cap length continue progress further running working
    itself freeze compact summarise summarize overflow denied skew
    vez veces vezes fois volte sin sem sans plus mehr hort deja leere"""
_MOST_REMEMBERED = 50_000
_LONGEST_REMEMBERED = 24


class _Hints(dict[bytes, frozenset[str]]):
    """The groups that each word hints at. Indexing a dict is faster than a cached call."""

    def __missing__(self, word: bytes) -> frozenset[str]:
        found = stems(word.decode())
        hints = frozenset(group for group, keys in _key_words().items() if keys.intersection(found))
        if len(word) <= _LONGEST_REMEMBERED and len(self) < _MOST_REMEMBERED:
            self[word] = hints
        return hints


_HINTS = _Hints()


def may_report_stall(text: str) -> bool:
    """False unless some word hints at an agent and some word at a symptom."""
    words = text.encode(errors="replace").translate(_LOWER_CASE_WORDS).split()
    hints = frozenset().union(*filter(None, map(_HINTS.__getitem__, words)))
    return len(hints) == len(_key_words())


@cache
def _key_words() -> dict[str, set[str]]:
    """For each group, its one-word phrases, and how its phrases start in other scripts."""
    keys = {"agent": set(stems("task")), "symptom": set(stems(_PARTS_OF_SYMPTOMS))}
    for (first, *rest), (group, _) in phrases().items():
        if group in keys and not (rest and first.isascii()):
            keys[group].add(first)
    return keys
