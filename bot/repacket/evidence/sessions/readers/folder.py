"""Finds the files of a folder that may be stores, and those that may hold a given session."""

import os
from collections.abc import Callable, Collection
from pathlib import Path

from repacket.evidence.sessions.readers.lines import open_text

DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".jsonl.gz", ".jsonl.zst", *DATABASE_SUFFIXES)
_PASSED_OVER = ("node_modules", ".git")
_HEAD = 65_536


def candidates(folder: Path, on_error: Callable[[OSError], None]) -> list[Path]:
    found: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = [name for name in folders if name not in _PASSED_OVER]
        # "._name" is what macOS leaves beside a file on a foreign disk.
        found += (
            Path(parent, name)
            for name in names
            if name.lower().endswith(_SUFFIXES) and not name.startswith("._")
        )
    return sorted(found)


def mentions(path: Path, ids: Collection[str], *, anywhere: bool = False) -> bool:
    """A session's id, and its parent's, stand in its file's name or near the file's start."""
    if any(id in path.name for id in ids):
        return True
    try:
        with open_text(path) as file:
            pieces = file if anywhere else [file.read(_HEAD)]
            return any(id in piece for piece in pieces for id in ids)
    except OSError:
        return True  # so that reading it says what is wrong
