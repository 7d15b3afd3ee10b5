"""Orders files in two rounds: all of them by the index, then the best by a close reading."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from repacket.evidence.code.git import Repository
from repacket.evidence.code.leads.clues import Clues, read_clues
from repacket.evidence.code.leads.index import Index, Scores, read_text
from repacket.evidence.code.leads.kinds import Kind
from repacket.evidence.code.leads.passages import Reader, Reading
from repacket.evidence.code.leads.places import Place, cited_places
from repacket.evidence.code.leads.related import Relations
from repacket.evidence.code.leads.signals import Signals, index_signals, reading_signals
from repacket.evidence.code.trees import Trees

SHORTLIST = 30
MAX_READ_BYTES = 3_000_000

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
    places: Sequence[Place]
    reader: Reader
    relevance: Scores  # of every file in the index
    numbers: list[int]  # of the files that were read; the rest follow this order
    readings: list[Reading]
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

    def shortlist(self, text: str) -> Shortlist:
        index = self.index
        clues = read_clues(text, index.form_lines)
        places = cited_places(clues.layout, self._trees)
        signals = index_signals(clues, places, index, self.relations)
        relevance = weigh(signals)
        best = np.argsort(-relevance, kind="stable")[:SHORTLIST]
        affordable = np.cumsum([index.files[number].size for number in best]) <= MAX_READ_BYTES
        numbers = best[affordable].tolist()

        reader = Reader(clues, index)
        contents = self._repository.blobs(index.files[number].blob for number in numbers)
        readings = [reader.read(read_text(content)) for content in contents]
        signals = {name: values[numbers] for name, values in signals.items()}
        signals |= reading_signals(readings, reader, index.of_kind(Kind.SOURCE)[numbers])
        return Shortlist(clues, places, reader, relevance, numbers, readings, signals)
