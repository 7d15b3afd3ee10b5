"""A model that follows a script, served on loopback in each provider's wire format."""

import json
import socket
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKENS_IN, TOKENS_OUT = 2000, 25


@dataclass(frozen=True)
class Move:
    """What the model does with one request."""

    text: str = ""
    thought: str = ""
    shell: str = ""  # a command for the agent's own shell tool
    tool: tuple | None = None  # or any other call: its name and arguments
    finish: str = ""  # "length", or "call" though it makes none; by default, what fits
    status: int = 200
    hangs: bool = False
    breaks: bool = False  # the stream ends before it gives a finish reason


def anthropic(move, call, id, model):
    message = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": model}
    usage = {"input_tokens": TOKENS_IN, "output_tokens": 0}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    blocks = []
    if move.thought:
        blocks.append(({"type": "thinking", "thinking": ""}, "thinking", "thinking", move.thought))
    if move.text:
        blocks.append(({"type": "text", "text": ""}, "text", "text", move.text))
    if call:
        use = {"type": "tool_use", "id": f"toolu_{id}", "name": call[0], "input": {}}
        blocks.append((use, "input_json", "partial_json", json.dumps(call[1])))
    for index, (empty, kind, key, value) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        delta = {"type": f"{kind}_delta", key: value}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = {"length": "max_tokens", "call": "tool_use", "": "end_turn"}[_finish(move, call)]
    usage = {"output_tokens": TOKENS_OUT}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def responses(move, call, id, model):
    response = {"id": f"resp_{id}", "model": model}
    yield {"type": "response.created", "response": response}
    items = []
    if move.thought:
        summary = [{"type": "summary_text", "text": move.thought}]
        items.append({"type": "reasoning", "id": f"rs_{id}", "summary": summary})
    if move.text:
        content = [{"type": "output_text", "text": move.text}]
        items.append(
            {"type": "message", "id": f"msg_{id}", "role": "assistant", "content": content}
        )
    if call:
        name, arguments = call
        item = {"id": f"fc_{id}", "call_id": f"call_{id}", "name": name}
        if isinstance(arguments, str):
            items.append(item | {"type": "custom_tool_call", "input": arguments})
        else:
            items.append(item | {"type": "function_call", "arguments": json.dumps(arguments)})
    for index, item in enumerate(items):
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT}
    response["usage"] = usage | {"total_tokens": TOKENS_IN + TOKENS_OUT}
    if move.finish == "length":
        response["incomplete_details"] = {"reason": "max_output_tokens"}
    end = "incomplete" if move.finish == "length" else "completed"
    yield {"type": f"response.{end}", "response": response | {"status": end}}


def chat(move, call, id, model):
    chunk = {"id": f"chatcmpl-{id}", "object": "chat.completion.chunk", "model": model}
    deltas = [{"role": "assistant"}]
    deltas += [{"reasoning_content": move.thought}] * bool(move.thought)
    deltas += [{"content": move.text}] * bool(move.text)
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        made = {"index": 0, "id": f"call_{id}", "type": "function", "function": function}
        deltas.append({"tool_calls": [made]})
    for delta in deltas:
        yield chunk | {"choices": [{"index": 0, "delta": delta}]}
    reason = {"length": "length", "call": "tool_calls", "": "stop"}[_finish(move, call)]
    usage = {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage}
    yield "[DONE]"


def gemini(move, call, id, model):
    parts = [{"text": move.thought, "thought": True}] * bool(move.thought)
    parts += [{"text": move.text}] * bool(move.text)
    if call:
        parts.append({"functionCall": {"name": call[0], "args": call[1]}})
    reason = "MAX_TOKENS" if move.finish == "length" else "STOP"
    yield {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}],
        "usageMetadata": {"promptTokenCount": TOKENS_IN, "candidatesTokenCount": TOKENS_OUT},
    }


def _finish(move, call):
    return move.finish or ("call" if call else "")


WIRES = {
    "/messages": anthropic,
    "/responses": responses,
    "/chat/completions": chat,
    ":streamGenerateContent": gemini,
}


class ModelHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        path = self.path.partition("?")[0]
        wire = next((wire for end, wire in WIRES.items() if path.endswith(end)), None)
        # A request that offers no tools asks for a title or a summary, and takes no step.
        move = self.server.next_move() if wire and b'"tools"' in raw else Move("A title")
        with suppress(OSError):
            if move.hangs:
                self.server.closing.wait()
                self.connection.shutdown(socket.SHUT_RDWR)
            elif not wire or move.status != 200:
                self.refuse(move.status if wire else 404, move.text)
            else:
                call = self.server.shell_call(move.shell) if move.shell else move.tool
                events = list(wire(move, call, uuid.uuid4().hex[:24], json.loads(raw).get("model")))
                self.stream(events[:-2] if move.breaks else events)

    def refuse(self, status, words):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After", "1")
        self.end_headers()
        error = {"type": "api_error", "code": status, "message": words}
        self.wfile.write(json.dumps({"type": "error", "error": error}).encode())

    def stream(self, events):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            data = event if isinstance(event, str) else json.dumps(event)
            self.wfile.write(f"{name}data: {data}\n\n".encode())

    def log_message(self, *args):
        pass


class ScriptedModel(ThreadingHTTPServer):
    """Makes the moves in order, and then the last one for ever."""

    def __init__(self, moves, shell_call):
        super().__init__(("127.0.0.1", 0), ModelHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.moves, self.shell_call, self.made = moves, shell_call, 0
        self.closing = threading.Event()

    def next_move(self):
        self.made += 1
        return self.moves[min(self.made, len(self.moves)) - 1]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()
