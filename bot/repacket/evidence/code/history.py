"""What git's diffs did to a span of lines (counted from 0), and which commits did it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from typing import NamedTuple

from repacket.evidence.code.checked import Commit
from repacket.evidence.code.git import Repository, decode

# Every option that the user's configuration could otherwise set is spelt out.
DIFF_OPTIONS = (
    *("--no-ext-diff", "--no-textconv", "--no-color", "--text", "--ignore-all-space"),
    *("--unified=0", "--inter-hunk-context=0", "--patience", "--indent-heuristic"),
)
HUNK_HEADER = rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@"
_FILE_HEADER = re.compile(rb"^index .*\n--- (.*?)\t?\n", re.MULTILINE)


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


class FileEdit(NamedTuple):
    commit: Commit
    path: str
    hunks: list[Hunk]


def edits_between(
    repository: Repository, base: str, tip: str, paths: Collection[str]
) -> list[FileEdit]:
    """Each change to the files along the branch, oldest first. A merge is one change."""
    line = repository.run("rev-list", "--first-parent", "--parents", f"{base}..{tip}", "--")
    oldest = decode(line).strip().rpartition("\n")[2].split()
    if oldest[1:2] != [base]:
        return []  # `base` is on a side branch, so its line numbers do not fit these edits
    log = repository.run(
        *("log", "--first-parent", "-m", "--reverse", "--patch", "--find-renames", "--no-follow"),
        *("--full-index", "--no-prefix", "--no-show-signature", "--format=%x00%H %cs %s"),
        *(*DIFF_OPTIONS, f"{base}..{tip}", "--", *sorted(paths)),
    )
    edits = []
    for entry in (b"\n" + log).split(b"\n\0")[1:]:
        heading, _, patches = entry.partition(b"\n")
        commit = Commit(*decode(heading).split(" ", 2))
        for patch in patches.split(b"\ndiff --git "):
            if header := _FILE_HEADER.search(patch):
                edits.append(FileEdit(commit, decode(header[1]), parse_hunks(patch)))
    return edits


def commits_touching(edits: list[FileEdit], paths: Collection[str], span: range) -> list[Commit]:
    """Walk the span through the edits of one file, which went by each of `paths`."""
    commits = []
    for edit in edits:
        if edit.path in paths and span:
            if touches(edit.hunks, span):
                commits.append(edit.commit)
            span = carry(edit.hunks, span)
    return commits
