"""T3 Code's V1 projections: messages, activities and approvals."""

from typing import Any

from repacket.evidence.sessions.events import Outcome, Session
from repacket.evidence.sessions.readers.records import Record, millis
from repacket.evidence.sessions.readers.sqlite import Database
from repacket.evidence.sessions.readers.t3_thread import ACTIVE, Thread, thread_rows, tool_outcome

PREFIX = "projection_"
TABLES = ("threads", "thread_messages", "thread_activities", "thread_sessions")


def read(database: Database, session: Session) -> Thread:
    def rows(table: str, columns: str) -> list[Any]:
        return thread_rows(database, PREFIX + table, session.id, columns)

    thread = Thread(session)
    model = next((model for _, model in rows("threads", "thread_id model")), None)
    for _, provider, status, turn, updated in rows(
        "thread_sessions", "thread_id provider_name status active_turn_id updated_at"
    ):
        thread.route = (provider, model)
        session.turn_open = status in ACTIVE and turn is not None
        if session.turn_open and updated:
            session.last_at = millis(updated)
    for id, role, text, streaming, created, updated in rows(
        "thread_messages", "message_id role text is_streaming created_at updated_at"
    ):
        thread.at(
            created, thread.add_message, id, role, text is None or bool(text.strip()), streaming
        )
        session.last_at = max(session.last_at, millis(updated or created))
    questions: dict[Any, tuple[str, str]] = {}
    for id, kind, created, text in rows(
        "thread_activities", "activity_id kind created_at payload_json"
    ):
        session.last_at = max(session.last_at, millis(created))
        if kind == "tool.completed":
            thread.at(created, thread.add_tool, id, *_tool(id, thread.payload(text)))
        elif kind == "context-compaction":
            thread.at(created, thread.add_compaction, id)
        elif kind == "user-input.requested":
            questions[thread.payload(text).get("requestId")] = (id, created)
        elif kind in ("user-input.resolved", "provider.user-input.respond.failed"):
            questions.pop(thread.payload(text).get("requestId"), None)
    for id, created in questions.values():
        thread.at(created, thread.add_request, id, "user_input", "pending", None)
    for id, status, decision, created in rows(
        "pending_approvals", "request_id status decision created_at"
    ):
        thread.at(created, thread.add_request, id, "approval", status, decision)
    return thread


def _tool(id: str, payload: Record) -> tuple[str, Any, Outcome, Any]:
    """`data` is the provider's own record of the call; `detail` is cut short, so never compared."""
    data = payload.get("data") or {}
    item = data.get("item") or data
    arguments = {"command": item["command"]} if "command" in item else item.get("input")
    output = next(
        (item[key] for key in ("aggregatedOutput", "result", "output") if key in item), id
    )
    status = payload.get("status") or item.get("status") or "completed"
    tool = item.get("toolName") or payload.get("itemType") or "tool"
    return tool, arguments or id, tool_outcome(status, item.get("exitCode"), output), output
