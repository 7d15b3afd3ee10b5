"""A file cut into the stretches that a lead can point at."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from repacket.evidence.code.leads.definitions import Definition

MAX_LINES = 150  # in a longer definition, a lead is a part of it
MAX_CLASS_LINES = 40  # likewise in one that consists mostly of other definitions
MAX_NESTING = 12
WINDOW_LINES = 30  # where there is no definition to go by


class Span(NamedTuple):
    start: int
    end: int
    name: str | None = None  # of the definition that it is
    owners: tuple[str, ...] = ()  # the longer definitions that it is part of, innermost first

    def distance(self, line: int) -> tuple[int, int]:
        """Orders spans by how far they are from a line, and then by their length."""
        return max(self.start - line, line - self.end, 0), self.end - self.start


def cut(outline: Sequence[Definition], lines: Sequence[str]) -> list[Span]:
    """Each definition that is short enough to read, and windows over the lines between them."""
    covered = bytearray(len(lines) + 1)
    owners: list[tuple[str, ...]] = [()] * len(covered)
    spans = []
    for name, start, end in reversed(list(_shallow(outline))):  # inner ones first
        length = end - start + 1
        is_class = length > MAX_CLASS_LINES and covered.count(1, start, end + 1) > length / 3
        if length > MAX_LINES or is_class:
            owners[start : end + 1] = [(*inner, name) for inner in owners[start : end + 1]]
        else:
            covered[start : end + 1] = b"\1" * length
            spans.append(Span(start, end, name))
    spans += _windows(covered, owners, lines)
    return [Span(*span[:3], owners[span.start]) for span in sorted(spans, key=_position)]


def _shallow(outline: Sequence[Definition]) -> Iterator[Definition]:
    """Without those nested too deep, since each level goes over its lines once more."""
    open_ends: list[int] = []
    for definition in outline:
        open_ends = [end for end in open_ends if end >= definition.end]
        if len(open_ends) < MAX_NESTING:
            open_ends.append(definition.end)
            yield definition


def _windows(
    covered: bytearray, owners: Sequence[tuple[str, ...]], lines: Sequence[str]
) -> Iterator[Span]:
    numbers = range(1, len(lines) + 1)
    for (is_covered, _), run in groupby(numbers, lambda line: (covered[line], owners[line])):
        filled = [] if is_covered else [line for line in run if lines[line - 1].strip()]
        for first in range(0, len(filled), WINDOW_LINES):
            window = filled[first : first + WINDOW_LINES]
            yield Span(window[0], window[-1])


def _position(span: Span) -> tuple[int, int]:
    return span.start, span.end
