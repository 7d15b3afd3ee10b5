"""Decide whether lines in a later file are the cited lines, or only look like them."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from repacket.coderead.hunks import Hunk, carry, touches
from repacket.coderead.source import Source, weight

CONTEXT = 8  # lines on each side that may vouch for a match
TELLING = 12  # the weight of a line that is more than `else:` or `return None`
CONVINCING = 40  # the weight of matching text that is no coincidence
SIMILAR = 0.7  # of a line and its edited self
_MAX_TWINS = 200
_MAX_COMPARED = 300


class Likeness(NamedTuple):
    """Ordered: the same enclosing blocks count for more than the same neighbours."""

    shared_blocks: int
    text: int


def likeness(old: Source, span: range, new: Source, start: int) -> Likeness:
    """How far the surroundings agree, given that the lines themselves do."""
    text = sum(map(weight, old.lines[span.start : span.stop][:50]))
    for step, here, there in ((-1, span.start - 1, start - 1), (1, span.stop, start + len(span))):
        for _ in range(CONTEXT):
            inside = 0 <= here < len(old.lines) and 0 <= there < len(new.lines)
            if not inside or old.lines[here] != new.lines[there]:
                break
            text += weight(old.lines[here])
            here, there = here + step, there + step
    shared = set(old.scope(span.start)) & set(new.scope(start))
    return Likeness(len(shared), text)


def kept_in_place(old: Source, span: range, new: Source, hunks: Sequence[Hunk]) -> int | None:
    """Where the diff puts the lines, if it leaves them alone and has not paired strangers."""
    start = carry(hunks, span).start
    if touches(hunks, span) or start >= len(new.lines):
        return None
    scope = old.scope(span.start)
    if scope != new.scope(start):
        return None
    return start if likeness(old, span, new, start).text >= (1 if scope else TELLING) else None


def copies(old: Source, span: range, new: Source, *, needed: int) -> list[tuple[Likeness, int]]:
    """Where the same lines stand in `new`, less those that a twin in `old` accounts for."""
    lines = old.lines[span.start : span.stop]
    starts, twins = new.occurrences(lines), old.occurrences(lines)
    if len(starts) > _MAX_TWINS or len(twins) > _MAX_TWINS:
        return []
    scored = sorted(((likeness(old, span, new, start), start) for start in starts), reverse=True)
    others = [range(twin, twin + len(span)) for twin in twins if twin != span.start]
    scope = old.scope(span.start)
    return [
        (score, start)
        for score, start in scored
        if score == scored[0][0]
        and score.text >= (TELLING if scope and scope == new.scope(start) else needed)
        and all(likeness(old, twin, new, start) < score for twin in others)
    ]


def edited_in_place(old: Source, span: range, new: Source, hunks: Sequence[Hunk]) -> range | None:
    """The lines at the cited place, if they are recognisably the cited ones after an edit."""
    region = carry(hunks, span)
    kept, total = [], 0
    budget = _MAX_COMPARED * 10
    for index in span[:_MAX_COMPARED]:
        line, one = old.lines[index], range(index, index + 1)
        total += weight(line)
        near = carry(hunks, one)
        if not weight(line) or len(near) > min(budget, _MAX_COMPARED):
            continue
        budget -= len(near)
        if (match := _most_similar(line, new, near)) is not None:
            kept.append((match, weight(line)))
    if not kept or sum(said for _, said in kept) < total / 3:
        return None
    first, last = min(kept)[0], max(kept)[0]
    # A hunk that runs past the span holds other code too.
    return region if len(region) <= 2 * len(span) + 2 and len(span) > 1 else range(first, last + 1)


def _most_similar(line: str, new: Source, among: range) -> int | None:
    matcher = SequenceMatcher(b=line[:200], autojunk=False)
    best, best_ratio = None, SIMILAR
    for index in among:
        matcher.set_seq1(new.lines[index][:200])
        if matcher.quick_ratio() > best_ratio and (ratio := matcher.ratio()) > best_ratio:
            best, best_ratio = index, ratio
    return best


def remnant(old: Source, span: range, new: Source) -> range | None:
    """Where most of the span's own lines stand close together, for code both moved and edited."""
    own = [line for line in old.lines[span.start : span.stop] if weight(line) >= TELLING]
    found = sorted(
        (new.positions[line][0], weight(line))
        for line in own
        if len(old.positions[line]) == 1 and len(new.positions.get(line, ())) == 1
    )
    middle = found[len(found) // 2][0] if found else 0
    near = [(index, said) for index, said in found if abs(index - middle) <= len(span) + CONTEXT]
    if sum(said for _, said in near) < max(CONVINCING, sum(map(weight, own)) / 2):
        return None
    return range(near[0][0], near[-1][0] + 1)


def rewritten(old: Source, span: range, new: Source, hunks: Sequence[Hunk]) -> range | None:
    """What stands in the lines' place, if that place is still there."""
    region = carry(hunks, span)
    if not any(map(weight, new.lines[region.start : region.stop][:_MAX_COMPARED])):
        return None
    scope = old.scope(span.start)
    same_size = len(region) <= 2 * len(span) + 2
    opens_block = len(span) > 1 and old.lines[span.start] in old.scope(span.start + 1)
    if opens_block and old.lines[span.start] not in new.positions:
        return None  # another function in the place of a deleted one
    return region if (scope in new.all_scopes if scope else same_size) else None
