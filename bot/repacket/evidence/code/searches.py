"""An author's grep, reduced to fixed strings. No pattern of theirs is ever run as a regex."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

_ALTERNATIVE = re.compile(r"\\?\|")
_REGEX = re.compile(r"(?<!\\)[*+?^$\[{]|\\[\w<>]")
_GROUP = re.compile(r"\((.*\|.*)\)")
_PLAIN_FLAGS = re.compile(
    r"-[rRnHIicEFw]+|--(?:recursive|line-number|ignore-case|word-regexp|fixed-strings)?"
)


@dataclass(frozen=True, slots=True)
class Search:
    """A line matches if it holds any of the terms."""

    terms: tuple[str, ...]
    ignore_case: bool = False
    whole_word: bool = False

    def matcher(self) -> re.Pattern[str]:
        def edge(character: str, guard: str) -> str:
            return guard if self.whole_word and re.match(r"\w", character) else ""

        pattern = "|".join(
            edge(term[:1], r"(?<!\w)") + re.escape(term) + edge(term[-1:], r"(?!\w)")
            for term in self.terms
        )
        return re.compile(pattern, re.IGNORECASE if self.ignore_case else 0)


def parse_pattern(
    patterns: Sequence[str], *, ignore_case: bool = False, whole_word: bool = False
) -> Search | None:
    """None unless each pattern is a string, or a choice of strings."""
    terms = []
    for pattern in patterns:
        choice = group[1] if (group := _GROUP.fullmatch(pattern)) else pattern
        for term in _ALTERNATIVE.split(choice):
            if not term.strip() or _REGEX.search(term) or (term != choice and "(" in term):
                return None
            terms.append(re.sub(r"\\(\W)", r"\1", term))
    return Search(tuple(terms), ignore_case, whole_word)


def parse_command(command: str) -> tuple[Search | None, tuple[str, ...]]:
    """The search and the paths of a grep, git grep or rg command. It is read, never run."""
    try:
        program, *words = shlex.split(command.removeprefix("git "), comments=True)
    except ValueError:
        return None, ()
    flags = [word for word in words if word.startswith("-")]
    operands = [word for word in words if not word.startswith("-")]
    if not operands or not all(map(_PLAIN_FLAGS.fullmatch, flags)) or "|" in operands:
        return None, ()
    letters = "".join(flag[2] if flag.startswith("--") else flag for flag in flags if flag != "--")
    pattern, *paths = operands
    ignore_case, whole_word = "i" in letters, "w" in letters
    extended = program != "grep" or "E" in letters
    if "F" in letters or "f" in letters:
        search = Search((pattern,), ignore_case, whole_word) if pattern.strip() else None
    elif "|" in pattern and extended == ("\\|" in pattern):
        search = None  # a bar that this dialect takes literally
    else:
        search = parse_pattern([pattern], ignore_case=ignore_case, whole_word=whole_word)
    is_recursive = program == "rg" or command.startswith("git ") or "r" in letters.lower()
    return search, tuple(paths) or ((".",) if is_recursive else ())
