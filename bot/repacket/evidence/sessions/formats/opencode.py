"""opencode's messages and parts, from its database or an export, and a fork's `route_attempt`."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Raw, Struct, field

from repacket.evidence.sessions.events import (
    Attempt,
    Call,
    Compaction,
    Ending,
    Outcome,
    Prompt,
    Reply,
    Session,
    Usage,
    Wanted,
    awaits_reply,
)
from repacket.evidence.sessions.formats.base import Family, Format, say
from repacket.evidence.sessions.formats.calls import Results, error_outcome, start_call
from repacket.evidence.sessions.formats.records import (
    NULL,
    Amount,
    Millis,
    Misshapen,
    Shape,
    converted,
    needed,
    text_of,
)
from repacket.evidence.sessions.formats.sqlite import Database, families

_ENDINGS: dict[str | None, Ending] = {
    "tool-calls": "continues",
    "stop": "stop",
    "length": "length",
    "error": "error",
    "content-filter": "error",
}
_ERRORS: dict[str | None, Ending] = {
    "MessageAbortedError": "aborted",
    "MessageOutputLengthError": "length",
}
_RUN_BY_PERSON = "The following tool was executed by the user"
_FORK_TITLE = re.compile(r"\(fork #\d+\)")

_ROW = "CAST(ifnull(id, '') AS TEXT), CAST(ifnull(data, '') AS BLOB)"
_MESSAGES = f"SELECT {_ROW} FROM message WHERE session_id = ? ORDER BY time_created, id"
_PARTS = f"SELECT {_ROW}, message_id FROM part WHERE session_id = ?"
_LAST_PART = "SELECT max(time_updated) FROM part WHERE message_id = ?"
_V2_MESSAGES = """
    SELECT id, type, time_updated, CAST(data AS BLOB) FROM session_message
    WHERE session_id = ? ORDER BY {order}"""
_V2_LATEST = """
    SELECT max(time_created) FROM session_message
    WHERE session_id = ? AND type IN ('user', 'assistant')"""
_ATTEMPTS = """
    SELECT CAST(id AS TEXT), time_started, time_ended, provider_id, model_id, outcome,
           assistant_message_id IS NOT NULL, tokens_output, {optional}
    FROM route_attempt
    WHERE session_id = ? AND outcome NOT IN ('hedged-out', 'resolution-failure')
    ORDER BY time_started, id"""
_OPTIONAL = (
    *("output_started", "error_tag", "cost_usd", "tokens_reasoning"),
    *("tokens_input", "tokens_cache_read", "tokens_cache_write"),
)
_STARTS = {
    "message": "time_created",
    "session_message": "time_created",
    "route_attempt": "time_started",
}
_LONGEST_STEP_MS = 86_400_000  # a record may end this long after its start, which is indexed


class _Times(Struct, gc=False, frozen=True):
    created: Millis | None = None
    completed: Millis | None = None
    start: Millis | None = None
    end: Millis | None = None
    updated: Millis | None = None


class _Cache(Struct, gc=False, frozen=True):
    read: Amount | None = None
    write: Amount | None = None


class _OpencodeTokens(Struct, gc=False, frozen=True):
    input: Amount | None = None
    output: Amount | None = None
    reasoning: Amount | None = None
    cache: _Cache | None = None


class _Error(Struct, gc=False):
    name: str | None = None
    type: str | None = None
    message: Any = None


class _Metadata(Struct, gc=False, frozen=True):
    exit: Any = None
    interrupted: Any = None


class _ToolState(Struct, gc=False):
    status: str
    input: Any = None
    output: Raw = NULL
    error: Any = None
    metadata: _Metadata | None = None
    time: _Times | None = None
    content: Raw = NULL  # this and the next stand in the newer table
    structured: _Metadata | None = None


class Part(Struct, gc=False):
    type: str
    id: str | None = None
    text: str = ""
    tool: str | None = None
    state: _ToolState | None = None
    reason: Any = None
    auto: bool | None = None
    synthetic: bool | None = None
    ignored: bool | None = None
    call_id: str | None = field(default=None, name="callID")


class _Info(Struct, gc=False):
    time: _Times
    role: str | None = None
    id: str | None = None
    session_id: str | None = field(default=None, name="sessionID")
    parent_id: str | None = field(default=None, name="parentID")
    provider_id: str | None = field(default=None, name="providerID")
    model_id: str | None = field(default=None, name="modelID")
    tokens: _OpencodeTokens | None = None
    cost: Amount | None = None
    finish: str | None = None
    error: _Error | None = None
    summary: Raw = NULL
    structured: Raw = NULL


class _ModelRef(Struct, gc=False):
    id: str | None = None
    provider_id: str | None = field(default=None, name="providerID")


class _V2Part(Part, gc=False):
    name: str | None = None
    time: _Times | None = None


class _V2Row(_Info, gc=False):
    model: _ModelRef | None = None
    content: list[_V2Part] | None = None
    reason: Any = None


class ExportedMessage(Struct):
    info: _Info
    parts: list[Part]


class SessionInfo(Struct):
    id: str
    parent_id: str | None = field(default=None, name="parentID")
    directory: str | None = None
    title: str | None = None
    time: _Times = _Times()


class _AttemptRow(Struct, array_like=True, gc=False):
    id: str
    at: Millis
    ended: Millis
    provider: str | None
    model: str | None
    outcome: str
    has_message: bool
    output: Amount | None
    output_started: int | None
    error_tag: Any
    cost: Amount | None
    reasoning: Amount | None
    input: Amount | None
    cache_read: Amount | None
    cache_write: Amount | None


_info = Shape[_Info](_Info)
_part = Shape[Part](Part)
_v2_row = Shape[_V2Row](_V2Row)
exported_message = Shape[ExportedMessage](ExportedMessage)
session_info = Shape[SessionInfo](SessionInfo)
_NO_TIMES, _NO_TOKENS, _NO_CACHE, _NO_METADATA = _Times(), _OpencodeTokens(), _Cache(), _Metadata()
_Parts = list[tuple[str, Part]]


class _Messages:
    """Builds one session from its messages, given in order of time."""

    def __init__(self, info: SessionInfo) -> None:
        self.session = Session(info.id, "opencode", info.parent_id, info.directory)
        # A fork holds copies of its parent's messages, with their old times.
        self._forked_at = (_FORK_TITLE.search(info.title or "") and info.time.created) or 0
        self._results = Results()
        self._first_replies: dict[str | None, int] = {}
        self._shell_prompts: set[str] = set()

    def add(self, id: str, info: _Info, parts: _Parts) -> None:
        at = info.time.created
        if at is None or info.role not in ("assistant", "user"):
            raise Misshapen
        if at < self._forked_at:
            return
        if info.role == "user":
            self._add_prompt(id, at, [part for _, part in parts])
        elif info.parent_id not in self._shell_prompts:
            self._add_reply(id, at, info, parts)

    def note_damage(self) -> None:
        self.session.damaged += 1
        self.session.damaged_at = self.session.events[-1].at if self.session.events else 0

    def finish(self) -> Session:
        self.session.turn_open = awaits_reply(self.session.events)
        return self.session

    def _add_prompt(self, id: str, at: int, parts: list[Part]) -> None:
        events = self.session.events
        for part in parts:
            if part.type == "compaction":
                if events and isinstance(last := events[-1], Reply) and last.ending == "cut":
                    last.ending = "error"  # how a request that overflowed is left
                events.append(Compaction(id, at, Usage(), manual=part.auto is False))
                return
            if part.synthetic and part.text == _RUN_BY_PERSON:
                self._shell_prompts.add(id)
        prompt = Prompt(id, at)
        if parts and all(part.synthetic or part.ignored for part in parts):
            after_compaction = events and isinstance(events[-1], Compaction)
            prompt.kind = "nudge" if after_compaction else "harness"
        # A client with a fast clock can date a prompt after the replies to it.
        events.insert(self._first_replies.get(id, len(events)), prompt)

    def _add_reply(self, id: str, at: int, info: _Info, parts: _Parts) -> None:
        tokens = info.tokens or _NO_TOKENS
        cache = tokens.cache or _NO_CACHE
        usage = Usage(
            info.provider_id,
            info.model_id,
            (tokens.input or 0) + (cache.read or 0) + (cache.write or 0),
            (tokens.output or 0) + (tokens.reasoning or 0),
            info.cost or None,
        )
        reply = Reply(id, at, info.time.completed or at, usage, "open", info.parent_id)
        calls, events = self._add_parts(reply, info, parts), self.session.events
        if info.summary is not NULL and bytes(info.summary) == b"true":
            if events and isinstance(compaction := events[-1], Compaction):
                compaction.usage = usage
            else:
                events.append(Compaction(id, at, usage))
            if reply.ending == "stop":
                return  # a summary is no answer
            reply.said = False
        if reply.prompt not in self._first_replies:
            self._first_replies[reply.prompt] = len(events)
        events.append(reply)
        events += calls

    def _add_parts(self, reply: Reply, info: _Info, parts: _Parts) -> list[Call]:
        calls, finish, steps, unfinished_steps = [], info.finish, 0, 0
        for id, part in parts:
            kind = part.type
            if kind == "step-start":
                steps += 1
                unfinished_steps += 1
            elif kind == "step-finish":
                unfinished_steps -= 1
                finish = info.finish or (part.reason if type(part.reason) is str else None)
            elif kind == "tool":
                calls.append(self._call(id, part, reply, steps))
                reply.called = True
            elif kind == "text":
                say(reply, part.text)
            elif kind == "reasoning":
                reply.thought = True
            elif kind == "file":
                reply.said = True
        if unfinished_steps > 0:
            reply.restarts = unfinished_steps - (not finish)
        reply.promised_call = finish == "tool-calls"
        reply.ending = _ending(info, reply, finish, unfinished_steps > 0)
        return calls

    def _call(self, id: str, part: Part, reply: Reply, step: int) -> Call:
        state = part.state
        if state is None or part.tool is None:
            raise Misshapen
        time, metadata = state.time or _NO_TIMES, state.metadata or _NO_METADATA
        at = time.start or reply.at
        call = start_call(id, at, reply.usage, part.tool, state.input)
        call.step = step
        if state.status == "completed":
            # A call with bad arguments is handed to the tool "invalid", which always succeeds.
            outcome: Outcome = "failed" if metadata.exit or call.tool == "invalid" else "ok"
            if metadata.exit is None and bytes(state.output).endswith(b'_metadata>"'):
                outcome = _killed_outcome(text_of(state.output)) or outcome
            self._results.finish(call, state.input, time.end or at, outcome, state.output)
        elif state.status == "error":
            words = state.error if isinstance(state.error, str) else ""
            outcome = "aborted" if metadata.interrupted else error_outcome(words)
            self._results.finish(call, state.input, time.end or at, outcome, words)
        return call


def _killed_outcome(output: str) -> Outcome | None:
    """A command that was killed is `completed` too. Only a note after its output says so."""
    note = output[:-1].rpartition("_metadata>")[2]
    if "User aborted the command" in note:
        return "aborted"
    return "failed" if "terminated command after exceeding timeout" in note else None


def _ending(info: _Info, reply: Reply, finish: str | None, step_unfinished: bool) -> Ending:
    if info.error:
        return _ERRORS.get(info.error.name, "error")
    if info.structured is not NULL:
        return "stop"
    if finish in _ENDINGS:
        return _ENDINGS[finish]
    if not finish and not info.time.completed:
        return "open"
    if reply.usage.output and (reply.called or reply.is_blank):
        # Usage comes last, so this stream was whole; the provider only gave no reason.
        return "continues" if reply.called else "unrecorded"
    return "cut" if finish or step_unfinished or reply.is_blank else "unrecorded"


def _read_document(document: Any) -> Session | None:
    """An export is {info, messages}; the server's reply is the list of messages alone."""
    if isinstance(document, dict):
        info, messages = document.get("info"), document.get("messages")
        if not (isinstance(info, dict) and isinstance(messages, list)):
            return None
    else:
        first, messages = document[0] if isinstance(document, list) and document else None, document
        if not (isinstance(first, dict) and "parts" in first and type(first.get("info")) is dict):
            return None
        info = {"id": first["info"].get("sessionID")}
    return read_export(
        session_info(json.dumps(info).encode()), (json.dumps(each).encode() for each in messages)
    )


def read_export(info: SessionInfo, records: Iterable[bytes | Raw]) -> Session:
    messages = _Messages(info)
    decoded = list(map(exported_message.or_none, records))
    at = 0
    dated = [(at := (each and each.info.time.created) or at, each) for each in decoded]
    for _, found in sorted(dated, key=lambda pair: pair[0]):
        try:
            message = needed(found)
            id = needed(message.info.id)
            messages.add(id, message.info, [(part.id or id, part) for part in message.parts])
        except Misshapen:
            messages.note_damage()
    return messages.finish()


def _read_database(database: Database, wanted: Wanted) -> Iterator[Family] | None:
    tables = database.tables
    if not ({"route_attempt", "session_message"} & tables or {"message", "part"} <= tables):
        return None
    infos = _infos(database, wanted)

    def is_recent(id: str) -> bool:
        starts = (_latest(database, table, id) for table in _STARTS)
        return any(at > wanted.since - _LONGEST_STEP_MS for at in starts)

    return (
        (_session(database, infos[id]) for id in family)
        for family in families({id: info.parent_id for id, info in infos.items()}, wanted)
        if not wanted.since or any(map(is_recent, family))
    )


def _infos(database: Database, wanted: Wanted) -> dict[str, SessionInfo]:
    infos: dict[str, SessionInfo] = {}
    for table in sorted({"session", "session_v2"} & database.tables):
        names = database.select_list(table, "id", "parent_id", "directory", "title", "time_created")
        for row in database.execute(f"SELECT {names} FROM {table} ORDER BY rowid"):
            id, parent, folder, title = (each if type(each) is str else None for each in row[:4])
            if id:
                created = row[4] if type(row[4]) is int else None
                infos[id] = SessionInfo(id, parent, folder, title, _Times(created))
    # Rows may outlive their session.
    for table in sorted(_STARTS.keys() & database.tables):
        if wanted.sessions:
            ids = [id for id in wanted.sessions if _latest(database, table, id)]
        else:
            query = f"SELECT DISTINCT session_id FROM {table}"
            ids = [id for (id,) in database.execute(query) if type(id) is str]
        infos.update({id: SessionInfo(id) for id in ids if id not in infos})
    return infos


def _time(database: Database, query: str, id: str) -> int:
    at: int | None = converted(database.execute(query, (id,)).fetchone()[0], Millis | None)
    return at or 0


def _latest(database: Database, table: str, session: str) -> int:
    query = f"SELECT max({_STARTS[table]}) FROM {table} WHERE session_id = ?"
    return _time(database, query, session) if table in database.tables else 0


def _session(database: Database, info: SessionInfo) -> Session:
    messages = _Messages(info)
    with database.snapshot():
        # Some releases write both tables, or keep only settings in the newer one.
        newer = "session_message" in database.tables and _time(database, _V2_LATEST, info.id)
        if newer and newer > _latest(database, "message", info.id) + 1000:
            _read_v2_messages(database, messages)
        elif {"message", "part"} <= database.tables:
            _read_messages(database, messages)
        if "route_attempt" in database.tables:
            messages.session.attempts = _attempts(database, info.id)
    return messages.finish()


def _read_messages(database: Database, messages: _Messages) -> None:
    session, id = messages.session, None
    rows = defaultdict(list)
    for row in database.execute(_PARTS, (session.id,)):
        rows[row[2]].append(row)
    for id, data in database.execute(_MESSAGES, (session.id,)):
        try:
            parts = [(part, _part(text)) for part, text, _ in sorted(rows.pop(id, ()))]
            messages.add(id, _info(data), parts)
        except Misshapen:
            messages.note_damage()
    if id and "time_updated" in database.columns("part"):
        session.last_at = _time(database, _LAST_PART, id)  # a tool's output is a sign of life


def _read_v2_messages(database: Database, messages: _Messages) -> None:
    order = "seq" if "seq" in database.columns("session_message") else "time_created, id"
    rows = database.execute(_V2_MESSAGES.format(order=order), (messages.session.id,))
    for id, kind, updated, data in rows:
        try:
            if kind in ("user", "synthetic", "compaction", "assistant"):
                _add_v2_row(messages, str(id), kind, _v2_row(data or b""))
            if kind == "assistant":
                messages.session.last_at = converted(updated or 0, Millis)
        except Misshapen:
            messages.note_damage()


def _add_v2_row(messages: _Messages, id: str, kind: str, row: _V2Row) -> None:
    """A row of the newer table is recast as a message of the older ones."""
    row.role = "assistant" if kind == "assistant" else "user"
    if kind == "compaction":
        parts = [Part(kind, auto=row.reason != "manual")]
    elif kind != "assistant":
        parts = [Part("text", synthetic=kind == "synthetic")]
    else:
        if row.model:
            row.provider_id, row.model_id = row.model.provider_id, row.model.id
        if (error := row.error) and (
            error.type in ("aborted", "interrupted") or "interrupted" in str(error.message)
        ):
            error.name = "MessageAbortedError"
        parts = [Part("step-start"), *map(_recast, needed(row.content)), Part("step-finish")]
    messages.add(id, row, [(part.id or id, part) for part in parts])


def _recast(part: _V2Part) -> Part:
    if state := part.state:
        time, error = part.time or _NO_TIMES, state.error if type(state.error) is dict else {}
        denied = str(error.get("type")).startswith("permission")
        part.tool, state.output = part.name, state.content
        state.error = "The user rejected it" if denied else error.get("message")
        state.metadata = state.metadata or state.structured
        state.time = _Times(start=time.created, end=time.completed)
    return part


def _attempts(database: Database, session: str) -> list[Attempt]:
    query = _ATTEMPTS.format(optional=database.select_list("route_attempt", *_OPTIONAL))
    rows: list[_AttemptRow] = converted(
        database.execute(query, (session,)).fetchall(), list[_AttemptRow]
    )
    return [
        Attempt(
            row.id,
            row.at,
            row.ended,
            Usage(
                row.provider,
                row.model,
                (row.input or 0) + (row.cache_read or 0) + (row.cache_write or 0),
                (row.output or 0) + (row.reasoning or 0),
                row.cost,
            ),
            row.outcome,
            row.has_message,
            row.output_started != 0,
            row.output,
            row.error_tag == "ContextOverflow",
        )
        for row in rows
    ]


FORMAT = Format(
    "opencode",
    home=".local/share/opencode",
    stores=("opencode*.db",),
    moved_by=("XDG_DATA_HOME", "opencode"),
    read_document=_read_document,
    read_database=_read_database,
    session_columns=dict.fromkeys((*_STARTS, "part"), "session_id"),
)
