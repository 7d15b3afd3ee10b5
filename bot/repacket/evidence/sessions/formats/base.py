"""What a format is made of, and the building of a session from its records."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from msgspec import Raw

from repacket.evidence.sessions.events import (
    Call,
    Compaction,
    Ending,
    Event,
    Outcome,
    Prompt,
    PromptKind,
    Reply,
    Session,
    Usage,
    Wanted,
)
from repacket.evidence.sessions.formats.calls import Results, start_call
from repacket.evidence.sessions.formats.records import time_of
from repacket.evidence.sessions.formats.sqlite import Database
from repacket.evidence.sessions.formats.written_calls import written_call

Family = Iterator[Session]

_SHORTEST_RUNAWAY, _RUNAWAY_REPEATS = 1500, 20  # characters, and times round


class Log(ABC):
    """Reads a JSONL file a line at a time, and can give its sessions after any line."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.now = 0  # the time of the latest record

    @staticmethod
    @abstractmethod
    def recognises(record: dict[str, Any]) -> bool: ...

    @abstractmethod
    def add(self, number: int, line: bytes) -> None: ...

    @abstractmethod
    def sessions(self) -> list[Session]: ...

    def date(self, timestamp: str | None) -> int:
        self.now = time_of(timestamp)
        return self.now


@dataclass(frozen=True)
class Format:
    title: str
    home: str  # the agent's folder, under the user's
    stores: tuple[str, ...]  # globs under it; its other files are ordinary ones
    # An environment variable that moves the folder, and the way from there.
    moved_by: tuple[str, str] | None = None
    log: type[Log] | None = None
    # Each gives None for what is not of this format.
    read_document: Callable[[Any], Session | None] | None = None
    read_database: Callable[[Database, Wanted], Iterator[Family] | None] | None = None
    session_columns: Mapping[str, str] = field(default_factory=dict)  # of the tables that grow

    def usual_place(self) -> Path:
        if self.moved_by and (moved := os.environ.get(self.moved_by[0])):
            return Path(moved, self.moved_by[1]).expanduser()
        return Path.home() / self.home


class Transcript:
    """Builds a session from records in which a call and its result stand apart."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.route: tuple[str | None, str | None] = (None, None)  # the provider and model in use
        self._results = Results()
        self._unanswered: dict[str, tuple[Call, Any]] = {}

    @property
    def last(self) -> Event | None:
        return self.session.events[-1] if self.session.events else None

    def so_far(self, **changes: Any) -> Session:
        return replace(self.session, **{"events": list(self.session.events), **changes})

    def prompt(self, id: str, at: int, kind: PromptKind = "person") -> None:
        self.session.events.append(Prompt(id, at, kind))

    def compaction(self, id: str, at: int, *, manual: bool = False) -> None:
        self.session.events.append(Compaction(id, at, Usage(), manual))

    def reply(self, id: str, at: int, ending: Ending, usage: Usage | None = None) -> Reply:
        reply = Reply(id, at, at, usage or Usage(*self.route), ending)
        self.session.events.append(reply)
        return reply

    def call(self, reply: Reply, id: str, at: int, tool: str, arguments: Any) -> Call:
        reply.called = True
        if reply.ending == "unrecorded":
            reply.ending = "continues"
        call = start_call(id, at, reply.usage, tool, arguments)
        call.step = 1
        self._unanswered[id] = (call, arguments)
        self.session.events.append(call)
        return call

    def awaited(self, id: str | None) -> tuple[Call, Any] | None:
        """The call that has no result yet, and its arguments."""
        return self._unanswered.get(id or "")

    def result(self, id: str, at: int, outcome: Outcome, output: Raw | str) -> None:
        if awaited := self._unanswered.pop(id, None):
            self._results.finish(*awaited, at, outcome, output)


def say(reply: Reply, text: str) -> None:
    if text and not text.isspace():
        reply.said = True
        reply.written_call = written_call(text)
        reply.repeats_itself = len(text) >= _SHORTEST_RUNAWAY and _runs_away(text.rstrip())


def _runs_away(text: str) -> bool:
    """Whether the text ends in the same words, round and round."""
    period = len(text) - 200 - text.rfind(text[-200:], 0, -1)
    tail = max(_SHORTEST_RUNAWAY, _RUNAWAY_REPEATS * period)
    same = len(text) >= tail and text[-tail:-period] == text[period - tail :]
    return same and re.search(r"[^\W\d_]", text[-period:]) is not None
