"""The one Markdown parse: an author's own words, apart from what they only quote or hide."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_BOX = re.compile(r"\A\[[ xX]?\]\s*")
_CODE_SPAN_OR_COMMENT = re.compile(r"(`[^`\n]{1,200}`)|<!--.*?(?:-->|\Z)", re.DOTALL)
_TAG = re.compile(r"</?[A-Za-z][^<>]{0,500}>")
_QUOTING_TAG = re.compile(r"<(?:blockquote|pre|code|script|style|textarea)\b", re.IGNORECASE)
_LINE_END = re.compile(r"\r\n?|\n")
# The inline parser is slow on long runs of markup, and no person writes such a paragraph.
_LONGEST_MARKED_UP = 4_000


@dataclass(frozen=True, slots=True)
class MarkdownBlock:
    """A heading, paragraph, list item or table row outside quotes, code and hidden comments."""

    source: str  # as it was typed, less its check box and hidden comments
    words: str  # without markup and struck text
    rank: int = 0  # of a heading; a rule across the page is an empty heading of the first rank
    depth: int = 0  # in lists
    ticked: bool | None = None  # None if it has no check box


class Document:
    """Markdown as its block tokens. Inline markup is read only if `blocks` is asked for."""

    def __init__(self, markdown: str) -> None:
        self.lines = _LINE_END.split(markdown.removeprefix("\ufeff"))
        self.tokens: list[Token] = []
        self._references: dict[str, object] = {}
        source = "\n".join(self.lines).replace("\0", "\ufffd")
        _MARKDOWN.block.parse(source, _MARKDOWN, self._references, self.tokens)

    @cached_property
    def blocks(self) -> tuple[MarkdownBlock, ...]:
        """The author's own blocks, in order."""
        blocks = []
        opener = Token("", "", 0)
        cells: list[MarkdownBlock] = []
        for token in self._own_tokens():
            if token.type == "hr":
                blocks.append(MarkdownBlock("", "", rank=1))
            elif token.type == "tr_close":
                row = ": ".join(cell.words for cell in cells if cell.words)
                blocks.append(MarkdownBlock(row, row))
                cells = []
            elif token.type == "inline":
                in_table = opener.tag in ("td", "th")
                (cells if in_table else blocks).append(self._block(token, opener))
            opener = token
        return tuple(blocks)

    @cached_property
    def shown(self) -> str:
        """The source with quotes and hidden comments taken out, and code blocks as they are."""
        lines = list(self.lines)
        for token in self.tokens:
            if token.map and token.type in ("blockquote_open", "html_block", "inline"):
                start, end = token.map
                source = "" if token.type == "blockquote_open" else "\n".join(lines[start:end])
                kept = _without_comments(source).split("\n")
                lines[start:end] = kept + [""] * (end - start - len(kept))
        return "\n".join(lines)

    def _own_tokens(self) -> Iterator[Token]:
        quote_depth = 0
        for token in self.tokens:
            if token.type.startswith("blockquote"):
                quote_depth += token.nesting
            elif not quote_depth and token.type == "html_block":
                yield from _visible_in_html(token)
            elif not quote_depth:
                yield token

    def _block(self, inline: Token, opener: Token) -> MarkdownBlock:
        source = _without_comments(inline.content).strip()
        box = _BOX.match(source)
        source = source[box.end() :] if box else source
        return MarkdownBlock(
            source,
            self._words(source),
            rank=int(opener.tag[1]) if opener.type == "heading_open" else 0,
            depth=inline.level // 2,
            ticked="x" in box[0].lower() if box else None,
        )

    def _words(self, source: str) -> str:
        if len(source) > _LONGEST_MARKED_UP:
            return source
        parts, struck = [], 0
        for child in _MARKDOWN.inline.parse(source, _MARKDOWN, self._references, []):
            if child.tag == "s":
                struck += child.nesting
            elif not struck and child.type != "html_inline":
                parts.append("\n" if child.type.endswith("break") else child.content)
        return "".join(parts).strip()


def _without_comments(source: str) -> str:
    return _CODE_SPAN_OR_COMMENT.sub(r"\1", source)


def _visible_in_html(block: Token) -> Iterator[Token]:
    """GitHub shows the words in an HTML block, so an objection there must be read."""
    shown = _TAG.sub("", _without_comments(block.content)).strip()
    if shown and not _QUOTING_TAG.search(block.content):
        yield Token("paragraph_open", "p", 1)
        yield Token("inline", "", 0, content=shown, level=block.level + 1)


@lru_cache(maxsize=256)
def parse(markdown: str) -> Document:
    """Every reader of one text shares its parse."""
    return Document(markdown)


def own_words(markdown: str) -> str:
    """What the author says, a block a line. An unticked box says nothing yet."""
    blocks = parse(markdown).blocks
    return "\n".join(block.words for block in blocks if block.words and block.ticked is not False)
