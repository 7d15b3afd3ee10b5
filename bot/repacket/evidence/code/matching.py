"""Decide whether lines in a later file are the cited lines, or only look like them."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from repacket.evidence.code.history import Hunk, carry, touches
from repacket.evidence.code.source import SourceFile, block_name, defines, weight

CONTEXT = 8  # lines on each side that may vouch for a match
TELLING = 12  # the weight of a line that is more than `else:` or `return None`
CONVINCING = 40  # the weight of matching text that is no coincidence
SIMILAR = 0.7  # of a line and its edited self
_MAX_PAIRS = 2500  # of identical spans, old by new, that are compared
_MAX_COMPARED = 300
_SAMPLE = 40  # lines of a long span that stand for it
_COMMON = 1000  # occurrences of a line in one file


class Likeness(NamedTuple):
    """Ordered: the same enclosing blocks count for more than the same neighbours."""

    same_scope: bool
    shared_blocks: int
    neighbours: int  # the weight of the lines above and below that agree


class Copy(NamedTuple):
    likeness: Likeness
    start: int


def likeness(old: SourceFile, span: range, new: SourceFile, start: int) -> Likeness:
    """How far the surroundings agree, given that the lines themselves do."""
    agreed = set()
    for step, here, there in ((-1, span.start - 1, start - 1), (1, span.stop, start + len(span))):
        for _ in range(CONTEXT):
            inside = 0 <= here < len(old.lines) and 0 <= there < len(new.lines)
            if not inside or old.lines[here] != new.lines[there]:
                break
            agreed.add(old.lines[here])
            here, there = here + step, there + step
    then, now = old.scope(span.start), new.scope(start)
    return Likeness(then == now, len(set(then) & set(now)), sum(map(weight, agreed)))


def own_weight(source: SourceFile, span: range) -> int:
    return sum(map(weight, set(source.lines[span.start : span.stop][:_MAX_COMPARED])))


def is_commonplace(source: SourceFile, span: range) -> bool:
    """Whether the lines are too frequent, as in generated data, to be told from their twins."""
    return all(len(source.positions[source.lines[index]]) > _COMMON for index in span)


def kept_in_place(
    old: SourceFile, span: range, new: SourceFile, hunks: Sequence[Hunk]
) -> int | None:
    """Where the diff puts the lines, if it leaves them alone and has not paired strangers."""
    start = carry(hunks, span).start
    if touches(hunks, span) or start >= len(new.lines):
        return None
    score = likeness(old, span, new, start)
    if score.same_scope and score.neighbours >= TELLING:
        return start
    if is_commonplace(old, span):
        return None
    if score.same_scope and _is_alone(old, span, new):
        return start
    if not score.same_scope and (scope := old.scope(span.start)) and scope in new.blocks:
        return None
    # The block around them was edited, but the file has no other lines like them.
    lines = old.lines[span.start : span.stop]
    is_unique = len(old.occurrences(lines)) == len(new.occurrences(lines)) == 1
    support = own_weight(old, span) + score.neighbours + TELLING * score.shared_blocks
    return start if is_unique and support >= 2 * TELLING else None


def _is_alone(old: SourceFile, span: range, new: SourceFile) -> bool:
    """Whether the lines say something, and occur once in their block, both then and now."""
    lines, scope = old.lines[span.start : span.stop], old.scope(span.start)
    return own_weight(old, span) > 0 and all(
        sum(source.scope(start) == scope for start in source.occurrences(lines)) == 1
        for source in (old, new)
    )


def copies(old: SourceFile, span: range, new: SourceFile) -> list[Copy]:
    """Where the same lines stand in `new`, best first, less those that a twin accounts for."""
    lines = old.lines[span.start : span.stop]
    starts, twins = new.occurrences(lines), old.occurrences(lines)
    if len(starts) * len(twins) > _MAX_PAIRS:
        scope = old.scope(span.start)
        starts = [start for start in starts if new.scope(start) == scope]
        twins = [twin for twin in twins if old.scope(twin) == scope]
    if len(starts) * len(twins) > _MAX_PAIRS:
        return []
    others = [range(twin, twin + len(span)) for twin in twins if twin != span.start]
    found = (Copy(likeness(old, span, new, start), start) for start in starts)
    return sorted(
        (c for c in found if all(likeness(old, o, new, c.start) < c.likeness for o in others)),
        reverse=True,
    )


def heirs_in_file(
    old: SourceFile, span: range, new: SourceFile, hunks: Sequence[Hunk]
) -> list[Copy]:
    """The copies in the lines' own file that have the best claim: more than one is a tie."""
    own, found = own_weight(old, span), copies(old, span, new)
    by_diff = None if touches(hunks, span) else carry(hunks, span).start
    owner = old.owner(span.start)
    if len(old.occurrences(old.lines[span.start : span.stop])) > 1:  # lines that many blocks have
        found = [c for c in found if new.owner(c.start) == owner]
    if in_scope := [copy for copy in found if copy.likeness.same_scope]:
        depth = len(set(old.scope(span.start)))
        if nested := [c for c in found if c.start == by_diff and c.likeness[:2] == (False, depth)]:
            return in_scope + nested  # wrapped in a new block, with a copy in their old place
        if _is_alone(old, span, new):
            return in_scope
        most = in_scope[0].likeness.neighbours
        return [copy for copy in in_scope if copy.likeness.neighbours == most >= TELLING]
    found = [copy for copy in found if own + copy.likeness.neighbours >= CONVINCING]
    # With the block gone or renamed, a neighbour more or less does not choose between copies.
    return [
        copy
        for copy in found
        if copy.likeness.shared_blocks == found[0].likeness.shared_blocks
        or copy.likeness.neighbours > found[0].likeness.neighbours
        or copy.start == by_diff
    ]


def is_heir_elsewhere(old: SourceFile, span: range, score: Likeness) -> bool:
    """Whether a copy in another file is the cited code, where one line alike is no proof."""
    own = own_weight(old, span)
    if score.same_scope and (old.scope(span.start) or defines(old.lines[span.start])):
        return own + score.neighbours >= 10
    return own + score.neighbours >= CONVINCING


def edited_in_place(
    old: SourceFile, span: range, new: SourceFile, hunks: Sequence[Hunk]
) -> range | None:
    """The lines at the cited place, if they are recognisably the cited ones after an edit."""
    region, scope = carry(hunks, span), old.scope(span.start)
    block = new.blocks.get(scope) if scope else None
    # If their block has moved, the diff has lost it: look in the block itself.
    moved_block = (
        block if block and region.start not in range(block.start, block.stop + 1) else None
    )
    kept, total = [], 0
    budget = _MAX_COMPARED * 2
    for index in span[:: len(span) // _SAMPLE + 1]:
        line, one = old.lines[index], range(index, index + 1)
        total += weight(line)
        near = moved_block or carry(hunks, one)
        if not weight(line) or len(near) > min(budget, _MAX_COMPARED):
            continue
        budget -= len(near)
        if (match := _most_similar(line, new, near)) is not None:
            kept.append((match, weight(line)))
    if not kept or sum(said for _, said in kept) < total / 3:
        return None
    first, last = min(kept)[0], max(kept)[0]
    # A hunk that runs past the span holds other code too.
    fits = not moved_block and len(span) > 1 and len(region) <= 2 * len(span) + 2
    return region if fits else range(first, last + 1)


def _most_similar(line: str, new: SourceFile, among: range) -> int | None:
    if len(among) == 1 and new.lines[among[0]] == line:
        return among[0]
    matcher = SequenceMatcher(b=line[:200], autojunk=False)
    best, best_ratio = None, SIMILAR
    for index in among:
        matcher.set_seq1(new.lines[index][:200])
        if matcher.quick_ratio() > best_ratio and (ratio := matcher.ratio()) > best_ratio:
            best, best_ratio = index, ratio
    return best


def remnant(old: SourceFile, span: range, new: SourceFile) -> range | None:
    """Where most of the span's own lines stand close together, for code both moved and edited."""
    own = [line for line in old.lines[span.start : span.stop] if weight(line) >= TELLING]
    found = sorted(
        (new.positions[line][0], line)
        for line in own
        if len(old.positions[line]) == 1 and len(new.positions.get(line, ())) == 1
    )
    middle = found[len(found) // 2][0] if found else 0
    near = [(index, line) for index, line in found if abs(index - middle) <= len(span) + CONTEXT]
    if sum(weight(line) for _, line in near) < max(CONVINCING, sum(map(weight, own)) / 2):
        return None
    (first, first_line), (last, last_line) = near[0], near[-1]
    above, below = (
        old.positions[first_line][0] - span.start,
        span.stop - old.positions[last_line][0],
    )
    return range(max(first - above, 0), min(last + below, len(new.lines)))


def rewritten(old: SourceFile, span: range, new: SourceFile, hunks: Sequence[Hunk]) -> range | None:
    """What stands in the lines' place, if that place is still there."""
    region = carry(hunks, span)
    if not any(map(weight, new.lines[region.start : region.stop][:_MAX_COMPARED])):
        return None
    scope = old.scope(span.start)
    same_size = len(region) <= 2 * len(span) + 2
    first = old.lines[span.start]
    if len(span) > 1 and defines(first) and (*scope, block_name(first)) not in new.blocks:
        return None  # another function in the place of a deleted one
    return region if (scope in new.blocks if scope else same_size) else None
