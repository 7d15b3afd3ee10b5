"""Writes opencode stores, in the shapes that opencode 1.19 and the `route_attempt` fork write."""

import json
import sqlite3

from tests.evidence.sessions.script import SECRET, START, timed

SCHEMA = """
CREATE TABLE session (id TEXT PRIMARY KEY, parent_id TEXT, title TEXT, time_created INTEGER);
CREATE TABLE message (
    id TEXT PRIMARY KEY, session_id TEXT, time_created INTEGER, time_updated INTEGER, data TEXT);
CREATE TABLE part (
    id TEXT PRIMARY KEY, message_id TEXT, session_id TEXT,
    time_created INTEGER, time_updated INTEGER, data TEXT);
CREATE INDEX message_session_time_created_id_idx ON message (session_id, time_created, id);
CREATE INDEX part_message_id_id_idx ON part (message_id, id);
CREATE INDEX part_session_idx ON part (session_id);
"""
ROUTE_SCHEMA = """
CREATE TABLE route_attempt (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time_started INTEGER, time_ended INTEGER,
    session_id TEXT, assistant_message_id TEXT, provider_id TEXT, model_id TEXT, outcome TEXT,
    error_tag TEXT, error_message TEXT, output_started INTEGER, tokens_input INTEGER,
    tokens_output INTEGER, tokens_reasoning INTEGER, tokens_cache_read INTEGER,
    tokens_cache_write INTEGER);
CREATE INDEX route_attempt_session_idx ON route_attempt (session_id, time_started);
"""
FINISHES = {"continues": "tool-calls", "cut": "unknown", "error": None}
DENIAL = "The user has specified a rule which prevents you from using this specific tool call."

WORK = {"assistant_message_id": "msg_1", "tokens_output": 300}
NO_MESSAGE = {"tokens_output": 4}
FAILURE = {"assistant_message_id": "msg_1", "outcome": "failure", "error_message": SECRET}
MINUTES_4 = 240_000


def message_id(at, session=""):
    return f"msg_{(at * 4096 + 1) % 2**48:012x}{session[-14:]}"


def messages(steps, session="ses_1", start=START, model="big"):
    found, prompt = [], None

    def add(at, info, parts):
        id = message_id(at, session)
        info = {"id": id, "sessionID": session, "time": {"created": at}} | info
        parts = [{"id": f"prt_{id[4:]}{n}"} | part for n, part in enumerate(parts)]
        found.append({"info": info, "parts": parts})
        return id

    def reply(at, parts, output=30, **info):
        tokens = {"input": 100, "output": output, "cache": {"read": 900, "write": 0}}
        common = {
            "role": "assistant",
            "parentID": prompt,
            "providerID": "acme",
            "modelID": model,
            "mode": "build",
            "agent": "build",
            "path": {"cwd": "/work", "root": "/work"},
            "time": {"created": at, "completed": at + 900},
            "tokens": tokens,
            "cost": 0.01,
        }
        if info.get("finish"):
            end = {"type": "step-finish", "reason": info["finish"], "tokens": tokens, "cost": 0.01}
            parts = [*parts, end | {"snapshot": "0" * 40}]
        add(at, common | info, [{"type": "step-start", "snapshot": "0" * 40}, *parts])

    for _, at, step in timed(steps, start):
        text = [{"type": "text", "text": step.text}] if step.text else []
        if step.kind in ("prompt", "nudge"):
            nudge = {"synthetic": True} if step.kind == "nudge" else {}
            prompt = add(at, {"role": "user"}, [part | nudge for part in text])
        elif step.kind == "compaction":
            prompt = add(at, {"role": "user"}, [{"type": "compaction", "auto": True}])
            reply(at + 1, [{"type": "text", "text": SECRET}], finish="stop", summary=True)
            go_on = {"type": "text", "text": "Continue if you have next steps", "synthetic": True}
            prompt = add(at + 1000, {"role": "user"}, [go_on])
        elif step.kind == "abort" or step.finish == "error":
            name = "MessageAbortedError" if step.kind == "abort" else "APIError"
            reply(at, text, 0, error={"name": name, "data": {"message": SECRET}})
        else:
            parts = [{"type": "reasoning", "text": SECRET}] * step.thinks + text
            parts += [tool_part(each, at) for each in step.runs]
            if any(each.outcome in ("open", "question") for each in step.runs):
                reply(at, parts, 0, time={"created": at})
            else:
                output = 0 if step.finish == "cut" else 30
                reply(at, parts, output, finish=FINISHES.get(step.finish, step.finish))
    return found


def tool_part(run, at):
    state = {"input": {"command": run.command, "description": SECRET}, "time": {"start": at + 100}}
    if run.outcome in ("open", "question"):
        state["status"] = "running"
    else:
        state["time"]["end"] = at + 800
        if run.outcome == "denied":
            state |= {"status": "error", "error": DENIAL}
        else:
            output = run.printed or "(no output)"
            metadata = {"exit": int(run.outcome == "failed"), "output": output[:1000]}
            state |= {"status": "completed", "output": output, "metadata": metadata}
    tool = "question" if run.outcome == "question" else "bash"
    return {"type": "tool", "tool": tool, "callID": f"call_{at}", "state": state}


class Store:
    def __init__(self, path, *, sessions=True, routes=False):
        self.path = path
        self.db = sqlite3.connect(path, isolation_level=None)
        self.db.execute("PRAGMA synchronous = OFF")
        self.db.executescript(SCHEMA * sessions + ROUTE_SCHEMA * routes)

    def __str__(self):
        return str(self.path)

    def __del__(self):
        self.db.close()

    def add(self, steps, session="ses_1", parent=None, **options):
        return self.add_messages(messages(steps, session, **options), session, parent)

    def add_messages(self, found, session="ses_1", parent=None):
        self.db.execute("INSERT INTO session VALUES (?, ?, ?, ?)", (session, parent, SECRET, START))
        for message in found:
            id, at = message["info"]["id"], message["info"]["time"]["created"]
            row = (id, session, at, at, _data(message["info"]))
            self.db.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", row)
            rows = [(part["id"], id, session, at, at, _data(part)) for part in message["parts"]]
            self.db.executemany("INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)", rows)
        return self

    def add_attempts(self, rows, session="ses_1", start=START, gap=MINUTES_4):
        for number, given in enumerate(rows):
            at = start + number * gap
            row = {"time_started": at, "time_ended": at + 2000, "session_id": session}
            row |= {"provider_id": "acme", "model_id": "big", "outcome": "success"}
            row |= {"output_started": 1, "tokens_input": 110_000} | given
            marks = ", ".join("?" * len(row))
            query = f"INSERT INTO route_attempt ({', '.join(row)}) VALUES ({marks})"
            self.db.execute(query, list(row.values()))
        return self


def _data(record):
    kept = {key: value for key, value in record.items() if key not in ("id", "sessionID")}
    return json.dumps(kept, separators=(",", ":"))


def write_database(folder, steps):
    return Store(folder / "opencode.db").add(steps).path


def write_export(folder, steps):
    path = folder / "export.json"
    path.write_text(json.dumps({"info": {"id": "ses_1"}, "messages": messages(steps)}, indent=2))
    return path


def write_reply(folder, steps):
    path = folder / "reply.json"
    path.write_text(json.dumps(messages(steps)))
    return path


def write_v2(folder, steps):
    store = Store(folder / "opencode.db", sessions=False)
    store.db.executescript("""
        CREATE TABLE session_v2 (id TEXT, parent_id TEXT);
        INSERT INTO session_v2 VALUES ('ses_1', NULL);
        CREATE TABLE session_message (
            id TEXT, session_id TEXT, type TEXT, seq INTEGER,
            time_created INTEGER, time_updated INTEGER, data TEXT)""")
    for seq, message in enumerate(messages(steps)):
        info, parts = message["info"], message["parts"]
        kind, data = info["role"], {"time": info["time"]}
        if info.get("summary"):
            continue
        if kind == "assistant":
            data |= {key: info[key] for key in ("finish", "tokens", "cost") if key in info}
            data["model"] = {"id": "big", "providerID": "acme"}
            data["content"] = [_v2_part(part) for part in parts if "step" not in part["type"]]
            if "error" in info:
                aborted = info["error"]["name"] == "MessageAbortedError"
                data["error"] = {"type": "aborted" if aborted else "unknown", "message": SECRET}
        elif parts[0]["type"] == "compaction":
            kind, data["reason"] = "compaction", "auto"
        elif parts[0].get("synthetic"):
            kind = "synthetic"
        at = info["time"]["created"]
        row = (info["id"], kind, seq, at, at, json.dumps(data))
        store.db.execute("INSERT INTO session_message VALUES (?, 'ses_1', ?, ?, ?, ?, ?)", row)
    return store.path


def _v2_part(part):
    if part["type"] != "tool":
        return part
    old = part["state"]
    state = {key: old[key] for key in ("status", "input", "metadata") if key in old}
    if "output" in old:
        state["content"] = [{"type": "text", "text": old["output"]}]
    if "error" in old:
        state["error"] = {"type": "permission.rejected", "message": "Permission denied: bash"}
    time = {"created": old["time"]["start"], "completed": old["time"].get("end")}
    return {
        "type": "tool",
        "id": part["callID"],
        "name": part["tool"],
        "state": state,
        "time": time,
    }
