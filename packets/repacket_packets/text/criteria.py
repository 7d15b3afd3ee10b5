"""Acceptance criteria as people write them: a checklist in a packet, a section of an issue."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from repacket_packets.text.markdown import MarkdownBlock, parse
from repacket_packets.text.notes import note_in
from repacket_packets.text.provenance import Text
from repacket_packets.text.redact import redact

_BULLET = re.compile(r"\s*(?:(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]?\]\s*)?|\[[ xX]?\]\s+)")
_PLACEHOLDER = re.compile(r"[\W_]*+(?:no response|tbd|todo|n/a|none)?[\W_]*+", re.IGNORECASE)
_NAME = (
    r"acceptance(?: criteria| criterion)?|definition of done|(?:done|fixed|complete) when"
    r"|(?:success|exit|done|fix|completion) criteria|\b(?:acs?|dod)\b|done means"
    r"|what .?done.? looks like|to close this"
)
_SECTION = rf"{_NAME}|requirements"
# These head other things too, so they count only where nothing is called criteria.
_WORK = (
    r"(?:expected|desired) (?:behaviou?r|outcome|result)s?|to.?do|tasks|deliverables"
    r"|required changes|what needs to (?:happen|change|be done)"
)
_OF_WHAT = r"(?: \([^()]*\)| for [\w ]+)?"
_ORNAMENT = r"[\W_]{0,12}(?::\w+: )?"
_MENTION = re.compile(rf"{_SECTION}|{_WORK}", re.IGNORECASE)
_LEAD_IN = r"(?:\w+\.? |(?:\w+ ){1,3}(?:is|are|will be) )?"
_TITLE = re.compile(rf"{_ORNAMENT}{_LEAD_IN}(?:{_SECTION}){_OF_WHAT}[\W_]{{0,8}}", re.IGNORECASE)
_WORK_TITLE = re.compile(rf"{_ORNAMENT}(?:{_WORK})[\W_]{{0,8}}", re.IGNORECASE)
_RUN_IN = re.compile(
    rf"(?:^|\. )[*_]{{0,2}}(?:{_NAME})(?: for the fix)?[*_]{{0,2}}:[*_]{{0,2}} ((?:\S+ ){{3}}.+)",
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

    Sections of additional criteria that come before it in `texts` are added. If there is no
    section, a plainer form counts, provided that only one text has it.
    """
    mentioning = [text.words for text in texts if _MENTION.search(text.words)]
    added: list[str] = []
    for words in mentioning:
        title, criteria = _section(words, _TITLE)
        if criteria and not _ADDS.match(title):
            return list(dict.fromkeys(criteria + added))
        added = criteria + added
    return added or _in_plainer_form(mentioning)


def _in_plainer_form(texts: Sequence[str]) -> list[str]:
    """A worker's account of its own task is passed over."""
    texts = [words for words in texts if not ((note := note_in(words)) and note.is_bookkeeping)]
    for form in (_run_in, _list_of_work):
        if found := [criteria for words in texts if (criteria := form(words))]:
            return found[0] if len(found) == 1 else []
    return []


def _run_in(markdown: str) -> list[str]:
    """A criterion on the line of its label. Before a list, such a line only introduces it."""
    pairs = pairwise([*parse(markdown).blocks, MarkdownBlock("", "")])
    paragraphs = (block.source for block, after in pairs if not (block.depth or after.depth))
    found = filter(None, (_RUN_IN.search(text.rpartition("\n")[2]) for text in paragraphs))
    return [match[1] for match in found if not _UNSETTLED.match(match[1])]


def _list_of_work(markdown: str) -> list[str]:
    """Under such a heading prose is only a description, and a ticked box is work that is done."""
    blocks = parse(markdown).blocks
    left = {block.source.replace("\n", " ") for block in blocks if block.depth and not block.ticked}
    return [item for item in _section(markdown, _WORK_TITLE)[1] if item in left]


def _section(markdown: str, titles: re.Pattern[str]) -> tuple[str, list[str]]:
    blocks = iter(parse(markdown).blocks)
    for block in blocks:
        # A title that is no heading may be the last sentence of the paragraph before its list.
        line = block.source.rpartition("\n")[2]
        title = line.rpartition(". ")[2] if line.endswith(":") else line
        is_label = not block.depth and len(title) <= _LONGEST_LABEL
        if is_label and titles.fullmatch(title) and not _UNSETTLED.search(line):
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
