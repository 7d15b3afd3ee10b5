"""Pi's session files: a tree of entries, of which the branch that ends the file is the session."""

from collections.abc import Iterator

from repacket.evidence.sessions.events import Ending, Outcome, Prompt, Session, Usage, awaits_reply
from repacket.evidence.sessions.readers.calls import error_outcome
from repacket.evidence.sessions.readers.lines import Lines
from repacket.evidence.sessions.readers.records import Record, millis, text_of, tokens
from repacket.evidence.sessions.readers.transcript import Transcript

_ENDINGS: dict[str, Ending] = {
    "toolUse": "continues",
    "stop": "stop",
    "length": "length",
    "error": "error",
    "aborted": "aborted",
}
# Hosts of Pi, such as OpenClaw, log what they post to a chat as replies from these "models".
_NO_MODELS = ("delivery-mirror", "gateway-injected")


def recognises(record: Record) -> bool:
    return record.get("type") == "session" and {"id", "timestamp"} <= record.keys()


def read(lines: Lines) -> Iterator[Session]:
    entries = _Entries()
    lines.feed(entries.add)
    if abandoned := _abandoned(entries.parents):
        entries = _Entries(abandoned)
        lines.feed(entries.add)
    session = lines.with_damage(entries.session)
    session.turn_open = awaits_reply(session.events) and not entries.handed_back
    yield session


def _abandoned(parents: dict[str, str | None]) -> set[str]:
    rest = dict(parents)
    entry = next(reversed(rest), None)
    while entry in rest:
        entry = rest.pop(entry)
    # A parent that is not there was on a damaged line; the branch is then unknown.
    return set(rest) if entry is None else set()


class _Entries(Transcript):
    def __init__(self, abandoned: set[str] | None = None) -> None:
        super().__init__(Session("", "pi"))
        self.parents: dict[str, str | None] = {}  # empty in version 1, which has no tree
        self.handed_back = False  # the last turn ended with no reply to say so
        self._abandoned = abandoned or set()

    def add(self, line: str, entry: Record) -> None:
        kind, id = entry.get("type"), entry.get("id") or line
        if kind == "session":
            self.session.id = self.session.id or id
            return
        if "parentId" in entry:
            self.parents[id] = entry["parentId"]
        if id in self._abandoned:
            return
        if kind == "message":
            self._add_message(id, millis(entry["timestamp"]), entry["message"])
        elif kind == "compaction":
            self.compaction(id, millis(entry["timestamp"]))
        elif kind in ("custom_message", "branch_summary"):
            self.prompt(id, millis(entry["timestamp"]), by_person=False)

    def _add_message(self, id: str, at: int, message: Record) -> None:
        if message["role"] == "toolResult":
            self._add_result(at, message)
        elif message.get("model") in _NO_MODELS:
            self.handed_back |= isinstance(self.last, Prompt)  # the host answered it
        elif message["role"] == "assistant":
            self.handed_back = False
            self._add_reply(id, at, message)
        else:
            self.handed_back &= message["role"] != "user"
            self.prompt(id, at, by_person=message["role"] == "user")

    def _add_result(self, at: int, message: Record) -> None:
        # A host's or an extension's tool may tell how it went only in its details.
        content, details = message.get("content"), message.get("details")
        details = details if isinstance(details, dict) else {}
        outcome: Outcome = "failed" if details.get("exitCode") else "ok"
        if message.get("isError") or details.get("status") == "error":
            outcome = error_outcome(text_of(content))
        self.result(message["toolCallId"], at, outcome, content)
        self.handed_back |= details.get("status") == "yielded"

    def _add_reply(self, id: str, at: int, message: Record) -> None:
        counts = message.get("usage") or {}
        usage = Usage(
            message.get("provider"),
            message.get("model"),
            tokens(counts, "input", "cacheRead", "cacheWrite"),
            tokens(counts, "output"),
            float(cost) if (cost := (counts.get("cost") or {}).get("total")) else None,
        )
        reply = self.reply(id, at, _ENDINGS.get(message.get("stopReason", ""), "unrecorded"), usage)
        for block in message["content"]:
            if block["type"] == "text":
                reply.said |= bool(block["text"].strip())
            elif block["type"] == "thinking":
                reply.thought = True
            elif block["type"] == "toolCall":
                self.call(reply, block["id"], at, block["name"], block.get("arguments"))
