"""The phrases of concepts.toml, found in a text with regard to "not" and "should"."""

import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import product
from typing import NamedTuple

from repacket_packets.stall_text.words import stems

_NEGATIONS = frozenset(stems("not no never without neither nor none zero nothing yet instead"))
_NEGATION_REACH = 4
# What follows one of these in a sentence has not happened.
_SUPPOSITIONS = frozenset(stems("should would may might please ought"))
_CLAUSE_ENDS = frozenset(stems(". , and but so"))


class Concept(NamedTuple):
    group: str
    name: str


@cache
def phrases() -> dict[tuple[str, ...], Concept]:
    """The concept of each phrase, by its stems."""
    groups = tomllib.loads(files(__package__).joinpath("concepts.toml").read_text("utf-8"))
    return {
        tuple(stems(" ".join(words))): Concept(group, name)
        for group, concepts in groups.items()
        for name, listed in concepts.items()
        for phrase in listed.split(",")
        for words in product(*(word.split("/") for word in phrase.split()))
    }


@cache
def _phrase_lengths() -> dict[str, list[int]]:
    """For each stem, the lengths of the phrases that start with it, longest first."""
    lengths: dict[str, set[int]] = {}
    for phrase in phrases():
        lengths.setdefault(phrase[0], set()).add(len(phrase))
    return {stem: sorted(found, reverse=True) for stem, found in lengths.items()}


def concepts_in(words: list[str]) -> Iterator[Concept]:
    """Each concept that the stems express, in order."""
    concept_of, lengths = phrases(), _phrase_lengths()
    supposed = False
    negated_until = phrase_end = 0
    for at, word in enumerate(words):
        for length in lengths.get(word, ()) if at >= phrase_end else ():
            if concept := concept_of.get(tuple(words[at : at + length])):
                if concept.name in ("request", "false_alarm"):
                    supposed = True
                elif supposed and concept.group in ("symptom", "work", "healthy"):
                    concept = Concept("supposed", concept.group)
                yield _negated(concept) if at < negated_until else concept
                phrase_end = at + length
                break
        if word in _CLAUSE_ENDS:
            negated_until = 0
            supposed = supposed and word != "."
        elif word in _NEGATIONS and phrase_end <= at + 1:
            negated_until = at + 1 + _NEGATION_REACH
        elif word in _SUPPOSITIONS:
            supposed = True


def _negated(concept: Concept) -> Concept:
    if concept.group == "work" or concept.name in ("machinery", "ending"):
        return Concept("symptom", f"no_{concept.name}")
    if concept.name == "finished":
        return Concept("symptom", "no_finish")
    if concept.name in ("stall", "loop", "stuck_in_loop", "freeze"):
        return Concept("healthy", "no_stall")
    if concept.name in ("waits", "retries", "crash", "fine", "display", "slow"):
        return Concept("topic", f"no_{concept.name}")
    return concept
