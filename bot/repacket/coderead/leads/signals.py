"""Measures of how well each file fits an issue. `ranking` weighs them."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from repacket.coderead.leads.clues import Clues
from repacket.coderead.leads.index import Index, Scores
from repacket.coderead.leads.kinds import Kind
from repacket.coderead.leads.passages import Reader, Reading, head_score, passage_score
from repacket.coderead.leads.places import Place
from repacket.coderead.leads.related import Relations
from repacket.coderead.leads.words import fold

Signals = dict[str, Scores]


def index_signals(
    clues: Clues, places: Sequence[Place], index: Index, relations: Relations
) -> Signals:
    """For every file, what the index alone can tell."""
    files = index.files
    kinds = np.array([file.kind for file in files])
    source = kinds == Kind.SOURCE
    signals = {}
    for name, field in index.fields.items():
        for part in ("title", "prose", "code"):
            signals[f"{name}_{part}"] = _relative(field.scores(getattr(clues, part)), source)
        signals[f"{name}_all"] = _relative(field.scores(clues.terms), source)
    signals |= _name_signals(clues, index, relations)
    signals |= _place_signals(places, index)
    tests = _relative(signals["text_all"] + signals["text_title"], kinds == Kind.TEST)
    signals["tested"] = _array(
        [tests[relations.namesakes(n)].max(initial=0) ** 3 for n in range(len(files))]
    )
    signals["size"] = np.log(_array([file.size for file in files]).clip(500, 100_000) / 500) / 5
    signals["commits"] = _relative(np.log1p(_array([file.commits for file in files])), source)
    signals["recent"] = _relative(np.log1p(_array([file.recent_commits for file in files])), source)
    signals["secondary"] = _array(~source)
    return signals


def _name_signals(clues: Clues, index: Index, relations: Relations) -> Signals:
    """Files that define what the issue names, or that are named in it."""
    count = len(index.files)
    signals = {
        name: np.zeros(count, np.float32)
        for name in ("defines_title", "defines_prose", "defines_code", "uses")
    }
    rarity = index.fields["text"].rarity
    for folded, name in clues.names.items():
        part = (
            "title"
            if folded in clues.title_names
            else "prose"
            if folded in clues.prose_names
            else "code"
        )
        definers, users = index.defining(name), index.using(name)
        if len(definers) and len(users):
            signals[f"defines_{part}"][definers] += (
                np.log((count + 1) / len(users)) / np.log(count + 1) / len(definers) ** 0.5
            )
        users = [u for u in users if index.files[u].kind is Kind.SOURCE] if len(users) < 60 else []
        if users and part != "code":
            signals["uses"][users] += 1 / len(users)
    signals = {name: np.log1p(values) for name, values in signals.items()}
    namesakes = Counter(
        s for s, f in zip(relations.subjects, index.files, strict=True) if f.kind is Kind.SOURCE
    )
    title = clues.title_names | set(clues.title)
    signals["named_title"] = _array(
        [(s in title) / max(namesakes[s], 1) ** 0.5 for s in relations.subjects]
    )
    signals["named"] = _array(
        [(s in clues.names) / max(namesakes[s], 1) ** 0.5 for s in relations.subjects]
    )
    pairs = {chain[n : n + 2] for chain in clues.dotted for n in range(len(chain) - 1)}
    signals["module"] = _array(
        [
            (fold(("/" + file.path).split("/")[-2]), name) in pairs
            for file, name in zip(index.files, relations.subjects, strict=True)
        ]
    )
    return signals


def _place_signals(places: Sequence[Place], index: Index) -> Signals:
    signals = {
        name: np.zeros(len(index.files), np.float32) for name in ("cited", "traced", "raised")
    }
    for place in places:
        if (number := index.numbers.get(place.path)) is not None:
            name = "traced" if place.nearness else "cited"
            signals[name][number] = max(signals[name][number], place.share)
            signals["raised"][number] = max(signals["raised"][number], place.share * place.nearness)
    return signals


def reading_signals(readings: Sequence[Reading], reader: Reader, source: Scores) -> Signals:
    """For the few files that were read closely, what their best passages tell."""
    signals = {}
    for part, weights in {"all": reader.weights, "title": reader.title_weights}.items():
        for name, score in {"passage": passage_score, "head": head_score}.items():
            best = [max(score(p, weights) for p in reading.passages) for reading in readings]
            signals[f"{name}_{part}"] = _relative(_array(best), source)
    holders = Counter(phrase for reading in readings for phrase in reading.messages)
    shared = [
        sum(1 / holders[phrase] for phrase in sorted(reading.messages)) for reading in readings
    ]
    signals["message"] = np.log1p(_array(shared).clip(0, 10))
    return signals


def _relative(scores: Scores, among: Scores) -> Scores:
    """Scores as shares of the best among some files, so that issues of any length compare."""
    best = scores[among].max(initial=0) or scores.max(initial=0) or 1
    return np.minimum(scores / best, 1)


def _array(values: object) -> Scores:
    return np.asarray(values, np.float32)
