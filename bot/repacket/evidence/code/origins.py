"""The commit at which a citation or a claim was made."""

import re
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from repacket.evidence.code.citations import Citation
from repacket.evidence.code.git import Repository
from repacket.evidence.code.layout import Layout

_MAX_NAMED = 10
_COMMIT_ID = re.compile(r"[0-9a-f]{7,64}")
_REVISION = re.compile(
    r"(?:(?<![\w/.#=-])|(?<=/commit/)|(?<=/tree/))"
    r"(?:[0-9a-f]{7,40}|v\d+\.\d+\.\d+(?:-[\w.]*\w)?)(?![\w/-]|\.\w)"
)
_LINK_START = re.compile(r"\S*/(?:commit|tree)/$")
_AS_OF = re.compile(
    r"(?:@|\b(?:at|as of|on|against|commit|rev|revision|sha|head|main|master|dev|trunk|tag"
    r"|checked out|checkout|version)\b(?: is)?)[\s`*:=(\[]*$",
    re.IGNORECASE,
)
_SAYS_COMMIT = re.compile(r"\b(?:commit|revision|head|main|master|dev|trunk|read)\b", re.IGNORECASE)
# "Introduced in commit abc1234" names a change, not the code that the author looked at.
_A_CHANGE = re.compile(
    r"\b(?:introduc|regress|bisect|revert|fix|broke|caus|land|merg|add|remov|chang|work(?:ed|s)"
    r"|since|until|before|after|by\b)\w*(?: \S+){0,3} \W*$",
    re.IGNORECASE,
)
_ON_MAIN = re.compile(r"\b(?:on|at|in|of|current|latest) `?(?:main|master|dev|trunk|HEAD)\b", re.I)
_MAIN_BRANCHES = ("HEAD", "main", "master")

SHALLOW = "the clone is shallow and lacks the commit that was cited"


class Origin(NamedTuple):
    commit: str | None  # None if this clone lacks it
    basis: Literal["named", "dated", "assumed", "missing"]
    note: str = ""


class Origins:
    def __init__(self, repository: Repository, target: str) -> None:
        self._repository = repository
        self._target = target
        self._find = lru_cache(1024)(repository.find_commit)
        self._timeline = lru_cache(16)(repository.timeline)
        self.shallow = repository.is_shallow()

    @cached_property
    def _refs(self) -> set[str]:
        return self._repository.refs()

    def given(self, ref: str) -> Origin:
        commit = self._find(ref)
        return Origin(commit, "named") if commit else self._missing()

    def named_in(self, layout: Layout) -> list[tuple[int, Origin]]:
        """The commits and tags that the text says it looked at, each with its offset."""
        cued = []
        for found in _REVISION.finditer(layout.text):
            before = _LINK_START.sub("", layout.before(found.start(), 160))[-60:]
            if _AS_OF.search(before) and not _A_CHANGE.search(before):
                cued.append((found.start(), found[0], bool(_SAYS_COMMIT.search(before))))
            if len(cued) == _MAX_NAMED:
                break
        commits = self._repository.find_commits(word for _, word, _ in cued if "." not in word)
        # "Seen on v1.2.0. On main, a.ts:3 ..." cites main.
        releases_count = bool(cued) and not _ON_MAIN.search(layout.text)
        named = []
        for offset, word, is_called_commit in cued:
            tags = (f"refs/tags/{word}", f"refs/tags/{word[1:]}") if releases_count else ()
            if commit := commits.get(word) or self._first_ref(*tags):
                named.append((offset, Origin(commit, "named")))
            elif word.isalnum() and not word.isdigit() and (self.shallow or is_called_commit):
                named.append((offset, self._missing()))
        return named

    def of_date(self, written_at: datetime | None, tip: str | None = None) -> Origin:
        tip = tip or self._target
        if written_at is None:
            return Origin(tip, "assumed", "no commit or date was given to follow it from")
        commit = self._before(tip, written_at.replace(tzinfo=written_at.tzinfo or UTC).timestamp())
        if commit is None:
            return Origin(
                None, "missing", SHALLOW if self.shallow else "older than the first commit"
            )
        return Origin(commit, "dated")

    def of_link(self, link: Citation, written_at: datetime | None) -> tuple[Origin | None, str]:
        """The origin, or None for a link to the main branch; and the path after the ref."""
        assert link.ref
        if _COMMIT_ID.fullmatch(link.ref):
            return self.given(link.ref), link.path
        if link.ref in _MAIN_BRANCHES:
            return None, link.path
        parts = [link.ref, *link.path.split("/")]
        for length in range(1, min(len(parts), 4)):  # a branch's name may hold slashes
            ref, path = "/".join(parts[:length]), "/".join(parts[length:])
            if commit := self._first_ref(f"refs/tags/{ref}"):
                return Origin(commit, "named"), path
            if tip := self._first_ref(f"refs/remotes/origin/{ref}", f"refs/heads/{ref}"):
                return None if tip == self._target else self.of_date(written_at, tip), path
        return self._missing(), link.path

    def _before(self, tip: str, moment: float) -> str | None:
        """Where the branch stood at that moment. Most issues are recent, so look there first."""
        count = 1000
        while True:
            timeline = self._timeline(tip, count)
            commit = next((commit for time, commit in timeline if time <= moment), None)
            if commit or len(timeline) < count:
                return commit
            count *= 8

    def _first_ref(self, *names: str) -> str | None:
        return next((self._find(name) for name in names if name in self._refs), None)

    def _missing(self) -> Origin:
        note = SHALLOW if self.shallow else "the commit that was cited is not in this repository"
        return Origin(None, "missing", note)


def nearest(named: list[tuple[int, Origin]], layout: Layout, offset: int) -> Origin:
    """The one named in the same sentence, or else the last before it, or else the first."""
    start, stop = layout.sentence(offset)
    if same := [(abs(at - offset), origin) for at, origin in named if start <= at < stop]:
        return min(same, key=lambda pair: pair[0])[1]
    return next((origin for at, origin in reversed(named) if at < offset), named[0][1])
