from hypothesis import given
from hypothesis import strategies as st

from repacket.evidence.code.leads.words import NameTable, name_terms, terms


def test_name_gives_its_stems_and_itself():
    assert terms("parseHTTPHeaders") == ["pars", "http", "header", "parsehttpheaders"]


@given(st.text("abXY_-1 .(\né—", max_size=40))
def test_table_reads_the_same_terms_as_a_plain_search(text):
    assert NameTable(name_terms).read(text) == terms(text)
