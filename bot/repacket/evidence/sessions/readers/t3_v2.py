"""T3 Code's V2 projections: runs, messages, turn items and requests."""

from typing import Any

from repacket.evidence.sessions.events import Outcome, Session
from repacket.evidence.sessions.readers.records import Record, millis
from repacket.evidence.sessions.readers.sqlite import Database
from repacket.evidence.sessions.readers.t3_thread import ACTIVE, Thread, thread_rows, tool_outcome

PREFIX = "orchestration_v2_projection_"
TABLES = ("threads", "runs", "messages", "turn_items")
_ASKS = ("approval_request", "user_input_request")
# For each type of turn item that is a tool call: the fields that hold its arguments.
_ARGUMENTS = {
    "command_execution": ("input",),
    "dynamic_tool": ("input",),
    "file_change": ("diffStr", "oldStr", "newStr"),
    "file_search": ("pattern",),
    "web_search": ("patterns",),
    "subagent": ("prompt",),
    "todo_list": ("steps",),
}


def read(database: Database, session: Session) -> Thread:
    def rows(table: str, columns: str) -> list[Any]:
        return thread_rows(database, PREFIX + table, session.id, columns)

    thread = Thread(session)
    runs = rows("runs", "run_id provider status requested_at completed_at payload_json")
    for id, provider, status, requested, _, payload in runs:
        model = (thread.payload(payload).get("modelSelection") or {}).get("model")
        thread.at(requested, thread.start_turn, id, provider, model)
        session.turn_open = status in ACTIVE or (session.turn_open and status == "cancelled")
        session.last_at = millis(requested)
    messages = rows("messages", "message_id role streaming created_at updated_at payload_json")
    for id, role, streaming, created, updated, payload in messages:
        said = bool(thread.payload(payload).get("text", "unknown").strip())
        thread.at(created, thread.add_message, id, role, said, streaming)
        session.last_at = max(session.last_at, millis(updated or created))
    requests = rows("runtime_requests", "runtime_request_id kind status created_at payload_json")
    for id, kind, status, updated, payload in rows(
        "turn_items", "turn_item_id type status updated_at payload_json"
    ):
        item = thread.payload(payload)
        started = item.get("startedAt") or updated
        session.last_at = max(session.last_at, millis(updated))
        if kind in _ARGUMENTS:
            thread.at(started, thread.add_tool, id, *_tool(id, kind, status, item))
        elif kind == "reasoning":
            thread.at(started, thread.add_thought, id)
        elif kind == "proposed_plan":
            thread.at(started, thread.add_message, id, "assistant", True, item.get("streaming"))
        elif kind == "compaction":
            thread.at(started, thread.add_compaction, id)
        elif kind in _ASKS and status in ("pending", "waiting", "running") and not requests:
            thread.at(started, thread.add_request, id, kind, "pending", None)
        elif kind in ("user_message", "assistant_message") and not messages:
            role = kind.removesuffix("_message")
            thread.at(started, thread.add_message, id, role, True, item.get("streaming"))
    for id, kind, status, created, payload in requests:
        decision = thread.payload(payload).get("decision")
        thread.at(created, thread.add_request, id, kind, status, decision)
    for id, _, status, _, completed, _ in runs:
        if completed and status not in ACTIVE:
            thread.at(completed, thread.end_turn, id, status)
    return thread


def _tool(id: str, kind: str, status: str, item: Record) -> tuple[str, Any, Outcome, Any]:
    # A row that does not hold its arguments cannot be shown to repeat another.
    arguments = [item.get(name) for name in _ARGUMENTS[kind]]
    whole: Any = [item.get("fileName"), arguments] if any(arguments) else id
    if "input" in item:
        whole = {"command": item["input"]} if kind == "command_execution" else item["input"]
    output = [item.get(name) for name in ("output", "results", "result")]
    outcome = tool_outcome(status, item.get("exitCode"), item.get("output"))
    return item.get("toolName") or kind, whole, outcome, output
