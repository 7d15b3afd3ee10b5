"""Acceptance criteria as people write them: a checklist in a packet, a section of an issue."""

import re
from collections.abc import Iterable, Iterator, Sequence

from repacket_packets.text.markdown import MarkdownBlock, parse
from repacket_packets.text.provenance import Text
from repacket_packets.text.redact import redact

_BULLET = re.compile(r"\s*(?:(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]?\]\s*)?|\[[ xX]?\]\s+)")
_PLACEHOLDER = re.compile(r"[\W_]*+(?:no response|tbd|todo|n/a|none)?[\W_]*+", re.IGNORECASE)
_SECTION = (
    r"acceptance(?: criteria| criterion)?|definition of done|done when|(?:success|exit) criteria"
    r"|\bacs?\b|done (?:means|criteria)|what .?done.? looks like|requirements|to close this"
)
_MENTION = re.compile(_SECTION, re.IGNORECASE)
_TITLE = re.compile(
    rf"[\W_]{{0,12}}(?:\w+\.? |this is )?(?:{_SECTION})(?: \([^()]*\)| for [\w ]+)?[\W_]{{0,8}}",
    re.IGNORECASE,
)
_UNSETTLED = re.compile(
    r"\b(?:draft|wip|tentative|not (?:yet )?(?:agreed|final)|old|original|previous|outdated"
    r"|obsolete|superseded|rejected|example|no|missing)\b|~~",
    re.IGNORECASE,
)
_ADDS = re.compile(r"\W*(?:additional|extra|more|further)\b", re.IGNORECASE)
_ASIDE = re.compile(
    r"[\W_]*(?:\w+ ){0,3}?(?:out.of.scope|not in scope|non.?goals?|nice.to.have|optional|stretch"
    r"|later|future|follow.?ups?|rejected|notes?|ideas?|links?|context|background|references"
    r"|alternatives|questions|not (?:required|needed|included))(?: [\w ]{1,20})?[\W_]*",
    re.IGNORECASE,
)
_PART = re.compile(r"\W*(?:tests?|testing|behaviou?r|docs|documentation)\W*", re.IGNORECASE)
_STRUCK = re.compile(r"~~[^~]+~~")
_NO_HEADING = 7  # the rank of a title that is only a paragraph
_LONGEST_LABEL = 80


def split_list(text: str) -> list[str]:
    """The items of a Markdown list. Text that holds no list is one item."""
    lines = re.split(r"\r\n?|\n", text)  # only what ends a line in Markdown, and so ends a quote
    if not any(map(_BULLET.match, lines)):
        return [text.strip()] if text.strip() else []
    items: list[list[str]] = []
    continues = False
    for line in lines:
        if bullet := _BULLET.match(line):
            items.append([line[bullet.end() :].strip()])
        elif line.strip() and continues:
            items[-1].append(line.strip())
        elif line.strip() and (items or not _TITLE.fullmatch(line[: _LONGEST_LABEL + 1])):
            items.append([line.strip()])
        continues = bool(items and line.strip())
    return [item for parts in items if (item := " ".join(parts).strip())]


def demands(acceptance: Iterable[str]) -> dict[str, str]:
    """Each criterion, and its own words. One that only quotes or hides something is left out."""
    items = (item for text in acceptance for item in (split_list(text) if "\n" in text else [text]))
    own = {
        item: " ".join(block.words for block in parse(redact(item).strip()).blocks)
        for item in items
    }
    return {item: words for item, words in own.items() if words.strip()}


def offered_criteria(texts: Sequence[Text]) -> list[str]:
    """The acceptance section of the first of these texts that has one, word for word.

    Sections of additional criteria that come before it in `texts` are added.
    """
    added: list[str] = []
    for text in texts:
        title, criteria = _section(text.words) if _MENTION.search(text.words) else ("", [])
        if criteria and not _ADDS.match(title):
            return list(dict.fromkeys(criteria + added))
        added = criteria + added
    return added


def _section(markdown: str) -> tuple[str, list[str]]:
    blocks = iter(parse(markdown).blocks)
    for block in blocks:
        # A title that is no heading may be the last line of the paragraph before its list.
        title = block.source.rpartition("\n")[2]
        is_label = not block.depth and len(title) <= _LONGEST_LABEL
        if is_label and _TITLE.fullmatch(title) and not _UNSETTLED.search(title):
            return title, list(_items(blocks, block.rank or _NO_HEADING))
    return "", []


def _items(blocks: Iterator[MarkdownBlock], title_rank: int) -> Iterator[str]:
    """Up to the end of the section, less the parts that it sets aside."""
    begun = listed = in_parts = False
    aside_depth: int | None = None
    for block in blocks:
        text, rank, depth = block.source.replace("\n", " "), block.rank, block.depth
        is_aside = len(text) <= _LONGEST_LABEL and _ASIDE.fullmatch(text)
        if rank or (not depth and text.endswith((":", "**"))):
            # A section that opens with a sub-heading is made of parts; otherwise one ends it.
            in_parts = in_parts or (not begun and rank > title_rank)
            goes_on = _PART.fullmatch(text) or (in_parts if rank else not begun)
            if 0 < rank <= title_rank or not goes_on:
                return
            aside_depth, listed = (-1 if is_aside else None), False
        elif aside_depth is not None and depth > aside_depth:
            continue
        elif not depth and (listed or text.startswith("**") or _PLACEHOLDER.fullmatch(text)):
            return
        elif is_aside and text.rstrip("*").endswith(":"):
            aside_depth = depth
        elif not _PLACEHOLDER.fullmatch(text) and not _STRUCK.match(text):
            begun, listed, aside_depth = True, listed or depth > 0, None
            yield text
