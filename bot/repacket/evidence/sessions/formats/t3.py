"""T3 Code's database: the V2 tables, and the V1 tables for threads that are only there.

It keeps no finish reasons and no token counts.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from msgspec import Struct

from repacket.evidence.sessions.events import Call, Outcome, Prompt, Reply, Session, Wanted
from repacket.evidence.sessions.formats.base import Family, Format, Transcript
from repacket.evidence.sessions.formats.calls import canonical, error_outcome
from repacket.evidence.sessions.formats.records import Shape, time_of
from repacket.evidence.sessions.formats.sqlite import Database, families

_V1, _V2 = "projection_", "orchestration_v2_projection_"
_V1_TABLES = ("threads", "thread_messages", "thread_activities", "thread_sessions")
_V2_TABLES = ("threads", "runs", "messages", "turn_items")
_CHILDREN = f"""
    SELECT json_extract(payload_json, '$.childThreadId'), CAST(thread_id AS TEXT)
    FROM {_V2}turn_items WHERE type = 'subagent' AND json_valid(payload_json)"""
_ACTIVE = ("preparing", "queued", "starting", "running", "waiting")
_ASKS = ("approval_request", "user_input_request")
_OUTCOMES: dict[str | None, Outcome] = {
    "completed": "ok",
    "failed": "failed",
    "declined": "denied",
    "cancelled": "aborted",
    "interrupted": "aborted",
}
# For each type of turn item that is a tool call: the fields that hold its arguments.
_ARGUMENTS = {
    "command_execution": ("input",),
    "dynamic_tool": ("input",),
    "file_change": ("diff_str", "old_str", "new_str"),
    "file_search": ("pattern",),
    "web_search": ("patterns",),
    "subagent": ("prompt",),
    "todo_list": ("steps",),
}


class _ModelChoice(Struct):
    model: str | None = None


class _EventPayload(Struct, rename="camel"):
    """The JSON of a row, of any kind, and in V1 the provider's own record of a call within it."""

    text: str = "unknown"
    status: str | None = None
    streaming: Any = None
    decision: Any = None
    started_at: str | None = None
    request_id: str | int | None = None
    model_selection: _ModelChoice | None = None
    item_type: str | None = None
    tool_name: str | None = None
    exit_code: Any = None
    data: "_EventPayload | None" = None
    item: "_EventPayload | None" = None
    command: Any = None
    input: Any = None
    file_name: Any = None
    diff_str: Any = None
    old_str: Any = None
    new_str: Any = None
    pattern: Any = None
    patterns: Any = None
    prompt: Any = None
    steps: Any = None
    aggregated_output: Any = None
    output: Any = None
    result: Any = None
    results: Any = None


_payload = Shape[_EventPayload](_EventPayload)
_Tool = tuple[str, Any, Outcome, Any]  # its name, arguments, outcome and output


class _T3Thread(Transcript):
    """Rows come table by table; `at` holds each back until all can be taken in order of time."""

    def __init__(self, database: Database, session: Session) -> None:
        super().__init__(session)
        self._database = database
        self._held: list[tuple[int, Callable[[], None]]] = []
        self._step: Reply | None = None
        self._asks: list[tuple[str, int, str]] = []
        self._prompted_at = 0
        self._declined = False

    def rows(self, table: str, columns: str) -> list[list[Any]]:
        """As text. Releases differ, so a missing table is empty and a missing column NULL."""
        database = self._database
        if table not in database.tables:
            return []
        order = "ordinal" if "ordinal" in database.columns(table) else "rowid"
        names = database.select_list(table, *columns.split()).split(", ")
        selected = ", ".join(f"CAST({name} AS TEXT)" for name in names)
        query = f"SELECT rowid, {selected} FROM {table} WHERE thread_id = ? ORDER BY {order}"
        rows = database.execute(query, (self.session.id,))
        return [[id or f"row:{rowid}", *rest] for rowid, id, *rest in rows]

    def at(self, time: str | None, add: Callable[..., None], id: str, *details: Any) -> None:
        at = time_of(time)
        self._held.append((at, partial(add, id, at, *details)))

    def saw(self, time: str | None) -> None:
        self.session.last_at = max(self.session.last_at, time_of(time))

    def payload(self, text: str | None) -> _EventPayload:
        found = _payload.or_none((text or "{}").encode())
        self.session.damaged += found is None
        return found or _EventPayload()

    def finish(self) -> Session:
        for _, add in sorted(self._held, key=lambda row: row[0]):
            add()
        for ask in self._asks:
            self._ask(*ask)
            self.session.turn_open = True
        return self.session

    def add_message(self, id: str, at: int, role: str, said: bool, streaming: bool) -> None:
        if role == "assistant":
            # An answer to a later prompt shows that the thread went on without them.
            self._asks = [ask for ask in self._asks if ask[1] >= self._prompted_at]
            step = self._step_for_words(id, at)
            step.said, step.ending = said, "open" if streaming else "unrecorded"
        else:
            self.prompt(id, at, "person" if role == "user" else "notice")
            self._step, self._prompted_at = None, at

    def add_thought(self, id: str, at: int) -> None:
        self._step_for_words(id, at).thought = True

    def add_compaction(self, id: str, at: int) -> None:
        self.compaction(id, at)
        self._step = None

    def add_tool(self, id: str, at: int, call: _Tool) -> None:
        tool, arguments, outcome, output = call
        declined, self._declined = self._declined, False
        if declined and outcome in ("failed", "denied"):
            return  # this is the call that was declined
        self.call(self._step_for_call(id, at), id, at, tool, arguments)
        if outcome != "open":
            self.result(id, at, outcome, _text(output))

    def add_request(self, id: str, at: int, kind: str | None, status: str, decision: Any) -> None:
        if status == "pending":
            self._asks.append((id, at, kind or "request"))
        elif decision == "decline":
            # The declined call has a row too, just before this one or just after. Count it once.
            last = self.last
            if (
                type(last) is Call
                and last.outcome in ("failed", "denied")
                and last.purpose != "ask"
            ):
                last.outcome = "aborted"
            else:
                self._declined = True
            self._ask(id, at, kind or "request")
            self.result(id, at, "denied", id)

    def _ask(self, id: str, at: int, kind: str) -> None:
        self.call(self._step_for_call(id, at), id, at, kind, id).purpose = "ask"

    def start_turn(self, id: str, at: int, provider: str | None, model: str | None) -> None:
        self.route = (provider, model)
        if self.last is None:  # so that a run which never wrote a row has a record to show
            self.prompt(id, at, "notice")

    def end_turn(self, id: str, at: int, status: str) -> None:
        last, self._step = self.last, None
        if status != "completed":
            self.reply(id, at, "error" if status == "failed" else "aborted")
        elif isinstance(last, Reply):
            last.ending = "cut" if last.ending == "open" else "stop"
        elif isinstance(last, Prompt) and last.kind == "person":
            self.reply(id, at, "stop")

    def _step_for_words(self, id: str, at: int) -> Reply:
        step = self._step
        if step is None or step.said or step.called or not step.thought:
            step = self._step = self.reply(id, at, "continues")
        return step

    def _step_for_call(self, id: str, at: int) -> Reply:
        last = self.last
        if self._step is None or (isinstance(last, Call) and last.outcome != "open"):
            self._step = self.reply(id, at, "continues")
        self._step.ending = "continues"
        return self._step


def _text(output: Any) -> str:
    return output if isinstance(output, str) else canonical(output).decode()


def _outcome(status: str | None, exit_code: Any, output: Any) -> Outcome:
    outcome = _OUTCOMES.get(status, "open")
    if outcome in ("ok", "failed") and exit_code:
        return "failed"
    return error_outcome(_text(output)) if outcome == "failed" else outcome


def _read_v1(thread: _T3Thread) -> None:
    model = next((model for _, model in thread.rows(_V1 + "threads", "thread_id model")), None)
    for _, provider, status, turn, updated in thread.rows(
        _V1 + "thread_sessions", "thread_id provider_name status active_turn_id updated_at"
    ):
        thread.route = (provider, model)
        thread.session.turn_open = status in _ACTIVE and turn is not None
        if thread.session.turn_open and updated:
            thread.saw(updated)
    for id, role, text, streaming, created, updated in thread.rows(
        _V1 + "thread_messages", "message_id role text is_streaming created_at updated_at"
    ):
        said = text is None or bool(text.strip())
        thread.at(created, thread.add_message, id, role, said, streaming == "1")
        thread.saw(updated or created)
    _read_v1_activities(thread)
    for id, status, decision, created in thread.rows(
        _V1 + "pending_approvals", "request_id status decision created_at"
    ):
        thread.at(created, thread.add_request, id, "approval", status, decision)


def _read_v1_activities(thread: _T3Thread) -> None:
    questions: dict[str | int | None, tuple[str, str]] = {}
    for id, kind, created, text in thread.rows(
        _V1 + "thread_activities", "activity_id kind created_at payload_json"
    ):
        thread.saw(created)
        if kind == "tool.completed":
            thread.at(created, thread.add_tool, id, _v1_tool(id, thread.payload(text)))
        elif kind == "context-compaction":
            thread.at(created, thread.add_compaction, id)
        elif kind == "user-input.requested":
            questions[thread.payload(text).request_id] = (id, created)
        elif kind in ("user-input.resolved", "provider.user-input.respond.failed"):
            questions.pop(thread.payload(text).request_id, None)
    for id, created in questions.values():
        thread.at(created, thread.add_request, id, "user_input", "pending", None)


def _v1_tool(id: str, payload: _EventPayload) -> _Tool:
    """The row's `detail` is cut short, so it is never compared."""
    data = payload.data or _EventPayload()
    item = data.item or data
    arguments = {"command": item.command} if item.command else item.input
    outputs = (item.aggregated_output, item.result, item.output)
    output = next((each for each in outputs if each is not None), id)
    outcome = _outcome(payload.status or item.status or "completed", item.exit_code, output)
    return item.tool_name or payload.item_type or "tool", arguments or id, outcome, output


def _read_v2(thread: _T3Thread) -> None:
    session = thread.session
    runs = thread.rows(
        _V2 + "runs", "run_id provider status requested_at completed_at payload_json"
    )
    for id, provider, status, requested, _, payload in runs:
        selection = thread.payload(payload).model_selection or _ModelChoice()
        thread.at(requested, thread.start_turn, id, provider, selection.model)
        session.turn_open = status in _ACTIVE or (session.turn_open and status == "cancelled")
        thread.saw(requested)
    messages = thread.rows(
        _V2 + "messages", "message_id role streaming created_at updated_at payload_json"
    )
    for id, role, streaming, created, updated, payload in messages:
        said = bool(thread.payload(payload).text.strip())
        thread.at(created, thread.add_message, id, role, said, streaming == "1")
        thread.saw(updated or created)
    requests = thread.rows(
        _V2 + "runtime_requests", "runtime_request_id kind status created_at payload_json"
    )
    _read_v2_items(thread, with_asks=not requests, with_messages=not messages)
    for id, kind, status, created, payload in requests:
        thread.at(created, thread.add_request, id, kind, status, thread.payload(payload).decision)
    for id, _, status, _, completed, _ in runs:
        if completed and status not in _ACTIVE:
            thread.at(completed, thread.end_turn, id, status)


def _read_v2_items(thread: _T3Thread, *, with_asks: bool, with_messages: bool) -> None:
    for id, kind, status, updated, payload in thread.rows(
        _V2 + "turn_items", "turn_item_id type status updated_at payload_json"
    ):
        item = thread.payload(payload)
        started = item.started_at or updated
        thread.saw(updated)
        if kind in _ARGUMENTS:
            thread.at(started, thread.add_tool, id, _v2_tool(id, kind, status, item))
        elif kind == "reasoning":
            thread.at(started, thread.add_thought, id)
        elif kind == "proposed_plan":
            thread.at(started, thread.add_message, id, "assistant", True, item.streaming)
        elif kind == "compaction":
            thread.at(started, thread.add_compaction, id)
        elif kind in _ASKS and status in ("pending", "waiting", "running") and with_asks:
            thread.at(started, thread.add_request, id, kind, "pending", None)
        elif kind in ("user_message", "assistant_message") and with_messages:
            role = kind.removesuffix("_message")
            thread.at(started, thread.add_message, id, role, True, item.streaming)


def _v2_tool(id: str, kind: str, status: str, item: _EventPayload) -> _Tool:
    # A row that does not hold its arguments cannot be shown to repeat another.
    arguments = [getattr(item, name) for name in _ARGUMENTS[kind]]
    whole: Any = [item.file_name, arguments] if any(arguments) else id
    if item.input is not None:
        whole = {"command": item.input} if kind == "command_execution" else item.input
    outputs = [each for each in (item.output, item.results, item.result) if each is not None]
    outcome = _outcome(status, item.exit_code, item.output)
    return (
        item.tool_name or kind,
        whole,
        outcome,
        outputs[0] if len(outputs) == 1 else outputs or "",
    )


_READERS = {_V1 + table: _read_v1 for table in _V1_TABLES} | {
    _V2 + table: _read_v2 for table in _V2_TABLES
}


def _read_database(database: Database, wanted: Wanted) -> Iterator[Family] | None:
    if not {_V2 + "runs", _V2 + "turn_items", _V1 + "thread_messages"} & database.tables:
        return None
    readers = {
        id: read
        for table, read in _READERS.items()
        if table in database.tables
        for (id,) in database.execute(f"SELECT DISTINCT thread_id FROM {table}")
        if type(id) is str
    }
    spawned_by = dict(database.execute(_CHILDREN)) if _V2 + "turn_items" in database.tables else {}
    parents = {id: spawned_by.get(id) for id in readers}

    def session(id: str) -> Session:
        thread = _T3Thread(database, Session(id, "t3", parents[id]))
        with database.snapshot():
            readers[id](thread)
        return thread.finish()

    return (map(session, family) for family in families(parents, wanted))


FORMAT = Format(
    "T3 Code",
    home=".t3/userdata",
    stores=("state*.sqlite",),
    read_database=_read_database,
    session_columns=dict.fromkeys(_READERS, "thread_id"),
)
