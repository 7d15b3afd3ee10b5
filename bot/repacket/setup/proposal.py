"""Looks at a database that lacks the fleet's queue, and proposes a `[table]`."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

from psycopg import sql

from repacket.queue.postgres import PostgresQueue
from repacket.queue.schema import expanded
from repacket_packets.mapping import TableMapping
from repacket_packets.own_task import text_of
from repacket_packets.policy import Policy
from repacket_packets.text.references import issue_url
from repacket_packets.values import is_repo, quoted

# What teams call each status and each field, in letters alone. The likeliest field name is first.
_STATUS_WORDS = {
    "queued": "queued pending ready todo new waiting open available scheduled backlog",
    "blocked": "blocked stuck stalled needshelp needsattention needshuman onhold halted",
    "claimed": "claimed running inprogress active working processing started doing assigned",
    "done": "done completed complete finished succeeded success merged",
    "cancelled": "cancelled canceled dropped abandoned discarded retired obsolete",
}
# Rows with these often wait on purpose, so any other word for their status comes first.
_LAST_RESORTS = ("waiting", "scheduled", "backlog", "needshuman", "onhold")
_FIELD_NAMES = {
    "status": "status state phase stage",
    "kind": "kind type category mode",
    "criteria": "acceptance criteria donewhen definitionofdone checklist requirements",
    "repo": "repo repository project",
    "issue": "issue issuenumber issueurl issueno issueid ticket",
    "blocker": "blocker blockedreason blockreason error reason",
    "title": "title summary subject",
}
_FLEETS_KINDS = {"triage": "triage", "small_fix": "implementation"}
_KINDS = {**_FLEETS_KINDS, **Policy().kind_aliases}
_REQUIRED = [key for key, field in TableMapping.model_fields.items() if field.is_required()]
_TELLING = {"status", "kind", "criteria", "issue"}
_SAMPLE = 300  # rows of each table
_DEPTH = 3  # of a path

NEW_QUEUE = "If you have no queue yet, run `repacket init --with-queue`."
_Place = tuple[str, ...]


class Advice(NamedTuple):
    text: str
    proposal: str = ""  # as TOML


class _Proposal(NamedTuple):
    found: dict[str, Any]
    unknown: dict[str, str]  # the keys that the team must fill in, each with a hint


def advice(queue: PostgresQueue) -> Advice | None:
    """What to do. None if the database has a queue that we know."""
    [(is_known,)] = queue.select(
        b"select count(*) = 2 or to_regproc('repacket.mapping') is not null from pg_attribute"
        b" where attrelid = to_regclass('agent.tasks') and attname in ('payload', 'dedupe_key')"
    )
    if is_known:
        return None
    tables = queue.select(expanded(files("repacket.setup") / "sql" / "tables.sql").encode())
    proposals = (_proposal(queue, *table) for table in tables)
    likely = [
        one
        for one in sorted(proposals, key=lambda one: len(one.found), reverse=True)
        if len(one.found.keys() & _TELLING) > 1 and one.found.keys() & {"issue", "criteria"}
    ]
    if not likely:
        own = "If your tasks are in a table here, describe it under [table] in repacket.toml."
        lacking = "This database has no table agent.tasks like the fleet's, and no other of tasks."
        return Advice(f"{lacking} {NEW_QUEUE} {own}")
    (best, unknown), others = likely[0], [one.found for one in likely[1:]]
    told = f"This database lacks the fleet's queue, but {best['name']} looks like a table of tasks"
    told += f" (as does {', '.join(one['name'] for one in others[:3])})." if others else "."
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in best.items()]
    lines += [f"# {key} = ?  ({why})" for key, why in unknown.items()]
    return Advice(
        f"{told} Check the mapping that `repacket init` prints, add it to repacket.toml, and run "
        f"`repacket init` again. {NEW_QUEUE}",
        "\n".join(["[table]", *lines]),
    )


def _proposal(
    queue: PostgresQueue, name: list[str], keys: list[str], allowed: Mapping[str, list[str]]
) -> _Proposal:
    values: dict[_Place, list[Any]] = defaultdict(list)
    values |= {(column,): list(filter(None, known)) for column, known in allowed.items()}
    sample = sql.SQL("select to_json(t.*) from {} t limit {}").format(
        sql.Identifier(*name), _SAMPLE
    )
    for (row,) in queue.select(sample):
        for place, value in _leaves(row):
            values[place].append(value)
    found: dict[str, Any] = {"name": _dotted(name)}
    if keys:
        found["id"] = _dotted(keys[:1])
        del values[(keys[0],)]
    words: dict[str, list[str]] = defaultdict(list)  # for each key, the commonest first
    for key in _FIELD_NAMES:
        scores = {place: _score(key, place, held) for place, held in values.items()}
        if (place := max(scores, key=scores.__getitem__, default=())) and scores[place] > 0:
            found[key], held = _dotted(place), Counter(map(text_of, values.pop(place)))
            words[key] = [word for word, _ in held.most_common() if word]
            found |= _status_words(words[key]) if key == "status" else {}

    unknown = {key: "none was found; it is needed" for key in _REQUIRED if key not in found}
    for key in unknown.keys() & {"queued", "blocked"}:
        unknown[key] += _seen(words["status"])
    for key, meant in (("triage", "triage"), ("fix", "implementation")):
        word = next((word for word in words["kind"] if _kind_meant(word) == meant), None)
        if not word:
            unknown[key] = f"the kind that a repair is to write{_seen(words['kind'])}"
        elif word not in _FLEETS_KINDS:
            found[key] = word
    if "repo" not in found and not any("/" in word for word in words["issue"]):
        unknown["default_repo"] = "OWNER/REPO; it is needed, since no row names a repository"
    return _Proposal(found, unknown)


def _seen(words: Sequence[str]) -> str:
    return f"; the table has {', '.join(quoted(word, 30) for word in words[:8])}" if words else ""


def _kind_meant(word: str) -> str | None:
    return next(
        (meant for known, meant in _KINDS.items() if _letters(known) == _letters(word)), None
    )


def _leaves(value: Any, place: _Place = ()) -> Iterator[tuple[_Place, Any]]:
    if isinstance(value, dict) and len(place) < _DEPTH:
        for key, item in value.items():
            yield from _leaves(item, (*place, key)) if key and key.isprintable() else ()
    elif value is not None:
        yield place, value


_SIGNS: dict[str, Callable[[str], object]] = {
    "status": lambda word: status_meant(word) in ("queued", "blocked"),
    "kind": lambda word: _kind_meant(word),
    "repo": lambda word: is_repo(word.removeprefix("https://github.com/")),
    "issue": issue_url,
}


def _score(key: str, place: _Place, held: Sequence[Any]) -> float:
    """By its name, and by what it holds. `issue.number` counts as `issuenumber`."""
    last, both = _letters(place[-1]), _letters("".join(place[-2:]))
    names = enumerate(_FIELD_NAMES[key].split())
    by_name = max(
        (3 if name in (last, both) else 2 if name in last else 0) - rank / 10
        for rank, name in names
    )
    words = [word for word in held if isinstance(word, str)]
    return by_name + 1.5 * any(map(_SIGNS.get(key, lambda _: False), words))


def status_meant(word: str) -> str | None:
    return next(
        (key for key, words in _STATUS_WORDS.items() if _letters(word) in words.split()), None
    )


def _status_words(seen: Sequence[str]) -> dict[str, Any]:
    """Only the likeliest word for queued and for blocked, since repacket may change such rows."""
    ranked = sorted(seen, key=lambda word: _letters(word) in _LAST_RESORTS)
    found = {key: [word for word in ranked if status_meant(word) == key] for key in _STATUS_WORDS}
    return {
        key: words if len(words) > 1 and key in ("claimed", "done") else words[0]
        for key, words in found.items()
        if words
    }


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())


def _dotted(parts: Sequence[str]) -> str:
    return ".".join('"{}"'.format(p.replace('"', '""')) if {*p} & {*'."'} else p for p in parts)
