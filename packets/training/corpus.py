"""The labelled text, and the examples that one pass of training draws from it."""

import random
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from repacket_packets.reader.base import REQUEST, SCOPE, STANCE, SUBJECT
from repacket_packets.reader.windows import sentences_of

DATA = Path(__file__).parent / "data"

HEADS = {topic.name: topic.answers for topic in (SCOPE, STANCE, SUBJECT, REQUEST)}
# What nearly all of one question's text would answer to another, which costs nothing to learn.
_IMPLIED = {
    "scope": {"stance": ("neutral", "confirms"), "sensitive": ("ordinary",)},
    "stance": {"sensitive": ("ordinary",)},
    "blocker": {"sensitive": ("ordinary",)},
    "sensitive": {"stance": ("neutral", "confirms")},
}
_IMPLIED_WEIGHT = 0.15
# Short, tidy text is plentiful and easy, so a pass draws only a share of it. No line of the files
# that are named here is held back.
_SHARES = {"singles": 0.25, "bans": 0.3, "short-lists": 0.6, "issues": 0.35}
_SHARES |= dict.fromkeys(
    ("agents", "asides", "errors", "gates", "packets", "real", "reliance", "reviews", "terse"), 1.0
)
_HELD_BACK = 14  # one run of lines in so many; runs keep minimal pairs together
_RUN = 12


@dataclass(frozen=True)
class Example:
    question: str
    labels: tuple[str, ...]  # any of these is right
    text: str
    source: str  # the file's name

    def targets(self) -> Iterator[tuple[str, tuple[str, ...], float]]:
        """Each head that learns from this example, its right answers, and their weight."""
        yield self.question, self.labels, 1.0
        for head, labels in _IMPLIED[self.question].items():
            yield head, labels, _IMPLIED_WEIGHT


def load(folders: Sequence[Path]) -> tuple[list[Example], list[Example]]:
    """The examples to train on, and those held back for calibration."""
    training: list[Example] = []
    calibration: list[Example] = []
    for path in (path for folder in folders for path in sorted(folder.glob("*/*.txt"))):
        for number, example in enumerate(examples_in(path, path.parent.name)):
            run = zlib.crc32(f"{path.parent.name}/{path.name}:{number // _RUN}".encode())
            held = path.stem == "calibration" or (not run % _HELD_BACK and path.stem not in _SHARES)
            (calibration if held else training).append(example)
    return training, calibration


def examples_in(path: Path, question: str) -> Iterator[Example]:
    known = set(HEADS[question])
    for number, line in enumerate(path.read_text("utf-8").split("\n"), 1):
        if line.strip() and not line.startswith("#"):
            label, _, text = line.partition(" | ")
            if not text.strip() or not known.issuperset(label.split()):
                raise ValueError(f"{path}:{number} is not `label | text`, with a known label")
            yield Example(question, tuple(label.split()), text.replace("\\n", "\n"), path.stem)


def one_pass(examples: Sequence[Example], chance: random.Random) -> list[Example]:
    """Every example or a share of them, and some more that are made by cutting and joining."""
    drawn = [each for each in examples if chance.random() < _SHARES.get(each.source, 1.0)]

    def of(question: str, label: str) -> list[Example]:
        return [each for each in drawn if (each.question, each.labels) == (question, (label,))]

    def joined(main: Example, others: Sequence[Example]) -> Example:
        aside = chance.choice(sentences_of(chance.choice(others).text))
        return replace(main, text="\n".join(chance.sample([main.text, aside], 2)))

    def one_sentence(whole: Example) -> Example:
        return replace(whole, text=chance.choice(sentences_of(whole.text)))

    neutral, confirming = of("stance", "neutral"), of("stance", "confirms")
    ordinary, changes = of("sensitive", "ordinary"), of("scope", "implementation")
    bans = [each for each in examples if each.source == "bans"]
    made = []
    for each in drawn:
        dice = chance.random()
        if each.question == "stance" and dice < 0.2:
            is_objection = each.labels == ("against",)
            each = joined(each, confirming if is_objection and dice < 0.07 else neutral)
        elif each.question == "sensitive" and dice < 0.2:
            each = joined(each, ordinary)
        elif each.question == "scope" and each.source != "singles":
            lines = each.text.split("\n")
            each = replace(each, text="\n".join(chance.sample(lines, len(lines))))
        made.append(each)
    # A long note is read in windows, so each part of a neutral one must be neutral too.
    made += map(one_sentence, chance.sample(neutral, len(neutral) // 4))
    short_changes = [each for each in changes if len(each.text) < 200]
    made += (
        replace(joined(each, bans), labels=("mixed",))
        for each in chance.sample(short_changes, len(bans) // 4)
    )
    return made
