"""What a repair changes in a packet, field by field, and how that is shown."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import click

from repacket.report.text import quote, redact_json
from repacket_packets.record import OURS

_ABSENT: Any = object()
_BOOKKEEPING = ("payload", OURS)
_STAMP = ("payload", "dedupe")
_EVIDENCE = "payload.evidence"
# What the next worker is to do comes first, and what only follows from that comes last.
_ORDER = {"payload.kind": -1, "title": 1, "dedupe_key": 2, "body": 3, _EVIDENCE: 4}
_ORDER[".".join(_STAMP)] = 5
_WIDTH = 200
_MOST_ITEMS = 12  # on each side of one field
# Markdown shows values for this many characters, and then names alone for as many again.
_ROOM = 6000


@dataclass(frozen=True, slots=True)
class FieldChange:
    """A field's old and new value, or the items or lines that it lost and gained."""

    path: str  # as `answer --set` takes it
    removed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    by_item: bool = False
    note: str = ""  # stands for values that would tell a person nothing


def packet_diff(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[FieldChange]:
    """Return every field that differs, the kind first, but for our own `payload.repacket`."""
    changes = _changes((), dict(old), dict(new))
    return sorted(changes, key=lambda change: (_ORDER.get(change.path, 0), change.path))


def _changes(path: tuple[str, ...], old: Any, new: Any) -> Iterator[FieldChange]:
    if path == _BOOKKEEPING or _json(old) == _json(new):
        return
    name = ".".join(path)
    if path == _STAMP and isinstance(new, dict):
        yield FieldChange(name, note="stamped anew")
    elif _are(dict, old, new):
        old, new = (side if isinstance(side, dict) else {} for side in (old, new))
        for key in old | new:
            yield from _changes((*path, key), old.get(key, _ABSENT), new.get(key, _ABSENT))
    elif _are(list, old, new) or (path == ("body",) and _are(str, old, new)):
        yield _item_change(name, _items(old), _items(new))
    else:
        # Unless both are plain text, JSON shows a difference such as that of "12" and 12.
        plain = _are(str, old, new)
        sides = ([] if side is _ABSENT else [side] for side in (old, new))
        removed, added = (_shown(path[-1], side, plain=plain) for side in sides)
        yield FieldChange(name, removed, added)


def _are(kind: type, old: Any, new: Any) -> bool:
    """Whether both have this type, or one has, with something in it, and the other is absent."""
    present = [side for side in (old, new) if side is not _ABSENT]
    return all(isinstance(side, kind) for side in present) and any(present)


def _items(value: Any) -> list[Any]:
    if isinstance(value, str):
        # Redacted whole, since a key may run over several lines.
        return [line for line in str(redact_json(value)).splitlines() if line.strip()]
    return [] if value is _ABSENT else list(value)


def _item_change(path: str, old: list[Any], new: list[Any]) -> FieldChange:
    had, has = set(map(_json, old)), set(map(_json, new))
    removed = [item for item in old if _json(item) not in has]
    added = [item for item in new if _json(item) not in had]
    if not (removed or added):
        return FieldChange(path, note="the same content, arranged differently")
    plain = all(isinstance(item, str) for item in removed + added)
    sides = (_shown("", side, plain=plain) for side in (removed, added))
    return FieldChange(path, next(sides), next(sides), by_item=True)


def _shown(key: str, values: Sequence[Any], *, plain: bool) -> tuple[str, ...]:
    safe: list[Any] = [redact_json({key: value}) for value in values]
    inner = (next(iter(one.values())) for one in safe)
    return tuple(value if plain and value.strip() else _json(value) for value in inner)


def _json(value: Any) -> str:
    return "" if value is _ABSENT else json.dumps(value, ensure_ascii=False, sort_keys=True)


def diff_lines(changes: Sequence[FieldChange]) -> list[str]:
    """Return the diff for a terminal."""
    lines = []
    for change in changes:
        sides = (
            ("-", "red", _first(change.removed)),
            ("+", "green", _first(change.added)),
            ("~", "cyan", [change.note] if change.note else []),
        )
        for sign, colour, values in sides:
            for value in values:
                line = " ".join(f"{sign} {change.path}: {value}".split())
                lines.append(click.style(f"  {quote(line, 'terminal', limit=_WIDTH)}", fg=colour))
    return lines


def diff_markdown(changes: Sequence[FieldChange]) -> list[str]:
    """Return the diff as the lines of a Markdown list."""
    lines: list[str] = []
    used = 0
    for index, change in enumerate(changes):
        name = f"- {quote(change.path, 'code', limit=80)}"
        if used > 2 * _ROOM:
            return [*lines, f"- and {len(changes) - index} more fields"]
        first, *rest = _told(change)
        told = [f"{name}: {first}", *rest]
        told = told if used + sum(map(len, told)) <= _ROOM else [name]
        used += sum(map(len, told))
        lines += told
    return lines


def _told(change: FieldChange) -> list[str]:
    """What follows the field's name, and then the lines under it."""
    if change.note:
        return [change.note]
    if not change.by_item:
        old, new = (
            quote(side[0], "code", limit=_WIDTH) if side else "none"
            for side in (change.removed, change.added)
        )
        return [f"{old} → {new}"]
    sides = {"removed": change.removed, "added": change.added}
    counts = ", ".join(f"{len(items)} {verb}" for verb, items in sides.items() if items)
    if change.path == _EVIDENCE:  # it has sections of its own
        return [counts]
    items = [
        f'{verb} "{quote(item, limit=_WIDTH)}"'
        for verb, side in sides.items()
        for item in _first(side)
    ]
    return items if len(items) == 1 else [counts, *(f"  - {item}" for item in items)]


def _first(items: Sequence[str]) -> list[str]:
    more = len(items) - _MOST_ITEMS
    return [*items[:_MOST_ITEMS], *([f"({more} more)"] if more > 0 else ())]
