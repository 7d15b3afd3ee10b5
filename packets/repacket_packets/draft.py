"""A packet as the rules see it: it may hold anything anywhere, and a change makes a new one."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from repacket_packets.issue import IssueRef
from repacket_packets.task import issue_ref
from repacket_packets.values import at, is_blank, texts

Patch = Mapping[str, Any]  # new values, by dotted path from the envelope

REMOVED = object()  # in a patch, takes the field out


@dataclass(frozen=True)
class Draft:
    fields: dict[str, Any]

    @cached_property
    def payload(self) -> dict[str, Any]:
        payload = self.fields.get("payload")
        return payload if isinstance(payload, dict) else {}

    @cached_property
    def kind(self) -> str:
        kind = self.payload.get("kind")
        return kind if isinstance(kind, str) else ""

    @property
    def issue_ref(self) -> IssueRef | None:
        return issue_ref(self.payload, self.fields.get("dedupe_key"))

    def get(self, path: str) -> Any:
        return at(self.fields, *path.split("."))

    def texts(self, *paths: str) -> list[str]:
        """The strings at these paths, whether alone or in lists."""
        return [text for path in paths for text in texts(self.get(path))]

    def can_hold(self, path: str) -> bool:
        """Whether a value can be put there without overwriting something that is no object."""
        parts = path.split(".")
        parents = (at(self.fields, *parts[:depth]) for depth in range(1, len(parts)))
        return all(isinstance(parent, dict) or is_blank(parent) for parent in parents)

    def patched(self, patch: Patch) -> "Draft":
        fields = self.fields
        for path, value in patch.items():
            fields = _with(fields, path.split("."), value)
        return Draft(fields)


def _with(holder: Any, path: list[str], value: Any) -> dict[str, Any]:
    copy = dict(holder) if isinstance(holder, dict) else {}
    name, *rest = path
    if rest:
        copy[name] = _with(copy.get(name), rest, value)
    elif value is REMOVED:
        copy.pop(name, None)
    else:
        copy[name] = value
    return copy
