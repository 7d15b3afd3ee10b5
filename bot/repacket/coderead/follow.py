"""Follow lines from the commit at which they were cited to the target commit."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from repacket.coderead import matching
from repacket.coderead.hunks import Hunk, diff_blobs
from repacket.coderead.reading import Place, Status
from repacket.coderead.source import Source, weight
from repacket.coderead.trees import MAX_FILE_BYTES, Trees

_MAX_HOMES = 20  # a line that more changed files hold is boilerplate
_MAX_CLUES = 6


class Cited(NamedTuple):
    """Lines that exist in a text file at `commit`, counted from 0."""

    commit: str
    path: str
    span: range


class Fate(NamedTuple):
    status: Status
    now: Place | None = None
    candidates: tuple[Place, ...] = ()


def follow(trees: Trees, cited: Iterable[Cited]) -> dict[Cited, Fate]:
    follower = _Follower(trees)
    in_order = sorted(set(cited), key=lambda one: (one.commit, one.path, one.span.start))
    fates = {one: follower.in_own_file(one) for one in in_order}
    homes = follower.other_homes([one for one, fate in fates.items() if fate is None])
    return {one: fate or follower.elsewhere(one, homes[one]) for one, fate in fates.items()}


class _Follower:
    def __init__(self, trees: Trees) -> None:
        self._trees = trees
        self._now = trees.at(trees.target)
        self._diff = lru_cache(256)(lambda old, new: diff_blobs(trees.repository, old, new))

    def in_own_file(self, cited: Cited) -> Fate | None:
        """None if the lines may have left their file."""
        if not (later := self._later(cited)):
            return None
        path, new, hunks = later
        old, span = self._old(cited), cited.span
        if old.lines == new.lines:
            return _same(cited, path, span.start)
        if (start := matching.kept_in_place(old, span, new, hunks)) is not None:
            return _same(cited, path, start)
        copies = matching.copies(old, span, new, needed=matching.CONVINCING)
        edited = matching.edited_in_place(old, span, new, hunks)
        if edited and not _outranks(old, span, new, [start for _, start in copies], edited):
            return Fate("changed", _place(path, edited))
        return _among(cited, [(path, start) for _, start in copies])

    def other_homes(self, lost: list[Cited]) -> Mapping[Cited, list[str]]:
        """The changed files that now hold a telling line of each, from one pass over them."""
        clues = {one: _clues(self._old(one), one.span) for one in lost}
        wanted = {clue for some in clues.values() for clue in some}
        changed = {path for one in lost for path in self._trees.at(one.commit).differing}
        holders = defaultdict(list)
        if wanted:
            sizes = self._trees.repository.files(self._trees.target)
            paths = sorted(p for p in changed if p in sizes and sizes[p].size <= MAX_FILE_BYTES)
            contents = self._trees.repository.blobs(sizes[path].id for path in paths)
            for path, data in zip(paths, contents, strict=True):
                for clue in wanted.intersection(map(bytes.strip, data.split(b"\n"))):
                    holders[clue].append(path)
        return {
            one: sorted({p for c in some if len(holders[c]) <= _MAX_HOMES for p in holders[c]})
            for one, some in clues.items()
        }

    def elsewhere(self, cited: Cited, homes: list[str]) -> Fate:
        then, old, span = self._trees.at(cited.commit), self._old(cited), cited.span
        later = self._later(cited)
        copies, remnants = [], []
        if later and (remnant := matching.remnant(old, span, later[1])):
            remnants.append(_place(later[0], remnant))
        for path in homes:
            new = self._now.source(path)
            if not new or path not in then.differing or (later and path == later[0]):
                continue
            # What the other file held all along is a twin, not the cited code.
            before = then.source(then.predecessor(path))
            lines = old.lines[span.start : span.stop]
            if not before or len(before.occurrences(lines)) < len(new.occurrences(lines)):
                found = matching.copies(old, span, new, needed=matching.CONVINCING)
                copies += [(score, path, start) for score, start in found]
            remnant = matching.remnant(old, span, new)
            if remnant and not (before and matching.remnant(old, span, before)):
                remnants.append(_place(path, remnant))
        best = max((score.shared_blocks for score, _, _ in copies), default=0)
        places = [(path, start) for score, path, start in copies if score.shared_blocks == best]
        if fate := _among(cited, places):
            return fate
        if len(remnants) > 1:
            return Fate("ambiguous", candidates=tuple(remnants))
        if remnants:
            return Fate("changed", remnants[0])
        if later and (region := matching.rewritten(old, span, later[1], later[2])):
            return Fate("changed", _place(later[0], region))
        return Fate("gone")

    def _old(self, cited: Cited) -> Source:
        source = self._trees.at(cited.commit).source(cited.path)
        assert source
        return source

    def _later(self, cited: Cited) -> tuple[str, Source, list[Hunk]] | None:
        then = self._trees.at(cited.commit)
        path = then.successor(cited.path)
        if not path or not (new := self._now.source(path)):
            return None
        return path, new, self._diff(then.blob(cited.path), self._now.blob(path))


def _outranks(old: Source, span: range, new: Source, starts: list[int], edited: range) -> bool:
    """Whether an exact copy is a better heir than the edited lines at the cited place."""
    scope = old.scope(span.start)
    return any(
        (start < edited.stop and edited.start < start + len(span)) or new.scope(start) == scope
        for start in starts
    ) or (bool(starts) and new.scope(edited.start) != scope)


def _clues(old: Source, span: range) -> list[bytes]:
    """The lines to look for in other files: the span's longest, or else its neighbours'."""
    own = old.lines[span.start : span.stop]
    around = old.lines[max(span.start - 3, 0) : span.stop + 3]
    ranked = sorted(own, key=weight, reverse=True)[: _MAX_CLUES - 2]
    ranked += sorted(around, key=weight, reverse=True)[:2]
    return [line.encode() for line in ranked if weight(line) >= matching.TELLING]


def _among(cited: Cited, places: list[tuple[str, int]]) -> Fate | None:
    if len(places) > 1:
        size = len(cited.span)
        return Fate("ambiguous", None, tuple(_place(p, range(s, s + size)) for p, s in places))
    return _same(cited, *places[0]) if places else None


def _same(cited: Cited, path: str, start: int) -> Fate:
    status: Status = "intact" if (path, start) == (cited.path, cited.span.start) else "moved"
    return Fate(status, _place(path, range(start, start + len(cited.span))))


def _place(path: str, span: range) -> Place:
    return Place(path, span.start + 1, span.stop)
