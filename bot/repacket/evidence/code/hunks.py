"""Git's diffs, as arithmetic on line numbers (counted from 0)."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from repacket.evidence.code.git import Repository

# Every option that the user's configuration could otherwise set is spelt out.
DIFF_OPTIONS = (
    *("--no-ext-diff", "--no-textconv", "--no-color", "--text", "--ignore-all-space"),
    *("--unified=0", "--inter-hunk-context=0", "--patience", "--indent-heuristic"),
)
HUNK_HEADER = rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@"


class Hunk(NamedTuple):
    old: range
    new: range


def diff_blobs(repository: Repository, old: str, new: str) -> list[Hunk]:
    return parse_hunks(repository.run("diff", *DIFF_OPTIONS, old, new, "--")) if old != new else []


def parse_hunks(patch: bytes) -> list[Hunk]:
    return [
        Hunk(_side(old, old_count), _side(new, new_count))
        for old, old_count, new, new_count in re.findall(HUNK_HEADER, patch, re.MULTILINE)
    ]


def _side(first: bytes, count: bytes) -> range:
    length = int(count or 1)
    start = int(first) - bool(length)  # an empty side names the line before it
    return range(start, start + length)


def touches(hunks: Sequence[Hunk], span: range) -> bool:
    after = bisect_right(hunks, span.start, key=lambda hunk: hunk.old.stop)
    return after < len(hunks) and hunks[after].old.start < span.stop


def carry(hunks: Sequence[Hunk], span: range) -> range:
    """Where the span's lines, or those that replaced them, stand after the diff."""
    start, stop = span.start, span.stop
    if begun := bisect_right(hunks, span.start, key=lambda hunk: hunk.old.start):
        old, new = hunks[begun - 1]
        start = new.start if span.start in old else span.start + new.stop - old.stop
    if begun := bisect_left(hunks, span.stop, key=lambda hunk: hunk.old.start):
        old, new = hunks[begun - 1]
        stop = new.stop + max(span.stop - old.stop, 0)
    return range(start, stop)
