"""A thread's citations and claims, each tied to a commit and to the files that it could mean."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache

from repacket.evidence.code import locate
from repacket.evidence.code.citations import Citation, find_citations
from repacket.evidence.code.layout import Layout
from repacket.evidence.code.origins import Origin, Origins, nearest
from repacket.evidence.code.trees import Trees
from repacket_packets.text.provenance import Text

MAX_ORIGINS = 40  # commits from which one thread's citations are followed
_MAX_REMOVED = 10  # paths to look for in the whole history


@dataclass(frozen=True, slots=True)
class Passage:
    """An issue's body, or one comment."""

    text: Text
    layout: Layout
    citations: list[Citation]

    def part(self, words: str, offset: int) -> Text:
        """Words that stand at `offset`. What a maintainer only quotes may be a stranger's."""
        if self.layout.is_quoted(offset):
            return Text(words, written_at=self.text.written_at)
        return replace(self.text, words=words)


@dataclass(frozen=True, slots=True)
class LocatedCitation:
    citation: Citation
    written: Text
    origin: Origin
    files: tuple[str, ...] = ()  # at the origin, or at the target if the origin is unknown


def parse(text: Text) -> Passage:
    layout = Layout(text.words)
    return Passage(text, layout, find_citations(layout))


def distinct(thread: list[Passage]) -> Iterator[tuple[Passage, Citation]]:
    """Each passage's citations once, less those that it only quotes from an earlier passage."""
    earlier: set[tuple[str, str | None]] = set()
    for passage in thread:
        own = set()
        for citation in passage.citations:
            key = (str(citation), citation.ref)
            if key not in own and not (
                key in earlier and passage.layout.is_quoted(citation.offset)
            ):
                own.add(key)
                yield passage, citation
        earlier |= own


class Locator:
    def __init__(
        self,
        trees: Trees,
        origins: Origins,
        thread: list[Passage],
        repos: Collection[str],
        cited_at: str | None,
    ) -> None:
        self._trees = trees
        self._origins = origins
        self._repos = {repo.lower() for repo in repos}
        self._given = origins.given(cited_at) if cited_at else None
        self._named = cache(origins.named_in)
        self._followed: set[str] = set()
        self._last_holders: dict[str, str | None] = {}  # the last commit with each removed path
        self._paths = {locate.normal_path(c.path) for one in thread for c in one.citations}

    def origin(self, passage: Passage, offset: int) -> Origin:
        if self._given:
            return self._given
        if named := self._named(passage.layout):
            return nearest(named, passage.layout, offset)
        return self._origins.of_date(passage.text.written_at)

    def locate(self, passage: Passage, citation: Citation) -> LocatedCitation:
        origin, meant = None, citation
        written = passage.part(str(citation), citation.offset)
        if citation.repo:
            if self._repos and citation.repo.lower() not in self._repos:
                elsewhere = Origin(None, "named", "a link into another repository")
                return LocatedCitation(citation, written, elsewhere)
            origin, path = self._origins.of_link(citation, passage.text.written_at)
            meant = replace(citation, path=path)
        origin = origin or self.origin(passage, citation.offset)
        if origin.commit and len(self._followed) < MAX_ORIGINS:
            self._followed.add(origin.commit)
        if origin.commit and origin.commit not in self._followed:
            origin = Origin(None, origin.basis, f"the thread cites over {MAX_ORIGINS} commits")
        tree = self._trees.at(origin.commit or self._trees.target)
        files = locate.candidates(tree, meant)
        if not files and origin.commit and (other := self._other_origin(origin, meant)):
            origin, tree = other, self._trees.at(other.commit or self._trees.target)
            files = locate.candidates(tree, meant)
        sentence = passage.layout.text[slice(*passage.layout.sentence(citation.offset))]
        spelt_out = [file for file in files if "/" in file and file in self._paths]
        files = locate.settle(tree, files, sentence, spelt_out)
        return LocatedCitation(citation, written, origin, tuple(files))

    def _other_origin(self, origin: Origin, citation: Citation) -> Origin | None:
        """For a file that the origin lacks: it may be newer, or it may have been removed."""
        target = self._trees.target
        if locate.candidates(self._trees.at(target), citation):
            return Origin(None, origin.basis, "the file is newer than the commit that was cited")
        path = locate.normal_path(citation.path)
        if origin.basis == "named" or locate.is_outside(path) or not path.isprintable():
            return None
        if (
            path not in self._last_holders
            and len(self._last_holders) < _MAX_REMOVED
            and ("/" in path or citation.start)
        ):
            self._last_holders[path] = self._trees.repository.last_commit_with(target, path)
        commit = self._last_holders.get(path)
        return (
            Origin(commit, "assumed", "followed from the file's last version") if commit else None
        )
