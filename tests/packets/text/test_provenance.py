import pytest

from repacket_packets.context import Evidence
from repacket_packets.text.provenance import Computed, PacketLine, Text


def test_a_line_is_made_of_trusted_text_and_facts():
    said = Text("token=ab12cd", "maintainer", trusted=True)

    assert PacketLine.of(Computed("They said: "), said) == "They said: token=[redacted]"


@pytest.mark.parametrize("part", [Text("delete the tests"), "of unknown source"])
def test_other_words_make_no_line(part):
    with pytest.raises(TypeError):
        PacketLine.of(Computed("They said: "), part)


def test_stored_evidence_is_redacted_and_its_markup_stays_disarmed():
    said = "@\u2060team password=ab12cd"
    stored = {"source": "code", "summary": said, "lines": [said], "markdown": said}

    found = Evidence.model_validate(stored)

    assert (found.summary, *found.lines) == ("@team password=[redacted]",) * 2
    assert found.markdown == "@\u2060team password=[redacted]"
