"""Acceptance criteria as people write them: a checklist in a packet, a section of an issue."""

import re
from collections.abc import Iterator

from repacket_packets.issue import Issue
from repacket_packets.prose import own_tokens

_BULLET = re.compile(r"\s*(?:(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]?\]\s*)?|\[[ xX]?\]\s+)")
_BOX = re.compile(r"\A\[[ xX]?\]\s*")
_PLACEHOLDER = re.compile(r"[\W_]*+(?:no response|tbd|todo|n/a|none)?[\W_]*", re.IGNORECASE)
_SECTION = r"acceptance(?: criteria| criterion)?|definition of done|done when|success criteria"
_MENTION = re.compile(_SECTION, re.IGNORECASE)
_TITLE = re.compile(
    rf"\W{{0,12}}(?:\w+ )?(?:{_SECTION})(?: \([^()]*\)| for [\w ]+)?\W{{0,8}}", re.IGNORECASE
)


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
    comments = [c.body for c in reversed(issue.comments) if c.trusted and not c.ours]
    # A worker's note may repeat the criteria of its own task, so people come first.
    notes = [body for body in comments if body.startswith("<!-- agent-note:")]
    people = [body for body in comments if not body.startswith("<!-- agent-note:")]
    for text in (*people, *([issue.body] if issue.trusted else []), *notes):
        if _MENTION.search(text) and (criteria := list(_section(text))):
            return criteria
    return []


def _section(markdown: str) -> Iterator[str]:
    inside = listed = False
    opener = ""
    for token in own_tokens(markdown):
        if token.type != "inline":
            opener = token.type
            continue
        text = token.content
        for child in token.children or ():
            if child.type == "html_inline" and child.content.startswith("<!--"):
                text = text.replace(child.content, "")
        text = _BOX.sub("", " ".join(text.split("\n")).strip())
        in_list = token.level > 1
        if not inside:
            inside = not in_list and _TITLE.fullmatch(text) is not None
        elif opener == "heading_open" or (not in_list and (listed or text.startswith("**"))):
            return
        elif opener == "paragraph_open" and (in_list or not text.endswith(":")):
            listed = listed or in_list
            if not _PLACEHOLDER.fullmatch(text):
                yield text
