"""Which tests belong to which source files."""

import re
from collections import defaultdict

import numpy as np

from repacket.evidence.code.leads.bm25 import Scores
from repacket.evidence.code.leads.index import Index, IndexedFile
from repacket.evidence.code.leads.kinds import FileKind, subject
from repacket.evidence.code.leads.words import fold

MAX_TESTS = 3
MAX_NAMESAKES = 50  # more tests of one name than this are `main` or `utils`: the name says nothing
MAX_USERS = 30  # likewise for a name that tests use

_TEST_AFFIX = re.compile(r"^(?:(?:unit)?test_|Test(?=[A-Z]))|(?:[_-](?:tests?|spec)|Tests?|Spec)$")
_SUPPORT = re.compile(r"/(?:__init__|conftest)\.py$|/(?:support|helpers?)/")


class Relations:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._tests = {
            number
            for number, file in enumerate(index.files)
            if file.kind is FileKind.TEST and not _SUPPORT.search(f"/{file.path}")
        }
        # The files by the folded name of what they are or test, and the tests named after each.
        self.by_subject: dict[str, list[int]] = defaultdict(list)
        for number, file in enumerate(index.files):
            self.by_subject[_subject_of(file)].append(number)
        self._namesakes = {
            number: self._closest(number, tests)
            for numbers in self.by_subject.values()
            if (tests := sorted(self._tests.intersection(numbers)))
            for number in numbers
        }
        pairs = [(source, test) for source, tests in self._namesakes.items() for test in tests]
        self.pairs = np.array(pairs, int).reshape(-1, 2).T

    def nearest_tests(self, number: int, name: str | None, relevance: Scores) -> tuple[str, ...]:
        """Tests named after the file; failing that, those that use `name` or the file's name."""
        files = self._index.files
        if files[number].kind is not FileKind.SOURCE:
            return ()
        tests = (
            self._namesakes.get(number)
            or self._using(name)
            or self._using(subject(files[number].path))
        )
        nearest = sorted(tests, key=lambda test: (-self._closeness(number, test), -relevance[test]))
        return tuple(files[test].path for test in nearest[:MAX_TESTS])

    def _using(self, name: str | None) -> list[int]:
        tests = sorted(self._tests.intersection(self._index.using(name).tolist() if name else ()))
        return tests if len(tests) <= MAX_USERS else []

    def _closest(self, number: int, tests: list[int]) -> list[int]:
        if self._index.files[number].kind is not FileKind.SOURCE or len(tests) > MAX_NAMESAKES:
            return []
        closeness = {test: self._closeness(number, test) for test in tests}
        best = max(closeness.values(), default=0)
        return [test for test in tests if closeness[test] == best]

    def _closeness(self, source: int, test: int) -> int:
        """How many folder names two paths share."""
        first, second = (self._index.files[n].path.split("/")[:-1] for n in (source, test))
        return len(set(first).intersection(second))


def _subject_of(file: IndexedFile) -> str:
    name = subject(file.path)
    return fold(_TEST_AFFIX.sub("", name) if file.kind is FileKind.TEST else name)
