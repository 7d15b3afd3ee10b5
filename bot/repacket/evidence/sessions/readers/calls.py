"""Turns a tool call into hashes, and tells what it was for and how it went."""

import json
import re
from collections import deque
from functools import lru_cache
from typing import Any

import orjson

from repacket.evidence.sessions.events import Call, Outcome, Purpose, Usage
from repacket.evidence.sessions.readers.waits import command_purpose

_PURPOSES: dict[str, Purpose] = {
    **dict.fromkeys(("question", "AskUserQuestion", "request_user_input"), "ask"),
    **dict.fromkeys(("plan_exit", "ExitPlanMode", "exit_plan_mode", "request_permissions"), "ask"),
    **dict.fromkeys(("sleep", "Sleep", "ScheduleWakeup"), "wait"),
    **dict.fromkeys(("TaskOutput", "AgentOutputTool"), "poll"),
}
_WAITING_TOOL = re.compile(r"(?:^|[_.-])(?:wait|await|sleep)(?:$|[_.-])", re.IGNORECASE)
# In Codex's code mode a call is a script, which calls the tools.
_WAITING_SCRIPT = re.compile(r"\b(?:write_stdin\(|setTimeout\(|wait\w*\(|sleep[ (]\s*\d)")
# The agents' own words. A shell's "Permission denied" is a failure, not a denial.
_DENIED = re.compile(
    r"user (?:has )?(?:rejected|denied|declined|dismissed)|specified a rule which prevents"
    r"|doesn't want to (?:proceed|take this action)|(?:rejected|denied|blocked) by (?:the )?user"
    r"|permission (?:to use|for this)\b.{0,400}\b(?:has been|was) denied"
    r"|^permission to use \S+ with command |^approval policy is |rejected due to unacceptable risk"
    r"|requested permissions? to|requires? (?:explicit )?approval|execution was blocked"
    r"|(?:rejected|blocked|denied) by (?:configuration|policy)|\bRejected\(|^blocked\b",
    re.IGNORECASE | re.DOTALL,
)
_ABORTED = re.compile(
    r"(?:tool execution|operation|command|request) (?:was )?(?:aborted|interrupted|cancelled)"
    r"|aborted by user|interrupted by user|^aborted$|^cancelled$|sibling tool call errored"
    r"|cancelled: parallel tool call|skipped due to queued user message",
    re.IGNORECASE,
)
# These follow whatever the command had printed by then.
_ABORTED_LATE = ("Command aborted", "[Request interrupted by user for tool use]")
_TIMING = re.compile(r"(?<![\d.])(?:\d+\.\d+ ?(?:ms|s|secs?|seconds)|\d+ ?ms)\b")


def error_outcome(words: str) -> Outcome:
    """What a tool's error means; most formats tell a denial only by its words."""
    if words.rstrip().endswith(_ABORTED_LATE):
        return "aborted"
    if words.startswith("Exit code") or "Command exited with code" in words[-40:]:
        return "failed"  # the words are the command's own
    opening = words[:600].strip()
    if _DENIED.search(opening):
        return "denied"
    return "aborted" if _ABORTED.search(opening) else "failed"


def start_call(id: str, at: int, usage: Usage, tool: str, arguments: Any) -> Call:
    purpose = _tool_purpose(tool)
    if purpose == "work" and type(arguments) is dict:
        if command := arguments.get("command") or arguments.get("cmd"):
            purpose = command_purpose(command)
        elif tool == "write_stdin" and not arguments.get("chars"):
            purpose = "poll"  # how Codex waits for a command that is still running
        elif (action := arguments.get("action")) == "wait" or (
            action == "poll" and arguments.get("timeout")
        ):
            purpose = "poll"
    elif tool == "exec" and type(arguments) is str and _WAITING_SCRIPT.search(arguments):
        purpose = "poll"
    return Call(id, at, at, usage, tool, hash((tool, _canonical(arguments))), purpose)


@lru_cache(maxsize=256)
def _tool_purpose(tool: str) -> Purpose:
    return _PURPOSES.get(tool) or ("poll" if _WAITING_TOOL.search(tool) else "work")


class Results:
    """Finishes one session's calls. Outputs that differ only in a timing are one result."""

    def __init__(self) -> None:
        self._requests: deque[int] = deque(maxlen=20)
        self._outputs: deque[tuple[str, int]] = deque(maxlen=20)

    def finish(self, call: Call, at: int, outcome: Outcome, output: Any) -> None:
        text = output if type(output) is str else _canonical(output).decode()
        call.ended, call.outcome, call.result = at, outcome, hash(text)
        if call.request in self._requests:
            before, result = self._outputs[self._requests.index(call.request)]
            if result != call.result and _same_but_for_timings(before, text):
                call.result = result
        self._requests.appendleft(call.request)
        self._outputs.appendleft((text, call.result))


def _same_but_for_timings(one: str, other: str) -> bool:
    return abs(len(one) - len(other)) < 20 and _TIMING.sub("", one) == _TIMING.sub("", other)


def _canonical(value: Any) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    except TypeError:  # half a surrogate pair, which JavaScript writes when it cuts a string
        return json.dumps(value, sort_keys=True).encode()
