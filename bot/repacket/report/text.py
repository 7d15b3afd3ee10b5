"""The one place where other people's text is made safe to show."""

import re
from collections.abc import Mapping
from typing import Literal

from repacket_packets.text.redact import JOINER, MASK, is_secret_name, redact

Style = Literal["prose", "html", "code", "block", "terminal"]

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_MARKDOWN = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[-+=#]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?=\s|$)")
_AUTOLINK = re.compile(
    r"[@#]|\bGH(?=-\d)|:(?=//)|(?<!\w):(?=[\w+-]{1,40}:)|\bwww(?=\.)", re.IGNORECASE
)
_WORKFLOW_COMMAND = re.compile(r"^(\s*:)(?=:)|(#)(?=#\[)", re.MULTILINE)


def quote(text: str, style: Style = "prose", *, limit: int | None = None) -> str:
    """Return `text` redacted, and so that it pings nobody, links nothing and forges no marker.

    `prose` is one line of Markdown and `html` one inside a tag, `code` a code span (not for table
    cells), `block` a fenced block, and `terminal` is safe on a terminal and in an Action's log.
    """
    text = redact(text)
    if limit is not None and len(text) > limit:
        text = text[: limit - 1] + "…"
    text = _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))
    if style == "terminal":
        return _WORKFLOW_COMMAND.sub(lambda found: found[0] + JOINER, text)
    # The fleet finds its markers in the raw comment, so a fence alone does not disarm one.
    text = text.replace("<!--", f"<!{JOINER}--").replace("fleet-claim", f"fleet{JOINER}-claim")
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    if style == "block":
        fence = ticks.ljust(3, "`")
        return f"{fence}text\n{text}\n{fence}"
    text = " ".join(text.split())
    if style == "code":
        return f"{ticks} {text} {ticks}" if "`" in text or not text else f"`{text}`"
    text = _AUTOLINK.sub(lambda found: found[0] + JOINER, text)
    if style == "prose":
        text = _LIST_NUMBER.sub(r"\1\\\2", _MARKDOWN.sub(r"\\\g<0>", text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def fold(summary: str, markdown: str) -> str:
    """Return a section that GitHub shows closed. Both parts must be safe to show already."""
    return f"<details><summary>{summary}</summary>\n\n{markdown.strip()}\n\n</details>"


def redact_json(value: object) -> object:
    """Redact each string of a value that is about to be written as JSON."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, Mapping):
        return {redact_json(key): _redact_member(key, item) for key, item in value.items()}
    return list(map(redact_json, value)) if isinstance(value, list | tuple) else value


def _redact_member(key: object, item: object) -> object:
    """Under a key such as `password`, only the key tells that the value is a secret."""
    is_secret = isinstance(item, str) and item and is_secret_name(str(key))
    return MASK if is_secret else redact_json(item)
