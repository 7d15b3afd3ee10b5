"""The structured parts of a comment: the header of an agent's note, a claim, and our commands."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from repacket_packets.text.markdown import own_words, parse

_HIDDEN_HEADER = re.compile(
    r"<!--\s*(agent-note|decision|fleet-claim)(?:[: ]v\d+)?\b(.{0,1000}?)-->", re.S
)
_PLAIN_HEADER = re.compile(r"[`*]{0,2}(agent-note|decision):v\d+\b[`*]{0,2}([^\n]*)\n?")
_FIELD_LINE = re.compile(r"[ \t]*(?:[-*] )?([a-z][a-z_-]{0,30}):[ \t]+([^\n]*)\n?")
_FIELD = re.compile(r"""\b([a-z][a-z_-]{0,30})(?:=|: ?)("[^"\n]{0,200}"|[^\s,;]+)""")
_ARROW = re.compile(r"(?:->|→) ?([\w-]+)")
_COMMAND = re.compile(r"^/repacket(?:[ \t]+(\S+)(?:[ \t]+(.*))?)?[ \t]*$", re.M | re.I)
_LONGEST_HEADER = 1000
_QUEUE_STATES = {"queued", "enqueued", "picked-up", "claimed", "released", "parked", "blocked"}


class Note(NamedTuple):
    """A comment that an agent marked as its own."""

    marker: str  # `agent-note`, `decision` or `fleet-claim`
    fields: Mapping[str, str]
    body: str  # what follows the header

    @property
    def state(self) -> str:
        return self.fields.get("state", "").lower().replace("_", "-")

    @property
    def is_bookkeeping(self) -> bool:
        """It only tells where the task stands in the queue."""
        return self.marker == "fleet-claim" or self.state in _QUEUE_STATES


class SlashCommand(NamedTuple):
    verb: str  # in lower case, and perhaps none that we know
    argument: str


def note_in(comment: str) -> Note | None:
    """A header is an HTML comment, one plain line, or a line with `key: value` lines under it."""
    text = comment.replace("\r\n", "\n").lstrip("\ufeff \n")
    if hidden := _HIDDEN_HEADER.match(text):
        return Note(hidden[1], _fields(hidden[2]), text[hidden.end() :].lstrip())
    if not (plain := _PLAIN_HEADER.match(text)):
        return None
    if plain[2].strip():
        return Note(plain[1], _fields(plain[2][:_LONGEST_HEADER]), text[plain.start(2) :].strip())
    fields, end = {}, plain.end()
    while end < _LONGEST_HEADER and (line := _FIELD_LINE.match(text, end)):
        fields[line[1]], end = line[2].strip(" `\"'"), line.end()
    return Note(plain[1], _with_state(fields, fields.get("transition", "")), text[plain.end() :])


def _fields(header: str) -> dict[str, str]:
    fields = {name: value.strip("`\"'") for name, value in _FIELD.findall(header)}
    return _with_state(fields, header if "transition" in fields else "")


def _with_state(fields: dict[str, str], transition: str) -> dict[str, str]:
    arrow = _ARROW.search(transition)
    return {"state": arrow[1]} | fields if arrow else fields


def commands_in(comment: str) -> list[SlashCommand]:
    """Each `/repacket` that starts a line of its own, outside quotes, code and HTML."""
    if "/repacket" not in comment.lower():
        return []
    paragraphs = (block for block in parse(comment).blocks if not (block.rank or block.depth))
    return [
        SlashCommand((found[1] or "").lower(), (found[2] or "").strip())
        for block in paragraphs
        for found in _COMMAND.finditer(block.source)
        # A code span or struck text may run over several lines.
        if not any(block.source.count(mark, 0, found.start()) % 2 for mark in ("`", "~~"))
    ]


def prose_of(comment: str) -> str:
    """The author's own words, less our commands."""
    return _COMMAND.sub("", own_words(comment)).strip()
