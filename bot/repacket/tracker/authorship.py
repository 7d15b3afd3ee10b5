"""Tells the text that repacket wrote from a person's, who may share its account and its marker.

Our comment ends with a checksum of itself, so a word that anybody adds makes it theirs.
"""

import re
from hashlib import blake2b

from repacket_packets.issue import COMMENT_MARKER

_HEADER = re.compile(rf"<!-- agent-note:v1 state=\w+ task=[\w-]+ -->\s*{COMMENT_MARKER}")
_CHECKSUM = re.compile(r"<!-- repacket:checksum ([0-9a-f]{16}) -->")

# Release 0.1 wrote no checksum. Outside its sections of evidence, it wrote only these lines.
_SECTION_START = re.compile(r"<!-- repacket:(code|store|reporter) -->")
_HEADLINE = r"""(?:
    repacket[ ]retired[ ]task[ ]\d+
  | repacket[ ]repaired[ ]task[ ]\d+[ ]and[ ](?:put[ ]it[ ]back[ ]in[ ]the[ ]queue
                                               |queued[ ]it[ ]as[ ]task[ ]\d+)
  | The[ ]change[ ]to[ ]task[ ]\d+[ ]was[ ]undone,
    [ ]and[ ]repacket[ ]will[ ]not[ ]make[ ]it[ ]again)\."""
_FIRST_RELEASE_LINE = re.compile(
    "|".join(
        [
            rf"(?x:\*\*{_HEADLINE}\*\*|-[ ]{_HEADLINE})",
            r"\*\*Task \d+ needs a decision; repacket left it as it is\.\*\*",
            r"\*\*repacket has no open question on this issue, and changed no task\.\*\*",
            r"- \*\*(?:Found|Question|Done|Why):\*\*.*|- \*\*To (?:answer|undo):\*\* `.*`",
            r"<details><summary>Other changes to this issue's tasks</summary>|</details>",
            r"[\w ]+, so this says nothing about the session itself\. .* or `~/\.t3/userdata`\.",
            r"`{3,}(?:text)?|repacket stall .* --json",
        ]
    )
)


def with_checksum(body: str) -> str:
    """Return our comment as it is posted."""
    return f"{body.rstrip()}\n\n<!-- repacket:checksum {_checksum(body)} -->"


def is_repackets(body: str) -> bool:
    """Whether this is a comment of ours and nothing else, whichever account posted it."""
    return COMMENT_MARKER in body and not persons_words(body)


def persons_words(body: str) -> str:
    """Return a comment without the comment of ours that was pasted into it, if any was."""
    if COMMENT_MARKER not in body or not (header := _HEADER.search(body)):
        return body
    before, rest = body[: header.start()], body[header.end() :]
    if before.rpartition("\n")[2].strip():
        return body  # quoted, which already sets it apart
    if not (end := _CHECKSUM.search(rest)):
        rest = _without_first_release_lines(rest)
    elif end[1] == _checksum(header[0] + rest[: end.start()]):
        rest = rest[end.end() :]
    else:
        rest = rest[: end.start()] + rest[end.end() :]  # edited, and there is no telling where
    return (before + rest).strip()


def _checksum(text: str) -> str:
    # GitHub trims a comment, and its editor changes the line ends.
    return blake2b("".join(text.split()).encode(errors="replace"), digest_size=8).hexdigest()


def _without_first_release_lines(text: str) -> str:
    kept: list[str] = []
    section_end, section_at = None, 0
    for line in map(str.rstrip, text.split("\n")):
        if line == section_end:
            section_end, kept = None, kept[:section_at]
            continue
        if not section_end and (start := _SECTION_START.fullmatch(line)):
            section_end, section_at = f"<!-- /repacket:{start[1]} -->", len(kept)
        if not _FIRST_RELEASE_LINE.fullmatch(line):
            kept.append(line)
    return "\n".join(kept)
