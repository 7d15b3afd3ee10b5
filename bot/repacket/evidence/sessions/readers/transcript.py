"""Builds a session from a log in which a call and its result are separate records."""

from typing import Any

from repacket.evidence.sessions.events import (
    Call,
    Compaction,
    Ending,
    Outcome,
    Prompt,
    Reply,
    Session,
    Usage,
)
from repacket.evidence.sessions.readers.calls import Results, start_call


class Transcript:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._results = Results()
        self._unanswered: dict[str, Call] = {}

    @property
    def last(self) -> Prompt | Reply | Call | Compaction | None:
        return self.session.events[-1] if self.session.events else None

    def prompt(self, id: str, at: int, *, by_person: bool = True) -> None:
        self.session.events.append(Prompt(id, at, by_person))

    def compaction(self, id: str, at: int, *, manual: bool = False) -> None:
        self.session.events.append(Compaction(id, at, Usage(), manual))

    def reply(self, id: str, at: int, ending: Ending, usage: Usage | None = None) -> Reply:
        reply = Reply(id, at, at, usage or Usage(), ending)
        self.session.events.append(reply)
        return reply

    def call(self, reply: Reply, id: str, at: int, tool: str, arguments: Any) -> Call:
        reply.called = True
        if reply.ending == "unrecorded":
            reply.ending = "continues"
        call = self._unanswered[id] = start_call(id, at, reply.usage, tool, arguments)
        call.step = 1
        self.session.events.append(call)
        return call

    def result(self, id: str, at: int, outcome: Outcome, output: Any) -> None:
        if call := self._unanswered.pop(id, None):
            self._results.finish(call, at, outcome, output)

    def awaits(self, id: str) -> bool:
        return id in self._unanswered
