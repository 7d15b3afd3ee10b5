"""An issue as the numbers that the models weigh. A feature's first word is its group."""

import re
from collections.abc import Iterator
from itertools import pairwise

from repacket_packets.stall_text.concepts import Concept, concepts_in
from repacket_packets.stall_text.words import stems
from repacket_packets.text.issue_form import told_in

Features = dict[str, float]

# A report says what is wrong near its start; what follows is diagnosis and system details.
_MOST_CHARACTERS = 4_000
_FENCE = re.compile(r"^(```|~~~).*?(?:^\1|\Z)", re.M | re.S)
_LINK = re.compile(r"https?://\S+")
_RUN_IN_HEADING = re.compile(r"(?<!\S)#{2,4} ([^#?]{1,40}\?)?")
_RUN_IN_BLOCK = re.compile(r"(?<!\S)(?:(```|\*\*[^*]{1,40}\*\*)|(?=- ))")
_MOST_WORDS = 110
_USUAL_WORDS = 70
_LEAD_WORDS = 35
_MOST_TITLE_WORDS = 40
# These tell who wrote a text, not what it says.
_STYLE_WORDS = frozenset(
    stems("""
    . , # a an and are as at be but by for from had has have i in is me my of on or our so that the
    there this to was we were what when which with you it its s been any do does if while could""")
)
_ASKS_FOR_SOMETHING = re.compile(
    r"\W{0,3}(?:add|support|allow|let(?! me)|make|show|expose|provide|introduce|implement|document"
    r"|rename|remove|move|refactor|clarify|improve|enable|notify|warn|bump|feat|feature|proposal|rfc"
    r"|idea|enhancement|suggestion|docs|chore|how|(?:request|test|question)(?=[:(\]]))\b",
    re.I,
)
_TAGGED_AS_REQUEST = re.compile(
    r"\W{0,3}(?:feat|feature(?: request)?|enhancement|proposal|rfc|perf|docs|refactor)[:(\]]", re.I
)
_PARTS_OF_THE_PRODUCT = (
    "display",
    "input",
    "setup",
    "guard",
    "upkeep",
    "shutdown",
    "serving",
    "web",
)
_STUCK = ("stuck_in_loop", "stall", "loop", "freeze")
_PLAIN_SYMPTOMS = {
    **dict.fromkeys(_STUCK, "stuck"),
    **dict.fromkeys(("endless", "looks_busy", "nudge"), "unending"),
    **dict.fromkeys(("no_finish", "no_advance"), "undone"),
    **dict.fromkeys(("stops", "midway"), "stopped"),
    **dict.fromkeys(("repeat", "same_call"), "repeating"),
    **dict.fromkeys(("waits", "long_time"), "waiting"),
}
_ADVERBS = ("often", "keeps", "endless", "silent")
_AT_WORK = ("machinery", "activity", "agent", "model", "vocabulary", "compaction", "thought")


def title_and_blocks(title: str, body: str) -> tuple[str, list[str]]:
    """Return the title, and the paragraphs that tell what happened."""
    if title.strip() and "\n" not in body.strip():
        body = _with_line_breaks(body)
    if len(body) > _MOST_CHARACTERS:
        body = _FENCE.sub("", body)[:_MOST_CHARACTERS]
    if not title.strip():
        body = body.lstrip("\ufeff\r\n").replace("\n", "\n\n", 1)
    blocks = [_LINK.sub("", block).replace("\n", " ") for block in told_in(body) if block]
    if not title.strip() and blocks:
        title = blocks.pop(0)
    return title[:_MOST_CHARACTERS], blocks


def _with_line_breaks(body: str) -> str:
    """A form that was exported on one line would otherwise be read as one long heading."""
    if not body.lstrip().startswith(("##", "**")):
        return body
    return _RUN_IN_BLOCK.sub(r"\n\1\n", _RUN_IN_HEADING.sub(r"\n### \1\n", body))


def _weighed_by_place(words: list[str]) -> tuple[dict[Concept, float], Features]:
    """Any long text has an "again" and a "nothing" somewhere, so later sentences count for less."""
    concepts: dict[Concept, float] = {}
    claims: dict[str, float] = {}
    read = 0
    for sentence in _sentences(words):
        share = min(1.0, _LEAD_WORDS / max(read, 1))
        said = list(concepts_in(sentence))
        for concept in said:
            concepts.setdefault(concept, share)
        for claim in _settings(said):
            claims.setdefault(claim, share)
        read += len(sentence)
    return concepts, claims


def features_of(title: str, blocks: list[str]) -> Features:
    """Words, concepts, and what each symptom is said of."""
    title_words = stems(title)
    all_words = [*title_words, ".", *stems(" . ".join(blocks))]
    words = all_words[:_MOST_WORDS]
    found = _wording(title_words[:_MOST_TITLE_WORDS], words)

    concepts, claims = _weighed_by_place(words)
    found.update(claims)
    groups: dict[str, float] = {}
    for (group, name), share in concepts.items():
        found[f"{group} {name}"] = 0.8 * share
        groups[group] = groups.get(group, 0) + share**2
    share = min(1.0, _USUAL_WORDS / len(words)) ** 0.5
    found |= {f"{group} count": count**0.5 * share for group, count in groups.items()}
    in_title = list(concepts_in(title_words[:_MOST_TITLE_WORDS]))
    found.update((f"{claim} in title", 1.0) for claim in _settings(in_title))
    for group, name in in_title:
        found[f"{group} in title"] = 0.8
        found[f"{group} {name} in title"] = 0.6
    if not any(name in _PLAIN_SYMPTOMS for _, name in concepts):
        found["other_matter nothing plain"] = 1.0
    # Someone who writes at length about a stall says so in the title.
    if not any(name in _PLAIN_SYMPTOMS for _, name in in_title):
        found["other_matter long, and nothing plain in title"] = max(
            0, 1 - _USUAL_WORDS / len(all_words)
        )

    if _ASKS_FOR_SOMETHING.match(title):
        found["other_matter asked for in title"] = 1.5
    if _TAGGED_AS_REQUEST.match(title):
        found["other_matter tagged as a request"] = 1.0
    return found


def _wording(title: list[str], words: list[str]) -> Features:
    """Words are many and each is rare, so each kind gets a fixed share of the say."""
    pairs = [f"pair {a} {b}" for a, b in pairwise(words) if a not in ".," and b not in ".,"]
    return (
        _sharing(3.2, [f"word {word}" for word in words if word not in _STYLE_WORDS], fewest=25)
        | _sharing(2.0, [f"title {word}" for word in title if word not in _STYLE_WORDS], fewest=6)
        | _sharing(3.0, pairs, fewest=25)
    )


def _sharing(norm: float, names: list[str], fewest: int) -> Features:
    return dict.fromkeys(names, norm / max(len(set(names)), fewest) ** 0.5)


def _sentences(words: list[str]) -> list[list[str]]:
    return [sentence.split() for sentence in " ".join(words).split(" . ")]


def _settings(sentence: list[Concept]) -> Iterator[str]:
    """A hang during a tool call and a hang at start-up differ in what the sentence also names."""
    names = {name for _, name in sentence}
    kinds = sorted({_PLAIN_SYMPTOMS[name] for name in names & _PLAIN_SYMPTOMS.keys()})
    at_work = not names.isdisjoint(_AT_WORK)
    in_product = not names.isdisjoint(_PARTS_OF_THE_PRODUCT)
    for kind in kinds:
        if at_work:
            yield f"symptom {kind} at work"
        if in_product:
            yield f"other_matter {kind} in the product"
        else:
            yield f"symptom {kind} alone"
    for before, after in pairwise(name for _, name in sentence if name not in _ADVERBS):
        if after in _STUCK and before in (*_AT_WORK, "session"):
            yield "symptom of the work itself"
        elif before in _STUCK and after in _AT_WORK:
            yield "symptom on the work itself"
    if len(kinds) > 1 and not in_product:
        yield "symptom of two kinds"
