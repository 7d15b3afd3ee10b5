"""Whether a shell command waits."""

import re
import shlex
from itertools import dropwhile, groupby
from typing import Any

from repacket.evidence.sessions.events import Purpose

_SHELLS = {"sh", "bash", "zsh", "dash", "pwsh", "powershell", "powershell.exe"}
_KEYWORDS = {"do", "then", "else", "time", "command", "exec", "{"}
_SILENT = {"echo", "printf", "true", "date", ":"}
_WATCHERS = (["gh", "run", "watch"], ["kubectl", "wait"], ["docker", "wait"])
_OPERATORS = ";&|()\n"
_SCRIPTED_SLEEP = re.compile(r"\bsleep\(\s*(?!0\s*\))")
_LONGEST = 2000  # more is a script or a file being written, and slow to split


def command_purpose(command: Any) -> Purpose:
    """`sleep 5` is a wait and `sleep 5; make` a poll; `./sleepy.sh` and `grep sleep` are work."""
    if type(command) is not str:
        command = shlex.join(map(str, command)) if type(command) is list else ""
    if not ("leep" in command or "wait" in command or "watch" in command):
        return "work"
    purposes = {_purpose(words) for words in _commands(command[:_LONGEST])} - {None}
    if purposes <= {"work"}:
        return "work"
    return "wait" if purposes == {"wait"} else "poll"


def _commands(line: str) -> list[list[str]]:
    lexer = shlex.shlex(line.partition("<<")[0], posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    words: list[str] = []
    try:
        words.extend(lexer)
    except ValueError:  # an open quote: what stood before it still ran
        words.append(";")
    return [
        list(dropwhile(_KEYWORDS.__contains__, command))
        for is_operator, command in groupby(words, lambda word: not word.strip(_OPERATORS))
        if not is_operator
    ]


def _purpose(words: list[str]) -> Purpose | None:
    if not words or words[0] in _SILENT:
        return None
    program = words[0].rpartition("/")[2].lower()
    if program in ("sleep", "start-sleep") and len(words) > 1:
        return "wait" if words[1].strip("0.s") else "work"
    if program in _SHELLS and len(words) > 2 and words[-2].startswith("-"):
        return command_purpose(words[-1])
    if program.startswith("python") and "-c" in words and _SCRIPTED_SLEEP.search(words[-1]):
        return "poll"
    if words[:3] == ["gh", "pr", "checks"] and "--watch" in words:
        return "poll"
    return "poll" if any(words[: len(watcher)] == watcher for watcher in _WATCHERS) else "work"
