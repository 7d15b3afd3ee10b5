"""Which tests belong to which source files."""

import re
from collections import defaultdict
from functools import cached_property

from repacket.coderead.leads.index import Index, Scores
from repacket.coderead.leads.kinds import Kind, subject
from repacket.coderead.leads.words import fold

MAX_TESTS = 3

_TEST_AFFIX = re.compile(r"^(?:(?:unit)?test_|Test(?=[A-Z]))|(?:[_-](?:tests?|spec)|Tests?|Spec)$")


class Relations:
    def __init__(self, index: Index) -> None:
        self._index = index

    @cached_property
    def subjects(self) -> list[str]:
        """For each file, the folded name of what it is, or of what it tests."""
        return [
            fold(_TEST_AFFIX.sub("", name) if file.kind is Kind.TEST else name)
            for file in self._index.files
            for name in [subject(file.path)]
        ]

    @cached_property
    def _tests_by_subject(self) -> dict[str, list[int]]:
        tests = defaultdict(list)
        for number, file in enumerate(self._index.files):
            if file.kind is Kind.TEST and file.path.rpartition("/")[2] != "__init__.py":
                tests[self.subjects[number]].append(number)
        return dict(tests)

    def namesakes(self, number: int) -> list[int]:
        """The tests that are named after a file, the closest first."""
        if self._index.files[number].kind is Kind.TEST:
            return []
        tests = self._tests_by_subject.get(self.subjects[number], [])
        closeness = {test: self._closeness(number, test) for test in tests}
        best = max(closeness.values(), default=0)
        return [test for test in tests if closeness[test] == best]

    def nearest_tests(self, number: int, name: str | None, relevance: Scores) -> tuple[str, ...]:
        """Tests named after the file; failing that, those that use `name` or the file's name."""
        files = self._index.files
        if files[number].kind not in {Kind.SOURCE, Kind.FOREIGN}:
            return ()
        tests = (
            self.namesakes(number)
            or self._tests_using(name)
            or self._tests_using(subject(files[number].path))
        )
        tests.sort(key=lambda test: (-self._closeness(number, test), -relevance[test]))
        return tuple(files[test].path for test in tests[:MAX_TESTS])

    def _tests_using(self, name: str | None) -> list[int]:
        users = self._index.using(name) if name else []
        return [int(user) for user in users if self._index.files[user].kind is Kind.TEST]

    def _closeness(self, source: int, test: int) -> int:
        first, second = (set(self._index.files[n].path.split("/")[:-1]) for n in (source, test))
        return len(first & second)
