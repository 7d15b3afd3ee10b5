"""What an issue's author reports, without the form that they filled in."""

import itertools
import re
from collections.abc import Iterator

from repacket_packets.text.markdown import MarkdownBlock, parse

# The notes that agents' own bug commands add.
_BOILERPLATE = re.compile(r"\[ACTION REQUIRED\]|Note: Error logs")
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


_BOLD_LINE = re.compile(r"\*\*[^*\n]{1,60}\*\*:?")


def report_of(title: str, body: str) -> str:
    """The title, then the blocks that tell what happened, one a line."""
    return "\n".join(filter(None, [title.strip(), *told_in(body)]))


def told_in(body: str) -> Iterator[str]:
    heading = previous = ""
    for block in itertools.chain.from_iterable(map(_without_bold_line, parse(body).blocks)):
        words = block.words
        if block.rank:
            heading = words.strip(":? ")
            routine = any(
                kind.fullmatch(heading) for kind in (_FORM_PROMPT, _SYSTEM_HEADING, _EXPECTATION)
            )
        else:
            routine = bool(
                block.ticked is not None
                or _BOILERPLATE.match(words)
                or _SYSTEM_DETAIL.fullmatch(words)
                or _EXPECTATION.fullmatch(previous)
                or _EXPECTATION.fullmatch(heading)
                or (len(words) <= _LONGEST_DETAIL and _SYSTEM_HEADING.fullmatch(heading))
            )
        previous = words
        if not routine:
            yield words


def _without_bold_line(block: MarkdownBlock) -> Iterator[MarkdownBlock]:
    """A paragraph's first line is a heading if it is all in bold."""
    if not _BOLD_LINE.fullmatch(block.source.partition("\n")[0].strip()):
        yield block
        return
    heading, _, rest = block.words.partition("\n")
    yield MarkdownBlock(heading, heading, rank=1)
    if rest:
        yield MarkdownBlock(rest, rest)
