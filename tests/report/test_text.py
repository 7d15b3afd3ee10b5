import re

from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from repacket.report.text import quote
from repacket_packets.text.redact import redact

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *("@team", "#12", "GH-3", "https://x.example", "www.x.example", "[a](b)", "![a](b)", "<b>"),
    *("<!--", "-->", "</details>", "`", "```", "~~~", "*", "_", "__a__", "|", "\\", "&amp;", "$"),
    *("\n", "\r", "    ", " ", "- ", "1. ", "12) ", "# ", "> ", "===", "a_b", "\x1b[2J", "\0"),
    *("::", "::error::", "##[", "word"),
]
hostile = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join)


def visible(text):
    return "".join(re.sub("[\u2060\ufffd\x00\x1b]", "", text).split())


@given(hostile)
@example("12) first")
@example("# heading")
@example("_a_b_ and __a__")
def test_prose_renders_as_the_same_words_and_nothing_else(text):
    quoted = quote(text)
    tokens = MARKDOWN.parse(quoted)
    parts = [child for token in tokens for child in token.children or ()]

    assert {token.type for token in tokens} <= {"paragraph_open", "inline", "paragraph_close"}
    assert {part.type for part in parts} <= {"text"}
    assert visible("".join(part.content for part in parts)) == visible(redact(text))
    assert not re.search(r"@\w|#\d|\bGH-\d|://|www\.|<", quoted)


@given(hostile)
def test_code_stays_inside_its_span_or_block(text):
    [span] = MARKDOWN.parseInline(quote(text, "code"))[0].children
    [block] = MARKDOWN.parse(quote(text, "block"))

    assert (span.type, block.type) == ("code_inline", "fence")
    assert visible(span.content) == visible(block.content) == visible(redact(text))
    assert "<!--" not in span.content + block.content


@given(hostile)
def test_a_log_line_runs_no_workflow_command_and_moves_no_cursor(text):
    quoted = quote(text, "terminal")

    assert not re.search(r"^\s*::|##\[|[\x1b\r]", quoted, re.MULTILINE)


def test_plain_words_are_left_alone_and_long_ones_are_cut():
    assert quote("small_fix at 00:54:00, line 3.") == "small_fix at 00:54:00, line 3."
    assert quote("abcdef", limit=4) == "abc…"


def test_a_secret_is_redacted_before_the_text_is_cut():
    assert quote("at postgres://u:MADEUP@db", "terminal", limit=21) == "at postgres://u:[red…"
