"""What an issue's author reports, without the form that they filled in."""

import re
from collections.abc import Iterator
from itertools import pairwise

from repacket_packets.prose import own_words

# A report says what is wrong near its start; what follows is diagnosis and system details.
_MOST_CHARACTERS = 4_000
_FENCE = re.compile(r"^(```|~~~).*?(?:^\1|\Z)", re.M | re.S)
_BOLD_LINE = re.compile(r"^\*\*([^*\n]{1,60})\*\*:?[ \t\r]*$", re.M)
_HEADING = re.compile(r"^#{1,6} +(.*)", re.M)
_LINK = re.compile(r"https?://\S+")
# A checklist, and the notes that agents' own bug commands add.
_BOILERPLATE = re.compile(r"\[[ xX]\] |\[ACTION REQUIRED\]|Note: Error logs")
_SYSTEM = (
    r"[\w ]{0,20}\b(?:version|commit|os|operating system|platform|terminal|shell|environment|auth"
    r"|plugins|subscription|feedback id|system info|client information)\b"
)
_SYSTEM_DETAIL = re.compile(rf"{_SYSTEM}[\w /]{{0,12}}(?:: .{{0,40}})?|no response|none|n/a", re.I)
_EXPECTATION = re.compile(
    r"(?:expected|what (?:should|did you expect|is the expected))[\w ]{0,25}\W{0,3}", re.I
)
_SYSTEM_HEADING = re.compile(
    rf"{_SYSTEM}(?:/\w+| info\w*| details| or commit)?|(?:\w+[ /])?model(?: used)?|priority"
    r"|wh(?:at|ich) (?:version|model|ide|terminal|subscription|platform|api provider)\b.{0,80}"
    r"|screenshots?\b.{0,30}|is this a regression|related(?: issues)?",
    re.I,
)
# Anything longer under such a heading is the author going on with the report.
_LONGEST_DETAIL = 60
_FORM_PROMPT = re.compile(
    r"(?:(?:bug|issue|problem) )?(?:description|summary|report)|describe the (?:bug|problem|issue)"
    r"|what.s wrong|what happened|what issue are you seeing|actual \w+|error\w* ?[\w/]*"
    r"|.{0,20}repro\w*.{0,10}|preflight checklist|additional \w+",
    re.I,
)


def title_and_blocks(title: str, body: str) -> tuple[str, list[str]]:
    """The title, and the paragraphs that tell what happened."""
    if len(body) > _MOST_CHARACTERS:
        body = _FENCE.sub("", body)[:_MOST_CHARACTERS]
    body = body.lstrip("\ufeff\r\n")
    if not title.strip():
        body = body.replace("\n", "\n\n", 1)
    body = _BOLD_LINE.sub(r"# \1", body)
    blocks = own_words(body)
    if not title.strip() and blocks:
        title = blocks.pop(0)
    headings = {heading.strip("*: \r") for heading in _HEADING.findall(body)}
    return title[:_MOST_CHARACTERS], list(_told(blocks, headings))


def _told(blocks: list[str], headings: set[str]) -> Iterator[str]:
    heading = ""
    for previous, block in pairwise(["", *blocks]):
        if block.strip(": ") in headings:
            heading = block.strip(":? ")
            routine = any(
                kind.fullmatch(heading) for kind in (_FORM_PROMPT, _SYSTEM_HEADING, _EXPECTATION)
            )
        else:
            routine = any(
                [
                    _BOILERPLATE.match(block),
                    _SYSTEM_DETAIL.fullmatch(block),
                    _EXPECTATION.fullmatch(previous) or _EXPECTATION.fullmatch(heading),
                    len(block) <= _LONGEST_DETAIL and _SYSTEM_HEADING.fullmatch(heading),
                ]
            )
        if not routine:
            yield _LINK.sub("", block)
