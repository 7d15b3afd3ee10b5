"""Follow lines from the commit at which they were cited to the target commit."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from heapq import nlargest
from typing import NamedTuple

from repacket.evidence.code import matching
from repacket.evidence.code.checked import Place, Status
from repacket.evidence.code.history import Hunk
from repacket.evidence.code.source import SourceFile, weight
from repacket.evidence.code.trees import MAX_FILE_BYTES, Trees

_MAX_HOMES = 20  # a line that more changed files hold is boilerplate
_SAME_TEXT = "the same text, but in code that was rewritten"
_IMPORT = re.compile(r"(?:import|from \S+ import|use|using|require|#include|package)\b")


class CitedLines(NamedTuple):
    """Lines that exist in a text file at `commit`, counted from 0."""

    commit: str
    path: str
    span: range


class Whereabouts(NamedTuple):
    """What became of cited lines. Their heir is the place that they have at the target."""

    status: Status
    now: Place | None = None
    candidates: tuple[Place, ...] = ()
    note: str = ""


class _CopyElsewhere(NamedTuple):
    """A copy in another file. Ordered: the best is the greatest."""

    with_owner: bool
    shared_blocks: int
    path: str
    start: int


def follow(trees: Trees, cited: Iterable[CitedLines]) -> dict[CitedLines, Whereabouts]:
    follower = _Follower(trees)
    in_order = sorted(set(cited), key=lambda one: (one.commit, one.path, one.span.start))
    fates = {one: follower.in_own_file(one) for one in in_order}
    # Lines whose function has left the file went with it, whatever stands there now.
    lost = [one for one, fate in fates.items() if fate is None or follower.is_orphan(one)]
    homes = follower.other_homes(lost)
    return {
        one: follower.elsewhere(one, homes[one], fate) if fate is None or one in homes else fate
        for one, fate in fates.items()
    }


class _Follower:
    def __init__(self, trees: Trees) -> None:
        self._trees = trees
        self._now = trees.at(trees.target)

    def in_own_file(self, cited: CitedLines) -> Whereabouts | None:
        """None if the lines may have left their file."""
        if not (later := self._later(cited)):
            return None
        path, new, hunks = later
        old, span = self._old(cited), cited.span
        if old.lines == new.lines:
            return _same(cited, path, span.start)
        if (start := matching.kept_in_place(old, span, new, hunks)) is not None:
            return _same(cited, path, start)
        if matching.is_commonplace(old, span):
            return _lost_in(path)
        heirs = matching.heirs_in_file(old, span, new, hunks)
        edited = matching.edited_in_place(old, span, new, hunks)
        # Lines edited in their own block are a better heir than an exact copy in another.
        in_block = edited and new.scope(edited.start) == old.scope(span.start)
        if edited and not any(heir.likeness.same_scope or not in_block for heir in heirs):
            is_same = new.lines[edited.start : edited.stop] == old.lines[span.start : span.stop]
            return Whereabouts("changed", _place(path, edited), note=_SAME_TEXT if is_same else "")
        return _among(cited, [(path, heir.start) for heir in heirs])

    def is_orphan(self, cited: CitedLines) -> bool:
        owner, later = self._old(cited).owner(cited.span.start), self._later(cited)
        return bool(owner and later and owner not in later[1].definitions)

    def other_homes(self, lost: list[CitedLines]) -> Mapping[CitedLines, list[str]]:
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

    def elsewhere(
        self, cited: CitedLines, homes: list[str], in_file: Whereabouts | None
    ) -> Whereabouts:
        """`in_file` is what the lines' own file suggests, if anything."""
        then, old, span = self._trees.at(cited.commit), self._old(cited), cited.span
        lines, owner = old.lines[span.start : span.stop], old.owner(span.start)
        heirs: list[_CopyElsewhere] = []
        remnants, is_boilerplate = [], len(old.occurrences(lines)) > 1
        for path in homes:
            is_other = path in then.differing and path != then.successor(cited.path)
            if not is_other or not (new := self._now.source(path)):
                continue
            # What the other file held all along is a twin, not the cited code.
            before = then.source(then.predecessor(path)) or SourceFile("")
            twins = len(before.occurrences(lines))
            is_boilerplate |= twins > 0
            owner_is_new = owner in new.definitions and owner not in before.definitions
            if owner_is_new or len(new.occurrences(lines)) > twins:
                heirs += (
                    _CopyElsewhere(
                        new.owner(start) == owner is not None, score.shared_blocks, path, start
                    )
                    for score, start in matching.copies(old, span, new)
                    if matching.is_heir_elsewhere(old, span, score)
                )
            remnant = matching.remnant(old, span, new)
            if remnant and not matching.remnant(old, span, before):
                remnants.append(_place(path, remnant))
        if in_file or is_boilerplate:
            heirs = [heir for heir in heirs if heir.with_owner]
        heirs.sort(reverse=True)
        best = sorted((heir.path, heir.start) for heir in heirs if heir[:2] == heirs[0][:2])
        if fate := _among(cited, best):
            return fate
        if in_file and is_boilerplate and in_file.status in ("intact", "moved"):
            return in_file._replace(status="changed", note=_SAME_TEXT)
        return in_file or self._last_traces(cited, [] if is_boilerplate else remnants)

    def _last_traces(self, cited: CitedLines, remnants: list[Place]) -> Whereabouts:
        """With no exact heir: the lines are gone only if nothing could be them."""
        old, span, later = self._old(cited), cited.span, self._later(cited)
        if later and (remnant := matching.remnant(old, span, later[1])):
            remnants = [_place(later[0], remnant)]
        if len(remnants) > 1:
            return Whereabouts("ambiguous", candidates=tuple(remnants))
        if remnants:
            return Whereabouts("changed", remnants[0])
        if not later:
            return Whereabouts("gone")
        path, new, hunks = later
        if region := matching.rewritten(old, span, new, hunks):
            return Whereabouts("changed", _place(path, region))
        lines = old.lines[span.start : span.stop]
        alike = new.occurrences(lines)
        block_stands = old.scope(span.start) in new.blocks
        is_blank = not matching.own_weight(old, span)
        if len(alike) >= len(old.occurrences(lines)) or (is_blank and block_stands):
            return _lost_in(path)
        return Whereabouts("gone")

    def _old(self, cited: CitedLines) -> SourceFile:
        source = self._trees.at(cited.commit).source(cited.path)
        assert source
        return source

    def _later(self, cited: CitedLines) -> tuple[str, SourceFile, list[Hunk]] | None:
        then = self._trees.at(cited.commit)
        path = then.successor(cited.path)
        if not path or not (new := self._now.source(path)):
            return None
        return path, new, self._trees.diff(then.blob(cited.path), self._now.blob(path))


def _clues(old: SourceFile, span: range) -> list[bytes]:
    """What to look for in other files: the span's longest lines, those around it, its function."""
    own = [line for line in old.lines[span.start : span.stop] if weight(line)]
    if all(_IMPORT.match(line) for line in own):
        return []  # every file has its own
    around = old.lines[max(span.start - 3, 0) : span.stop + 3]
    ranked = nlargest(4, own, key=weight) + nlargest(2, around, key=weight)
    ranked.append(old.definitions.get(old.owner(span.start) or "", ""))
    return [line.encode() for line in ranked if weight(line) > 6]


def _among(cited: CitedLines, places: list[tuple[str, int]]) -> Whereabouts | None:
    if len(places) > 1:
        size = len(cited.span)
        return Whereabouts(
            "ambiguous", None, tuple(_place(p, range(s, s + size)) for p, s in places)
        )
    return _same(cited, *places[0]) if places else None


def _lost_in(path: str) -> Whereabouts:
    return Whereabouts("ambiguous", None, (Place(path),), "too like other lines to be followed")


def _same(cited: CitedLines, path: str, start: int) -> Whereabouts:
    status: Status = "intact" if (path, start) == (cited.path, cited.span.start) else "moved"
    return Whereabouts(status, _place(path, range(start, start + len(cited.span))))


def _place(path: str, span: range) -> Place:
    return Place(path, span.start + 1, span.stop)
