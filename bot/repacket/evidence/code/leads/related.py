"""Which tests belong to which source files."""

import re
from collections import defaultdict

from repacket.evidence.code.leads.index import File, Index, Scores
from repacket.evidence.code.leads.kinds import Kind, subject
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
            if file.kind is Kind.TEST and not _SUPPORT.search(f"/{file.path}")
        }
        # For each file: the folded name of what it is or tests, and the tests named after it.
        self.subjects = [_subject_of(file) for file in index.files]
        by_subject = defaultdict(list)
        for test in sorted(self._tests):
            by_subject[self.subjects[test]].append(test)
        self.namesakes = [
            self._closest(number, by_subject.get(name, []))
            for number, name in enumerate(self.subjects)
        ]

    def nearest_tests(self, number: int, name: str | None, relevance: Scores) -> tuple[str, ...]:
        """Tests named after the file; failing that, those that use `name` or the file's name."""
        files = self._index.files
        if files[number].kind is not Kind.SOURCE:
            return ()
        tests = (
            self.namesakes[number] or self._using(name) or self._using(subject(files[number].path))
        )
        nearest = sorted(tests, key=lambda test: (-self._closeness(number, test), -relevance[test]))
        return tuple(files[test].path for test in nearest[:MAX_TESTS])

    def _using(self, name: str | None) -> list[int]:
        tests = sorted(self._tests.intersection(self._index.using(name).tolist() if name else ()))
        return tests if len(tests) <= MAX_USERS else []

    def _closest(self, number: int, tests: list[int]) -> list[int]:
        if self._index.files[number].kind is not Kind.SOURCE or len(tests) > MAX_NAMESAKES:
            return []
        closeness = {test: self._closeness(number, test) for test in tests}
        best = max(closeness.values(), default=0)
        return [test for test in tests if closeness[test] == best]

    def _closeness(self, source: int, test: int) -> int:
        """How many folder names two paths share."""
        first, second = (self._index.files[n].path.split("/")[:-1] for n in (source, test))
        return len(set(first).intersection(second))


def _subject_of(file: File) -> str:
    name = subject(file.path)
    return fold(_TEST_AFFIX.sub("", name) if file.kind is Kind.TEST else name)
