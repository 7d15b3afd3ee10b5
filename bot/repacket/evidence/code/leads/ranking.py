"""Orders files in two rounds: all of them by the index, then the best by a close reading."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from repacket.evidence.code.git import Repository
from repacket.evidence.code.leads.bm25 import Scores
from repacket.evidence.code.leads.clues import Clues, read_clues
from repacket.evidence.code.leads.index import Index, read_text
from repacket.evidence.code.leads.kinds import FileKind
from repacket.evidence.code.leads.passages import FileText, Query
from repacket.evidence.code.leads.places import CitedPlace, cited_places
from repacket.evidence.code.leads.related import Relations
from repacket.evidence.code.leads.signals import Signals, index_signals, reading_signals
from repacket.evidence.code.trees import Trees

SHORTLIST = 30
MAX_READ_BYTES = 3_000_000
MAX_KEPT_BYTES = 24_000_000  # of files that stay taken apart for later issues

# Set by policy: citations, error messages and definitions count, and source comes first.
CHOSEN_WEIGHTS = {
    "cited": 1.5,
    "cited_in_title": 3.0,
    "not_source": -4.0,
    "message": 1.5,
    "defines_title": 2.0,
    "defines_prose": 2.0,
}
# Fitted to real fixes, with `python -m tests.bench.leads_accuracy --fit`.
FITTED_WEIGHTS = {
    "text_title": 0.75,
    "text_prose": 1.03,
    "text_all": 0.79,
    "definitions_title": 0.4,
    "definitions_code": 0.69,
    "path_all": 1.09,
    "history_title": 0.88,
    "history_prose": 0.7,
    "history_all": 0.81,
    "defines_member": 0.42,
    "uses_prose": 1.23,
    "uses_title": 0.81,
    "named": 0.63,
    "traced": 0.22,
    "raised": 1.33,
    "tested": 0.75,
    "recent": 0.92,
    "passage_title": 0.64,
    "head_title": 0.3,
}


@dataclass(frozen=True)
class Shortlist:
    clues: Clues
    places: Sequence[CitedPlace]
    query: Query
    relevance: Scores  # of every file in the index
    numbers: list[int]  # of the files that were read; the rest follow this order
    files: list[FileText]
    signals: Signals


def weigh(signals: Signals) -> Scores:
    weights = CHOSEN_WEIGHTS | FITTED_WEIGHTS
    return np.asarray(sum(weights[name] * values for name, values in signals.items()), np.float32)


class Ranker:
    def __init__(self, repository: Repository, commit: str, index: Index) -> None:
        self.index = index
        self.relations = Relations(index)
        self._repository = repository
        self._trees = Trees(repository, commit)
        self._read: dict[int, FileText] = {}  # the one used longest ago comes first

    def shortlist(self, text: str) -> Shortlist:
        index = self.index
        clues = read_clues(text, index.form_lines)
        places = cited_places(clues.layout, self._trees)
        signals = index_signals(clues, places, index, self.relations)
        relevance = weigh(signals)
        best = np.argsort(-relevance, kind="stable")[:SHORTLIST]
        affordable = np.cumsum([index.files[number].size for number in best]) <= MAX_READ_BYTES
        numbers = best[affordable].tolist()

        query, files = Query(clues, index), self._texts(numbers)
        signals = {name: values[numbers] for name, values in signals.items()}
        signals |= reading_signals(files, query, index.of_kind[FileKind.SOURCE][numbers])
        return Shortlist(clues, places, query, relevance, numbers, files, signals)

    def _texts(self, numbers: list[int]) -> list[FileText]:
        files, read = self.index.files, self._read
        new = [number for number in numbers if number not in read]
        contents = self._repository.blobs(files[number].blob for number in new)
        for number, content in zip(new, contents, strict=True):
            read[number] = FileText(files[number].path, read_text(content))
        texts = [read.pop(number) for number in numbers]
        room = MAX_KEPT_BYTES - MAX_READ_BYTES - sum(files[number].size for number in read)
        while room < 0:
            del read[oldest := next(iter(read))]
            room += files[oldest].size
        read.update(zip(numbers, texts, strict=True))
        return texts
