"""Indexes kept on disk, so that the next process need not build them again."""

import logging
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from repacket.evidence.code.leads.index import Index

FORMAT = 3  # raise it with any change to what an index holds, or to how terms are made
MAX_BYTES = 256_000_000

log = logging.getLogger(__name__)


def cached_index(cache_dir: Path, key: str, build: Callable[[], Index]) -> Index:
    """An entry appears whole or not at all. One that cannot be read is built again."""
    home = cache_dir / "leads"
    entry = home / f"{FORMAT}-{key}"
    try:
        index = Index.load(entry)
    except (OSError, EOFError, ValueError):
        shutil.rmtree(entry, ignore_errors=True)
    else:
        with suppress(OSError):
            os.utime(entry)
        return index
    index = build()
    try:
        _store(index, entry)
        _trim(home, keep=entry)
    except OSError as error:
        log.info("The index for leads was not kept in %s: %s", home, error)
    return index


def _store(index: Index, entry: Path) -> None:
    entry.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=entry.parent, ignore_cleanup_errors=True) as draft:
        index.save(Path(draft))
        Path(draft).rename(entry)


def _trim(home: Path, keep: Path) -> None:
    """Drop the entries used longest ago, and the drafts that a killed process left."""
    total = 0
    for entry in sorted(home.iterdir(), key=lambda entry: entry.stat().st_mtime, reverse=True):
        total += sum(file.stat().st_size for file in entry.rglob("*"))
        if total > MAX_BYTES and entry != keep:
            shutil.rmtree(entry, ignore_errors=True)
