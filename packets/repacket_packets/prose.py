"""An author's own words, without what they only quote or hide."""

import re
from collections.abc import Iterator
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

_MARKDOWN = MarkdownIt("commonmark").enable("table")
_NO_MARKUP = re.compile(r"[A-Za-z][A-Za-z0-9 .,:;'\"()/#?!-]*(?<! )")
_CLAUSE_END = re.compile(r"(?<=[.!?;])\s+|,? \b(?:but|however|although|though)\b", re.IGNORECASE)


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
    return [
        "".join(
            " " if child.type.endswith("break") else child.content
            for child in token.children or ()
            if child.type != "html_inline"
        )
        for token in own_tokens(markdown)
        if token.type == "inline"
    ]


@lru_cache(maxsize=16)  # one review reads a thread several times
def own_clauses(markdown: str) -> tuple[str, ...]:
    """An author's own words, cut where a negation or a condition stops applying."""
    return tuple(part.strip() for block in own_words(markdown) for part in _CLAUSE_END.split(block))
