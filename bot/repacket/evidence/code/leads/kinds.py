"""What a file is for, judged by the conventions of common ecosystems."""

import re
from enum import StrEnum


class FileKind(StrEnum):
    SOURCE = "source"
    TEST = "test"
    EXAMPLE = "example"  # also benchmarks, and the data that tests read
    TEXT = "text"  # documentation, settings and data
    FOREIGN = "foreign"  # generated or vendored: not edited here


_BINARY = re.compile(
    r"\.(png|jpe?g|gif|ico|icns|webp|avif|bmp|tiff?|svg|pdf|e?ps|woff2?|[ot]tf|eot|mp[34]|wav|ogg"
    r"|webm|mov|zip|t?gz|bz2|xz|zst|7z|tar|jar|whl|so|dll|dylib|exe|[ao]|class|pyc|wasm|bin|np[yz]"
    r"|parquet|sqlite3?|db|xlsx?|docx?|map|mo)$"
)
_FOREIGN = re.compile(
    r"(^|/)(node_modules|bower_components|_?vendor(ed)?|third[_-]?party|3rd[_-]?party|c?extern"
    r"|site-packages|\.yarn|pods|dist|_*generated_*)/|^(deps|externals?)/"
    r"|[._-](min|bundle|generated|gen|pb|pb2|pb2_grpc|designer)\.\w+$|\.g\.(dart|cs)$"
    r"|[.-]lock(\.json|\.yaml)?$|(^|/)go\.sum$"
)
_EXAMPLE = re.compile(
    r"(^|/)_*(fixtures?|test_?data|snapshots?|mocks)_*/|\.(snap|stories\.\w+)$"
    r"|^([^/]+/){0,2}(examples?|samples?|demos?|bench(es|marks?)?|docs?|website)/"
)
_TEST = re.compile(
    r"(^|/)(_*([Tt]ests?|specs?|e2e)_*|[^/]+[._-][Tt]ests)/|^testing/"
    r"|(^|/)(test_[^/]*|conftest\.py|tests?\.\w+)$|([._-](tests?|spec)|[A-Za-z0-9]Tests?)\.\w+$"
)
_TEXT = re.compile(
    r"\.(mdx?|markdown|rst|txt|adoc|rdoc|tex|jsonc?|jsonl|ya?ml|toml|ini|cfg|conf|xml|[ct]sv|dat"
    r"|pot?|properties|ipynb|log|out|patch|diff|mod|html?|\d)$|(^|/)\.?[^./]*$"
)
_GENERATED_NOTICE = re.compile(
    r"^\W{1,12}(?:@generated\b|(?:(?:this )?(?:code|file)(?: is| was| has been)? )?"
    r"(?:(?:auto|machine|automatically)[- ]?generated\b|generated .{0,120}do not edit))",
    re.IGNORECASE | re.MULTILINE,
)
_MINIFIED_LINE_CHARS = 300  # on average


def is_binary(path: str) -> bool:
    return bool(_BINARY.search(path.lower()))


def kind_of(path: str) -> FileKind:
    lowered = path.lower()
    if _FOREIGN.search(lowered):
        return FileKind.FOREIGN
    if _TEXT.search(lowered):
        return FileKind.EXAMPLE if _TEST.search(path) else FileKind.TEXT
    if _EXAMPLE.search(lowered):
        return FileKind.EXAMPLE
    return FileKind.TEST if _TEST.search(path) else FileKind.SOURCE


def looks_generated(text: str) -> bool:
    minified = len(text) > _MINIFIED_LINE_CHARS * (text.count("\n") + 3)
    return minified or bool(_GENERATED_NOTICE.search(text, 0, 1000))


def subject(path: str) -> str:
    """The name that a file goes by: its own, or its folder's if it is the folder's entry point."""
    folder, file = f"/{path}".split("/")[-2:]
    name = file.lstrip(".").partition(".")[0]
    return folder if name in {"__init__", "index", "mod"} else name
