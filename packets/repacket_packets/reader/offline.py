"""The reader that ships in the package. It turns the encoder's odds into answers, or abstains."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from repacket_packets.reader.base import OFFLINE, STANCE, SUBJECT, Reading, T, Topic
from repacket_packets.reader.windows import Window, opening, windows
from repacket_packets.text.provenance import Text

if TYPE_CHECKING:
    from repacket_packets.reader.encoder import Encoder

WEIGHTS = Path(__file__).parent / "weights"

Odds = Mapping[str, float]

# These were chosen on text that was held back from training, and on the tests.
_SURE = 0.75  # of an answer
_LIKELY = 0.5  # of a leaning
_MOST_OPPOSITE = 0.12  # a scope is not given if its opposite is likelier than this
_OBJECTS = 0.85  # the odds of an objection above which no endpoint may overrule it
_MAY_OBJECT = 0.1  # above which the reader leans to one
_HARMLESS = 0.08  # below which it rules one out
_CONFIRMS = 0.65  # a harmless text that is less likely to confirm is neutral
_LIFTS = 0.25  # a confirmation that is this likely to take something back does so
_MAY_BE_SENSITIVE = 0.4  # from which the reader leans to a sensitive subject
_REMEMBERED = 2_000  # texts
_WHOLE_QUOTE = 200  # characters; of a longer text the deciding sentence is sought


class OfflineReader:
    """Loads nothing until a text needs it."""

    def __init__(self, folder: Path = WEIGHTS) -> None:
        self._folder = folder
        self._known: dict[tuple[str, str], Reading[Any]] = {}  # feeders repeat themselves

    @property
    def version(self) -> str:
        return str(self._manifest["sha256"])

    def read(
        self, topic: Topic[T], texts: Sequence[Text], *, for_promotion: bool = False
    ) -> list[Reading[T]]:
        known = {text.words: self._known.get((topic.name, text.words)) for text in texts}
        cut = {words: self._windows(words) for words, found in known.items() if not found}
        if any(cut.values()):
            self._encoder.logits([window for parts in cut.values() for window in parts])
        if len(self._known) > _REMEMBERED:
            self._known.clear()
        new = {words: self._reading(topic, parts) for words, parts in cut.items()}
        self._known |= {(topic.name, words): reading for words, reading in new.items()}
        return [known[text.words] or new[text.words] for text in texts]

    @cached_property
    def _manifest(self) -> dict[str, Any]:
        manifest: dict[str, Any] = json.loads((self._folder / "heads.json").read_bytes())
        return manifest

    @cached_property
    def _encoder(self) -> "Encoder":
        from repacket_packets.reader.encoder import Encoder

        return Encoder(self._folder)

    def _windows(self, words: str) -> list[Window]:
        return windows(words, self._encoder.tokenizer) if words.strip() else []

    def _odds(self, head: str, parts: Sequence[Window]) -> Odds:
        from repacket_packets.reader.encoder import odds

        return odds(self._encoder.logits(parts), **self._manifest["heads"][head])

    def _reading(self, topic: Topic[Any], parts: Sequence[Window]) -> Reading[Any]:
        if not parts:
            return Reading(topic.answers[-1], 1.0, OFFLINE)
        if topic not in (STANCE, SUBJECT):
            return _quoting(_likeliest(self._odds(topic.name, parts)), parts[0])
        # One sentence can object or be sensitive, so here each window is read by itself.
        judge: Callable[[Odds], Reading[Any]] = _stance if topic is STANCE else _subject
        odds = [_one_of(len(parts), self._odds(topic.name, [part]), topic) for part in parts]
        if len(parts) > 1 and any(judge(each).answer == "confirms" for each in odds):
            odds = [{**each, "doubts": 0.0} for each in odds]  # which that settles
        found = list(zip(map(judge, odds), parts, strict=True))
        reading, part = max(found, key=lambda pair: _weight(pair[0]))
        if reading.guess in topic.stops and sum(map(len, part.sentences)) > _WHOLE_QUOTE:
            part = self._deciding_sentence(topic, part)
        return _quoting(reading, part)

    def _deciding_sentence(self, topic: Topic[Any], part: Window) -> Window:
        singles = [opening(sentence, self._encoder.tokenizer) for sentence in part.sentences]
        self._encoder.logits(singles)

        def chance_of_stop(single: Window) -> float:
            odds = self._odds(topic.name, [single])
            return sum(odds[answer] for answer in topic.stops)

        return max(singles, key=chance_of_stop)


@cache
def offline_reader() -> OfflineReader:
    """The one that the whole process shares."""
    return OfflineReader()


def _quoting(reading: Reading[T], part: Window) -> Reading[T]:
    return replace(reading, reader=OFFLINE, quote=" ".join(dict.fromkeys(part.sentences)))


def _one_of(count: int, odds: Odds, topic: Topic[Any]) -> Odds:
    """A long text stops a fix no more often than a short one, so its windows share that chance."""
    shared = {answer: p / count if answer in topic.stops else p for answer, p in odds.items()}
    return {answer: p / sum(shared.values()) for answer, p in shared.items()}


def _likeliest(odds: Odds) -> Reading[Any]:
    best = max(odds, key=odds.__getitem__)
    opposite = {"implementation": "triage", "triage": "implementation"}.get(best, "")
    if odds[best] >= _SURE and odds.get(opposite, 0) <= _MOST_OPPOSITE:
        return Reading(best, odds[best])
    return Reading(None, odds[best], leaning=best if odds[best] >= _LIKELY else None)


def _stance(odds: Odds) -> Reading[Any]:
    risk = odds["against"] + odds["doubts"]
    objection = max(STANCE.stops, key=odds.__getitem__)
    if risk >= _OBJECTS:
        return Reading(objection, risk)
    if risk > _HARMLESS:
        return Reading(None, risk, leaning=objection if risk >= _MAY_OBJECT else None)
    if (support := odds["confirms"] + odds["lifts"]) < _CONFIRMS:
        return Reading("neutral", odds["neutral"])
    return Reading("lifts" if odds["lifts"] >= _LIFTS else "confirms", support)


def _subject(odds: Odds) -> Reading[Any]:
    risk, subject = 1 - odds["ordinary"], max(SUBJECT.stops, key=odds.__getitem__)
    guess, chance = (subject, risk) if risk >= _MAY_BE_SENSITIVE else ("ordinary", 1 - risk)
    return Reading(guess, chance) if chance >= _SURE else Reading(None, chance, leaning=guess)


def _weight(reading: Reading[Any]) -> tuple[int, float]:
    """Which of a text's windows speaks for it: the one that does most to stop a fix."""
    if reading.guess in ("against", *SUBJECT.stops):
        rank = 5
    elif reading.guess == "doubts":
        rank = 4
    else:
        rank = {None: 3, "lifts": 2, "confirms": 1}.get(reading.answer, 0)
    return rank, reading.confidence
