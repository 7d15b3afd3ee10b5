"""An author's own words, without what they only quote or hide."""

from markdown_it import MarkdownIt

_MARKDOWN = MarkdownIt("commonmark").enable("table")


def own_words(markdown: str) -> list[str]:
    """The text of each paragraph, heading, list item and cell outside quotes, fences and HTML."""
    blocks = []
    quote_depth = 0
    for token in _MARKDOWN.parse(markdown):
        if token.type.startswith("blockquote"):
            quote_depth += token.nesting
        elif token.type == "inline" and not quote_depth:
            parts = (
                " " if child.type.endswith("break") else child.content
                for child in token.children or ()
                if child.type != "html_inline"
            )
            blocks.append("".join(parts))
    return blocks
