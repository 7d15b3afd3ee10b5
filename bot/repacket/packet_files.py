"""Packets from files: one JSON object, several, an array of them, or JSON Lines."""

import codecs
import io
import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import IO, Any

import click

MAX_PACKET_CHARS = 1 << 20
MAX_DEPTH = 64

_CHUNK = 1 << 16
_BETWEEN = re.compile(r"[\s,\ufeff]*")  # files that were joined keep their byte-order marks
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\\n]++|\\.?)*+"?|[][{}]')
_JSON_KINDS = {str: "a string", bool: "true or false", type(None): "null"}
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True, slots=True)
class PacketEntry:
    where: str  # file and line
    packet: dict[str, Any] | None = None
    error: str | None = None


def read_packets(sources: Sequence[str]) -> Iterator[PacketEntry]:
    """Each packet of each file as it is read; `-` is stdin. A bad one is an entry with an error."""
    for source in sources:
        name = "stdin" if source == "-" else source
        try:
            with click.open_file(source, "rb") as stream:
                yield from _PacketStream(_lines(stream), name)
        except (OSError, UnicodeError) as error:
            yield PacketEntry(
                name, error=f"cannot be read: {getattr(error, 'strerror', None) or error}"
            )


def _lines(stream: IO[bytes]) -> Iterator[str]:
    """Line by line as they arrive, and a very long line in pieces."""
    first = stream.readline(_CHUNK)
    pieces = chain([first], iter(lambda: stream.readline(_CHUNK), b""))
    decoder = codecs.getincrementaldecoder(json.detect_encoding(first))("surrogateescape")
    newlines = io.IncrementalNewlineDecoder(decoder, translate=True)
    for piece in chain(pieces, [b""]):
        yield from io.StringIO(newlines.decode(piece, final=not piece))


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a JSON number")
    return number


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)


class _PacketStream:
    """Holds one packet's text at a time, so a file of any size is read in little memory."""

    def __init__(self, lines: Iterator[str], name: str) -> None:
        self._lines, self._name = lines, name
        self._text = ""  # read, and not yet taken
        self._line = 1
        self._indent = ""  # of the line that the next packet starts

    def __iter__(self) -> Iterator[PacketEntry]:
        open_array, empty = None, True
        while self._skip_gap():
            empty, where = False, f"{self._name}:{self._line}"
            if self._text[0] == ("]" if open_array else "["):
                open_array = None if open_array else where
                self._take(1)
                continue
            try:
                yield PacketEntry(where, self._packet(in_array=open_array is not None))
            except ValueError as error:
                yield PacketEntry(where, error=str(error))
        if open_array:
            yield PacketEntry(open_array, error="the array is not closed; is the file cut short?")
        if empty:
            yield PacketEntry(self._name, error="holds no packets")

    def _take(self, size: int) -> str:
        taken, self._text = self._text[:size], self._text[size:]
        self._line += taken.count("\n")
        return taken

    def _skip_gap(self) -> bool:
        while True:
            gap = _BETWEEN.match(self._text)
            self._indent = self._take(gap.end() if gap else 0).rpartition("\n")[2].strip(",\ufeff")
            if self._text:
                return True
            self._text = next(self._lines, "")
            if not self._text:
                return False

    def _packet(self, *, in_array: bool) -> dict[str, Any]:
        first_line = self._line
        try:
            value, size = _DECODER.raw_decode(self._text)
        except (ValueError, RecursionError):
            value, size = None, 0
        if self._text[0] not in "{[":
            # The text itself is not shown: a wrong file may be one of secrets.
            found = _JSON_KINDS.get(type(value), "a number") if size else "text that is not JSON"
            if size and in_array:
                self._take(size)
            else:
                self._skip_line()
            raise ValueError(f"expected a packet, which is a JSON object, but found {found}")
        text = self._take(size) if size else self._take_value()
        if text.count("{") + text.count("[") > MAX_DEPTH and _depth(text) > MAX_DEPTH:
            raise ValueError(f"the packet is nested more than {MAX_DEPTH} levels deep")
        if not text.isascii() and _UNDECODED.search(text):
            raise ValueError("the text is not UTF-8; save the file as UTF-8")
        try:
            value = value if size else _DECODER.decode(text)
        except json.JSONDecodeError as error:
            line = first_line + min(error.lineno - 1, text.rstrip().count("\n"))
            raise ValueError(
                f"not valid JSON at line {line}: {error.msg.removesuffix(' at')}"
            ) from None
        if not isinstance(value, dict):
            raise ValueError("expected a packet, which is a JSON object, but found an array")
        return value

    def _take_value(self) -> str:
        """The text up to the closing bracket, or up to the next packet if this one is broken."""
        opener = self._indent + "{"
        lone_brace = self._text.strip() == "{"
        lines: list[str] = []
        depth = size = 0
        while True:
            level = depth
            for token in _STRING_OR_BRACKET.finditer(self._text, 0, MAX_PACKET_CHARS - size):
                level += _step(token[0])
                if level == 0:
                    return "".join(lines) + self._take(token.end())
            if size + len(self._text) <= MAX_PACKET_CHARS and self._extend_line():
                continue
            depth, size = level, size + len(self._text)
            if size > MAX_PACKET_CHARS:
                self._skip_to(opener)
                raise ValueError(
                    f"the packet is longer than {MAX_PACKET_CHARS} characters,"
                    " and was skipped with the rest of its last line"
                )
            lines.append(self._take(len(self._text)))
            self._text = next(self._lines, "")
            continues = lone_brace and lines[-1].rstrip().endswith(("[", ",", ":"))
            if not self._text or (self._text.startswith(opener) and not continues):
                return "".join(lines)

    def _extend_line(self) -> bool:
        """Double what is held of a line that came in pieces, so that rescanning it stays linear."""
        held = len(self._text)
        while not self._text.endswith("\n") and len(self._text) < 2 * held:
            if not (more := next(self._lines, "")):
                break
            self._text += more
        return len(self._text) > held

    def _skip_line(self) -> None:
        while self._text and not self._take(len(self._text)).endswith("\n"):
            self._text = next(self._lines, "")

    def _skip_to(self, opener: str) -> None:
        while self._text:
            self._skip_line()
            self._text = next(self._lines, "")
            if self._text.startswith((opener, "]")):
                return


def _step(token: str) -> int:
    return (token in "{[") - (token in "]}")


def _depth(text: str) -> int:
    steps = (_step(token[0]) for token in _STRING_OR_BRACKET.finditer(text))
    return max(accumulate(steps), default=0)
