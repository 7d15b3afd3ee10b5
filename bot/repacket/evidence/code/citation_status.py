"""Give each located citation its status at the target commit."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from textwrap import dedent

from repacket.evidence.code import locate
from repacket.evidence.code.checked import CheckedCitation, Commit, Place
from repacket.evidence.code.follow import CitedLines, Whereabouts, follow
from repacket.evidence.code.history import commits_touching, edits_between
from repacket.evidence.code.thread import LocatedCitation
from repacket.evidence.code.trees import Tree, Trees
from repacket_packets.text.redact import is_secret_file, redact

EXCERPT_LINES = 8
_EXCERPT_WIDTH = 140
_READ_WIDTH = 4096  # of a line, so that a secret is whole when it is looked for
_KEY_LINES = 120  # of the longest private key
_MAX_HISTORIES = 20  # origins whose later commits are listed


def check_citations(trees: Trees, located: Sequence[LocatedCitation]) -> list[CheckedCitation]:
    started = [_start(trees, one) for one in located]
    fates = follow(trees, (cited for _, cited in started if cited))
    commits = _commits(trees, fates)
    return [
        _finish(trees, result, fates[cited], commits.get(cited, ())) if cited else result
        for result, cited in started
    ]


def _start(trees: Trees, located: LocatedCitation) -> tuple[CheckedCitation, CitedLines | None]:
    """The result so far, and the lines that are still to be followed."""
    citation, origin, files = located.citation, located.origin, located.files
    result = CheckedCitation(
        citation,
        located.written,
        cited_at=origin.commit,
        note=origin.note,
        origin_missing=origin.basis == "missing",
    )
    tree = trees.at(origin.commit or trees.target)
    if not files:
        return _not_found(trees, result), None
    if len(files) > 1:
        places = tuple(Place(path) for file in files[:20] if (path := tree.successor(file)))
        note = f"{len(files)} files have this name"
        return replace(result, status="ambiguous", note=note, candidates=places), None
    result = replace(result, then=Place(files[0]), file_now=tree.successor(files[0]))
    if citation.start is None:
        return _whole_file(trees, tree, files[0], result), None

    def unfollowed(note: str) -> tuple[CheckedCitation, None]:
        path = result.file_now
        return replace(result, note=note, now=Place(path) if path else None), None

    if origin.commit is None:
        return unfollowed(origin.note)
    if not (source := tree.source(files[0])):
        return unfollowed("a binary or very large file")
    span = range(citation.start - 1, citation.end or citation.start)
    if citation.source and source.lines[span.start : span.start + 1] != [citation.source]:
        shown = source.positions.get(citation.source, [])
        if len(shown) != 1:
            return unfollowed("the trace is of another version of the file")
        span, result = range(shown[0], shown[0] + 1), replace(result, note="found by its text")
    if span.stop > len(source.lines):
        result = replace(result, note=f"the file had {len(source.lines)} lines")
        if span.start >= len(source.lines):
            return replace(result, status="gone"), None
        span = range(span.start, len(source.lines))
    then = Place(files[0], span.start + 1, span.stop)
    return replace(result, existed=True, then=then), CitedLines(origin.commit, files[0], span)


def _whole_file(trees: Trees, tree: Tree, file: str, result: CheckedCitation) -> CheckedCitation:
    result = replace(result, existed=True, note="", origin_missing=False)
    if path := result.file_now:
        return replace(result, status="intact" if path == file else "moved", now=Place(path))
    namesakes = trees.at(trees.target).named(file.rpartition("/")[2])
    if newer := tuple(Place(path) for path in namesakes if not tree.blob(path)):
        note = "removed, and a file of its name was added"
        return replace(result, status="ambiguous", note=note, candidates=newer[:20])
    return replace(result, status="gone")


def _not_found(trees: Trees, result: CheckedCitation) -> CheckedCitation:
    citation = result.citation
    if citation.repo and result.cited_at is None:
        return result
    folder, slash, _ = locate.normal_path(citation.path).partition("/")
    meant_here = folder in trees.folders if slash else citation.start and not citation.package
    if meant_here and not locate.is_outside(citation.path):
        if result.origin_missing:  # it may have been renamed
            return replace(result, note=f"no such file now, and {result.note}")
        return replace(result, status="gone", note="no such file was found")
    return replace(result, note="not a file of this repository", origin_missing=False)


def _finish(
    trees: Trees, result: CheckedCitation, fate: Whereabouts, commits: Sequence[Commit]
) -> CheckedCitation:
    status, now, candidates, note = fate
    if now and status == "intact" and now.start != result.citation.start:
        status = "moved"  # a trace's line, found by its text
    if now and result.citation.end is None and now.start == now.end:
        now = now._replace(end=None)
    result = replace(
        result, status=status, now=now, candidates=candidates, note=note or result.note
    )
    is_secret = any(is_secret_file(place.path) for place in (result.then, now) if place)
    return replace(
        result, commits=tuple(commits), excerpt="" if is_secret else _excerpt(trees, now)
    )


def _commits(
    trees: Trees, fates: Mapping[CitedLines, Whereabouts]
) -> dict[CitedLines, list[Commit]]:
    """What touched the lines that do not stand unchanged in their file: one log an origin."""
    by_origin: dict[str, dict[CitedLines, set[str]]] = defaultdict(dict)
    for cited, (status, now, _, _) in fates.items():
        names = {cited.path, trees.at(cited.commit).successor(cited.path) or cited.path}
        if not (status in ("intact", "moved") and now and now.path in names):
            by_origin[cited.commit][cited] = names
    commits: dict[CitedLines, list[Commit]] = {}
    for origin, files in islice(by_origin.items(), _MAX_HISTORIES):
        edits = edits_between(trees.repository, origin, trees.target, set().union(*files.values()))
        commits |= {one: commits_touching(edits, names, one.span) for one, names in files.items()}
    return commits


def _excerpt(trees: Trees, now: Place | None) -> str:
    source = now and trees.at(trees.target).source(now.path)
    if not (now and now.start and source):
        return ""
    lines = source.written[now.start - 1 : now.end or now.start][:EXCERPT_LINES]
    above = "\n".join(source.lines[max(now.start - 1 - _KEY_LINES, 0) : now.start - 1])
    if above.rfind("-----BEGIN") > above.rfind("-----END"):
        return ""  # inside a key, whose lines show nothing by which to know them
    text = dedent(redact("\n".join(line[:_READ_WIDTH].rstrip() for line in lines)))
    return "\n".join(
        line if len(line) <= _EXCERPT_WIDTH else line[: _EXCERPT_WIDTH - 1] + "…"
        for line in text.split("\n")
    )
