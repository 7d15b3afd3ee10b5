"""The commits that touched cited lines."""

import re
from collections.abc import Collection
from typing import NamedTuple

from repacket.evidence.code.git import Repository, decode
from repacket.evidence.code.hunks import DIFF_OPTIONS, Hunk, carry, parse_hunks, touches
from repacket.evidence.code.reading import Commit

_FILE_HEADER = re.compile(rb"^index .*\n--- (.*?)\t?\n", re.MULTILINE)


class Edit(NamedTuple):
    commit: Commit
    path: str
    hunks: list[Hunk]


def edits_between(
    repository: Repository, base: str, tip: str, paths: Collection[str]
) -> list[Edit]:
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
                edits.append(Edit(commit, decode(header[1]), parse_hunks(patch)))
    return edits


def commits_touching(edits: list[Edit], paths: Collection[str], span: range) -> list[Commit]:
    """Walk the span through the edits of one file, which went by each of `paths`."""
    commits = []
    for edit in edits:
        if edit.path in paths and span:
            if touches(edit.hunks, span):
                commits.append(edit.commit)
            span = carry(edit.hunks, span)
    return commits
