"""Claude Code's transcripts. One file may hold several sessions and their subagents."""

from collections.abc import Iterator

from repacket.evidence.sessions.events import (
    Ending,
    Reply,
    Session,
    Usage,
    awaits_reply,
    open_calls,
)
from repacket.evidence.sessions.readers.calls import error_outcome
from repacket.evidence.sessions.readers.lines import Lines
from repacket.evidence.sessions.readers.records import Record, millis, text_of, tokens
from repacket.evidence.sessions.readers.transcript import Transcript

_ENDINGS: dict[str, Ending] = {
    "tool_use": "continues",
    "pause_turn": "continues",
    "end_turn": "stop",
    "stop_sequence": "stop",
    "max_tokens": "length",
    "refusal": "error",
}
_INPUTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_NO_PROMPT = (
    *("<command-", "<local-command-", "<bash-", "<task-notification", "<system-reminder"),
    # What it says of a mistyped command is filed as the person's, and goes to no model.
    *("Unknown skill: ", "Unknown command: ", "Unknown slash command: ", "Commands are in the"),
)
# An empty reply gets no line. This note to the model is its only trace.
_AFTER_EMPTY_REPLY = "[Your previous response had no visible output"


def recognises(record: Record) -> bool:
    return record.get("type") in ("user", "assistant") and "sessionId" in record


def read(lines: Lines) -> Iterator[Session]:
    threads: dict[str, _Thread] = {}
    sidechains: dict[str | None, str] = {}  # a line's uuid -> its subagent
    seen: set[str] = set()

    def read_line(line: str, record: Record) -> None:
        if record.get("type") not in ("user", "assistant", "system"):
            return
        if (uuid := record.get("uuid") or line) in seen:
            return
        seen.add(uuid)
        id: str = record["sessionId"]
        parent = None
        if record.get("isSidechain"):
            agent = record.get("agentId") or sidechains.get(record.get("parentUuid")) or uuid
            sidechains[uuid] = agent
            id, parent = f"agent-{agent}", id
        if id not in threads:
            threads[id] = _Thread(Session(id, "claude", parent))
        threads[id].add(uuid, millis(record["timestamp"]), record)

    lines.feed(read_line)
    for thread in threads.values():
        # A session begun from a plan opens with one line of the session that made the plan.
        if len(threads) == 1 or not thread.holds_only_aborts():
            yield lines.with_damage(thread.finish())


class _Thread(Transcript):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._replies: dict[str, Reply] = {}
        self._early_results: dict[str, tuple[int, Record, Record]] = {}
        self._events_at_turn_end: int | None = None

    def add(self, id: str, at: int, record: Record) -> None:
        if record["type"] == "assistant":
            self._add_reply(id, at, record)
        elif record["type"] == "user":
            self._add_user_line(id, at, record)
        elif record.get("subtype") in ("turn_duration", "stop_hook_summary"):
            self._events_at_turn_end = len(self.session.events)
        elif record.get("subtype") == "compact_boundary":
            trigger = (record.get("compactMetadata") or {}).get("trigger")
            self.compaction(id, at, manual=trigger == "manual")
        elif record.get("subtype") == "api_error":
            self.reply(id, at, "error")

    def holds_only_aborts(self) -> bool:
        return all(type(e) is Reply and e.ending == "aborted" for e in self.session.events)

    def finish(self) -> Session:
        events, ended = self.session.events, self._events_at_turn_end
        # Many files mark no turn's end. There, only a call with no result shows an open turn.
        unfinished = awaits_reply(events) if ended is not None else False
        self.session.turn_open = bool(events[ended:] and (unfinished or open_calls(events)))
        return self.session

    def _add_reply(self, id: str, at: int, record: Record) -> None:
        message = record["message"]
        if record.get("isApiErrorMessage"):
            self.reply(id, at, "error")
            return
        if message.get("model") == "<synthetic>":
            return
        # Each block of a reply has a line of its own; the last has the final usage.
        key = message.get("id") or id
        if (reply := self._replies.get(key)) is None:
            usage = Usage("anthropic", message.get("model"))
            reply = self._replies[key] = self.reply(id, at, "unrecorded", usage)
        reply.ended = max(reply.ended, at)
        reply.ending = _ENDINGS.get(message.get("stop_reason"), reply.ending)
        if counts := message.get("usage"):
            reply.usage.input = tokens(counts, *_INPUTS)
            reply.usage.output = tokens(counts, "output_tokens")
        content = message["content"]
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block["type"] == "text":
                reply.said |= block["text"].strip() not in ("", "(no content)")
            elif block["type"] == "tool_use":
                self.call(reply, block["id"], at, block["name"], block.get("input"))
                if early := self._early_results.pop(block["id"], None):
                    self._add_result(*early)
            else:
                reply.thought = True

    def _add_user_line(self, id: str, at: int, record: Record) -> None:
        content = record["message"]["content"]
        blocks = content if isinstance(content, list) else []
        if results := [block for block in blocks if block["type"] == "tool_result"]:
            for block in results:
                self._add_result(at, block, record)
            return
        text = text_of(content).lstrip()
        if text.startswith("[Request interrupted by user"):
            self.reply(id, at, "aborted")
            return
        if text.startswith(_AFTER_EMPTY_REPLY) and not isinstance(self.last, Reply):
            self.reply(id, at, "stop")
        origin = (record.get("origin") or {}).get("kind", "human")
        generated = record.get("isMeta") or record.get("isCompactSummary") or origin != "human"
        self.prompt(id, at, by_person=not generated and not text.startswith(_NO_PROMPT))

    def _add_result(self, at: int, block: Record, record: Record) -> None:
        id, content = block["tool_use_id"], block.get("content")
        if not self.awaits(id):
            self._early_results[id] = (at, block, {})
        elif not block.get("is_error"):
            # A non-zero exit that it knows a meaning for, such as grep's, is not marked an error.
            details = record.get("toolUseResult")
            exited = isinstance(details, dict) and details.get("returnCodeInterpretation")
            self.result(id, at, "failed" if exited else "ok", content)
        elif record.get("toolCallEnded") == "stopped_during_run":
            self.result(id, at, "aborted", content)
        else:
            denied = record.get("toolDenialKind")
            self.result(id, at, "denied" if denied else error_outcome(text_of(content)), content)
