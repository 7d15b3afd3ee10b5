"""Codex CLI's rollouts. They hold a reply's items, but do not say where one reply ends."""

import re
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct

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
    open_calls,
)
from repacket.evidence.sessions.formats.base import Format, Log, Transcript, say
from repacket.evidence.sessions.formats.calls import ScriptStep, error_outcome, script_outcome
from repacket.evidence.sessions.formats.records import NULL, Amount, Shape, parse, text_of

_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "tool_search_call")
_HOSTED_CALLS = ("web_search_call", "image_generation_call")  # these get no output item
_TURN_STARTS = ("task_started", "turn_started")
_TURN_ENDS = ("task_complete", "turn_complete", "turn_aborted")
_GENERATED = re.compile(r"\s*(?:<([a-z_ ]{1,60})(?:>| \w+=)|# AGENTS\.md instructions)")
_NUDGES = ("codex_internal_context", "goal_context", "hook_prompt")
_CONTEXT = (None, "environment_context", "user_instructions", "turn_aborted")
# The head of a command's output, in which only the exit code tells how it went.
_HEAD = re.compile(
    r"(?:Command: (?s:.*?)\n(?=Chunk ID: |Wall time: ))?"
    r"(?:(?:Chunk ID|Wall time|Original token count|Total output lines)\b.*\n"
    r"|(?P<running>(?:Process|Script) running with .*\n)"
    r"|(?:Exit code:|Process exited with code) (?P<code>-?\d{1,12})\n?|Script completed\n)+"
    r"(?:Output:\n?)?"
)
# The same head, where a script of code mode prints a command's whole result.
_SCRIPTED_HEAD = re.compile(
    r'\{"chunk_id":"\w+","wall_time_seconds":[\d.e-]+(?:,"exit_code":(?P<code>-?\d+))?'
)
_SCRIPTED_SILENCE = re.compile(r',"session_id":\d+,(?:"original_token_count":0,)?"output":""\}')
_FAILURE = re.compile(
    r"(?:\w+ ){0,3}(?:failed|error|rejected|aborted)\b|unsupported (?:custom tool )?call"
    r"|unable to |command timed out|approval policy is ",
    re.IGNORECASE,
)
_REPLAY_GAP_MS = 250  # a fork writes its parent's history at once; no model answers so quickly


class _Envelope(Struct, gc=False):
    type: str | None = None
    timestamp: str | None = None
    payload: Raw = NULL
    id: Any = None


class _Header(Struct):
    id: str
    cwd: str | None = None
    model_provider: str | None = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    source: Any = None


class _Item(Struct, gc=False):
    type: str = ""
    role: str | None = None
    name: str | None = None
    call_id: str | None = None
    content: Raw = NULL
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Raw = NULL


class _Tokens(Struct, gc=False, frozen=True):
    input_tokens: Amount = 0
    output_tokens: Amount = 0


class _TokenCount(Struct, gc=False):
    total_token_usage: _Tokens | None = None
    last_token_usage: _Tokens | None = None


class _Command(Struct, gc=False):
    type: str
    command: Any = None
    exit_code: int | None = None
    aggregated_output: str | None = None


class _CodexEvent(Struct, gc=False):
    type: str
    info: _TokenCount | None = None
    item: Raw = NULL
    error: Any = None
    last_agent_message: Any = None
    started_at: Any = None


class _TurnContext(Struct, gc=False):
    model: str | None = None


class _FlaggedOutput(Struct):
    content: Raw
    success: bool | None = None


class _ExitCode(Struct):
    exit_code: int


class _WrappedOutput(Struct):
    output: str
    metadata: _ExitCode


_envelope = Shape[_Envelope](_Envelope)
_header = Shape[_Header](_Header)
_item = Shape[_Item](_Item)
_event = Shape[_CodexEvent](_CodexEvent)
_command = Shape[_Command](_Command)
_context = Shape[_TurnContext](_TurnContext)
_flagged = Shape[_FlaggedOutput](_FlaggedOutput)
_wrapped = Shape[_WrappedOutput](_WrappedOutput)


class _Rollout(Log, Transcript):
    def __init__(self, path: Path) -> None:
        Log.__init__(self, path)
        # A rollout's name ends in its id.
        Transcript.__init__(self, Session(path.name.partition(".")[0][-36:], "codex"))
        self._marks_turns = False
        self._headless = False  # `codex exec` records Ctrl-C and a supervisor's SIGTERM alike
        self._began: int | None = None
        self._replaying = False
        self._next = Usage()  # tokens that came before their items
        self._growing: Reply | None = None
        self._unbilled: Usage | None = None
        self._totals = _Tokens()
        self._ran: list[ScriptStep] = []  # by the script that is running

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        early_header = {"id", "timestamp", "instructions"} <= record.keys() and "type" not in record
        wrapped = record.get("type") in ("session_meta", "response_item") and "payload" in record
        return wrapped or early_header or record.get("record_type") == "state"

    def add(self, number: int, line: bytes) -> None:
        record, before = _envelope(line), self.now
        if record.timestamp:  # early files date only their first line
            self.date(record.timestamp)
        if self._replaying and self.now - max(before, self._began or 0) > _REPLAY_GAP_MS:
            self._end_replay()
        bare = record.payload is NULL  # and they have no envelope
        if record.type == "session_meta" or (record.type is None and record.id):
            self._add_header(_header(line if bare else record.payload))
        elif bare or record.type == "response_item":
            self._add_item(f"line:{number}", _item(line if bare else record.payload))
        elif record.type == "event_msg":
            self._add_event(f"line:{number}", _event(record.payload))
        elif record.type == "turn_context":
            self.route = (self.route[0], _context(record.payload).model or self.route[1])
        elif record.type == "compacted":
            self.compaction(f"line:{number}", self.now)
            self._growing = None

    def sessions(self) -> list[Session]:
        session = self.so_far()
        if self._replaying and self._has_replies():
            session.events, session.turn_open = [], False
        elif not self._marks_turns:
            # Early releases record neither a turn's end nor a person's Esc.
            running = bool(open_calls(session.events))
            session.turn_open = running or awaits_reply(session.events)
            session.maybe_stopped = not running
        elif session.turn_open and isinstance(self.last, Prompt):
            last = self.last  # the request that it led to counts against the model in use
            session.events.append(Reply(last.id, last.at, last.at, Usage(*self.route), "open"))
        return [session]

    def _add_header(self, header: _Header) -> None:
        if self._began is not None:
            # A fork repeats the header of the session that it came from.
            self._replaying |= header.id != self.session.id and not self.session.events
            return
        self._began, self.route = self.now, (header.model_provider, None)
        self._replaying = header.forked_from_id is not None
        self.session.id, self.session.folder = header.id, header.cwd
        self._headless, spawner = header.source == "exec", header.source
        for key in ("subagent", "thread_spawn", "parent_thread_id"):
            spawner = spawner.get(key) if isinstance(spawner, dict) else None
        self.session.parent = spawner if isinstance(spawner, str) else header.parent_thread_id

    def _has_replies(self) -> bool:
        return any(isinstance(event, Reply) for event in self.session.events)

    def _end_replay(self) -> None:
        """What was answered so far was the parent's. A prompt that waits is the fork's own."""
        if self._has_replies():
            self.session.events.clear()
            self.session.turn_open, self._growing = False, None
        self._replaying = False

    def _add_item(self, line: str, item: _Item) -> None:
        if item.type == "message" and item.role == "user":
            if kind := _prompt_kind(text_of(item.content)):
                self.prompt(line, self.now, kind)
            self._growing = None
        elif item.type == "message" and item.role == "assistant":
            say(self._reply_to_extend(line, says=True), text_of(item.content))
        elif item.type == "reasoning":
            self._reply_to_extend(line, says=True).thought = True
        elif item.type in _CALLS or item.type in _HOSTED_CALLS:
            id, tool = item.call_id or line, item.name or item.type.removesuffix("_call")
            self.call(self._reply_to_extend(line), id, self.now, tool, _arguments(item))
            self._ran = []
            if item.type in _HOSTED_CALLS:
                self.result(id, self.now, "ok", line)  # each is taken to find something new
        elif item.type.endswith("_output"):
            self._add_output(item)
            self._growing = None

    def _add_output(self, item: _Item) -> None:
        # A goal's objective is an output too, of no call.
        if not (item.call_id and (awaited := self.awaited(item.call_id))):
            return
        call, arguments = awaited
        if call.tool == "request_user_input_async":
            return  # it returns at once; the answer is the person's next prompt
        outcome, text, call.silent = _result(item.output)
        if self._ran and call.tool == "exec" and outcome in ("ok", "failed"):
            script_failed = text.startswith("Script failed")
            ran = script_outcome(call, arguments, self._ran)
            outcome = outcome if script_failed else ran
        self.result(item.call_id, self.now, outcome, text)

    def _reply_to_extend(self, line: str, *, says: bool = False) -> Reply:
        reply = self._growing
        if reply is None or (says and (reply.said or reply.called)):
            usage, self._next = self._next, Usage()
            usage.provider, usage.model = self.route
            ending: Ending = "continues" if self.session.turn_open else "unrecorded"
            reply = self._growing = self.reply(line, self.now, ending, usage)
            self._unbilled = None if usage.input else usage
        reply.ended = self.now
        return reply

    def _add_event(self, line: str, event: _CodexEvent) -> None:
        if self.session.turn_open:
            self.session.last_at = self.now
        if event.type == "token_count" and event.info:
            self._bill(event.info)
        elif event.type == "item_completed":
            self._add_command(event.item)
        elif event.type in _TURN_STARTS:
            self._start_turn(line, event)
        elif event.type in _TURN_ENDS:
            self._end_turn(line, event)
            self.session.turn_open, self._growing = False, None

    def _add_command(self, item: Raw) -> None:
        scripted = isinstance(self.last, Call) and self.last.tool == "exec"
        command = _command.or_none(item) if scripted else None
        if command and command.type == "CommandExecution" and command.exit_code is not None:
            outcome: Outcome = "failed" if command.exit_code else "ok"
            output = command.aggregated_output or ""
            self._ran.append(ScriptStep({"command": command.command}, outcome, output))

    def _start_turn(self, line: str, event: _CodexEvent) -> None:
        if self._replaying:
            self.session.events.clear()
            started = event.started_at  # in seconds
            self._replaying = not (type(started) is int and started >= (self._began or 0) // 1000)
        self._marks_turns = self.session.turn_open = True
        self.prompt(line, self.now, "harness")
        self._growing = None

    def _end_turn(self, line: str, event: _CodexEvent) -> None:
        last = self.last
        if event.type == "turn_aborted":
            self.reply(line, self.now, "aborted").by_anyone = self._headless
        elif event.error:
            words = event.error.get("message") if isinstance(event.error, dict) else None
            too_long = isinstance(words, str) and "max_output_tokens" in words
            self.reply(line, self.now, "length" if too_long else "error")
        elif isinstance(last, Reply):
            last.ending = "stop"
        elif isinstance(last, Call) or (
            isinstance(last, Prompt) and last.kind in ("person", "nudge")
        ):
            self._growing = None  # an empty reply leaves no item
            reply = self._reply_to_extend(line)
            reply.ending, reply.said = "stop", bool(event.last_agent_message)

    def _bill(self, count: _TokenCount) -> None:
        """The totals are cumulative, and repeated when only the rate limits change."""
        before, total = self._totals, count.total_token_usage
        if total is None or total == before:
            return
        self._totals = total
        spent = count.last_token_usage or _Tokens(
            total.input_tokens - before.input_tokens, total.output_tokens - before.output_tokens
        )
        usage = self._unbilled or self._next
        usage.input, usage.output = max(spent.input_tokens, 0), max(spent.output_tokens, 0)
        self._unbilled = self._growing = None


def _prompt_kind(text: str) -> PromptKind | None:
    if not (generated := _GENERATED.match(text)):
        return "person"
    if generated[1] in _CONTEXT:
        return None
    return "nudge" if generated[1] in _NUDGES else "notice"


def _arguments(item: _Item) -> Any:
    if isinstance(item.arguments, str):
        parsed = parse.or_none(item.arguments.encode())
        return item.arguments if parsed is None else parsed
    return item.arguments or item.input or item.action


def _result(output: Raw) -> tuple[Outcome, str, bool]:
    """The outcome, the text, and whether a running command was silent.

    Codex keeps no error flag: a failure is an exit code in the output, or bare words.
    """
    flagged = _flagged.or_none(output) if bytes(memoryview(output)[:1]) == b"{" else None
    text = text_of(flagged.content if flagged else output)
    if flagged and flagged.success is False:
        return error_outcome(text), text, False
    code, silent = None, False
    if head := _HEAD.match(text):
        text = text[head.end() :]
        code = int(head["code"]) if head["code"] else 0 if head["running"] else None
        silent = bool(head["running"]) and not text.strip()
        if head[0].startswith("Script") and (codes := _SCRIPTED_HEAD.findall(text)):
            text = _SCRIPTED_HEAD.sub(r"\g<code>", text)
            code = all(each not in ("", "0") for each in codes)
            silent = _SCRIPTED_SILENCE.fullmatch(text.strip()) is not None
    elif text.startswith("{") and (wrapped := _wrapped.or_none(text.encode())):
        text, code = wrapped.output, wrapped.metadata.exit_code
    return _outcome(code, text, bare=not head), text, silent


def _outcome(code: int | None, text: str, *, bare: bool) -> Outcome:
    if code is None:
        return error_outcome(text) if bare and _FAILURE.match(text) else "ok"
    return "ok" if not code else "denied" if "rejected by user" in text[:80] else "failed"


FORMAT = Format(
    "Codex CLI",
    home=".codex",
    stores=("sessions/*rollout-*", "archived_sessions/*rollout-*"),
    moved_by=("CODEX_HOME", ""),
    log=_Rollout,
)
