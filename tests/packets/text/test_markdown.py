import pytest

from repacket_packets.text.markdown import own_words
from repacket_packets.text.notes import SlashCommand, commands_in, note_in


@pytest.mark.parametrize(
    ("markdown", "words"),
    [
        (
            "Mine, `too`.\n\n> Quoted\n\n```\nFenced\n```\n\n<!-- Hidden -->\n\n- Item",
            "Mine, too.\nItem",
        ),
        ("| main | now |\n|---|---|\n| ~~fails~~ passes | yes |", "main: now\npasses: yes"),
        ("- [ ] Confirmed\n- [x] Read", "Read"),
        ("<!-- hidden --> Do not fix this.", "Do not fix this."),
        ("<p>Do not <b>fix</b> this.</p>", "Do not fix this."),
        ("<details><summary>Why</summary>\nIt is intended.\n</details>", "Why\nIt is intended."),
        ("<blockquote>Confirmed.</blockquote>", ""),
        ("\ufeffOne\r\n\r\nTwo", "One\nTwo"),
        ("-1", "-1"),
    ],
)
def test_an_authors_own_words(markdown, words):
    assert own_words(markdown) == words


@pytest.mark.parametrize(
    "comment",
    [
        "<!-- agent-note:v1 state=parked task=3 -->\nBack soon.",
        "\ufeff\r\n<!--agent-note:v1 task=3\r\n state=parked-->\r\nBack soon.",
        "agent-note:v1\nstate: parked\ntask: 3\n\nBack soon.",
        "agent-note:v1\ntransition: picked-up -> parked\ntask: 3\n\nBack soon.",
        "agent-note:v1 transition: picked-up -> parked task=3\nBack soon.",
    ],
)
def test_the_shapes_of_a_notes_header(comment):
    note = note_in(comment)

    assert (note.state, note.fields["task"], note.is_bookkeeping) == ("parked", "3", True)
    assert note.body.endswith("Back soon.")


@pytest.mark.parametrize(
    "comment", ["> agent-note:v1\n> state: parked", "See agent-note:v1 state=parked"]
)
def test_a_header_stands_first(comment):
    assert note_in(comment) is None


def test_commands_are_lines_of_their_own():
    comment = 'Fine.\r\n/repacket set tests=["make *_all*"] \r\n/Repacket FIX\n\n/repacket'

    assert commands_in(comment) == [
        SlashCommand("set", 'tests=["make *_all*"]'),
        SlashCommand("fix", ""),
        SlashCommand("", ""),
    ]


@pytest.mark.parametrize(
    "wrapping",
    [
        "> {}",
        "```\n{}\n```",
        "    {}",
        "`{}`",
        "`\n{}\n`",
        "<!--\n{}\n-->",
        "Try {}",
        "~~\n{}\n~~",
        "<pre>\n{}\n</pre>",
    ],
)
def test_a_command_that_is_only_shown_is_none(wrapping):
    assert commands_in(wrapping.format("/repacket retire")) == []
