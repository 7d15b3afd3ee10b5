from hypothesis import given
from hypothesis import strategies as st

from repacket_packets.prose import own_words


def test_quotes_fences_and_html_comments_are_not_the_authors_words():
    markdown = "Mine, `too`.\n\n> Quoted\n\n```\nFenced\n```\n\n<!-- Hidden -->\n\n- An item"

    assert own_words(markdown) == ["Mine, too.", "An item"]


@given(st.text("ab1 .,:;'\"()/#?!-*", max_size=12))
def test_a_line_without_markup_reads_as_the_parser_reads_it(line):
    # The line break changes no word, and sends the text through the parser.
    assert own_words(f"a{line}") == own_words(f"a{line}\n")
