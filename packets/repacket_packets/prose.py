"""An author's own words, without what they only quote or hide."""

import re
from collections.abc import Iterator
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_NO_MARKUP = re.compile(r"[A-Za-z][A-Za-z0-9 .,:;'\"()/#?!-]*(?<! )")
_CLAUSE_END = re.compile(
    r"(?<=[.!?;])\s+|,?[ \n](?:but|however|although|though)\b|\n(?=\w[\w ]{0,24}: )", re.IGNORECASE
)
_LABEL_WORDS = 8  # a longer heading is a statement of its own


def is_agent_note(markdown: str) -> bool:
    """The fleet's workers write under people's accounts, and mark what they write."""
    return markdown.startswith(("<!-- agent-note", "<!-- fleet-claim"))


def own_tokens(markdown: str) -> Iterator[Token]:
    """The Markdown's block tokens, less those of quotes."""
    quote_depth = 0
    for token in _MARKDOWN.parse(markdown):
        if token.type.startswith("blockquote"):
            quote_depth += token.nesting
        elif not quote_depth:
            yield token


def own_words(markdown: str) -> list[str]:
    """The text of each paragraph, heading, list item and cell outside quotes, fences and HTML."""
    if _NO_MARKUP.fullmatch(markdown):  # most fields of a packet; parsing costs ten times more
        return [markdown]
    return [_text(token, " ") for token in own_tokens(markdown) if token.type == "inline"]


def _text(inline: Token, line_break: str) -> str:
    parts, struck = [], 0
    for child in inline.children or ():
        if child.tag == "s":
            struck += child.nesting
        elif not struck and child.type != "html_inline":
            parts.append(line_break if child.type.endswith("break") else child.content)
    return "".join(parts)


@lru_cache(maxsize=16)  # one review reads a thread several times
def own_clauses(markdown: str) -> tuple[str, ...]:
    """An author's own words, cut where a negation or a condition stops applying."""
    blocks = [markdown] if _NO_MARKUP.fullmatch(markdown) else _statements(markdown)
    parts = (part for block in blocks for part in _CLAUSE_END.split(block))
    return tuple(filter(None, (" ".join(part.split()) for part in parts)))


def _statements(markdown: str) -> Iterator[str]:
    """A form's label means nothing without its value, so each is read as "label: value"."""
    labels: list[str] = []
    opener, in_header, in_row = "", False, False
    for token in own_tokens(markdown):
        if token.type != "inline":
            opener = token.type
            in_header = token.nesting > 0 if token.tag == "thead" else in_header
            in_row = token.nesting > 0 if token.tag == "tr" else in_row
            if labels and token.type in ("tr_open", "tr_close", "heading_open"):
                yield ": ".join(labels)
                labels = []
            continue
        text = _text(token, "\n")
        if in_header or text.startswith("[ ]"):
            continue
        if in_row or (opener == "heading_open" and text.count(" ") < _LABEL_WORDS):
            labels.append(text.rstrip(":"))
        else:
            yield ": ".join([*labels, text])
            labels = []
    yield ": ".join(labels)
