"""opencode's messages and parts, as its database, its exports and its server all give them."""

from collections.abc import Iterable
from typing import Any

from repacket.evidence.sessions.events import (
    Call,
    Compaction,
    Ending,
    Outcome,
    Prompt,
    Reply,
    Session,
    Usage,
    awaits_reply,
)
from repacket.evidence.sessions.readers.calls import Results, error_outcome, start_call
from repacket.evidence.sessions.readers.records import MISSHAPEN, Record

_ENDINGS: dict[str, Ending] = {
    "tool-calls": "continues",
    "stop": "stop",
    "length": "length",
    "error": "error",
    "content-filter": "error",
}
_RUN_BY_PERSON = "The following tool was executed by the user"
_NOTHING: Record = {}


def is_export(document: Any) -> bool:
    """An export is {info, messages}; the server's reply is the list of messages alone."""
    if isinstance(document, dict):
        return isinstance(document.get("info"), dict) and isinstance(document.get("messages"), list)
    first = document[0] if isinstance(document, list) and document else None
    return isinstance(first, dict) and "parts" in first and isinstance(first.get("info"), dict)


def read_export(document: Any) -> Session:
    if isinstance(document, list):
        document = {"info": {"id": document[0]["info"]["sessionID"]}, "messages": document}
    reader = Messages(Session(document["info"]["id"], "opencode", document["info"].get("parentID")))
    for message in sorted(document["messages"], key=lambda m: int(m["info"]["time"]["created"])):
        try:
            info, parts = message["info"], message["parts"]
            reader.add(info["id"], info, ((part.get("id", info["id"]), part) for part in parts))
        except MISSHAPEN:
            reader.note_damage()
    return reader.finish()


def _usage(info: Record, provider: str | None, model: str | None) -> Usage:
    tokens = info.get("tokens") or _NOTHING
    cache = tokens.get("cache") or _NOTHING
    return Usage(
        provider,
        model,
        int(tokens.get("input") or 0) + int(cache.get("read") or 0) + int(cache.get("write") or 0),
        int(tokens.get("output") or 0) + int(tokens.get("reasoning") or 0),
        float(cost) if (cost := info.get("cost")) else None,
    )


class Messages:
    """Builds one session from its messages, given in order of time."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._results = Results()
        self._first_replies: dict[str | None, int] = {}
        self._shell_prompts: set[str] = set()

    def add(self, id: str, info: Record, parts: Iterable[tuple[str, Record]]) -> None:
        if info["role"] == "user":
            self._add_prompt(id, int(info["time"]["created"]), [part for _, part in parts])
        elif info["role"] != "assistant":
            self.note_damage()
        elif info.get("parentID") not in self._shell_prompts:
            self._add_reply(id, info, parts)

    def note_damage(self) -> None:
        self.session.damaged += 1
        self.session.damaged_at = self.session.events[-1].at if self.session.events else 0

    def finish(self) -> Session:
        self.session.turn_open = awaits_reply(self.session.events)
        return self.session

    def _add_prompt(self, id: str, at: int, parts: list[Record]) -> None:
        events = self.session.events
        for part in parts:
            if part["type"] == "compaction":
                if events and isinstance(last := events[-1], Reply) and last.ending == "cut":
                    last.ending = "error"  # how a request that overflowed is left
                events.append(Compaction(id, at, Usage(), manual=part.get("auto") is False))
                return
            if part.get("synthetic") and part.get("text") == _RUN_BY_PERSON:
                self._shell_prompts.add(id)
        written = not parts or not all(p.get("synthetic") or p.get("ignored") for p in parts)
        # A client with a fast clock can date a prompt after the replies to it.
        events.insert(self._first_replies.get(id, len(events)), Prompt(id, at, written))

    def _add_reply(self, id: str, info: Record, parts: Iterable[tuple[str, Record]]) -> None:
        events = self.session.events
        at, completed = int(info["time"]["created"]), info["time"].get("completed")
        usage = _usage(info, info.get("providerID"), info.get("modelID"))
        reply = Reply(id, at, int(completed or at), usage, "open", prompt=info.get("parentID"))
        calls, finish, steps, unfinished_steps = [], info.get("finish"), 0, 0
        for part_id, part in parts:
            kind = part["type"]
            if kind == "step-start":
                steps += 1
                unfinished_steps += 1
            elif kind == "step-finish":
                unfinished_steps -= 1
                finish = info.get("finish") or part.get("reason")
            elif kind == "tool":
                calls.append(call := self._call(part_id, part, reply))
                call.step = steps
            elif kind == "text":
                reply.said = reply.said or bool(part["text"].strip())
            elif kind == "reasoning":
                reply.thought = True
            elif kind == "file":
                reply.said = True
        reply.called = bool(calls)
        reply.restarts = max(0, unfinished_steps - (not finish))
        reply.ending = _ending(info, reply, finish, unfinished_steps > 0)
        if info.get("summary") is True:
            if events and isinstance(compaction := events[-1], Compaction):
                compaction.usage = usage
            else:
                events.append(Compaction(id, at, usage))
            if reply.ending == "stop":
                return  # a summary is no answer
            reply.said = False
        self._first_replies.setdefault(reply.prompt, len(events))
        events.append(reply)
        events.extend(calls)

    def _call(self, id: str, part: Record, reply: Reply) -> Call:
        state = part["state"]
        time, metadata = state.get("time") or _NOTHING, state.get("metadata") or _NOTHING
        at = int(time.get("start") or reply.at)
        call = start_call(id, at, reply.usage, part["tool"], state.get("input"))
        end = int(time.get("end") or at)
        if state["status"] == "completed":
            # A call with bad arguments is handed to the tool "invalid", which always succeeds.
            failed = metadata.get("exit") or call.tool == "invalid"
            output = state.get("output")
            outcome: Outcome = "failed" if failed else "ok"
            if type(output) is str and output.endswith("_metadata>"):
                outcome = _killed_outcome(output) or outcome
            self._results.finish(call, end, outcome, output)
        elif state["status"] == "error":
            words = str(state.get("error"))
            outcome = "aborted" if metadata.get("interrupted") else error_outcome(words)
            self._results.finish(call, end, outcome, words)
        return call


def _killed_outcome(output: str) -> Outcome | None:
    """A command that was killed is `completed` too. Only a note after its output says so."""
    note = output[:-1].rpartition("_metadata>")[2]
    if "User aborted the command" in note:
        return "aborted"
    return "failed" if "terminated command after exceeding timeout" in note else None


def _ending(info: Record, reply: Reply, finish: str | None, step_unfinished: bool) -> Ending:
    if error := info.get("error"):
        return "aborted" if error.get("name") == "MessageAbortedError" else "error"
    if "structured" in info:
        return "stop"
    if finish in _ENDINGS:
        return _ENDINGS[finish]
    if not finish and not info["time"].get("completed"):
        return "open"
    if reply.usage.output and (reply.called or reply.is_blank):
        # Usage comes last, so this stream was whole; the provider only gave no reason.
        return "continues" if reply.called else "unrecorded"
    return "cut" if finish or step_unfinished or reply.is_blank else "unrecorded"
