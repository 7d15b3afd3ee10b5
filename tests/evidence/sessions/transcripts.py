"""Writes the JSONL of Claude Code, Codex, Pi and Gemini CLI."""

import json

from tests.evidence.sessions.script import EMPTY, SECRET, START, iso, timed

UUID = "019d4a7e-31bc-7f02-9e55-6ab0c8d21f97"


def write_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def _finished(step):
    """Calls with their numbers, last first: results come in any order."""
    return [(n, r) for n, r in enumerate(step.runs) if r.outcome not in ("open", "question")][::-1]


def claude_lines(steps, session=UUID, tag="u", start=None, **extra):
    lines = []

    def add(at, kind, **fields):
        uuids = {"uuid": f"{tag}{len(lines)}", "parentUuid": lines[-1]["uuid"] if lines else None}
        line = {"type": kind, "sessionId": session, "timestamp": iso(at)}
        lines.append(line | uuids | fields | extra)

    for number, at, step in timed(steps, *filter(None, [start])):
        if step.kind in ("prompt", "abort"):
            add(at, "user", message={"content": step.text or "[Request interrupted by user]"})
        elif step.kind == "nudge":
            add(at, "user", message={"content": f"Stop hook feedback: {step.text}"}, isMeta=True)
        elif step.kind == "compaction":
            add(at, "system", subtype="compact_boundary", compactMetadata={"trigger": "auto"})
            add(at, "user", message={"content": SECRET}, isCompactSummary=True)
        elif step.finish == "error":
            add(at, "assistant", message={"model": "<synthetic>"}, isApiErrorMessage=True)
        else:
            blocks = [{"type": "thinking", "thinking": SECRET}] * step.thinks
            blocks += [{"type": "text", "text": step.text}] * bool(step.text or not step.thinks)
            for n, run in enumerate(step.runs):
                name = "AskUserQuestion" if run.outcome == "question" else "Bash"
                use = {"type": "tool_use", "id": f"{tag}t{number}.{n}", "name": name}
                blocks.append(use | {"input": {"command": run.command, "description": SECRET}})
            for n, block in enumerate(blocks, 1):
                usage = {"input_tokens": 100, "cache_read_input_tokens": 900}
                usage["output_tokens"] = 30 if n == len(blocks) else 1
                reason = "max_tokens" if step.finish == "length" else None
                reason = "end_turn" if step == EMPTY else reason
                message = {"id": f"{tag}m{number}", "model": "big", "stop_reason": reason}
                add(at + n, "assistant", message=message | {"content": [block], "usage": usage})
            for n, run in _finished(step):
                text = {
                    "ok": run.printed,
                    "failed": f"Exit code 1\n{run.output}",
                    "denied": "The user doesn't want to proceed with this tool use.",
                }[run.outcome]
                result = {"type": "tool_result", "tool_use_id": f"{tag}t{number}.{n}"}
                result |= {"content": text, "is_error": run.outcome != "ok"}
                add(at + 800, "user", message={"content": [result]})
    return lines


def write_claude(folder, steps):
    return write_lines(folder / f"{UUID}.jsonl", [{"type": "summary"}, *claude_lines(steps)])


class _RolloutWriter:
    def __init__(self, turns):
        self.lines, self.replies, self.turn_open, self.turns = [], 0, False, turns

    def add(self, at, kind, **payload):
        self.lines.append({"timestamp": iso(at), "type": kind, "payload": payload})

    def turn_event(self, at, kind, **payload):
        self.turn_open = kind == "task_started"
        if self.turns:
            self.add(at, "event_msg", type=kind, **payload)

    def message(self, at, role, text):
        self.add(at, "response_item", type="message", role=role, content=[{"text": text}])
        kind = "user_message" if role == "user" else "agent_message"
        self.add(at, "event_msg", type=kind, message=text)

    def step(self, number, at, step):
        if step.kind in ("prompt", "nudge"):
            self.turn_event(at, "task_started")
            self.message(at, "user", "<environment_context>/work</environment_context>")
            self.add(at, "turn_context", model="big")
            goal = '<codex_internal_context source="goal">' * (step.kind == "nudge")
            self.message(at, "user", goal + step.text)
        elif step.kind == "compaction":
            self.add(at, "compacted", message=SECRET)
        elif step.kind == "abort":
            self.turn_event(at, "turn_aborted", reason="interrupted")
        elif step.finish == "error":
            self.turn_event(at, "task_complete", error={"message": SECRET})
        else:
            self.reply(number, at, step)

    def reply(self, number, at, step):
        if not self.turn_open:
            self.turn_event(at, "task_started")
        if step.thinks:
            self.add(at, "response_item", type="reasoning", summary=[])
        if step.text:
            self.message(at, "assistant", step.text)
        for n, run in enumerate(step.runs):
            name = "request_user_input" if run.outcome == "question" else "shell"
            arguments = json.dumps({"command": ["bash", "-lc", run.command], "why": SECRET})
            call = {"name": name, "arguments": arguments, "call_id": f"c{number}.{n}"}
            self.add(at + n, "response_item", type="function_call", **call)
        for n, run in _finished(step):
            output = f"Chunk ID: {at:x}\nWall time: {number} seconds\n"
            output += f"Process exited with code {int(run.outcome == 'failed')}\nOutput:\n"
            output += run.printed
            if run.outcome == "denied":
                output = "exec command rejected by user"
            result = {"call_id": f"c{number}.{n}", "output": output}
            self.add(at + 800, "response_item", type="function_call_output", **result)
        self.replies += 1
        total = {"input_tokens": 1000 * self.replies, "output_tokens": 30 * self.replies}
        for _ in range(2):
            self.add(at + 900, "event_msg", type="token_count", info={"total_token_usage": total})
        if step.finish == "stop":
            self.turn_event(at + 900, "task_complete")


def codex_lines(steps, session=UUID, turns=True, start=START, **meta):
    writer = _RolloutWriter(turns)
    writer.add(start, "session_meta", id=session, model_provider="acme", **meta)
    for each in timed(steps, start):
        writer.step(*each)
    return writer.lines


def write_codex(folder, steps):
    return write_lines(folder / f"rollout-{UUID}.jsonl", codex_lines(steps))


def pi_lines(steps):
    lines = [{"type": "session", "version": 3, "id": UUID, "timestamp": iso(timed(steps)[0][1])}]

    def add(at, kind="message", **message):
        parent = lines[-1]["id"] if len(lines) > 1 else None
        entry = {"type": kind, "id": f"e{len(lines)}", "parentId": parent, "timestamp": iso(at)}
        lines.append(entry | {"message": message})

    for number, at, step in timed(steps):
        content = [{"type": "thinking"}] * step.thinks
        content += [{"type": "text", "text": step.text}] * bool(step.text)
        if step.kind == "prompt":
            add(at, role="user", content=content)
        elif step.kind in ("compaction", "nudge"):
            add(at, step.kind.replace("nudge", "custom_message"))
        else:
            for n, run in enumerate(step.runs):
                name = "question" if run.outcome == "question" else "bash"
                call = {"type": "toolCall", "id": f"c{number}.{n}", "name": name}
                content.append(call | {"arguments": {"command": run.command, "why": SECRET}})
            reason = "aborted" if step.kind == "abort" else step.finish
            add(
                at,
                role="assistant",
                provider="acme",
                model="big",
                content=content,
                stopReason=reason.replace("continues", "toolUse"),
                usage={"input": 100, "cacheRead": 900, "output": 30, "cost": {"total": 0.01}},
            )
            for n, run in _finished(step):
                text = "Blocked by user" if run.outcome == "denied" else run.printed
                result = {"toolCallId": f"c{number}.{n}", "isError": run.outcome != "ok"}
                add(at + 800, role="toolResult", content=[{"type": "text", "text": text}], **result)
    return lines


def write_pi(folder, steps):
    return write_lines(folder / f"2026_{UUID}.jsonl", pi_lines(steps))


def gemini_lines(steps, session=UUID):
    lines = [{"sessionId": session, "projectHash": "0" * 64, "startTime": iso(START)}]
    statuses = {"open": "scheduled", "question": "scheduled", "denied": "error"}

    def add(number, at, kind, content, **fields):
        message = {"id": f"m{number}", "timestamp": iso(at), "type": kind, "content": content}
        lines.extend((message | fields, {"$set": {"lastUpdated": iso(at)}}))

    def call(id, at, run):
        code = "\nExit Code: 1" * (run.outcome == "failed")
        response = {"output": f"Output: {run.printed or '(empty)'}{code}\nProcess Group PGID: {at}"}
        if run.outcome == "denied":
            response = {"error": "Tool execution denied by policy."}
        return {
            "id": id,
            "name": "ask_user" if run.outcome == "question" else "run_shell_command",
            "args": {"command": run.command, "description": f"{SECRET} {id}"},
            "status": statuses.get(run.outcome, "success"),
            "timestamp": iso(at + 800),
            "result": [{"functionResponse": {"response": response}}],
        }

    for number, at, step in timed(steps):
        if step.kind in ("prompt", "nudge"):
            add(number, at, "user", [{"text": "System: " * (step.kind == "nudge") + step.text}])
        elif step.kind == "abort":
            add(number, at, "info", "Request cancelled.")
        elif step.finish == "error":
            add(number, at, "error", f"[API Error: {SECRET}]")
        elif step.kind == "reply":
            fields = {"model": "big", "tokens": {"input": 1000, "output": 30}}
            fields["thoughts"] = [{"subject": SECRET}] * step.thinks
            add(number, at, "gemini", step.text or ("" if step.runs else []), **fields)
            if calls := [call(f"c{number}.{n}", at, run) for n, run in enumerate(step.runs)]:
                add(number, at, "gemini", step.text, toolCalls=calls, **fields)
    return lines


def write_gemini(folder, steps):
    return write_lines(folder / "session-2026.jsonl", gemini_lines(steps))
