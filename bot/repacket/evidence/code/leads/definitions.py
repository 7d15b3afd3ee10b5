"""Finds the definitions in a file: by a quick guess for ranking, and by a parser for a lead.

Parsing a whole repository takes too long, so ranking goes by lines that look like the start of a
definition. Every repeat in that guess is bounded or possessive, which keeps the search linear.
What a lead says of a definition comes from tree-sitter, through ast-grep for its grammars.
"""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from ast_grep_py import Rule, SgNode, SgRoot

MAX_PARSED_CHARS = 400_000

# Nodes that define a function if their value is one, with the fields of the name and the value.
_BINDINGS = {
    "variable_declarator": ("name", "value"),
    "assignment_expression": ("left", "right"),
    "pair": ("key", "value"),
    "field_definition": ("property", "value"),
    "public_field_definition": ("name", "value"),
}
_SCRIPT = (
    "function_declaration generator_function_declaration class_declaration method_definition"
    " function_expression variable_declarator assignment_expression pair"
)
_TYPED_SCRIPT = (
    f"{_SCRIPT} abstract_class_declaration interface_declaration enum_declaration"
    " type_alias_declaration public_field_definition"
)
_C = "function_definition struct_specifier enum_specifier preproc_function_def"
_CLASSES = "class_declaration interface_declaration enum_declaration method_declaration"
# A grammar's name, the suffixes of its files, and the kinds of node that define something.
_GRAMMARS = (
    ("bash", ".sh .bash", "function_definition"),
    ("c", ".c", _C),
    ("cpp", ".h .cc .cpp .cxx .hh .hpp", f"{_C} class_specifier"),
    ("csharp", ".cs", f"{_CLASSES} constructor_declaration struct_declaration record_declaration"),
    ("go", ".go", "function_declaration method_declaration type_spec"),
    ("java", ".java", f"{_CLASSES} constructor_declaration record_declaration"),
    ("javascript", ".js .jsx .mjs .cjs", f"{_SCRIPT} field_definition"),
    ("kotlin", ".kt .kts", "function_declaration class_declaration object_declaration"),
    ("lua", ".lua", "function_declaration"),
    ("php", ".php", f"{_CLASSES} function_definition trait_declaration"),
    ("python", ".py .pyi", "function_definition class_definition"),
    ("ruby", ".rb .rake", "method singleton_method class"),
    ("rust", ".rs", "function_item struct_item enum_item trait_item macro_definition"),
    ("scala", ".scala", "function_definition class_definition object_definition trait_definition"),
    ("solidity", ".sol", "function_definition contract_declaration"),
    ("swift", ".swift", "function_declaration class_declaration protocol_declaration"),
    ("tsx", ".tsx", _TYPED_SCRIPT),
    ("typescript", ".ts .mts .cts", _TYPED_SCRIPT),
)
_BY_SUFFIX = {
    suffix: (grammar, kinds.split())
    for grammar, suffixes, kinds in _GRAMMARS
    for suffix in suffixes.split()
}
_FUNCTION_VALUES = {"arrow_function", "function_expression", "generator_function"}
_KOTLIN_NAMES = {"simple_identifier", "type_identifier"}
_LAST_NAME = re.compile(r"(?<![\w$])[\w$]{1,80}[?!]?$")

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


class Definition(NamedTuple):
    name: str
    start: int
    end: int


def defined_names(text: str) -> list[str]:
    return ["".join(groups) for groups in _HEAD.findall("\n" + text)]


def head_offsets(text: str) -> list[int]:
    """Where each such line starts."""
    return [match.start() for match in _HEAD.finditer("\n" + text)]


def definitions(path: str, text: str) -> list[Definition]:
    """Outer ones first. None for a very large file, or a language without a grammar here."""
    grammar, kinds = _BY_SUFFIX.get(PurePosixPath(path).suffix.lower(), ("", []))
    if not grammar or len(text) > MAX_PARSED_CHARS:
        return []
    lines = text.split("\n")
    found = []
    for node in SgRoot(text, grammar).root().find_all(any=[Rule(kind=kind) for kind in kinds]):
        name = _bound_name(node, lines) if node.kind() in _BINDINGS else _name(node)
        if name and (match := _LAST_NAME.search(name.text()[-200:])):
            start, end = node.range().start, node.range().end
            # Some nodes take in the line break that ends them.
            found.append(Definition(match[0], start.line + 1, end.line + bool(end.column)))
    return found


def _bound_name(node: SgNode, lines: list[str]) -> SgNode | None:
    name, value = map(node.field, _BINDINGS[node.kind()])
    arguments = value.field("arguments") if value else None
    # In the margin, `const Page = memo(() => …)` wraps a function. Elsewhere it is a callback.
    if arguments and not lines[node.range().start.line][:1].isspace():
        value = next(iter(arguments.named_children()), None)
    return name if value and value.kind() in _FUNCTION_VALUES else None


def _name(node: SgNode) -> SgNode | None:
    if node.kind().endswith("_specifier") and not node.field("body"):
        return None  # `struct task *next` only uses the type
    if name := node.field("name"):
        return name
    if declarator := node.field("declarator"):
        function = declarator.find(kind="function_declarator")
        return function.field("declarator") if function else None
    # Kotlin's grammar has no field for the name.
    named = (child for child in node.children() if child.kind() in _KOTLIN_NAMES)
    return next(named, None)
