"""A text file as lines to compare: without indentation, and each with the blocks around it."""

import re
from collections import defaultdict
from functools import cached_property, lru_cache

_WORD = re.compile(r"\w+")
_CLOSER = re.compile(r"[)\]}{]|end\b")
DEFINER = (
    r"\b(?:def|class|function\*?|fn|fun|func|type|interface|enum|struct|trait|module|record|sub)"
    r" +(?:\([^()]*\) |self\.)?"
)
_DEFINITION = re.compile(rf"(?:\w+ ){{0,4}}?({DEFINER}\w+)")
# In Java, C and a TypeScript class, no keyword marks a function.
_METHOD = re.compile(
    r"(?:(?!(?:return|await|new|else|throw|match)\b)[\w<>\[\],*&@?]++ ){0,6}\*?"
    r"(?!(?:if|for|while|switch|catch|func|function|async)\b)(\w++)\((?!.*(?:=>|function)|.*\{.)"
    r".*\)"
)
_CONSTANT = re.compile(r"(?:\w+ ){0,4}[A-Z][A-Z\d_]{3,}(?: ?=|:)")
_COMMENT = ("#", "//", "/*", "*")


@lru_cache(4096)
def weight(line: str) -> int:
    """How much a line says: its letters and digits. A blank line or a brace says nothing."""
    return sum(map(len, _WORD.findall(line, 0, 200)))


def defines(line: str) -> bool:
    return bool(definition(line) or _CONSTANT.match(line))


def definition(line: str) -> str | None:
    """The function or class that a line opens: the same one, whatever its parameters."""
    if found := _DEFINITION.match(line):
        return found[1]
    method = _METHOD.match(line) if line.endswith("{") and len(line) < 300 else None
    return f"def {method[1]}" if method else None


def block_name(opener: str) -> str:
    return definition(opener) or opener


class SourceFile:
    """Lines are counted from 0 here."""

    def __init__(self, text: str) -> None:
        self.written = text.removeprefix("\ufeff").removesuffix("\n").split("\n") if text else []
        self.lines = [line.strip() for line in self.written]

    @cached_property
    def positions(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for index, line in enumerate(self.lines):
            positions[line].append(index)
        return dict(positions)

    @cached_property
    def words(self) -> set[str]:
        return {word for line in self.positions for word in _WORD.findall(line)}

    def occurrences(self, lines: list[str]) -> list[int]:
        """Where these lines stand, together and in order."""
        rarest = min(range(len(lines)), key=lambda i: len(self.positions.get(lines[i], ())))
        starts = (at - rarest for at in self.positions.get(lines[rarest], ()) if at >= rarest)
        return [start for start in starts if self.lines[start : start + len(lines)] == lines]

    def scope(self, index: int) -> tuple[str, ...]:
        """The names of the blocks around a line, outermost first, told by indentation."""
        return self._scopes[index]

    def owner(self, index: int) -> str | None:
        """The innermost function or class that a line opens or lies in."""
        blocks = (*self.scope(index), block_name(self.lines[index]))
        return next((name for name in reversed(blocks) if _DEFINITION.fullmatch(name)), None)

    @cached_property
    def definitions(self) -> dict[str, str]:
        """The line that opens each function and class, by its block's name."""
        return {name: line for line in self.positions if (name := definition(line))}

    @cached_property
    def blocks(self) -> dict[tuple[str, ...], range]:
        """From the first line to the last of each scope."""
        first: dict[tuple[str, ...], int] = {}
        return {
            scope: range(first.setdefault(scope, index), index + 1)
            for index, scope in enumerate(self._scopes)
        }

    @cached_property
    def _scopes(self) -> list[tuple[str, ...]]:
        scopes: list[tuple[str, ...]] = []
        blocks: list[tuple[int, tuple[str, ...]]] = [(-1, ())]
        opener: tuple[int, str] | None = None  # most lines open no block, so none is named early
        for written, line in zip(self.written, self.lines, strict=True):
            if not line:
                scopes.append(scopes[-1] if scopes else ())
                continue
            indent = len(written) - len(written.lstrip())
            # A closing bracket belongs to the block that it closes.
            closes = bool(_CLOSER.match(line))
            if opener and opener[0] < indent + closes:
                blocks.append((opener[0], (*blocks[-1][1], block_name(opener[1]))))
                opener = None
            if line.startswith(_COMMENT):  # one in the margin closes no block
                scopes.append(next(chain for at, chain in reversed(blocks) if at < indent))
                continue
            while blocks[-1][0] >= indent + closes:
                blocks.pop()
            scopes.append(blocks[-1][1])
            opener = (indent, line) if not closes and len(blocks) < 20 else None
        return scopes
