"""The one place where other people's text is made safe to show."""

import re
from typing import Literal

Style = Literal["prose", "html", "code", "block", "terminal"]

_JOINER = "\u2060"  # invisible, and ends a mention, a reference or a marker
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKDOWN = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[-+=#]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?=\s|$)")
_AUTOLINK = re.compile(
    r"[@#]|\bGH(?=-\d)|:(?=//)|(?<!\w):(?=[\w+-]{1,40}:)|\bwww(?=\.)", re.IGNORECASE
)
_WORKFLOW_COMMAND = re.compile(r"^(\s*:)(?=:)|(#)(?=#\[)", re.MULTILINE)


def quote(text: str, style: Style = "prose", *, limit: int | None = None) -> str:
    """Return `text` so that it stays text: it pings nobody, links nothing and forges no marker.

    `prose` is one line of Markdown and `html` one inside a tag, `code` a code span (not for table
    cells), `block` a fenced block, and `terminal` is safe on a terminal and in an Action's log.
    """
    if limit is not None and len(text) > limit:
        text = text[: limit - 1] + "…"
    text = _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))
    if style == "terminal":
        return _WORKFLOW_COMMAND.sub(lambda found: found[0] + _JOINER, text)
    # The fleet finds its markers in the raw comment, so a fence alone does not disarm one.
    text = text.replace("<!--", f"<!{_JOINER}--").replace("fleet-claim", f"fleet{_JOINER}-claim")
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    if style == "block":
        fence = ticks.ljust(3, "`")
        return f"{fence}text\n{text}\n{fence}"
    text = " ".join(text.split())
    if style == "code":
        return f"{ticks} {text} {ticks}" if "`" in text or not text else f"`{text}`"
    text = _AUTOLINK.sub(lambda found: found[0] + _JOINER, text)
    if style == "prose":
        text = _LIST_NUMBER.sub(r"\1\\\2", _MARKDOWN.sub(r"\\\g<0>", text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
