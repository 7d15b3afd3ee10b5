"""The shape of a comment: its sentences, its fenced and quoted blocks, and what it hides."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from repacket_packets.text.markdown import parse

_HIDDEN = re.compile(r"^[ \t]*+<!--.*?(?:-->|\Z)|<!--[^\n<]*?-->", re.DOTALL | re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# A code span is matched first so that a full stop inside it ends nothing.
_BREAK = re.compile(
    r"`[^`\n]{1,300}`|(?P<end>(?<!e\.g)(?<!i\.e)[.!?;](?=\s)"
    r"|\n(?=[ \t]*+(?:\n|[-*+] |\d+[.)] |[#|>]|```|\$ |at |File \")))"
)
_REACH = 600  # characters of a run-on sentence that count as near


class Layout:
    """Offsets are into `text`, which has plain line ends, and no colour codes or HTML comments."""

    def __init__(self, markdown: str) -> None:
        plain = markdown.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
        self.text = _HIDDEN.sub(" ", _COLOUR.sub("", plain))
        breaks = (found.end() for found in _BREAK.finditer(self.text) if found["end"])
        self._sentences = [0, *breaks, len(self.text)]
        self._lines = [0, *(found.end() for found in re.finditer("\n", self.text))]

    def sentences(self) -> Iterator[tuple[int, int]]:
        """The start and stop of each sentence of a length that a person would write."""
        return (
            (start, stop)
            for start, stop in pairwise(self._sentences)
            if stop - start <= 2 * _REACH and len(self.text[start:stop].strip()) > 3
        )

    def sentence(self, offset: int) -> tuple[int, int]:
        index = min(bisect_right(self._sentences, offset), len(self._sentences) - 1)
        start, end = self._sentences[index - 1 : index + 1]
        return max(start, offset - _REACH), min(end, offset + _REACH)

    def line_start(self, offset: int) -> int:
        return self._lines[bisect_right(self._lines, offset) - 1]

    def before(self, offset: int, length: int = 60) -> str:
        """The words that lead up to `offset` in its sentence."""
        return self.text[max(self.sentence(offset)[0], offset - length) : offset]

    def is_fenced(self, offset: int) -> bool:
        return bisect_right(self._lines, offset) - 1 in self._block_lines["fence"]

    def is_quoted(self, offset: int) -> bool:
        return bisect_right(self._lines, offset) - 1 in self._block_lines["blockquote_open"]

    @cached_property
    def _block_lines(self) -> dict[str, set[int]]:
        lines: dict[str, set[int]] = {"fence": set(), "blockquote_open": set()}
        for token in parse(self.text).tokens:
            if token.map and token.type in lines:
                lines[token.type].update(range(*token.map))
        return lines
