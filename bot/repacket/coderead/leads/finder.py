"""From an issue's text to leads."""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from repacket.coderead.git import Repository
from repacket.coderead.leads.cache import cached_index
from repacket.coderead.leads.clues import read_clues
from repacket.coderead.leads.focus import focus
from repacket.coderead.leads.index import Index, build_index
from repacket.coderead.leads.passages import Reader
from repacket.coderead.leads.places import cited_places
from repacket.coderead.leads.ranking import shortlist, weigh
from repacket.coderead.leads.related import Relations

MAX_LEADS = 10


@dataclass(frozen=True)
class Lead:
    """A place worth reading first. It is not a cause."""

    path: str
    start: int
    end: int
    why: str
    tests: tuple[str, ...] = ()


class LeadFinder:
    """Finds leads at one commit. The index is built at first use, and kept in `cache_dir`."""

    def __init__(self, repository: Repository, commit: str, cache_dir: Path | None = None) -> None:
        self._repository = repository
        self._commit = commit
        self._cache_dir = cache_dir

    def find(self, text: str) -> list[Lead]:
        """Best first, one a file. The first line of `text` is the issue's title."""
        clues = read_clues(text)
        if not clues.terms or not self._index.files:
            return []
        index = self._index
        places = cited_places(clues.text, index.numbers)
        reader = Reader(clues, index)
        short = shortlist(clues, places, reader, index, self._relations, self._repository)
        leads = []
        for n in np.argsort(-weigh(short.signals), kind="stable"):
            number = short.numbers[n]
            path = index.files[number].path
            if found := focus(path, short.readings[n], places, clues, reader):
                tests = self._relations.nearest_tests(number, found.name, short.relevance)
                leads.append(Lead(path, found.start, found.end, found.why, tests))
            if len(leads) == MAX_LEADS:
                break
        return leads

    @cached_property
    def _index(self) -> Index:
        commit = self._repository.resolve(self._commit)
        build = partial(build_index, self._repository, commit)
        return cached_index(self._cache_dir, commit, build) if self._cache_dir else build()

    @cached_property
    def _relations(self) -> Relations:
        return Relations(self._index)
