"""The text in which ids and times count: prose and pasted logs, but no quote or HTML comment."""

import re

from markdown_it import MarkdownIt

_BLOCKS = MarkdownIt("commonmark").disable("inline")
_CODE_SPAN_OR_COMMENT = re.compile(r"(`[^`\n]{1,200}`)|<!--.*?(?:-->|\Z)", re.S)
_LINE_END = re.compile(r"\r\n?|\n")


def shown_text(markdown: str) -> str:
    """The source, with quotes and comments taken out and code blocks as they are."""
    lines = _LINE_END.split(markdown)
    if ">" not in markdown and "<!--" not in markdown:
        return "\n".join(lines)
    for token in _BLOCKS.parse(markdown):
        if token.map and token.type in ("blockquote_open", "html_block", "inline"):
            start, end = token.map
            source = "" if token.type == "blockquote_open" else "\n".join(lines[start:end])
            kept = _CODE_SPAN_OR_COMMENT.sub(r"\1", source).split("\n")
            lines[start:end] = kept + [""] * (end - start - len(kept))
    return "\n".join(lines)
