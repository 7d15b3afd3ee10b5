"""Decodes a store's records into typed ones.

`Misshapen` is the only error that a bad record may cause. Any other is a fault of our own.
"""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct

from repacket.errors import BadInput
from repacket.evidence.sessions.findings import LATEST, millis

T = TypeVar("T")

_LATEST = millis(LATEST) // 2  # leaves room for a delay to be added
Millis = Annotated[int, Meta(ge=0, le=_LATEST)]
Amount = Annotated[float, Meta(ge=-1e12, le=1e12)]
NULL = Raw(b"null")

# JavaScript writes half a surrogate pair when it cuts a string.
_ESCAPE = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)


class Misshapen(Exception):
    """A record is not JSON, or not of the shape that its type promises."""


class NotAStore(BadInput):
    """The file is sound, but no agent's store. In a folder, such a file is passed over."""


class Shape(Generic[T]):
    """Decodes JSON to one type, and skips the fields that the type does not name."""

    def __init__(self, kind: type[T] | Any) -> None:
        self._decode: Callable[[Any], T] = msgspec.json.Decoder(kind, strict=False).decode

    def __call__(self, text: bytes | Raw) -> T:
        try:
            return self._decode(text)
        except (msgspec.ValidationError, RecursionError):
            raise Misshapen from None
        except (msgspec.DecodeError, UnicodeError):
            whole = bytes(text).decode(errors="replace")
        try:
            return self._decode(_ESCAPE.sub(lambda found: found[1] or "?", whole))
        except (msgspec.DecodeError, RecursionError):
            raise Misshapen from None

    def or_none(self, text: bytes | Raw) -> T | None:
        """For a value whose shape no agent promises."""
        try:
            return self(text)
        except Misshapen:
            return None


class _TextBlock(Struct, gc=False):
    text: str | None = None


class _Typed(Struct):
    type: Any = None


parse = Shape[Any](Any)
_content = Shape[str | list[_TextBlock]](str | list[_TextBlock])
_typed = Shape[_Typed](_Typed)


def type_of(line: bytes) -> Any:
    return _typed(line).type


def converted(value: Any, kind: type[T] | Any) -> T:
    """A database's rows, checked against their type: SQLite lets any column hold anything."""
    try:
        found: T = msgspec.convert(value, kind, strict=False)
    except (msgspec.ValidationError, UnicodeError):
        raise Misshapen from None
    return found


def needed(value: T | None) -> T:
    if value is None:
        raise Misshapen
    return value


def time_of(text: str | None) -> int:
    try:
        at = millis(datetime.fromisoformat(text or ""))
    except (ValueError, OverflowError):
        raise Misshapen from None
    if not 0 <= at <= _LATEST:
        raise Misshapen
    return at


def text_of(content: Raw | str) -> str:
    """The text of a string or of a list of blocks, and the JSON of anything else."""
    if isinstance(content, str):
        return content
    found = _content.or_none(content)
    if isinstance(found, str):
        return found
    if found is None or any(block.text is None for block in found):
        return bytes(content).decode(errors="replace")
    return "\n".join(block.text or "" for block in found)
