from hypothesis import given
from hypothesis import strategies as st

from repacket.evidence.code.leads.words import term_keys, terms, text_keys


def test_name_gives_its_stems_and_itself():
    assert terms("parseHTTPHeaders") == ["pars", "http", "header", "parsehttpheaders"]


@given(st.text("abXY_-1 .(\né—", max_size=40))
def test_table_reads_the_same_terms_as_a_plain_search(text):
    keys = text_keys(text)

    assert list(keys[keys != 0]) == list(term_keys(terms(text)))
    assert sum(keys == 0) == text.count("\n")
