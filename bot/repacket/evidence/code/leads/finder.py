"""From an issue's text to leads."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

import numpy as np

from repacket.evidence.code.checked import Lead
from repacket.evidence.code.git import Repository
from repacket.evidence.code.leads.cache import cached_index
from repacket.evidence.code.leads.focus import focus
from repacket.evidence.code.leads.index import build_index
from repacket.evidence.code.leads.ranking import Ranker, Shortlist, weigh

MAX_LEADS = 10
MAX_TRIED = 15  # each is parsed, and one that has no reason to give is passed over


class LeadFinder:
    """Finds leads at one commit. The index is built at first use, and kept in `cache_dir`."""

    def __init__(self, repository: Repository, commit: str, cache_dir: Path | None = None) -> None:
        self._repository = repository
        self._commit = commit
        self._cache_dir = cache_dir

    def find(self, text: str, most: int | None = None) -> list[Lead]:
        """Best first, one a file. The first line of `text` is the issue's title."""
        if not text.strip() or not self._ranker.index.files:
            return []
        return list(islice(self._leads(self._ranker.shortlist(text)), most or MAX_LEADS))

    def _leads(self, short: Shortlist) -> Iterator[Lead]:
        for place in np.argsort(-weigh(short.signals), kind="stable")[:MAX_TRIED]:
            number = short.numbers[place]
            path = self._ranker.index.files[number].path
            cited = [cited for cited in short.places if cited.path == path]
            if found := focus(short.files[place], cited, short.clues, short.query):
                span, why = found
                tests = self._ranker.relations.nearest_tests(number, span.name, short.relevance)
                yield Lead(path, span.start, span.end, why, tests)

    @cached_property
    def _ranker(self) -> Ranker:
        commit = self._repository.resolve(self._commit)
        build = partial(build_index, self._repository, commit)
        if self._cache_dir is None:
            return Ranker(self._repository, commit, build())
        # An index holds history too, and a shallow clone has less of it.
        key = f"{commit}-shallow" if self._repository.is_shallow() else commit
        return Ranker(self._repository, commit, cached_index(self._cache_dir, key, build))
