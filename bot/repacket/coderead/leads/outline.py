"""The definitions in a file, as tree-sitter finds them (through ast-grep, for its grammars)."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from ast_grep_py import Rule, SgNode, SgRoot

MAX_PARSED_CHARS = 400_000

_SCRIPT = "function_declaration generator_function_declaration class_declaration method_definition"
_TYPED_SCRIPT = (
    f"{_SCRIPT} abstract_class_declaration interface_declaration enum_declaration"
    " type_alias_declaration"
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
    ("javascript", ".js .jsx .mjs .cjs", _SCRIPT),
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
_SCRIPT_GRAMMARS = {"javascript", "typescript", "tsx"}
_FUNCTION_VALUES = ["arrow_function", "function_expression", "generator_function"]
# The kinds of node that give a function value a name, and the field that holds it.
_NAMING_FIELDS = {
    "variable_declarator": "name",
    "assignment_expression": "left",
    "pair": "key",
    "field_definition": "property",
    "public_field_definition": "name",
}
_TOP_LEVELS = {"program", "export_statement"}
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
    if grammar in _SCRIPT_GRAMMARS:
        kinds = kinds + _FUNCTION_VALUES
    nodes = SgRoot(text, grammar).root().find_all(any=[Rule(kind=kind) for kind in kinds])
    return [definition for node in nodes for definition in _definition(node)]


def _definition(node: SgNode) -> Iterator[Definition]:
    if node.kind() in _FUNCTION_VALUES:
        node, name = _binding(node)
    else:
        name = _name(node)
    if name and (match := _LAST_NAME.search(name.text())):
        span = node.range()
        # Some nodes take in the line break that ends them.
        yield Definition(match[0], span.start.line + 1, span.end.line + bool(span.end.column))


def _binding(function: SgNode) -> tuple[SgNode, SgNode | None]:
    """The statement that names a function value, as in `const run = memo(() => {})`."""
    holder = function.parent()
    if holder and holder.kind() == "arguments" and (call := holder.parent()):
        # Below the top level, this is a callback, as in `const ids = tasks.map(…)`.
        holder = call.parent()
        statement = holder.parent() if holder else None
        if not (statement and (scope := statement.parent()) and scope.kind() in _TOP_LEVELS):
            holder = None
    if holder and (field := _NAMING_FIELDS.get(holder.kind())):
        return holder, holder.field(field)
    return function, function.field("name")


def _name(node: SgNode) -> SgNode | None:
    if node.kind().endswith("_specifier") and not node.field("body"):
        return None  # `struct task *next` only uses the type
    if name := node.field("name"):
        return name
    if declarator := node.field("declarator"):
        function = declarator.find(kind="function_declarator")
        return function.field("declarator") if function else None
    return next((child for child in node.children() if child.kind().endswith("identifier")), None)
