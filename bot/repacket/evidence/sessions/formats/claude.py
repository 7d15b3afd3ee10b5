"""Claude Code's transcripts, and the status file that it keeps while it runs.

One transcript may hold several sessions and their subagents.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct, structs

from repacket.evidence.sessions.events import (
    Call,
    Ending,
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
from repacket.evidence.sessions.formats.base import Format, Log, Transcript, say
from repacket.evidence.sessions.formats.calls import error_outcome
from repacket.evidence.sessions.formats.records import (
    NULL,
    Amount,
    Millis,
    Misshapen,
    Shape,
    needed,
    text_of,
    time_of,
    type_of,
)

_ENDINGS: dict[str | None, Ending] = {
    "tool_use": "continues",
    "pause_turn": "continues",
    "end_turn": "stop",
    "stop_sequence": "stop",
    "max_tokens": "length",
    "refusal": "error",
}
_NOTICES = (
    *("<command-", "<local-command-", "<bash-", "<task-notification", "<system-reminder"),
    # What it says of a mistyped command is filed as the person's, and goes to no model.
    *("Unknown skill: ", "Unknown command: ", "Unknown slash command: ", "Commands are in the"),
)
_EXITS = ("<command-name>/exit<", "<command-name>/quit<", "<command-name>/clear<")
# An empty reply gets no line. This note to the model is its only trace.
_AFTER_EMPTY_REPLY = "[Your previous response had no visible output"
_NUDGES = (_AFTER_EMPTY_REPLY, "Stop hook feedback", "SubagentStop hook feedback")
_CUT_OFF = "it was killed while Claude Code was shutting down"
_TURN_LINES = ("user", "assistant", "system", "api-request")
_OWN_REQUESTS = ("sdk", "repl_main_thread", "agent:")  # the others ask for titles and summaries


class _ClaudeUsage(Struct, gc=False):
    input_tokens: Amount | None = None
    cache_read_input_tokens: Amount | None = None
    cache_creation_input_tokens: Amount | None = None
    output_tokens: Amount | None = None


class _ClaudeBlock(Struct, gc=False):
    type: str
    text: str = ""
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    content: Raw = NULL
    is_error: bool | None = None


class _ClaudeMessage(Struct, gc=False):
    content: str | list[_ClaudeBlock] | None = None
    id: str | None = None
    model: str | None = None
    stop_reason: str | None = None
    usage: _ClaudeUsage | None = None


class _Detail(Struct, gc=False, rename="camel"):
    """The one field that we read of each of a line's small objects."""

    model: str | None = None
    kind: str | None = None
    trigger: str | None = None
    return_code_interpretation: str | None = None


class _ClaudeLine(Struct, gc=False, rename="camel"):
    type: str = ""
    subtype: str | None = None
    id: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    is_sidechain: bool | None = None
    forked_from: Any = None
    timestamp: str | None = None
    cwd: str | None = None
    entrypoint: str | None = None
    message: _ClaudeMessage | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    api_error: Any = None
    retry_in_ms: Amount | None = None
    query_source: str | None = None
    request_ref: str | None = None
    params: _Detail | None = None
    origin: _Detail | None = None
    compact_metadata: _Detail | None = None
    tool_use_result: Raw = NULL
    tool_denial_kind: Any = None
    tool_call_ended: Any = None


class _Status(Struct, rename="camel"):
    session_id: str
    status: str
    status_updated_at: Millis | None = None


_line = Shape[_ClaudeLine](_ClaudeLine)
_detail = Shape[_Detail](_Detail)
_status = Shape[_Status](_Status)


class _ClaudeLog(Log):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._threads: dict[str, _ClaudeThread] = {}
        self._sidechains: dict[str | None, str] = {}  # a line's uuid -> its subagent
        self._seen: set[str] = set()
        self._queued_at = 0  # of a prompt that was queued before the file's first message

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        return record.get("type") in ("user", "assistant") and "sessionId" in record

    def add(self, number: int, line: bytes) -> None:
        try:
            record = _line(line)
        except Misshapen:
            if type_of(line) in _TURN_LINES:
                raise
            return
        if record.type in _TURN_LINES:
            self._add_to_thread(record.uuid or record.id or f"line:{number}", record)
        elif record.type == "cost-state" and (thread := self._threads.get(record.session_id or "")):
            thread.exit()
        elif record.type == "queue-operation" and record.timestamp and not self._seen:
            self._queued_at = self._queued_at or time_of(record.timestamp)

    def _add_to_thread(self, uuid: str, record: _ClaudeLine) -> None:
        if uuid in self._seen:
            return
        id, at, parent = needed(record.session_id), self.date(record.timestamp), None
        if not self._seen and at > self._queued_at - 1000:
            self._queued_at = 0  # a fork opens with lines from before its own prompt; this does not
        self._seen.add(uuid)
        if record.is_sidechain or (record.agent_id and record.type == "api-request"):
            agent = record.agent_id or self._sidechains.get(record.parent_uuid) or uuid
            self._sidechains[uuid] = agent
            id, parent = f"agent-{agent}", id
        if id not in self._threads:
            self._threads[id] = _ClaudeThread(Session(id, "claude", parent, record.cwd))
        if not (record.forked_from or at < self._queued_at):
            self._threads[id].add(uuid, at, record)

    def sessions(self) -> list[Session]:
        sessions = [thread.finish() for thread in self._threads.values()]
        # A session begun from a plan opens with one line of the session that made the plan.
        if len(sessions) > 1:
            sessions = [each for each in sessions if not all(map(_is_abort, each.events))]
        for session in sessions:
            if session.turn_open and not session.parent and (status := self._status(session.id)):
                _apply(status, session)
        return sessions

    def _status(self, session: str) -> _Status | None:
        """A running Claude Code keeps `sessions/<pid>.json` beside its `projects` folder."""
        homes = [each.parent for each in self.path.absolute().parents if each.name == "projects"]
        found: list[_Status | None] = []
        for path in homes[0].glob("sessions/*.json") if homes else ():
            with suppress(OSError):  # it goes when its process ends
                found.append(_status.or_none(path.read_bytes()) if path.is_file() else None)
        own = [status for status in found if status and status.session_id == session]
        return max(own, key=lambda status: status.status_updated_at or 0, default=None)


def _is_abort(event: object) -> bool:
    return type(event) is Reply and event.ending == "aborted"


def _apply(status: _Status, session: Session) -> None:
    updated = status.status_updated_at
    current = updated is None or updated >= ended(session.events[-1]) - 1000
    if status.status == "busy":
        session.maybe_stopped = False
    elif current and status.status == "waiting":
        running = open_calls(session.events)
        session.events = [
            structs.replace(event, purpose="ask")
            if isinstance(event, Call) and event in running
            else event
            for event in session.events
        ]
    elif current and status.status == "idle" and session.maybe_stopped:
        session.events.append(Reply("status", session.events[-1].at, 0, Usage(), "aborted"))
        session.turn_open = session.maybe_stopped = False


class _ClaudeThread(Transcript):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._replies: dict[str, Reply] = {}
        self._early_results: dict[str, tuple[int, _ClaudeBlock, _ClaudeLine]] = {}
        self._request: tuple[str, int] | None = None  # sent to the model, and not yet answered
        self._has_asked = False  # the file shows a request of its own
        self._has_copies = False  # before that came replies to requests that it does not show
        self._retrying: Reply | None = None
        self._after_empty_reply = False
        self._events_at_turn_end = 0
        self._headless = False  # nobody is there to press Esc

    def add(self, id: str, at: int, record: _ClaudeLine) -> None:
        self.session.folder = self.session.folder or record.cwd
        if record.entrypoint:
            self._headless = record.entrypoint.startswith("sdk")
        if record.type == "assistant":
            self._add_reply(id, at, record, needed(record.message))
        elif record.type == "user":
            self._add_user_line(id, at, record)
        elif record.type == "system":
            self._add_system_line(id, at, record)
        elif (source := record.query_source or "sdk").startswith(_OWN_REQUESTS):
            self._add_request(id, at, record)
            self._headless = not source.startswith("repl")

    def _add_request(self, id: str, at: int, record: _ClaudeLine) -> None:
        if self._has_copies and not self._has_asked:
            # A fork copies its parent's messages, but not the requests that they name.
            self.session.events = [e for e in self.session.events[-1:] if type(e) is Prompt]
            self._events_at_turn_end = 0
        self._request, self._has_asked = (id, at), True
        if record.params and record.params.model:
            self.route = ("anthropic", record.params.model)

    def exit(self) -> None:
        """The process is ending in good order."""
        if self._request and self._after_empty_reply:
            self.reply(*self._request, "stop")
            self._end_turn()
        elif not self._headless and self.last:
            self._stop_open_turn(self.last.id, ended(self.last))

    def finish(self) -> Session:
        session = self.so_far(turn_open=self._is_open())
        if self._request and not open_calls(session.events):
            id, at = self._request
            session.events.append(Reply(id, at, at, Usage(*self.route), "open"))
        # Esc before the reply begins takes the prompt back, and writes nothing.
        unanswered = isinstance(self.last, Prompt) and self.last.kind != "nudge"
        writes_interrupts = self._events_at_turn_end and not self._request
        session.maybe_stopped = (
            unanswered
            and not (self._headless or session.parent or writes_interrupts)
            and not self._is_mid_turn()
        )
        return session

    def _is_mid_turn(self) -> bool:
        turn = self.session.events[self._events_at_turn_end :]
        return awaits_reply([event for event in turn if not isinstance(event, Prompt)])

    def _is_open(self) -> bool:
        turn, last = self.session.events[self._events_at_turn_end :], self.last
        thinking = type(last) is Reply and last.ending == "unrecorded" and not last.said
        waits = awaits_reply(turn) or open_calls(turn)
        return bool(self._request or waits or (turn and (thinking or last is self._retrying)))

    def _end_turn(self) -> None:
        self._request, self._events_at_turn_end = None, len(self.session.events)

    def _stop_open_turn(self, id: str, at: int) -> None:
        if self._is_open():
            self.reply(id, at, "aborted")
            self._request = None

    def _add_system_line(self, id: str, at: int, record: _ClaudeLine) -> None:
        if record.subtype == "turn_duration" and self._request and self._after_empty_reply:
            self.reply(*self._request, "stop")
        if record.subtype in ("turn_duration", "stop_hook_summary"):
            self._end_turn()
        elif record.subtype == "compact_boundary":
            trigger = record.compact_metadata and record.compact_metadata.trigger
            self.compaction(id, at, manual=trigger == "manual")
            self._request = None
        elif record.subtype == "api_error":
            self._retrying, self._request = self.reply(id, at, "error"), None
            self._retrying.ended += max(0, int(record.retry_in_ms or 0))

    def _add_reply(self, id: str, at: int, record: _ClaudeLine, message: _ClaudeMessage) -> None:
        if record.is_api_error_message or message.model == "<synthetic>":
            self._add_stand_in(id, at, record)
            return
        self._request, self._after_empty_reply = None, False
        if record.request_ref and not self._has_asked:
            self._has_copies = True
        # Each block of a reply has a line of its own; the last has the final usage.
        if (reply := self._replies.get(key := message.id or id)) is None:
            self.route = ("anthropic", message.model)
            reply = self._replies[key] = self.reply(id, at, "unrecorded")
        reply.ended = max(reply.ended, at)
        reply.ending = _ENDINGS.get(message.stop_reason, reply.ending)
        reply.promised_call = message.stop_reason == "tool_use"
        if counts := message.usage:
            reply.usage.input = (
                (counts.input_tokens or 0)
                + (counts.cache_read_input_tokens or 0)
                + (counts.cache_creation_input_tokens or 0)
            )
            reply.usage.output = counts.output_tokens or 0
        content = needed(message.content)
        for block in [_ClaudeBlock("text", content)] if isinstance(content, str) else content:
            self._add_block(reply, at, block)

    def _add_block(self, reply: Reply, at: int, block: _ClaudeBlock) -> None:
        if block.type == "tool_use":
            self.call(reply, id := needed(block.id), at, needed(block.name), block.input)
            if early := self._early_results.pop(id, None):
                self._add_result(*early)
        elif block.type != "text":
            reply.thought = True
        elif block.text != "(no content)":
            say(reply, block.text)

    def _add_stand_in(self, id: str, at: int, record: _ClaudeLine) -> None:
        """Claude Code wrote this reply itself: an error, or a stub for a turn that has none."""
        last = self.last
        if not record.is_api_error_message:
            if self._is_open() and not self.finish().maybe_stopped:
                self.reply(id, at, "continues")
        elif record.api_error != "max_output_tokens":
            self.reply(id, at, "error")
        elif not (isinstance(last, Reply) and last.ending == "length"):
            self.reply(id, at, "length")
        self._request = None

    def _add_user_line(self, id: str, at: int, record: _ClaudeLine) -> None:
        content = needed(needed(record.message).content)
        if not isinstance(content, str):
            if results := [block for block in content if block.type == "tool_result"]:
                for block in results:
                    self._add_result(at, block, record)
                return
            content = "\n".join(block.text for block in content)
        text = content.lstrip()
        if text.startswith("[Request interrupted by user"):
            self.reply(id, at, "aborted")
            self._request = None
            return
        if text.startswith(_EXITS):
            self._stop_open_turn(id, at)
        self._after_empty_reply = text.startswith(_AFTER_EMPTY_REPLY)
        if self._after_empty_reply and not isinstance(self.last, Reply):
            self.reply(id, at, "stop")
        self.prompt(id, at, _kind(text, record))

    def _add_result(self, at: int, block: _ClaudeBlock, record: _ClaudeLine) -> None:
        id = needed(block.tool_use_id)
        if not (awaited := self.awaited(id)):
            self._early_results[id] = (at, block, record)
            return
        outcome = _outcome(awaited[0], block, record)
        if outcome == "aborted" and self._headless and _CUT_OFF in text_of(block.content):
            return  # it was killed, so the call never ended; Ctrl-C is worded otherwise
        self.result(id, at, outcome, block.content)
        if awaited[0].tool == "StructuredOutput" and not block.is_error:
            self._end_turn()  # that call is the answer


def _kind(text: str, record: _ClaudeLine) -> PromptKind:
    if record.is_compact_summary or text.startswith(_NUDGES):
        return "nudge"
    if text.startswith(_NOTICES) or (record.origin and record.origin.kind not in (None, "human")):
        return "notice"
    return "harness" if record.is_meta else "person"


def _outcome(call: Call, block: _ClaudeBlock, record: _ClaudeLine) -> Outcome:
    if not block.is_error:
        # A non-zero exit that it knows a meaning for, such as that of `test`, is not an error.
        details = _detail.or_none(record.tool_use_result) if call.tool == "Bash" else None
        meaning = details.return_code_interpretation if details else None
        return "failed" if meaning and meaning != "No matches found" else "ok"
    words = text_of(block.content)
    if record.tool_call_ended == "stopped_during_run" or _CUT_OFF in words[-600:]:
        return "aborted"
    return "denied" if record.tool_denial_kind else error_outcome(words)


FORMAT = Format(
    "Claude Code",
    home=".claude",
    stores=("projects/*.jsonl",),
    moved_by=("CLAUDE_CONFIG_DIR", ""),
    log=_ClaudeLog,
)
