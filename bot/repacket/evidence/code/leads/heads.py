"""Lines that look like the start of a definition, in any language.

Parsing a whole repository takes too long, so ranking uses this guess. What a lead says of a
definition comes from the parser in `outline`. Every repeat is bounded or possessive, which keeps
the search linear.
"""

import re

_MODIFIERS = r"""
    (?:(?:export|default|pub(?:\(\w+\))?|public|private|protected|internal|static|final|abstract
        |async|unsafe|override|open|data|sealed|local|typedef|@\w++)[ ]){0,4}+"""
# def run(…), func (s *Server) Run(…), class Runner extends Task {
_BY_KEYWORD = r"""
    (?:def[pn]?|class|function\*?|func?|fn|sub|proc|struct|enum|trait|interface|module|defmodule
        |object|type|macro_rules!|\#define)[ ]
    (?:\([^()\n]{1,80}+\)[ ]|(?:\w++[.:]{1,2}+){0,4}+)
    (\w++)(?=[ ]?[^\w ]|[ ]do\b|[ ][a-z]{2,10}\b.{0,200}[{=])"""
# const run = (task) => …, Runner.prototype.run = function …
_ASSIGNED_FUNCTION = r"""
    (?:(?:const|let|var)[ ])?(?:\w++\.){0,3}+(\w++)[ ]?[=:][ ](?:async[ ])?
    (?:function\b|\([^()\n]{0,200}+\)[^=\n]{0,80}+=>)"""
# void run(Task task) {
_BY_SIGNATURE = r"""
    (?!(?:if|for|foreach|while|switch|catch|return|else|new|match|await|go|defer|function)\b)
    (?:[\w<>\[\],:*&]{1,80}+[ ]){0,5}+[*&]{0,2}+(?:\w++::)?(\w++)
    \([^();]{0,400}+\)[^;=(){}\n]{0,80}+\s{0,24}+\{"""
# MAX_TASKS = …
_TOP_LEVEL_VALUE = r"""
    (?:export[ ])?(?:(?:const|let|var)[ ])?(\w{3,}+)(?::[^=\n]{1,80}+|[ ])=[ ](?!require\()"""

_HEAD = re.compile(
    rf"""\n(?:[ \t]{{0,24}}+{_MODIFIERS}(?:{_BY_KEYWORD}|{_ASSIGNED_FUNCTION}|{_BY_SIGNATURE})
        |{_TOP_LEVEL_VALUE})""",
    re.VERBOSE,
)


def defined_names(text: str) -> list[str]:
    return ["".join(groups) for groups in _HEAD.findall("\n" + text)]


def head_offsets(text: str) -> list[int]:
    """Where each such line starts."""
    return [match.start() for match in _HEAD.finditer("\n" + text)]
