"""Turns a tool call into hashes, and tells what it was for and how it went."""

import re
import shlex
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress, dropwhile, groupby
from operator import ne
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from repacket.evidence.sessions.events import Call, Outcome, Purpose, Usage
from repacket.evidence.sessions.formats.records import Misshapen, text_of

_PURPOSES: dict[str, Purpose] = {
    **dict.fromkeys(("question", "AskUserQuestion", "ask_user", "request_permissions"), "ask"),
    **dict.fromkeys(("request_user_input", "request_user_input_async"), "ask"),
    **dict.fromkeys(("plan_exit", "ExitPlanMode", "exit_plan_mode"), "ask"),
    **dict.fromkeys(("sleep", "Sleep", "ScheduleWakeup"), "wait"),
    **dict.fromkeys(("TaskOutput", "AgentOutputTool"), "poll"),
}
_WAITING_TOOL = re.compile(r"(?:^|[_.-])(?:wait|await|sleep)(?:$|[_.-])", re.IGNORECASE)
# In code mode a call is a script, which calls the tools.
_SCRIPT_TOOLS = ("exec", "codemode")
_WAITING_SCRIPT = re.compile(r"\b(?:write_stdin\(|setTimeout\(|wait\w{0,40}\(|sleep[ (] *[{\d])")
_SCRIPTED_TOOL = re.compile(r"\btools\s?[.\[]\W?(\w+)")
# Beside a command or a prompt, these only say what it is for, or how long to wait for it.
_LABELS = frozenset(
    ("description", "justification", "explanation", "title", "label", "reason", "summary")
) | {"timeout", "timeout_ms", "yield_time_ms", "max_output_tokens"}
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
# What each agent writes for a command that printed nothing, or only counts of zero.
# `xargs` turns a search's exit code of 1 into 123.
_NO_OUTPUT = re.compile(
    r"</?untrusted_context>|Output:|\((?:no output|empty|Bash completed with no output)\)"
    r"|(?:Exit code:?|Command exited with code) (?:1|123)\b"
    r"|Process Group PGID: \d+|^(?:\S+:)?0$|\s+",
    re.IGNORECASE | re.MULTILINE,
)
# How `diff`, `git diff` and `cmp` tell of a difference.
_DIFFERENCE = re.compile(
    r"^(?:Output: )?(?:\d+(?:,\d+)?[acd]\d+(?:,\d+)?\r?$|@@ -\d|\*{15}|diff --git |Only in "
    r"|(?:Binary f|F)iles .* differ|.* differ: (?:byte|char) \d|cmp: EOF on | \d+ files? changed)",
    re.MULTILINE,
)
# What differs between two runs of a call though nothing has changed.
_TIME_OR_LABELLED_ID = (
    r"\b(?:(?:\d{4}-\d\d-\d\d[T ])?\d\d?:\d\d:\d\d(?:[.,]\d+)?"
    r"|\d+\.\d+ ?(?:ms|s|secs?|seconds)\b|\d+ ?ms\b|1\d{9}(?:\d{3}){0,3}(?:\.\d+)?\b"
    r"|(?i:pg?id|(?:chunk|request|message|trace|session)[ _-]?id|wall_time_seconds|duration_?ms)"
    r"\\?\"?[:= ] ?\\?\"?[\w.-]{1,64})"
)
_ID = (
    r"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b"
    r"|(?<![A-Za-z0-9])(?=[A-Za-z]{0,64}\d)"
    r"(?:(?=\d{0,64}[a-f])[0-9a-f]{8,64}|(?=\d{0,64}[A-Za-z])[A-Za-z0-9]{16,64})(?![A-Za-z0-9])"
)
# As made by `mktemp`, Python, Rust, pytest, Go, and `mkdtemp` after a prefix.
_TEMPORARY_NAME = (
    r"\btmp\.[A-Za-z0-9]{10}\b|[/\\](?:tmp[a-z0-9_]{8}|\.tmp[A-Za-z0-9]{6}|go-build\d+)\b"
    r"|[/\\]pytest-\d+\b|/(?:tmp|T)/[\w.-]{1,64}[-_.](?=\w{1,5}[A-Z])[A-Za-z0-9]{6}\b"
)
_PASSING = re.compile(f"{_TIME_OR_LABELLED_ID}|{_ID}|{_TEMPORARY_NAME}")
_NEVER_A_RESULT = re.compile(_TIME_OR_LABELLED_ID)
_WRAPPING = re.compile(r"</?untrusted_context>|Output: |Process Group PGID: \d+")
_BARE_VALUE = re.compile(r"[\w./\\:@+=-]*")
_CHECKSUM = re.compile(
    r"\b[0-9a-f]{32,64}(?= [ *]\S)|(?<=\)=) [0-9a-f]{32,64}|\) = [0-9a-f]{32,64}"
)
_REMEMBERED_REQUESTS = 64
_REMEMBERED_OUTPUTS = 20  # of each request: as many as the longest cycle can hold

_SHELLS = {"sh", "bash", "zsh", "dash", "pwsh", "powershell", "powershell.exe"}
# What may stand before a command's own name: keywords, settings, and runners with their options.
_PREFIX = re.compile(
    r"do|then|else|time|command|exec|[{]}?|\w+=.*"
    r"|env|sudo|nice|nohup|timeout|xargs|-.*|[\d.]+[smh]?",
    re.DOTALL,
)
_SILENT = {"echo", "printf", "true", "date", ":"}
_WATCHERS = (["gh", "run", "watch"], ["kubectl", "wait"], ["docker", "wait"])
_SEARCHES = {"grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack", "pgrep", "which", "findstr"}
_COMPARISONS = {"diff", "cmp", "test", "[", "[["}
_GIT_QUESTIONS = {"grep", "diff", "diff-index", "diff-files", "check-ignore", "--is-ancestor"}
_OPERATORS = ";&|()\n"
_SUBSTITUTION = re.compile(r"(?<!=)[$<]\([^()]*\)")  # an argument, and no command of the line
_SCRIPTED_SLEEP = re.compile(r"\bsleep\(\s*(?!0\s*\))")
_LONGEST_COMMAND = 2000  # more is a script or a file being written, and slow to split

_canonical = msgspec.json.Encoder(order="sorted").encode


class ScriptStep(NamedTuple):
    """A command or a tool that a script ran."""

    arguments: Any
    outcome: Outcome
    output: str


def start_call(id: str, at: int, usage: Usage, tool: str, arguments: Any) -> Call:
    purpose = _tool_purpose(tool)
    if type(arguments) is dict:
        command = arguments.get("command") or arguments.get("cmd")
        if purpose == "work":
            purpose = command_purpose(command) if command else _action_purpose(tool, arguments)
        labelled = command or "prompt" in arguments or "code" in arguments
        if labelled and not _LABELS.isdisjoint(arguments):
            arguments = {key: value for key, value in arguments.items() if key not in _LABELS}
    if tool in _SCRIPT_TOOLS and _WAITING_SCRIPT.search(_script(arguments)):
        purpose = "poll"
    return Call(id, at, at, usage, tool, hash((tool, canonical(arguments))), purpose)


def canonical(value: Any) -> bytes:
    try:
        return _canonical(value)
    except (RecursionError, UnicodeError):
        raise Misshapen from None


@lru_cache(maxsize=256)
def _tool_purpose(tool: str) -> Purpose:
    return _PURPOSES.get(tool) or ("poll" if _WAITING_TOOL.search(tool) else "work")


def _action_purpose(tool: str, arguments: dict[str, Any]) -> Purpose:
    action = arguments.get("action")
    waits = action == "wait" or (action == "poll" and arguments.get("timeout"))
    # This is how Codex waits for a command that is still running.
    return "poll" if waits or (tool == "write_stdin" and not arguments.get("chars")) else "work"


def _script(arguments: Any) -> str:
    code = arguments.get("code") if type(arguments) is dict else arguments
    return code if type(code) is str else ""


def script_outcome(call: Call, arguments: Any, ran: Sequence[ScriptStep]) -> Outcome:
    """A script has failed if all that it ran has. One that only ran commands is those commands."""
    if set(_SCRIPTED_TOOL.findall(_script(arguments))) in ({"exec_command"}, {"bash"}):
        call.request = hash(canonical([_command(each.arguments) for each in ran]))
    outcomes = {
        "ok" if outcome == "failed" and _answered_no(command, output) else outcome
        for command, outcome, output in ran
    }
    order: tuple[Outcome, ...] = ("ok", "failed", "denied", "aborted")
    return next((outcome for outcome in order if outcome in outcomes), "ok")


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


class Results:
    """Finishes one session's calls. Outputs that differ only in ids and times are one result."""

    def __init__(self) -> None:
        # By request and then by result, each with the one least lately seen first.
        self._outputs: dict[int, dict[int, bytes | str]] = {}

    def finish(
        self, call: Call, arguments: Any, at: int, outcome: Outcome, output: Raw | str
    ) -> None:
        text = output if isinstance(output, str) else bytes(output)
        if outcome == "failed" and _answered_no(arguments, text):
            outcome = "ok"
        result, known = hash(text), self._outputs
        if outputs := known.pop(call.request, None):
            result = _remember(outputs, text)
        elif len(known) >= _REMEMBERED_REQUESTS:
            del known[next(iter(known))]
        known[call.request] = outputs or {result: text}
        call.ended, call.outcome, call.result = at, outcome, result


def _remember(outputs: dict[int, bytes | str], text: bytes | str) -> int:
    """Add the text to one request's outputs, and return the result that it counts as."""
    result = hash(text)
    if result not in outputs:
        like = (r for r, its in reversed(outputs.items()) if _same_but_for_ids_and_times(its, text))
        result = next(like, result)
    outputs[result] = outputs.pop(result, text)
    if len(outputs) > _REMEMBERED_OUTPUTS:
        del outputs[next(iter(outputs))]
    return result


def _plain(output: bytes | str) -> str:
    return text_of(Raw(output)) if isinstance(output, bytes) else output


def _same_but_for_ids_and_times(one: bytes | str, other: bytes | str) -> bool:
    if abs(len(one) - len(other)) > 20 + len(one) // 50:
        return False
    lines, others = _lines(one), _lines(other)
    if len(lines) != len(others):
        return False
    for line, its in compress(zip(lines, others, strict=True), map(ne, lines, others)):
        if _without_ids_and_times(line) != _without_ids_and_times(its):
            return False
    return _ids_asked_for(one) == _ids_asked_for(other)


@lru_cache(maxsize=2 * _REMEMBERED_OUTPUTS)
def _ids_asked_for(output: bytes | str) -> list[str]:
    """An id is the result, and no aside, if it is a file's checksum or all that was printed."""
    text = _NEVER_A_RESULT.sub("", _WRAPPING.sub("", _plain(output)))
    values = [line.strip() for line in text.split("\n")]
    return values if all(map(_BARE_VALUE.fullmatch, values)) else _CHECKSUM.findall(text)


@lru_cache(maxsize=2 * _REMEMBERED_OUTPUTS)
def _lines(output: bytes | str) -> list[str]:
    return _plain(output).split("\n")


@lru_cache(maxsize=256)
def _without_ids_and_times(line: str) -> str:
    return _PASSING.sub("", line)


def _command(arguments: Any) -> Any:
    return (arguments.get("command") or arguments.get("cmd")) if type(arguments) is dict else None


def _answered_no(arguments: Any, output: bytes | str) -> bool:
    """A search or a comparison says no by its exit code, as if it had failed.

    Any output but a difference is a complaint, or comes from an earlier command that did fail.
    """
    line = _line(_command(arguments))
    if len(output) < 400 and not _NO_OUTPUT.sub("", _plain(output)):
        return _ends_in_question(line)
    compares = "diff" in line or "cmp" in line
    return compares and bool(_DIFFERENCE.search(_plain(output))) and _ends_in_question(line)


def _ends_in_question(line: str) -> bool:
    """An `echo` after the question does not count: had it run, the line would have succeeded."""
    commands = _commands(_SUBSTITUTION.sub("_", line).replace("command -v ", "which "))
    words = next((each for each in reversed(commands) if each[0] not in _SILENT), [""])
    if script := _shell_script(words):
        return _ends_in_question(script)
    if (program := _program(words)) == "git":
        return not _GIT_QUESTIONS.isdisjoint(words[1:5])
    # A path that ends in `test` is a project's own script.
    return program in _SEARCHES or (program in _COMPARISONS and not words[0].endswith("/test"))


def command_purpose(command: Any) -> Purpose:
    """`sleep 5` is a wait and `sleep 5; make` a poll; `./sleepy.sh` and `grep sleep` are work."""
    line = command if type(command) is str else _line(command)
    if not ("leep" in line or "wait" in line or "watch" in line):
        return "work"
    purposes = {_purpose(words) for words in _commands(line)} - {None}
    if purposes <= {"work"}:
        return "work"
    return "wait" if purposes == {"wait"} else "poll"


def _line(command: Any) -> str:
    if type(command) is list:
        return shlex.join(word for word in command if type(word) is str)
    return command if type(command) is str else ""


def _commands(line: str) -> list[list[str]]:
    line = line[:_LONGEST_COMMAND].partition("<<")[0].replace(">&", ">")
    lexer = shlex.shlex(line, posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    words: list[str] = []
    try:
        words.extend(lexer)
    except ValueError:  # an open quote: what stood before it still ran
        words.append(";")
    commands = (
        list(dropwhile(_PREFIX.fullmatch, command))
        for is_operator, command in groupby(words, lambda word: not word.strip(_OPERATORS))
        if not is_operator
    )
    return list(filter(None, commands))


def _program(words: list[str]) -> str:
    return words[0].rpartition("/")[2].lower()


def _shell_script(words: list[str]) -> str | None:
    runs_one = _program(words) in _SHELLS and len(words) > 2 and words[-2].startswith("-")
    return words[-1] if runs_one else None


def _purpose(words: list[str]) -> Purpose | None:
    if words[0] in _SILENT:
        return None
    program = _program(words)
    if program in ("sleep", "start-sleep") and len(words) > 1:
        return "wait" if words[1].strip("0.s") else "work"
    if script := _shell_script(words):
        return command_purpose(script)
    if program.startswith("python") and "-c" in words and _SCRIPTED_SLEEP.search(words[-1]):
        return "poll"
    if words[:3] == ["gh", "pr", "checks"] and "--watch" in words:
        return "poll"
    return "poll" if any(words[: len(watcher)] == watcher for watcher in _WATCHERS) else "work"
