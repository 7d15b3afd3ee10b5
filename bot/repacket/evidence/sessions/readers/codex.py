"""Codex CLI's rollouts. They hold a reply's items, but do not say where one reply ends."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from repacket.evidence.sessions.events import (
    Call,
    Ending,
    Outcome,
    Prompt,
    Reply,
    Session,
    Usage,
    open_calls,
)
from repacket.evidence.sessions.readers.calls import error_outcome
from repacket.evidence.sessions.readers.lines import Lines
from repacket.evidence.sessions.readers.records import Record, millis, parse, text_of, tokens
from repacket.evidence.sessions.readers.transcript import Transcript

_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "tool_search_call")
_HOSTED_CALLS = ("web_search_call", "image_generation_call")  # these get no output item
_NO_PROMPT = re.compile(r"\s*(?:<[a-z_ ]+>|# AGENTS\.md instructions)")
# The head of a command's output, in which only the exit code tells how it went.
_HEAD = re.compile(
    r"(?:Command: (?s:.*?)\n(?=Chunk ID: |Wall time: ))?"
    r"(?:(?:Chunk ID|Wall time|Original token count|Total output lines)\b.*\n"
    r"|(?:Exit code:|Process exited with code) (?P<code>-?\d+)\n?|Script completed\n)+"
)
# The same head, where a script of code mode prints a command's whole result.
_SCRIPTED_HEAD = re.compile(
    r'\{"chunk_id":"\w+","wall_time_seconds":[\d.e-]+(?:,"exit_code":(?P<code>-?\d+))?'
)
_FAILURE = re.compile(
    r"(?:\w+ ){0,3}(?:failed|error|rejected|aborted)\b|unsupported (?:custom tool )?call"
    r"|unable to |command timed out|approval policy is ",
    re.IGNORECASE,
)


def recognises(record: Record) -> bool:
    early_header = {"id", "timestamp", "instructions"} <= record.keys() and "type" not in record
    wrapped = record.get("type") in ("session_meta", "response_item") and "payload" in record
    return wrapped or early_header or record.get("record_type") == "state"


def read(lines: Lines) -> Iterator[Session]:
    rollout = _Rollout(lines.path.stem[-36:])  # a rollout's name ends in its id
    lines.feed(rollout.add)
    session = lines.with_damage(rollout.session)
    if not rollout.marks_turns:
        session.turn_open = bool(open_calls(session.events))
    yield session


class _Rollout(Transcript):
    def __init__(self, id: str) -> None:
        super().__init__(Session(id, "codex"))
        self.marks_turns = False
        self._named = False
        self._now = 0
        self._next = Usage()  # the provider, the model, and tokens that came before their items
        self._growing: Reply | None = None
        self._unbilled: Usage | None = None
        self._totals = (0, 0)

    def add(self, line: str, record: Record) -> None:
        if "timestamp" in record:  # early files date only their first line
            self._now = millis(record["timestamp"])
        kind, payload = record.get("type"), record.get("payload")
        if kind == "session_meta" or (kind is None and "id" in record):
            self._add_header(payload or record)
        elif payload is None or kind == "response_item":
            self._add_item(line, payload or record)
        elif kind == "event_msg":
            self._add_event(line, payload)
        elif kind == "turn_context":
            self._next.model = payload.get("model") or self._next.model
        elif kind == "compacted":
            self.compaction(line, self._now)
            self._growing = None

    def _add_header(self, meta: Record) -> None:
        if self._named:
            return  # a fork repeats the header of the session that it came from
        self._named, self.session.id = True, meta["id"]
        self._next.provider = meta.get("model_provider")
        self.session.parent = meta.get("parent_thread_id")
        with suppress(LookupError, TypeError):
            self.session.parent = meta["source"]["subagent"]["thread_spawn"]["parent_thread_id"]

    def _add_item(self, line: str, item: Record) -> None:
        kind = item.get("type") or ""
        if kind == "message" and item["role"] == "user":
            generated = _NO_PROMPT.match(text_of(item["content"]))
            self.prompt(line, self._now, by_person=not generated)
            self._growing = None
        elif kind == "message" and item["role"] == "assistant":
            self._reply_to_extend(line, says=True).said |= bool(text_of(item["content"]).strip())
        elif kind == "reasoning":
            self._reply_to_extend(line, says=True).thought = True
        elif kind in _CALLS or kind in _HOSTED_CALLS:
            id, tool = item.get("call_id") or line, item.get("name") or kind.removesuffix("_call")
            self.call(self._reply_to_extend(line), id, self._now, tool, _arguments(item))
            if kind in _HOSTED_CALLS:
                self.result(id, self._now, "ok", id)
        elif kind.endswith("_output"):
            self.result(item["call_id"], self._now, *_result(item.get("output")))
            self._growing = None

    def _reply_to_extend(self, line: str, *, says: bool = False) -> Reply:
        reply = self._growing
        if reply is None or (says and (reply.said or reply.called)):
            usage, self._next = self._next, Usage(self._next.provider, self._next.model)
            ending: Ending = "continues" if self.session.turn_open else "unrecorded"
            reply = self._growing = self.reply(line, self._now, ending, usage)
            self._unbilled = None if usage.input else usage
        reply.ended = self._now
        return reply

    def _add_event(self, line: str, event: Record) -> None:
        kind = event["type"]
        if self.session.turn_open:
            self.session.last_at = self._now
        if kind == "token_count":
            self._bill(event.get("info") or {})
        elif kind in ("task_started", "turn_started"):
            self.marks_turns = self.session.turn_open = True
            self.prompt(line, self._now, by_person=False)
            self._growing = None
        elif kind in ("task_complete", "turn_complete", "turn_aborted"):
            self._end_turn(line, event)
            self.session.turn_open, self._growing = False, None

    def _end_turn(self, line: str, event: Record) -> None:
        last = self.last
        if event["type"] == "turn_aborted" or event.get("error"):
            self.reply(line, self._now, "error" if event.get("error") else "aborted")
        elif isinstance(last, Reply):
            last.ending = "stop"
        elif isinstance(last, Call) or (isinstance(last, Prompt) and last.by_person):
            self._growing = None  # an empty reply leaves no item
            reply = self._reply_to_extend(line)
            reply.ending, reply.said = "stop", bool(event.get("last_agent_message"))

    def _bill(self, info: Record) -> None:
        """The totals are cumulative, and repeated when only the rate limits change."""
        if not (total := info.get("total_token_usage")):
            return
        before, self._totals = self._totals, _tokens(total)
        if self._totals == before:
            return
        grown = (self._totals[0] - before[0], self._totals[1] - before[1])
        spent = _tokens(info["last_token_usage"]) if info.get("last_token_usage") else grown
        usage = self._unbilled or self._next
        usage.input, usage.output = max(spent[0], 0), max(spent[1], 0)
        self._unbilled = self._growing = None


def _tokens(usage: Record) -> tuple[int, int]:
    return tokens(usage, "input_tokens"), tokens(usage, "output_tokens")


def _arguments(item: Record) -> Any:
    arguments: Any = item.get("arguments", item.get("input", item.get("action")))
    with suppress(ValueError, TypeError):
        return parse(arguments)
    return arguments


def _result(output: Any) -> tuple[Outcome, Any]:
    """Codex keeps no error flag: a failure is an exit code in the output, or bare words."""
    if isinstance(output, dict):
        text = text_of(output.get("content"))
        return (error_outcome(text), text) if output.get("success") is False else _result(text)
    text, code = text_of(output), None
    if head := _HEAD.match(text):
        text, code = text[head.end() :], head["code"] and int(head["code"])
        if head[0].startswith("Script") and (codes := _SCRIPTED_HEAD.findall(text)):
            text = _SCRIPTED_HEAD.sub(r"\g<code>", text)
            code = all(each not in ("", "0") for each in codes)
    elif text.startswith("{") and '"exit_code"' in text:
        with suppress(ValueError, LookupError, TypeError):
            wrapped = parse(text)
            text, code = str(wrapped["output"]), wrapped["metadata"]["exit_code"]
    if code is None:
        outcome = error_outcome(text) if _FAILURE.match(text) else "ok"
    else:
        outcome = "ok" if not code else "denied" if "rejected by user" in text[:80] else "failed"
    return outcome, output if isinstance(output, list) and not head else text
