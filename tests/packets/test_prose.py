from hypothesis import given
from hypothesis import strategies as st

from repacket_packets.prose import own_clauses, own_words


def test_quotes_fences_and_html_comments_are_not_the_authors_words():
    markdown = "Mine, `too`.\n\n> Quoted\n\n```\nFenced\n```\n\n<!-- Hidden -->\n\n- An item"

    assert own_words(markdown) == ["Mine, too.", "An item"]


@given(st.text("ab1 .,:;'\"()/#?!-*", max_size=12))
def test_a_line_without_markup_reads_as_the_parser_reads_it(line):
    # The line break changes no word, and sends the text through the parser.
    assert own_words(f"a{line}") == own_words(f"a{line}\n")


def test_a_label_is_read_with_its_value_and_what_is_struck_or_unticked_is_not_said():
    markdown = (
        "### Reproduced\nNo\n\n| check | result |\n|---|---|\n| main | ~~fails~~ passes |\n\n"
        "- [ ] Confirmed"
    )

    assert own_clauses(markdown) == ("Reproduced: No", "main: passes")
