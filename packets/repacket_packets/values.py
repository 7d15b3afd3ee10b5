"""Reading a packet that may hold anything at any place."""

import json
import re
from datetime import UTC, datetime
from typing import Any

from repacket_packets.text.redact import redact

REPO = r"(?!\.\.?/)[A-Za-z0-9._-]{1,100}/(?!\.\.?(?![A-Za-z0-9._-]))[A-Za-z0-9._-]{1,100}"
_REPO = re.compile(REPO)
_DIGITS = re.compile(r"\s*#?([0-9]{1,18})\s*")


def at(value: Any, *path: str) -> Any:
    """The value at `path`, or None if the way there is not all objects."""
    for name in path:
        if not isinstance(value, dict):
            return None
        value = value.get(name)
    return value


def texts(value: Any) -> list[str]:
    """The strings of a list, or a lone string."""
    if isinstance(value, list):
        return [item for item in value if isinstance(item, str)]
    return [value] if isinstance(value, str) else []


def is_number(value: Any) -> bool:
    """Whether this can number an issue, a slice or a pass."""
    return type(value) is int and 0 < value < 2**63


def whole_number(value: Any) -> int | None:
    """12, however it was written: 12, 12.0, "12" or "#12"."""
    if type(value) is int:
        return value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    found = _DIGITS.fullmatch(value) if isinstance(value, str) else None
    return int(found[1]) if found else None


def moment(value: Any) -> datetime | None:
    """A time, or its ISO form. One with no zone is taken as UTC."""
    try:
        time = value if isinstance(value, datetime) else datetime.fromisoformat(value)
    except (TypeError, ValueError):
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def is_repo(value: Any) -> bool:
    return isinstance(value, str) and _REPO.fullmatch(value) is not None


def is_blank(value: Any) -> bool:
    return value is None or value in ([], {}) or (isinstance(value, str) and not value.strip())


def stored_size(value: Any) -> int:
    """Bytes as compact JSON, which is how the fleet measures a payload."""
    try:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    except (RecursionError, ValueError):  # deep nesting, or a huge integer
        return 2**31
    return len(text.encode("utf-8", "surrogatepass"))


def quoted(value: Any, limit: int = 140) -> str:
    """Other people's words for a sentence of ours: one line, short, in quotation marks."""
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    return f'"{one_line(str(value), limit)}"'


def one_line(text: str, limit: int) -> str:
    text = " ".join(redact(storable(text)).split())
    return text if len(text) <= limit else f"{text[: limit - 1].rstrip()}…"


def storable(text: str) -> str:
    """Postgres holds neither NUL nor half of a surrogate pair."""
    return text.replace("\0", "").encode("utf-8", "replace").decode()
