"""A look at the raw words that dismisses most issues before any Markdown is parsed."""

import string
from functools import cache

from repacket_packets.stall_text._concepts import AGENT_NAMES, Concept, phrases
from repacket_packets.stall_text._words import stems

_SEPARATORS = (string.punctuation + string.digits).encode()
_LOWER_CASE_WORDS = bytes.maketrans(
    string.ascii_uppercase.encode() + _SEPARATORS,
    string.ascii_lowercase.encode() + b" " * len(_SEPARATORS),
)
# One of these is reason enough to read on; other symptoms must come in twos.
_PLAIN_SYMPTOMS = frozenset(["stall", "freeze", "loop", "endless", "repeat", "alternates", "stops"])
_PARTS_OF_SYMPTOMS = stems("""
    never ever until times minutes night morning hundreds thousands dozens row circles round each
    every back middle mid half cut limit cap length continue progress further running working
    open itself vez veces vezes fois volte mal sin sem sans plus mehr ne se
""")
_MOST_REMEMBERED = 50_000
_LONGEST_REMEMBERED = 24


class _Hints(dict[bytes, frozenset[Concept]]):
    """The concepts that each word hints at. Indexing a dict is faster than a cached call."""

    def __missing__(self, word: bytes) -> frozenset[Concept]:
        keys = _key_words()
        hints = frozenset(keys[stem] for stem in stems(word.decode()) if stem in keys)
        if len(word) <= _LONGEST_REMEMBERED and len(self) < _MOST_REMEMBERED:
            self[word] = hints
        return hints


_HINTS = _Hints()


def may_report_stall(text: str) -> bool:
    """False unless the words hint both at an agent and at a symptom."""
    words = text.encode(errors="replace").translate(_LOWER_CASE_WORDS).split()
    hints = frozenset().union(*filter(None, map(_HINTS.__getitem__, words)))
    agent = symptom = 0
    for group, name in hints:
        if group == "agent":
            agent += 2 if name in AGENT_NAMES else 1
        else:
            symptom += 2 if name in _PLAIN_SYMPTOMS else 1
    return agent >= 2 and symptom >= 2


@cache
def _key_words() -> dict[str, Concept]:
    """Stems that hint at a concept: the one-word phrases, and the words that give others away."""
    keys = {stem: Concept("symptom", stem) for stem in _PARTS_OF_SYMPTOMS}
    for (first, *rest), concept in phrases().items():
        if concept.group in ("agent", "symptom") and (not rest or not first.isascii()):
            keys[first] = concept
    return keys
