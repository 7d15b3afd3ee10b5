"""What recent commits say of each file. Code that changed lately, and often, changes again."""

from collections import defaultdict
from typing import NamedTuple

from repacket.evidence.code.git import Repository, decode

MAX_COMMITS = 3000
MAX_FILES_A_COMMIT = 15  # a wider one is a sweep, and says nothing of any one file


class Change(NamedTuple):
    age: int  # in commits
    subject: str


def changes_by_path(repository: Repository, commit: str) -> dict[str, list[Change]]:
    log = repository.run(
        *("log", f"--max-count={MAX_COMMITS}", "--no-merges", "--no-renames", "--name-only", "-z"),
        *("--no-show-signature", "--format=%x00%x00%<(200,trunc)%s", commit, "--"),
        allow=(128,),  # with part of the history missing, the rest still helps
    )
    changes = defaultdict(list)
    for age, entry in enumerate(decode(log).split("\0\0\0")):
        subject, _, listing = entry.partition("\0\n")
        paths = listing.strip("\0").split("\0")
        if len(paths) <= MAX_FILES_A_COMMIT:
            for path in paths:
                changes[path].append(Change(age, subject))
    return changes
