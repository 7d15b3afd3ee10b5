"""`[table]`: where a team's own table keeps what the fleet keeps in a packet."""

import csv
from collections.abc import Mapping
from functools import cached_property
from itertools import permutations
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from repacket_packets.values import is_repo

FIELDS = (
    *("id", "status", "kind", "criteria", "repo", "issue"),
    *("blocker", "title", "body", "evidence"),
)
LIVE = ("queued", "blocked", "claimed")
STATUSES = (*LIVE, "done", "cancelled")
# The fields that a repair or an answer may write, by their paths in a packet.
WRITTEN = {
    "payload.kind": "kind",
    "payload.acceptance": "criteria",
    "payload.repo": "repo",
    "payload.issue.number": "issue",
    "title": "title",
    "body": "body",
    "payload.evidence": "evidence",
}
# An issue's object may hold its repository, an id may be its number, and a blocker may be wiped.
_MAY_OVERLAP = ({"repo", "issue"}, {"id", "issue"}, {"blocker", "clear"}, {"blocker", "reset"})
_TIMES = ("created_at", "updated_at")  # read where the table has them


def parts_of(name: str) -> list[str]:
    """Split at the dots. As in SQL, a part in double quotes may hold any character."""
    try:
        [parts] = csv.reader([name], delimiter=".", strict=True)
    except (csv.Error, ValueError):
        parts = []
    if not (parts and all(parts) and name.isprintable()):
        raise ValueError("expected names with dots between them, such as spec.type")
    return parts


def _checked(name: str) -> str:
    parts_of(name)
    return name


def _words(given: object) -> object:
    """One word or several. A table may have numbers for words."""
    words = given if isinstance(given, list | tuple) else [given]
    return [str(word) if type(word) is int else word for word in words]


_Path = Annotated[str, AfterValidator(_checked)]
_Word = Annotated[str, Field(pattern=r"^[^\x00-\x1f]+$")]
_Words = Annotated[tuple[_Word, ...], BeforeValidator(_words)]  # a change writes the first


class TableMapping(BaseModel, extra="forbid", frozen=True):
    name: _Path
    id: _Path
    status: _Path
    queued: Annotated[_Words, Field(min_length=1)]
    blocked: Annotated[_Words, Field(min_length=1)]
    kind: _Path
    criteria: _Path
    issue: _Path
    repo: _Path | None = None
    default_repo: str | None = None
    blocker: _Path | None = None
    title: _Path | None = None
    body: _Path | None = None
    evidence: _Path | None = None
    claimed: _Words = ()
    done: _Words = ()
    cancelled: _Words = ()
    triage: _Word | None = None  # the table's words for the two kinds
    fix: _Word | None = None
    # The blocked rows that a repair may put back in line unasked, by what their blockers say.
    unblocks: Literal["blamed", "unexplained", "all"] = "unexplained"
    clear: tuple[_Path, ...] = ()  # set to null when a row stops being blocked
    reset: dict[_Path, bool | int | str] = {}  # written when a blocked row goes back in line

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if len(self.relation) > 2:
            raise ValueError("`name` must be TABLE or SCHEMA.TABLE")
        if len(self.paths["id"]) > 1:
            raise ValueError("`id` must be a column, and not a path")
        if self.default_repo is not None and not is_repo(self.default_repo):
            raise ValueError("`default_repo` must be OWNER/REPO")
        if self.triage and self.triage == self.fix:
            raise ValueError("`triage` and `fix` are the same word")
        for (key, path), (other, longer) in permutations(self.places, 2):
            if longer[: len(path)] == path and {key, other} not in _MAY_OVERLAP:
                raise ValueError(f"`{key}` and `{other}` name the same place")
        for key in STATUSES:
            for word in getattr(self, key):
                if (first := self.status_of(word)) != key:
                    raise ValueError(f"`{first}` and `{key}` both have the word {word!r}")
        return self

    @cached_property
    def relation(self) -> list[str]:
        """The schema and the table."""
        parts = parts_of(self.name)
        return parts if len(parts) > 1 else ["public", *parts]

    @cached_property
    def paths(self) -> dict[str, list[str]]:
        """For each field that is mapped, its column and the keys that lead into it."""
        paths = {key: parts_of(path) for key in FIELDS if (path := getattr(self, key))}
        if paths.get("repo") == paths["issue"]:  # an address, which names both by itself
            del paths["repo"]
        return paths

    @property
    def places(self) -> list[tuple[str, list[str]]]:
        """Every place that is read or written, with the key that names it."""
        wiped = [(key, parts_of(path)) for key in ("clear", "reset") for path in getattr(self, key)]
        return [*self.paths.items(), *wiped]

    @property
    def live_words(self) -> list[str]:
        return [word for key in LIVE for word in getattr(self, key)]

    def definition(self) -> dict[str, Any]:
        """The form in which the schema holds the mapping."""
        words = {key: list(getattr(self, key)) for key in STATUSES}
        words |= {key: [word] for key in ("triage", "fix") if (word := getattr(self, key))}
        names = {"name": self.relation, "default_repo": self.default_repo}
        return {**names, "paths": self.paths, "words": words}

    def to_check(self) -> dict[str, Any]:
        """The form in which `table_faults` takes it."""
        return self.definition() | {"places": self.places}

    def status_of(self, word: str | None) -> str:
        """Our name for the table's word, or else that word, where it cannot be mistaken."""
        known = next((key for key in STATUSES if word in getattr(self, key)), None)
        return known or (f"unmapped {word}" if word in LIVE else word or "unset")

    def fields_of(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """The values that the mapping picks from a row."""
        picked = {key: _picked(dict(row), path) for key, path in self.paths.items()}
        return picked | {name: row.get(name) for name in _TIMES}

    def can_write(self, path: str) -> bool:
        """Whether this path of a packet has a place in the table."""
        return WRITTEN.get(path) in self.paths


def _picked(value: Any, path: list[str]) -> Any:
    for key in path:
        if isinstance(value, list):
            value = {str(place): item for place, item in enumerate(value)}
        value = value.get(key) if isinstance(value, dict) else None
    return value
