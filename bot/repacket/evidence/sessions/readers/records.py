"""What all readers share: JSON, times, and records that cannot be read."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import orjson

from repacket.errors import BadInput

Record = dict[str, Any]

# What reading a record raises when it is not JSON, or not of the shape that its type promises.
MISSHAPEN = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


class NotAStore(BadInput):
    """The file is sound, but no agent's store. In a folder, such a file is passed over."""


@contextmanager
def explained() -> Iterator[None]:
    """Turn whatever goes wrong in reading a store into BadInput. No message quotes the store."""
    try:
        yield
    except OSError as error:
        raise BadInput(error.strerror or str(error)) from None
    except sqlite3.Error as error:
        if "locked" in str(error):
            raise BadInput("the database is locked by another program; try again") from None
        if "no such" in str(error):
            raise BadInput(f"unknown schema ({error})") from None
        raise BadInput(f"the database cannot be read ({error})") from None
    except MISSHAPEN as error:
        cause = f"unknown schema: a record is not of the shape expected ({type(error).__name__})"
        raise BadInput(cause) from error


def parse(text: bytes | str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        # orjson refuses half a surrogate pair, which JavaScript writes when it cuts a string.
        return json.loads(text)


def millis(time: str | datetime) -> int:
    moment = datetime.fromisoformat(time) if isinstance(time, str) else time
    return round((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1000)


def tokens(counts: Record, *names: str) -> int:
    return sum(int(counts.get(name) or 0) for name in names)


def text_of(content: Any) -> str:
    """The text of a message's content, which is a string or a list of blocks."""
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text") or "" for block in content or ())
