"""Run a claim's search again at the target commit."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from repacket.evidence.code import locate
from repacket.evidence.code.checked import CheckedClaim, Place, Verdict
from repacket.evidence.code.citations import Citation
from repacket.evidence.code.claims import Claim
from repacket.evidence.code.follow import CitedLines, follow
from repacket.evidence.code.searches import Search
from repacket.evidence.code.source import DEFINER
from repacket.evidence.code.thread import LocatedCitation
from repacket.evidence.code.trees import Tree, Trees
from repacket_packets.text.provenance import Text

_MAX_FILES = 100  # that are opened for one claim
_SHOWN = 3
_DOTTED_NAME = re.compile(r"\w+(?:(?:\.|::|#)\w+)+")


class _CannotCheck(Exception):
    pass


class _Match(NamedTuple):
    place: Place
    line: str


class _SearchedPlace(NamedTuple):
    """The tree and place that a claim meant, and that place at the target."""

    tree: Tree
    then: Place
    now: Place | None


class _ClaimOutcome(NamedTuple):
    verdict: Verdict
    note: str
    matches: Sequence[_Match] = ()


def check_claim(
    trees: Trees, claim: Claim, written: Text, files: Sequence[LocatedCitation], base: str
) -> CheckedClaim:
    """`files` are the claim's own, located; `base` is the commit at which it was made."""
    try:
        verdict, note, matches = _check(trees, claim, files, base)
    except _CannotCheck as reason:
        return CheckedClaim(written, "unchecked", str(reason))
    return CheckedClaim(written, verdict, note, tuple(match.place for match in matches[:_SHOWN]))


def _check(
    trees: Trees, claim: Claim, files: Sequence[LocatedCitation], base: str
) -> _ClaimOutcome:
    if not (search := claim.search):
        raise _CannotCheck("only a search for fixed strings in whole files can be run again")
    if not (files or claim.folders):
        raise _CannotCheck("it does not say which files")
    if claim.is_positive and _DOTTED_NAME.fullmatch(search.terms[0]):
        search = replace(search, terms=(re.split(r"\W", search.terms[0])[-1],))
    scopes = [_scope(trees, one, whole=claim.is_positive) for one in files]
    matches, before = _now_and_before(trees, claim, search, scopes)
    file_count = len({scope.then.path for scope in scopes})
    if _stands(claim, matches, file_count):
        if claim.exclusive and claim.is_positive:
            _require_no_other(trees, claim, search, {match.place.path for match in matches})
        return _ClaimOutcome("holds", _tally(matches), matches)
    if claim.kind == "unused":
        raise _CannotCheck("the name is there, but a search cannot tell how it is used")
    if claim.was_run and len(matches) < claim.count and "." in "".join(search.terms):
        raise _CannotCheck("its dot may have stood for any character")
    aside = ""
    if {base, *(scope.tree.commit for scope in scopes)} != {trees.target}:
        before += _in_folders(trees, trees.at(base), claim.folders, search)
        if not _stands(claim, before, file_count):
            if not claim.was_run and not (claim.is_positive and search.terms[0].isidentifier()):
                raise _CannotCheck("as we read it, it did not hold when it was written either")
            aside = "; nor did it hold at the commit that was cited"
    note, shown = _instead(trees, claim, search, matches)
    return _ClaimOutcome("no_longer_holds", note + aside, shown)


def _now_and_before(
    trees: Trees, claim: Claim, search: Search, scopes: Sequence[_SearchedPlace]
) -> tuple[list[_Match], list[_Match]]:
    """The lines that match at the target, and those that matched in the claim's own files."""
    now = trees.at(trees.target)
    places = [scope.now for scope in scopes if scope.now]
    if len(places) < len(scopes) and not claim.is_positive:
        raise _CannotCheck("some of the code that it names is gone")
    matches = [match for place in places for match in _matches(now, place, search)]
    matches += _in_folders(trees, now, claim.folders, search)
    before = [match for scope in scopes for match in _matches(scope.tree, scope.then, search)]
    if claim.kind == "defined" or (claim.kind == "present" and _definitions(before, search)):
        # What is left behind by a move, an import or a call, is not the thing itself.
        if matches and not _definitions(matches + before, search):
            raise _CannotCheck("the name is there, but no definition of it was recognised")
        return _definitions(matches, search), _definitions(before, search)
    return matches, before


def _instead(
    trees: Trees, claim: Claim, search: Search, matches: list[_Match]
) -> tuple[str, list[_Match]]:
    """What was found in place of what the claim says, and the lines that show it."""
    if not claim.is_positive:
        return _tally(matches), matches
    if matches:
        return "in only some of those files", matches
    anywhere = _in_folders(trees, trees.at(trees.target), ["."], search, strict=False)
    elsewhere = _definitions(anywhere, search)
    return "not there; defined elsewhere" if elsewhere else "not there", elsewhere


def _require_no_other(trees: Trees, claim: Claim, search: Search, paths: set[str]) -> None:
    found = _in_folders(trees, trees.at(trees.target), ["."], search)
    found = _definitions(found, search) if claim.kind == "defined" else found
    if any(match.place.path not in paths for match in found):
        raise _CannotCheck("the name is there, and in other files too")


def _stands(claim: Claim, matches: list[_Match], file_count: int) -> bool:
    if not claim.is_positive:
        return len(matches) == claim.count
    return len({match.place.path for match in matches}) >= max(claim.in_each * file_count, 1)


def _tally(matches: list[_Match]) -> str:
    return {0: "no line matches", 1: "1 line matches"}.get(
        len(matches), f"{len(matches)} lines match"
    )


def _scope(trees: Trees, located: LocatedCitation, *, whole: bool) -> _SearchedPlace:
    if len(located.files) != 1:
        raise _CannotCheck("a file that it names is ambiguous, or is not in this repository")
    path, citation, commit = located.files[0], located.citation, located.origin.commit
    tree = trees.at(commit or trees.target)
    if whole or citation.start is None or citation.end is None:
        successor = tree.successor(path)
        return _SearchedPlace(tree, Place(path), Place(successor) if successor else None)
    source = tree.source(path)
    if not (commit and source and citation.end <= len(source.lines)):
        raise _CannotCheck("its lines could not be followed")
    cited = CitedLines(commit, path, range(citation.start - 1, citation.end))
    then = Place(path, citation.start, citation.end)
    return _SearchedPlace(tree, then, follow(trees, [cited])[cited].now)


def _matches(tree: Tree, place: Place, search: Search) -> list[_Match]:
    if not (source := tree.source(place.path)):
        raise _CannotCheck("it covers a binary or very large file")
    first, matcher = place.start or 1, search.matcher()
    return [
        _Match(Place(place.path, number), line)
        for number, line in enumerate(source.written[first - 1 : place.end], first)
        if matcher.search(line)
    ]


def _in_folders(
    trees: Trees, tree: Tree, folders: Sequence[str], search: Search, *, strict: bool = True
) -> list[_Match]:
    if not folders:
        return []
    paths = tuple(_folder(trees, tree, folder) for folder in folders)
    holders = trees.holders(tree.commit, search.terms, paths, search.ignore_case)
    if strict and len(holders) > _MAX_FILES:
        raise _CannotCheck(f"more than {_MAX_FILES} files match")
    readable = [path for path in holders[:_MAX_FILES] if strict or tree.source(path)]
    return [match for path in readable for match in _matches(tree, Place(path), search)]


def _folder(trees: Trees, tree: Tree, written: str) -> str:
    """The folder, or the file, that a path of a command means."""
    path = locate.normal_path(written)
    if path == "." or tree.has_folder(path):
        return path
    found = [folder for folder in trees.folders if folder.endswith(f"/{path}")]
    found = found or locate.candidates(tree, Citation(written))
    if len(found) != 1 or not (tree.has_folder(found[0]) or tree.source(found[0])):
        raise _CannotCheck("a path that it names is ambiguous, or is not in this repository")
    return found[0]


def _definitions(matches: list[_Match], search: Search) -> list[_Match]:
    name = re.escape(search.terms[0])
    definition = re.compile(
        rf"(?:{DEFINER}|\b(?:const|let|let mut|var|val|define) ){name}(?!\w)"
        rf"|^(?!return|await|if|while|else)(?:[\w<>\[\],*&]++ ){{0,5}}\*?{name}"
        rf"(?: ?(?:: [^=]++)?:?=(?!=)|[(<].*\{{$)"
    )
    return [match for match in matches if definition.search(match.line.strip()[:300])]
