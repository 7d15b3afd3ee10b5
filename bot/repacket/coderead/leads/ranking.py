"""Orders files in two rounds: all of them by the index, then the best by a close reading."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from repacket.coderead.git import Repository, decode
from repacket.coderead.leads.clues import Clues
from repacket.coderead.leads.index import Index, Scores
from repacket.coderead.leads.passages import Reader, Reading
from repacket.coderead.leads.places import Place
from repacket.coderead.leads.related import Relations
from repacket.coderead.leads.signals import Signals, index_signals, reading_signals

SHORTLIST = 30

WEIGHTS = {
    "text_all": 4,
    "text_title": 2,
    "definitions_title": 1,
    "path_title": 1,
    "path_all": 1,
    "history_title": 1,
    "history_all": 1,
    "defines_title": 1,
    "defines_prose": 1,
    "cited": 2,
    "traced": 1,
    "secondary": -4,
    "passage_all": 2,
    "message": 1,
    "named_title": 1,
}


@dataclass(frozen=True)
class Shortlist:
    numbers: list[int]
    readings: list[Reading]
    signals: Signals
    relevance: Scores  # of every file in the index


def weigh(signals: Signals) -> Scores:
    return np.sum([WEIGHTS.get(name, 0) * values for name, values in signals.items()], axis=0)


def shortlist(
    clues: Clues,
    places: Sequence[Place],
    reader: Reader,
    index: Index,
    relations: Relations,
    repository: Repository,
) -> Shortlist:
    signals = index_signals(clues, places, index, relations)
    relevance = weigh(signals)
    numbers = np.argsort(-relevance, kind="stable")[:SHORTLIST].tolist()
    contents = repository.blobs(index.files[number].blob for number in numbers)
    readings = [reader.read(decode(content).removeprefix("\ufeff")) for content in contents]
    signals = {name: values[numbers] for name, values in signals.items()}
    signals |= reading_signals(readings, reader, signals["secondary"] == 0)
    return Shortlist(numbers, readings, signals, relevance)
