"""An issue as the numbers that the models weigh. A feature's first word is its group."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from repacket_packets.prose import own_words
from repacket_packets.stall_text._concepts import Concept, concepts_in
from repacket_packets.stall_text._words import stems

Features = dict[str, float]

# A report says what is wrong near its start; what follows is diagnosis and system details.
_MOST_CHARACTERS = 4_000
_MOST_WORDS = 220
_USUAL_WORDS = 70
_MOST_TITLE_WORDS = 40
# Words are many and each is rare, so together they get a fixed share of the say.
_WORDS_NORM = 3.2
_FEWEST_WORDS = 25
# These tell who wrote a text, not what it says.
_STYLE_WORDS = frozenset(
    stems("""
    . , a an and are as at be but by for from had has have i in is me my of on or our so that the
    there this to was we were what when which with you""")
)
_ASKS_FOR_SOMETHING = re.compile(
    r"\W{0,3}(?:add|support|allow|let(?! me)|make|show|expose|provide|introduce|implement|document"
    r"|rename|remove|move|refactor|clarify|improve|enable|notify|warn|bump|feat|feature|proposal|rfc"
    r"|idea|enhancement|suggestion|docs|chore|how|(?:request|test|question)(?=[:(\]]))\b",
    re.I,
)
_FENCE = re.compile(r"^(```|~~~).*?(?:^\1|\Z)", re.M | re.S)
_CHECKBOX = re.compile(r"\[[ xX]\] ")
_SYSTEM_DETAIL = re.compile(
    r"(?:[\w ]{0,20}\b(?:version|commit|os|operating system|platform|terminal|shell|environment"
    r"|auth)\b[\w /]{0,12})(?:: .{0,40})?",
    re.I,
)
_EXPECTATION = re.compile(r"(?:expected|what (?:should|did you expect))[\w ]{0,25}\W{0,3}", re.I)
_PARTS_OF_THE_PRODUCT = ("display", "input", "setup", "guard", "upkeep")
_NAMES_OF_AN_AGENT = ("product", "maybe_product", "agent", "model", "session")
_STUCK = ("stuck_in_loop", "stall", "loop")


def title_and_blocks(title: str, body: str) -> tuple[str, list[str]]:
    """The title, and what the author reports, less a form's routine answers."""
    if len(body) > _MOST_CHARACTERS:
        body = _FENCE.sub("", body)[:_MOST_CHARACTERS]
    if not title.strip():
        body = body.lstrip("\ufeff\r\n").replace("\n", "\n\n", 1)
    blocks = own_words(body)
    if not title.strip() and blocks:
        title = blocks.pop(0)
    return title[:_MOST_CHARACTERS], [
        block
        for previous, block in pairwise(["", *blocks])
        if not (
            _CHECKBOX.match(block)
            or _SYSTEM_DETAIL.fullmatch(block)
            or _EXPECTATION.fullmatch(previous)
        )
    ]


def features(title: str, blocks: list[str]) -> Features:
    """Words, concepts, and what each symptom is said of."""
    title_words = stems(title)
    words = [*title_words, ".", *stems(" . ".join(blocks))][:_MOST_WORDS]
    distinct = dict.fromkeys(f"word {word}" for word in words if word not in _STYLE_WORDS)
    found = dict.fromkeys(distinct, _WORDS_NORM / max(len(distinct), _FEWEST_WORDS) ** 0.5)

    sequence = list(concepts_in(words))
    concepts = dict.fromkeys(sequence)
    groups = Counter(group for group, _ in concepts)
    # Any long text has an "again" and a "nothing" somewhere, so each counts for less there.
    share = min(1.0, _USUAL_WORDS / len(words)) ** 0.5
    for group, name in concepts:
        found[f"{group} {name}"] = 0.8 * share
    for group, count in groups.items():
        found[f"{group} count"] = count**0.5 * share
    for claim, count in Counter(_claims(sequence)).items():
        found[claim] = count**0.5 / 2 * share
    in_title = list(concepts_in(title_words[:_MOST_TITLE_WORDS]))
    found.update((f"{claim} in title", 0.8) for claim in _claims(in_title))
    for group, name in in_title:
        found[f"{group} in title"] = 0.8
        found[f"{group} {name} in title"] = 0.4

    if _ASKS_FOR_SOMETHING.match(title):
        found["other_matter asked for in title"] = 1.5
    if _retells_a_step(words):
        found["symptom retold"] = 0.6 * share**2
    if "elsewhere" not in groups and any(name in _NAMES_OF_AN_AGENT for _, name in concepts):
        found["agent and no other"] = 1.0
    if "symptom" in groups and not groups.keys() & {"healthy", "other_matter"}:
        found["symptom and no other"] = 1.0
    return found


def _claims(sequence: list[Concept]) -> Iterator[str]:
    """A stuck agent and a stuck progress bar differ in what was named before the symptom."""
    subject = "nothing"
    for group, name in sequence:
        if group == "agent" and name != "vocabulary":
            subject = "session" if name == "session" else "agent"
        elif group == "elsewhere":
            subject = group
        elif name in _PARTS_OF_THE_PRODUCT:
            subject = "product"
        elif name in _STUCK:
            yield f"claim stuck of {subject}"
        elif group in ("symptom", "healthy", "work"):
            yield f"claim {group} of {subject}"


def _retells_a_step(words: list[str]) -> bool:
    """A loop is often told by example: it runs the tests, reads the log and runs the tests."""
    for sentence in " ".join(words).split(" . "):
        pairs = [pair for pair in pairwise(sentence.split()) if len(pair[0]) + len(pair[1]) > 6]
        if len(set(pairs)) < len(pairs):
            return True
    return False
