"""Writes T3 Code stores, with the columns of its migrations that the readers use."""

import json
import sqlite3
from contextlib import closing

from tests.evidence.sessions.script import SECRET, iso, timed

V2 = "orchestration_v2_projection_"


def insert(path, table, rows):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA synchronous = OFF")
        for row in rows:
            db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(row)})")
            values = [json.dumps(v) if isinstance(v, dict) else v for v in row.values()]
            db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", values)


def item(thread, ordinal, at, kind, status, **payload):
    row = {"turn_item_id": f"{thread}:item:{ordinal}", "thread_id": thread, "ordinal": ordinal}
    return row | {"type": kind, "status": status, "updated_at": iso(at), "payload_json": payload}


def write_v2(folder, steps, thread="thread:1"):
    runs, messages, items, requests = [], [], [], []
    for number, at, step in timed(steps):
        own = {"thread_id": thread, "created_at": iso(at)}
        if step.kind == "prompt":
            run = {"run_id": f"run:{number}", "thread_id": thread, "ordinal": number}
            run |= {"provider": "acme", "status": "running", "requested_at": iso(at)}
            runs.append(run | {"completed_at": None})
            runs[-1]["payload_json"] = {"modelSelection": {"model": "big"}}
        if step.text:
            role = "user" if step.kind == "prompt" else "assistant"
            message = {"message_id": f"message:{number}", "role": role, "updated_at": iso(at)}
            message |= {"streaming": step.finish == "cut", "payload_json": {"text": step.text}}
            messages.append(own | message)
        if step.kind == "compaction":
            items.append(item(thread, len(items), at, "compaction", "completed"))
        for each in step.runs:
            if each.outcome in ("denied", "question"):
                denied = each.outcome == "denied"
                request = {"runtime_request_id": f"request:{number}", "kind": "command"}
                request["status"] = "resolved" if denied else "pending"
                request["payload_json"] = {"decision": "decline"} if denied else {}
                requests.append(own | request)
            if each.outcome != "question":
                status = {"ok": "completed", "open": "running"}.get(each.outcome, "failed")
                fields = {"input": each.command, "output": each.printed}
                items.append(item(thread, len(items), at, "command_execution", status, **fields))
        if step.kind == "abort" or (step.kind == "reply" and step.finish != "continues"):
            status = "failed" if step.finish == "error" else "completed"
            status = "interrupted" if step.kind == "abort" else status
            runs[-1] |= {"status": status, "completed_at": iso(at + 900)}
    path = folder / "statev2.sqlite"
    tables = {"runs": runs, "messages": messages, "turn_items": items, "runtime_requests": requests}
    for table, rows in tables.items():
        insert(path, V2 + table, rows)
    return path


def write_v1(folder, steps, thread="thread:1"):
    messages, activities, approvals, running = [], [], [], False
    for number, at, step in timed(steps):
        own = {"thread_id": thread, "created_at": iso(at)}
        running = step.kind in ("prompt", "compaction") or step.finish == "continues"
        if step.text:
            role = "user" if step.kind == "prompt" else "assistant"
            message = {"message_id": f"m{number}", "role": role, "text": step.text}
            messages.append(own | message | {"is_streaming": 0})
        found = [("context-compaction", {})] * (step.kind == "compaction")
        for each in step.runs:
            if each.outcome == "question":
                found.append(("user-input.requested", {"requestId": f"q{number}"}))
            elif each.outcome == "denied":
                approval = {"request_id": f"r{number}", "status": "resolved", "decision": "decline"}
                approvals.append(own | approval)
            elif each.outcome != "open":
                ran = {"command": each.command, "aggregatedOutput": each.printed}
                ran["exitCode"] = int(each.outcome == "failed")
                payload = {"itemType": "command_execution", "data": {"item": ran}}
                found += [("tool.started", {}), ("tool.completed", payload)]
        for kind, payload in found:
            activity = {"activity_id": f"a{len(activities)}", "kind": kind, "payload_json": payload}
            activities.append(own | activity)
    state = {"thread_id": thread, "provider_name": "acme", "last_error": SECRET}
    state |= {"status": "running" if running else "ready", "active_turn_id": running or None}
    path = folder / "state.sqlite"
    insert(path, "projection_thread_sessions", [state])
    insert(path, "projection_thread_messages", messages)
    insert(path, "projection_thread_activities", activities)
    insert(path, "projection_pending_approvals", approvals)
    return path
