"""Gemini CLI's chats. A message is written again, under its id, whenever it changes.

Rewinds and patches only change what the model is shown next, so what they take back still counts.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from tempfile import gettempdir
from typing import Any

from msgspec import Raw, Struct, field

from repacket.evidence.sessions.events import (
    Call,
    Ending,
    Event,
    Outcome,
    Prompt,
    PromptKind,
    Reply,
    Session,
    Usage,
    awaits_reply,
    ended,
    open_calls,
)
from repacket.evidence.sessions.findings import millis
from repacket.evidence.sessions.formats.base import Format, Log, say
from repacket.evidence.sessions.formats.calls import Results, canonical, error_outcome, start_call
from repacket.evidence.sessions.formats.records import NULL, Amount, Shape, needed, time_of

_NUDGES = ("System: ", "[System: ", "Please continue.")
_AFTER_RUNAWAY = "System: Potential loop detected. Details: Repeating content"
_ERROR_REPORT = "gemini-client-error-Turn.run-sendMessageStream-"
_LONGEST_RETRY_MS = 3_600_000
_STUB = "[The previous response was interrupted"
_EXIT_CODE = re.compile(r"^Exit Code: (?!0$|\(none\))", re.MULTILINE)


class _Response(Struct, gc=False):
    output: Any = None
    error: Any = None


class _FunctionResponse(Struct, gc=False):
    response: _Response | None = None


class _GeminiPart(Struct, gc=False, rename="camel"):
    text: str | None = None
    function_response: _FunctionResponse | None = None


class _ToolCall(Struct, gc=False):
    id: str
    name: str
    status: str
    args: Any = None
    timestamp: str | None = None
    result: Raw = NULL


class _GeminiTokens(Struct, gc=False):
    input: Amount | None = None
    output: Amount | None = None
    thoughts: Amount | None = None


class _Update(Struct, gc=False):
    messages: tuple[Raw, ...] = ()
    last_updated: str | None = field(default=None, name="lastUpdated")


class _ChatLine(Struct, gc=False, rename="camel"):
    session_id: str | None = None
    kind: str | None = None
    id: str | None = None
    type: str | None = None
    timestamp: str | None = None
    content: Raw = NULL
    thoughts: list[Raw] | None = None
    tokens: _GeminiTokens | None = None
    model: str | None = None
    tool_calls: list[_ToolCall] | None = None
    messages: tuple[Raw, ...] = ()  # where an earlier release kept the chat as one document
    update: _Update | None = field(default=None, name="$set")
    rewind_to: str | None = field(default=None, name="$rewindTo")


_Content = str | _GeminiPart | list[_GeminiPart | str] | None
_line = Shape[_ChatLine](_ChatLine)
_content = Shape[_Content](_Content)


class _Chat(Log):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._id = path.stem
        self._parent: str | None = None
        self._model: str | None = None
        self._messages: dict[str, list[Event]] = {}
        self._results = Results()
        self._rewound: Reply | None = None  # the abort that a rewind is, if a turn was open

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        return {"sessionId", "projectHash"} <= record.keys()

    def add(self, number: int, line: bytes) -> None:
        record = _line(line)
        if record.session_id:
            self._id = record.session_id
            # A subagent's chat stands in a folder with its parent's id.
            nested = record.kind == "subagent" and self.path.parent.name != "chats"
            self._parent = self.path.parent.name if nested else None
        if record.rewind_to:
            self._rewind(f"line:{number}")
        elif self._rewound and record.update and record.update.last_updated:
            self._rewound.at = self._rewound.ended = time_of(record.update.last_updated)
        if record.id:
            self._add_message(record.id, record)
        for message in map(_line, record.update.messages if record.update else record.messages):
            if (id := needed(message.id)) not in self._messages:
                self._add_message(id, message)

    def sessions(self) -> list[Session]:
        events = [event for message in self._messages.values() for event in message]
        session = Session(self._id, "gemini", self._parent, self._folder(), events)
        last = events[-1] if events else None
        # A reply's calls are added to it later, and in earlier releases only once they have run.
        growing = isinstance(last, Reply) and last.ending == "unrecorded" and not last.said
        if last and (growing or awaits_reply(events)):
            end = None if open_calls(events) else self._failure(last) or self._rewound
            events += [end] if end else []
            session.turn_open = not end
        return [session]

    def _failure(self, last: Event) -> Reply | None:
        """With no terminal, it tells of a failed request only in a report outside the chat."""
        with suppress(OSError, ValueError):
            for at, report in _error_reports(since=ended(last)):
                # A report holds the chat's calls. Before the first, the prompt is taken back.
                if (self._rewound and abs(at - self._rewound.at) < 1000) or (
                    type(last) is Call and f'"{last.id}"' in report.read_text(errors="replace")
                ):
                    return self._stand_in(last.id, at, "error")
        return None

    def _stand_in(self, id: str, at: int, ending: Ending) -> Reply:
        """A reply that the chat does not hold, though it shows that there was one."""
        return Reply(id, at, at, Usage("google", self._model), ending)

    def _rewind(self, id: str) -> None:
        """Ctrl-C and SIGTERM take the turn back, and so do a runaway and a second empty reply."""
        self._rewound = self._stand_in(id, self.now, "aborted")
        self._rewound.by_anyone = True
        last = [events[0] for events in islice(reversed(self._messages.values()), 2)]
        match last:
            case [Prompt(), Reply(ending="stop", is_blank=True)]:
                self._messages[id] = [self._stand_in(id, self.now, "stop")]

    def _folder(self) -> str | None:
        chats = [each for each in self.path.absolute().parents if each.name == "chats"]
        try:
            return (chats[0].parent / ".project_root").read_text(errors="replace").strip()
        except (IndexError, OSError):
            return None

    def _add_message(self, id: str, message: _ChatLine) -> None:
        at, parts = self.date(message.timestamp), _parts(message.content)
        text = "".join(part.text or "" for part in parts)
        self._rewound = None
        if message.type == "gemini" and not text.startswith(_STUB):
            self._messages[id] = self._reply(id, at, text, message)
        elif message.type == "user" and text.startswith(_AFTER_RUNAWAY):
            runaway = self._stand_in(id, at, "continues")  # its loop guard throws the reply away
            runaway.said = runaway.repeats_itself = True
            self._messages[id] = [runaway, Prompt(id, at, "nudge")]
        elif message.type == "user" and (kind := _prompt_kind(text, parts)):
            self._messages[id] = [Prompt(id, at, kind)]
        elif message.type == "error" and "API Error" in text:
            self._messages[id] = [self._stand_in(id, at, "error")]
        elif message.type == "info" and "cancelled" in text:
            self._messages[id] = [self._stand_in(id, at, "aborted")]

    def _reply(self, id: str, at: int, text: str, message: _ChatLine) -> list[Event]:
        tokens, self._model = message.tokens or _GeminiTokens(), message.model or self._model
        spent = (tokens.output or 0) + (tokens.thoughts or 0)
        usage = Usage("google", self._model, tokens.input or 0, spent)
        reply = Reply(id, at, at, usage, "unrecorded", thought=bool(message.thoughts))
        say(reply, text)
        calls = [self._call(reply, each) for each in message.tool_calls or ()]
        if calls:
            reply.called, reply.ending = True, "continues"
        elif bytes(message.content) == b"[]":
            reply.ending = "stop"  # how it keeps a reply that it found empty
        return [reply, *calls]

    def _call(self, reply: Reply, record: _ToolCall) -> Call:
        call = start_call(record.id, reply.at, reply.usage, record.name, record.args)
        call.step = 1
        if record.status == "awaiting_approval":
            call.purpose = "ask"
        elif record.status in ("success", "error", "cancelled"):
            at = time_of(record.timestamp) if record.timestamp else reply.at
            self._results.finish(call, record.args, at, *_result(record))
        return call


def _error_reports(since: int) -> Iterator[tuple[int, Path]]:
    for path in Path(gettempdir()).glob(f"{_ERROR_REPORT}*Z.json"):
        time = datetime.strptime(path.stem.removeprefix(_ERROR_REPORT), "%Y-%m-%dT%H-%M-%S-%f%z")
        if 0 <= millis(time) - since < _LONGEST_RETRY_MS and path.is_file():
            yield millis(time), path


def _parts(content: Raw) -> list[_GeminiPart]:
    found = _content(content)
    parts = found if isinstance(found, list) else [found] if found else []
    return [_GeminiPart(part) if isinstance(part, str) else part for part in parts]


def _prompt_kind(text: str, parts: list[_GeminiPart]) -> PromptKind | None:
    if text.startswith("<session_context>") or any(part.function_response for part in parts):
        return None
    if text.startswith(_NUDGES):
        return "nudge"
    return "notice" if re.match(r"/\w+(?:\s|$)|<state_snapshot>", text) else "person"


def _result(record: _ToolCall) -> tuple[Outcome, str]:
    answers = (part.function_response for part in _parts(record.result))
    response = next((each.response for each in answers if each and each.response), _Response())
    said = response.error or response.output
    text = said if isinstance(said, str) else canonical(said).decode()
    if record.status == "cancelled":
        return "denied" if "User denied" in text or "did not allow" in text else "aborted", text
    if record.status == "error" or response.error:
        return error_outcome(text), text
    exited = record.name == "run_shell_command" and _EXIT_CODE.search(text[-200:])
    return "failed" if exited else "ok", text


FORMAT = Format(
    "Gemini CLI",
    home=".gemini",
    stores=("tmp/*/chats/*.jsonl", "tmp/*/chats/*.json"),
    moved_by=("GEMINI_CLI_HOME", ".gemini"),
    log=_Chat,
)
