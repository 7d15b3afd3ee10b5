"""Pi's session files: a tree of entries, of which the branch that ends the file is the session."""

import re
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct

from repacket.evidence.sessions.events import (
    Ending,
    Event,
    Outcome,
    Prompt,
    Reply,
    Session,
    Usage,
    awaits_reply,
)
from repacket.evidence.sessions.formats.base import Format, Log, Transcript, say
from repacket.evidence.sessions.formats.calls import ScriptStep, error_outcome, script_outcome
from repacket.evidence.sessions.formats.records import NULL, Amount, Shape, needed, text_of

_ENDINGS: dict[str | None, Ending] = {
    "toolUse": "continues",
    "stop": "stop",
    "length": "length",
    "error": "error",
    "aborted": "aborted",
}
# Hosts of Pi, such as OpenClaw, log what they post to a chat as replies from these "models".
_NO_MODELS = ("delivery-mirror", "gateway-injected")
# The terminal interface words a person's Esc so. Any other abort is a signal's, or a host's.
_ESC = ("Operation aborted", "Aborted after ")
# An extension gives its own reason for stopping a call. These are the words of Pi's examples.
_BLOCKED = re.compile(r"\bblocked\b|\bis protected\b|\bnot allowed\b", re.IGNORECASE)


class _Cost(Struct, gc=False):
    total: Amount | None = None


class _PiUsage(Struct, gc=False, rename="camel"):
    input: Amount | None = None
    output: Amount | None = None
    cache_read: Amount | None = None
    cache_write: Amount | None = None
    cost: _Cost | None = None


class _PiBlock(Struct, gc=False):
    type: str
    text: str = ""
    id: str | None = None
    name: str | None = None
    arguments: Any = None


class _NestedCall(Struct, gc=False):
    status: str
    arguments: Any = None
    error: str = ""


class _NestedCalls(Struct, gc=False):
    calls: tuple[_NestedCall, ...] = ()


class _PiMessage(Struct, gc=False, rename="camel"):
    role: str | None = None
    content: Raw = NULL
    provider: str | None = None
    model: str | None = None
    usage: _PiUsage | None = None
    stop_reason: str | None = None
    error_message: str | None = None
    tool_call_id: str | None = None
    is_error: bool | None = None
    details: Raw = NULL
    nested_calls: _NestedCalls | None = None


class _Entry(Struct, gc=False, rename="camel"):
    type: str | None = None
    id: str | None = None
    parent_id: str | None = ""  # version 1 has no tree
    timestamp: str | None = None
    message: _PiMessage | None = None
    cwd: str | None = None
    parent_session: str | None = None
    provider: str | None = None
    model_id: str | None = None


class _ToolDetails(Struct, rename="camel"):
    exit_code: Any = None
    status: Any = None


_entry = Shape[_Entry](_Entry)
_blocks = Shape[list[_PiBlock]](list[_PiBlock])
_details = Shape[_ToolDetails | None](_ToolDetails | None)


class _Entries(Log, Transcript):
    def __init__(self, path: Path) -> None:
        Log.__init__(self, path)
        Transcript.__init__(self, Session("", "pi"))
        self._parents: dict[str, str | None] = {}
        self._entries: list[str] = []  # the entry of each event
        self._forked_at = 0
        self._handed_back = False  # the last turn ended with no reply to say so

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        return record.get("type") == "session" and {"id", "timestamp"} <= record.keys()

    def add(self, number: int, line: bytes) -> None:
        entry = _entry(line)
        id = entry.id or f"line:{number}"
        if entry.type == "session":
            self.session.id, self.session.folder = self.session.id or id, entry.cwd
            self._forked_at = self.date(entry.timestamp) if entry.parent_session else 0
            return
        if entry.parent_id != "":
            self._parents[id] = entry.parent_id
        try:
            self._add_entry(id, entry)
        finally:
            self._entries += [id] * (len(self.session.events) - len(self._entries))

    def sessions(self) -> list[Session]:
        abandoned = self._abandoned()
        events = [
            event
            for entry, event in zip(self._entries, self.session.events, strict=True)
            if entry not in abandoned and event.at >= self._forked_at
        ]
        last = events[-1] if events else None
        if isinstance(last, Prompt) and last.kind == "person" and not self._handed_back:
            events.append(Reply(last.id, last.at, last.at, Usage(*self.route), "open"))
        return [self.so_far(events=events, turn_open=self._is_open(events))]

    def _is_open(self, events: list[Event]) -> bool:
        # Pi tries again after an error, and does not record that it has given up.
        failed = any(type(last) is Reply and last.ending == "error" for last in events[-1:])
        return (failed or awaits_reply(events)) and not self._handed_back

    def _abandoned(self) -> set[str]:
        rest = dict(self._parents)
        entry = next(reversed(rest), None)
        while entry in rest:
            entry = rest.pop(entry)
        # A parent that is not there was on a damaged line; the branch is then unknown.
        return set(rest) if entry is None else set()

    def _add_entry(self, id: str, entry: _Entry) -> None:
        if entry.type == "message":
            self._add_message(id, self.date(entry.timestamp), needed(entry.message))
        elif entry.type == "compaction":
            self.compaction(id, self.date(entry.timestamp))
        elif entry.type == "custom_message":
            self.prompt(id, self.date(entry.timestamp), "harness")
        elif entry.type == "branch_summary":
            self.prompt(id, self.date(entry.timestamp), "notice")
        elif entry.type == "model_change":
            self.route = (entry.provider, entry.model_id)

    def _add_message(self, id: str, at: int, message: _PiMessage) -> None:
        if message.role == "toolResult":
            self._add_result(at, message)
        elif message.model in _NO_MODELS:
            self._handed_back |= isinstance(self.last, Prompt)  # the host answered it
        elif message.role == "assistant":
            self._handed_back = False
            self._add_reply(id, at, message)
        elif message.role == "user":
            self._handed_back = False
            self.prompt(id, at)
        elif needed(message.role) != "system":
            self.prompt(id, at, "harness" if message.role == "custom" else "notice")

    def _add_result(self, at: int, message: _PiMessage) -> None:
        id = needed(message.tool_call_id)
        # A host's or an extension's tool may tell how it went only in its details.
        details = _details.or_none(message.details) or _ToolDetails()
        outcome: Outcome = "failed" if details.exit_code else "ok"
        if message.is_error or details.status == "error":
            outcome = _error_outcome(text_of(message.content))
        nested, awaited = message.nested_calls, self.awaited(id)
        if nested and nested.calls and awaited and outcome == "ok":
            outcome = script_outcome(*awaited, list(map(_ran, nested.calls)))
        self.result(id, at, outcome, message.content)
        self._handed_back |= details.status == "yielded"

    def _add_reply(self, id: str, at: int, message: _PiMessage) -> None:
        counts, blocks = message.usage or _PiUsage(), _blocks(message.content)
        self.route = (message.provider, message.model)
        usage = Usage(
            *self.route,
            (counts.input or 0) + (counts.cache_read or 0) + (counts.cache_write or 0),
            counts.output or 0,
            (counts.cost.total or None) if counts.cost else None,
        )
        reply = self.reply(id, at, _ENDINGS.get(message.stop_reason, "unrecorded"), usage)
        reply.promised_call = message.stop_reason == "toolUse"
        if reply.ending == "aborted" and message.error_message:
            reply.by_anyone = not message.error_message.startswith(_ESC)
        for block in blocks:
            if block.type == "text":
                say(reply, block.text)
            elif block.type == "thinking":
                reply.thought = True
            elif block.type == "toolCall":
                self.call(reply, needed(block.id), at, needed(block.name), block.arguments)


def _ran(call: _NestedCall) -> ScriptStep:
    outcome = _error_outcome(call.error) if call.status == "error" else "ok"
    return ScriptStep(call.arguments, outcome, call.error)


def _error_outcome(words: str) -> Outcome:
    blocked = "\n" not in words and _BLOCKED.search(words[:300])
    return "denied" if blocked else error_outcome(words)


FORMAT = Format(
    "Pi",
    home=".pi/agent",
    stores=("sessions/*.jsonl",),
    moved_by=("PI_CODING_AGENT_DIR", ""),
    log=_Entries,
)
