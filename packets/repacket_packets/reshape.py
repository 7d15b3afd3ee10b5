"""Puts content that is filed under another name or in another shape where the fleet wants it."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from repacket_packets.draft import REMOVED, Draft, Patch
from repacket_packets.policy import Policy
from repacket_packets.text.criteria import split_list
from repacket_packets.text.references import issue_url
from repacket_packets.validator import NEVER_NULL, has_other_identity
from repacket_packets.values import at, is_blank, texts, whole_number

Change = tuple[Patch, str]  # and a sentence that tells it

_MINUTES = re.compile(r"([0-9]{1,4}) ?(?:m|mins?|minutes)")

# Where else a feeder may have put a field. The stray copy stays, as any unknown field does.
_OTHER_PLACES = {
    "title": ("payload.title",),
    "priority": ("payload.priority",),
    "dedupe_key": ("payload.dedupe_key",),
    "payload.kind": ("kind",),
    "payload.repo": ("repo", "payload.repository"),
    "payload.acceptance": ("payload.acceptance_criteria", "payload.criteria", "acceptance"),
    "payload.tests": ("payload.test",),
    "payload.timebox_minutes": ("payload.timebox",),
    "payload.scope.include": ("payload.include",),
    "payload.scope.exclude": ("payload.exclude", "payload.out_of_scope", "payload.non_goals"),
    "payload.risk.level": ("payload.risk_level",),
    "payload.issue.number": ("payload.issue_number",),
}


def reshaped(draft: Draft, policy: Policy) -> tuple[Draft, tuple[str, ...]]:
    """The draft in the fleet's shape, wherever that loses nothing, and what was changed."""
    told = []
    for step in (_unwrapped, _without_empty_options, _with_pulls, _shaped, _gathered, _shaped):
        for patch, sentence in list(step(draft, policy)):
            draft = draft.patched(patch)
            told.append(sentence)
    return draft, tuple(told)


def _unwrapped(draft: Draft, policy: Policy) -> Iterator[Change]:
    if isinstance(text := draft.get("payload"), str):
        try:
            payload = json.loads(text)
        except (ValueError, RecursionError):
            return
        if isinstance(payload, dict):
            yield {"payload": payload}, "The payload was a string of JSON."


def _without_empty_options(draft: Draft, policy: Policy) -> Iterator[Change]:
    empty = [f"payload.{name}" for name in NEVER_NULL if draft.payload.get(name, ...) is None]
    for name in ("body", "not_before"):
        if isinstance(text := draft.get(name), str) and not text.strip():
            empty.append(name)
    if empty:
        yield dict.fromkeys(empty, REMOVED), f"{_names(empty)} must be left out when empty."


def _with_pulls(draft: Draft, policy: Policy) -> Iterator[Change]:
    """`pr` is only an unknown field, unless the packet needs `prs` and lacks it."""
    payload, kind = draft.payload, policy.kinds.get(policy.spell_kind(draft.kind) or "")
    needed = (
        ":pr:" in "".join(texts(draft.get("dedupe_key")))
        or (kind is not None and kind.families[0].startswith("pr"))
        or not (payload.get("issue") or has_other_identity(payload))
    )
    source = next((name for name in ("pr", "pr_number", "pull_request") if payload.get(name)), None)
    if needed and source and is_blank(payload.get("prs")):
        told = f"The pull request was under {source}, and not prs."
        yield {"payload.prs": _pulls(payload[source])}, told


def _shaped(draft: Draft, policy: Policy) -> Iterator[Change]:
    patch = {}
    for path, shape in _SHAPES.items():
        if not is_blank(old := draft.get(path)) and (new := shape(old)) is not old:
            patch[path] = new
            draft = draft.patched({path: new})
    if patch:
        yield patch, f"The content of {_names(list(patch))} had the wrong shape."


def _gathered(draft: Draft, policy: Policy) -> Iterator[Change]:
    for path, places in _OTHER_PLACES.items():
        source = next((place for place in places if not is_blank(draft.get(place))), None)
        if source and is_blank(draft.get(path)) and draft.can_hold(path):
            yield {path: draft.get(source)}, f"{_names([path])} was filed as {source}."


def _names(paths: list[str]) -> str:
    return ", ".join(path.removeprefix("payload.") for path in paths)


# Each shape returns the very object that it was given if it has nothing to change.


def _number(value: Any) -> Any:
    return value if (number := whole_number(value)) is None else number


def _minutes(value: Any) -> Any:
    found = _MINUTES.fullmatch(value.strip()) if isinstance(value, str) else None
    return int(found[1]) if found else _number(value)


def _trimmed(value: Any) -> Any:
    return value.strip() if isinstance(value, str) and value != value.strip() else value


def _level(value: Any) -> Any:
    is_untidy = isinstance(value, str) and value != value.strip().lower()
    return value.strip().lower() if is_untidy else value


def _is_lines(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _paragraph(value: Any) -> Any:
    return "\n".join(value) if _is_lines(value) else value


def _lines(value: Any) -> Any:
    if isinstance(value, str):
        return split_list(value)
    if not isinstance(value, list) or _is_lines(value):
        return value
    rows = (item if isinstance(item, list) else [item] for item in value)
    flat = [_line(item) for row in rows for item in row if item is not None]
    return flat if _is_lines(flat) else value


def _line(item: Any) -> Any:
    """An object gives way to its text only if it holds nothing else."""
    is_wrapped = isinstance(item, dict) and list(item) in (["text"], ["description"], ["criterion"])
    return next(iter(item.values())) if is_wrapped else item


def _notes(value: Any) -> Any:
    """Lines that are only read, so an object loses nothing when it is written out as JSON."""
    if _is_lines(items := _lines(value)):
        return items
    try:
        return [
            item if isinstance(item, str) else json.dumps(item, ensure_ascii=False)
            for item in (items if isinstance(items, list) else [items])
            if item is not None
        ]
    except (TypeError, ValueError, RecursionError):
        return value


def _flags(value: Any) -> Any:
    if isinstance(value, str):
        return [flag.strip() for flag in value.split(",") if flag.strip()]
    return _lines(value)


def _issue(value: Any) -> Any:
    if isinstance(value, str) and (ref := issue_url(value)):
        return {"number": ref.number, "url": value}
    return value if (number := whole_number(value)) is None else {"number": number}


def _pulls(value: Any) -> Any:
    pulls = value if isinstance(value, list) else [value]
    if pulls is value and all(type(at(pull, "number")) is int for pull in pulls):
        return value
    blocks = [pull if isinstance(pull, dict) else _issue(pull) for pull in pulls]
    numbers = [whole_number(at(block, "number")) for block in blocks]
    if None in numbers:
        return value
    return [{**block, "number": number} for block, number in zip(blocks, numbers, strict=True)]


def _risk(value: Any) -> Any:
    return {"level": value, "flags": []} if isinstance(value, str) else value


def _scope(value: Any) -> Any:
    return {"include": value} if _is_lines(value) else value


def _stamp(value: Any) -> Any:
    return {"basis": value} if isinstance(value, str) else value


_SHAPES: dict[str, Callable[[Any], Any]] = {
    "priority": _number,
    "max_attempts": _number,
    "payload.repo": _trimmed,
    "payload.problem": _paragraph,
    "payload.priority_reason": _paragraph,
    "payload.evidence": _notes,
    "payload.context_refs": _notes,
    "payload.acceptance": _lines,
    "payload.tests": _lines,
    "payload.scope": _scope,
    "payload.scope.include": _lines,
    "payload.scope.exclude": _lines,
    "payload.risk": _risk,
    "payload.risk.level": _level,
    "payload.risk.flags": _flags,
    "payload.dedupe": _stamp,
    "payload.issue": _issue,
    "payload.issue.number": _number,
    "payload.prs": _pulls,
    "payload.source.pr": _number,
    "payload.set.origin_issue": _number,
    "payload.timebox_minutes": _minutes,
    "payload.required_budget_minutes": _minutes,
    "payload.max_attempts": _number,
    "payload.slice.parent_issue": _number,
    "payload.slice.number": _number,
    "payload.slice.owned_paths": _lines,
    "payload.review.gap_list": _lines,
    "payload.review.pass": _number,
    "payload.review.pass_cap": _number,
}
