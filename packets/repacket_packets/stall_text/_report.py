"""An issue as the stall model takes it: its title, and the paragraphs that tell what happened."""

import re

from repacket_packets.text.issue_form import told_in

# A report says what is wrong near its start; what follows is diagnosis and system details.
_MOST_CHARACTERS = 4_000
_FENCE = re.compile(r"^(```|~~~).*?(?:^\1|\Z)", re.M | re.S)
_LINK = re.compile(r"https?://\S+")


def title_and_blocks(title: str, body: str) -> tuple[str, list[str]]:
    if len(body) > _MOST_CHARACTERS:
        body = _FENCE.sub("", body)[:_MOST_CHARACTERS]
    if not title.strip():
        body = body.lstrip("\ufeff\r\n").replace("\n", "\n\n", 1)
    blocks = [_LINK.sub("", block).replace("\n", " ") for block in told_in(body) if block]
    if not title.strip() and blocks:
        title = blocks.pop(0)
    return title[:_MOST_CHARACTERS], blocks
