"""Where in a file to start reading, and a reason that the reader can check there."""

from collections.abc import Sequence
from typing import NamedTuple

from repacket.coderead.leads.clues import Clues
from repacket.coderead.leads.outline import Definition, definitions
from repacket.coderead.leads.passages import Reader, Reading, head_score, passage_score
from repacket.coderead.leads.places import Place
from repacket.coderead.leads.words import names


class Focus(NamedTuple):
    start: int
    end: int
    why: str
    name: str | None


def focus(
    path: str, reading: Reading, places: Sequence[Place], clues: Clues, reader: Reader
) -> Focus | None:
    best = max(
        reading.passages,
        key=lambda p: passage_score(p, reader.weights) + head_score(p, reader.weights),
    )
    shared = [
        n
        for n in dict.fromkeys(names("\n".join(reading.lines[best.start - 1 : best.end])))
        if reader.terms_in(n)
    ]
    if not shared:
        return None
    return Focus(
        best.start, best.end, "Shares words with the issue: " + ", ".join(shared[:3]), None
    )
