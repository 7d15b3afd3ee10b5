"""Acceptance criteria as people write them: a checklist in a packet, a section of an issue."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from repacket_packets.issue import Issue
from repacket_packets.prose import is_agent_note, own_clauses, own_tokens

_BULLET = re.compile(r"\s*(?:(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]?\]\s*)?|\[[ xX]?\]\s+)")
_BOX = re.compile(r"\A\[[ xX]?\]\s*")
_PLACEHOLDER = re.compile(r"[\W_]*+(?:no response|tbd|todo|n/a|none)?[\W_]*", re.IGNORECASE)
_SECTION = (
    r"acceptance(?: criteria| criterion)?|definition of done|done when|(?:success|exit) criteria"
    r"|\bacs?\b"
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
_REVOKES = re.compile(
    r"\b(?:ignore|disregard|scrap|forget|drop|rewrite|redo|revise|rethink) (?:\w+ ){0,3}criteri"
    r"|\b(?:criteri(?:a|on)|definition of done) (?:\w+ ){0,4}?(?:wrong|outdated|obsolete|stale"
    r"|out of date|superseded|no longer|not (?:right|final|agreed|valid))\b",
    re.IGNORECASE,
)
_NO_HEADING = 7  # the rank of a title that is only a paragraph


class _Block(NamedTuple):
    text: str
    rank: int  # of a heading; 0 for other text
    depth: int  # in lists


def split_list(text: str) -> list[str]:
    """The items of a Markdown list. Text that holds no list is one item."""
    lines = text.splitlines()
    if not any(map(_BULLET.match, lines)):
        return [text.strip()] if text.strip() else []
    items: list[list[str]] = []
    continues = False
    for line in lines:
        if bullet := _BULLET.match(line):
            items.append([line[bullet.end() :].strip()])
        elif line.strip() and continues:
            items[-1].append(line.strip())
        elif line.strip() and (items or not _TITLE.fullmatch(line)):
            items.append([line.strip()])
        continues = bool(items and line.strip())
    return [item for parts in items if (item := " ".join(parts).strip())]


def issue_criteria(issue: Issue | None) -> list[str]:
    """The acceptance section that an author with write access wrote last, word for word."""
    if issue is None:
        return []
    comments = [comment.body for comment in reversed(issue.trusted_comments)]
    # A worker's note may repeat the criteria of its own task, so people come first.
    notes = list(filter(is_agent_note, comments))
    people = [body for body in comments if not is_agent_note(body)]
    added: list[str] = []
    for text in (*people, *([issue.body] if issue.trusted else []), *notes):
        title, criteria = _section(text) if _MENTION.search(text) else ("", [])
        if criteria and not _ADDS.match(title):
            return list(dict.fromkeys(criteria + added))
        if not criteria and _REVOKES.search(text) and any(map(_revokes, own_clauses(text))):
            return []
        added = criteria + added
    return added


def gives_criteria(markdown: str) -> bool:
    return bool(_MENTION.search(markdown) and _section(markdown)[1])


def _revokes(clause: str) -> bool:
    found = _REVOKES.search(clause)
    return bool(found and not clause[: found.start()].lower().endswith(("not ", "n't ", "n’t ")))


def _section(markdown: str) -> tuple[str, list[str]]:
    blocks = _blocks(markdown)
    for text, rank, depth in blocks:
        if not depth and _TITLE.fullmatch(text) and not _UNSETTLED.search(text):
            return text, list(_items(blocks, rank or _NO_HEADING))
    return "", []


def _items(blocks: Iterator[_Block], title_rank: int) -> Iterator[str]:
    """Up to the end of the section, less the parts that it sets aside."""
    begun = listed = in_parts = False
    aside_depth: int | None = None
    for text, rank, depth in blocks:
        is_label = not depth and text.endswith((":", "**"))
        if rank or is_label:
            # A section that opens with a sub-heading is made of parts; otherwise one ends it.
            in_parts = in_parts or (not begun and rank > title_rank)
            goes_on = _PART.fullmatch(text) or (in_parts if rank else not begun)
            if 0 < rank <= title_rank or not goes_on:
                return
            aside_depth, listed = (-1 if _ASIDE.fullmatch(text) else None), False
        elif aside_depth is not None and depth > aside_depth:
            continue
        elif not depth and (listed or text.startswith("**") or _PLACEHOLDER.fullmatch(text)):
            return
        elif _ASIDE.fullmatch(text) and text.rstrip("*").endswith(":"):
            aside_depth = depth
        elif not _PLACEHOLDER.fullmatch(text) and not _STRUCK.match(text):
            begun, listed, aside_depth = True, listed or depth > 0, None
            yield text


def _blocks(markdown: str) -> Iterator[_Block]:
    """Headings and paragraphs as written, less comments and check boxes. A rule ends a section."""
    opener = None
    for token in own_tokens(markdown):
        if token.type != "inline":
            opener = token
            if token.type == "hr":
                yield _Block("", 1, 0)
        elif opener and opener.type in ("heading_open", "paragraph_open"):
            text = token.content
            for child in token.children or ():
                if child.type == "html_inline" and child.content.startswith("<!--"):
                    text = text.replace(child.content, "")
            rank = int(opener.tag[1]) if opener.type == "heading_open" else 0
            yield _Block(_BOX.sub("", " ".join(text.split("\n")).strip()), rank, token.level // 2)
