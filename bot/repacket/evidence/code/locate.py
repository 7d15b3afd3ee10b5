"""Which file of a repository a written path means."""

import posixpath
import re
from collections.abc import Collection

from repacket.evidence.code.citations import Citation
from repacket.evidence.code.trees import Tree

_MAX_OPENED = 40
_MAX_NAMES = 12
_ROOT = re.compile(r"[A-Za-z]:/|/|~/")
_ELISION = re.compile(r".*(?:\.\.\.|…)/|^@/")
_INSTALLED = re.compile(
    r"(?:.*/)?(?:site-packages|dist-packages|node_modules|vendor|gems|pkg/mod|\.cargo|rustc"
    r"|[Ll]ib/(?:python[\d.]*|ruby)|Python\d+/[Ll]ib|(?:local|lib)/go[\d.-]*/src|usr/include)/"
)
_NAME = re.compile(
    r"`([A-Za-z_][\w.]{2,80})(?:\(\))?`|\b([a-z]+[A-Z_]\w+|[A-Z][a-z]+[A-Z]\w+|[A-Z]+_\w+)\b"
)
# After these, a name may be what the file lacks.
_WANTING = re.compile(r"\b(?:no|not|missing|lacks?|should|needs?|nothing|zero|without)\b|n't", re.I)


def normal_path(written: str) -> str:
    return posixpath.normpath(re.sub(r"[\\/]+", "/", written))


def is_outside(written: str) -> bool:
    """Whether the path starts above the repository, or at the root of some machine."""
    path = normal_path(written)
    return path.startswith("../") or bool(_ROOT.match(path) or _INSTALLED.match(path))


def candidates(tree: Tree, citation: Citation) -> list[str]:
    """The files that the path could mean."""
    path = normal_path(citation.path)
    if path.startswith("../"):
        return []
    named = tree.named(posixpath.basename(path))
    is_bare = path == citation.path and "/" not in path and citation.ref is None
    if path in named and not (is_bare and citation.start):
        return [path]
    if citation.ref is not None:
        return []
    if citation.package:
        return [file for file in named if _is_in_package(tree, file, citation.package)]
    if installed := _INSTALLED.match(path):  # perhaps this very project, as its users have it
        tail = path[installed.end() :]
        return _ending_in(named, tail) if "/" in tail else []
    if not _ROOT.match(path) and (longer := _ending_in(named, _ELISION.sub("", path))):
        return longer
    shorter = max((file for file in named if path.endswith(f"/{file}")), key=len, default=None)
    if shorter is None or _ROOT.match(path):
        return [shorter] if shorter else []
    # A clone's own folder, or the a/ and b/ of a diff.
    prefix = path.removesuffix(f"/{shorter}")
    is_clone = "/" not in prefix and "/" in shorter and not tree.has_folder(prefix)
    return [shorter] if is_clone or prefix in ("a", "b") else []


def settle(tree: Tree, files: list[str], sentence: str, spelt_out: Collection[str]) -> list[str]:
    """Narrow files of one name to the one that the text points at, or else leave them all."""
    if len(files) < 2:
        return files
    pointed_at: set[str] = set()
    if len(files) <= _MAX_OPENED and not _WANTING.search(sentence):
        file_name = posixpath.basename(files[0])
        for name in {code or word for code, word in _NAME.findall(sentence)[:_MAX_NAMES]}:
            if name not in file_name:
                holders = [f for f in files if _holds(tree, f, name.rpartition(".")[2])]
                pointed_at.update(holders if len(holders) == 1 else ())
    pointed_at.update(file for file in files if file in spelt_out)
    return list(pointed_at) if len(pointed_at) == 1 else files


def _ending_in(files: list[str], tail: str) -> list[str]:
    return [file for file in files if f"/{file}".endswith(f"/{tail}")]


def _holds(tree: Tree, path: str, name: str) -> bool:
    source = tree.source(path)
    return bool(source and name in source.words)


def _is_in_package(tree: Tree, path: str, package: str) -> bool:
    source = tree.source(path)
    return bool(source and {f"package {package}", f"package {package};"} & source.positions.keys())
