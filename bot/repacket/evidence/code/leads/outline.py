"""The definitions in a file, as tree-sitter finds them (through ast-grep, for its grammars)."""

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


class Definition(NamedTuple):
    name: str
    start: int
    end: int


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
