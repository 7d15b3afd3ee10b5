"""Finds the files that may be stores: in a folder, or in each agent's usual place."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from repacket.evidence.sessions.formats import FORMATS

DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".jsonl.gz", ".jsonl.zst", *DATABASE_SUFFIXES)
_PASSED_OVER = ("node_modules", ".git")


@dataclass(frozen=True)
class Folder:
    root: Path
    stores: tuple[str, ...] | None = None  # in a usual place: the globs that its stores match

    def holds(self, path: Path) -> bool:
        # "._name" is what macOS leaves beside a file on a foreign disk.
        if not path.name.lower().endswith(_SUFFIXES) or path.name.startswith("._"):
            return False
        return self.stores is None or _matches(path, self.root, self.stores)

    def places(self) -> list[Path]:
        """The stores that stand right in it, and the folders with the others, at any depth."""
        if self.stores is None:
            return [self.root]
        tops = {top for glob in self.stores for top in self.root.glob(glob.partition("/")[0])}
        return sorted(tops)

    def files(self, on_error: Callable[[OSError], None]) -> list[Path]:
        found = (file for place in self.places() for file in files_under(place, on_error))
        return sorted(filter(self.holds, found))


def files_under(folder: Path, on_error: Callable[[OSError], None] | None = None) -> list[Path]:
    if not folder.is_dir():
        return [folder]
    found: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = [name for name in folders if name not in _PASSED_OVER]
        found += map(Path(parent).joinpath, names)
    return found


def usual_places() -> list[Folder]:
    return [Folder(each.usual_place().resolve(), each.stores) for each in FORMATS.values()]


def is_ordinary(path: Path) -> bool:
    """Whether the file stands in an agent's own folder, and not where that keeps its sessions."""
    path = path.absolute()
    for each in FORMATS.values():
        for home in path.parents:
            if home.match(each.home) or home == each.usual_place():
                return not _matches(path, home, each.stores)
    return path.name.endswith(".meta.json")


def _matches(path: Path, root: Path, globs: tuple[str, ...]) -> bool:
    inside = path.as_posix().removeprefix(root.as_posix() + "/")
    return any(fnmatchcase(inside, glob) for glob in globs)
