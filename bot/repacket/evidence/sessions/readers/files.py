"""Tells a file's format from what it holds, and reads it."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from repacket.errors import BadInput
from repacket.evidence.sessions.events import Session, Wanted
from repacket.evidence.sessions.readers import claude, codex, opencode, opencode_db, pi, t3
from repacket.evidence.sessions.readers.lines import Lines, open_text
from repacket.evidence.sessions.readers.records import NotAStore, Record
from repacket.evidence.sessions.readers.sqlite import open_database
from repacket.evidence.sessions.reports import SessionReport

_SNIFFED_RECORDS = 500  # a transcript may open with many lines of metadata
_LARGEST_DOCUMENT = 512 * 2**20  # it is held in memory whole, unlike a database or JSONL
_DOCUMENT_START = re.compile(r"^[ \t]*[{\[]|(?<=[}\]])[{\[]", re.MULTILINE)
_FORMATS = "an opencode, Claude Code, Codex, Pi or T3 Code store, or the output of stall --json"


def is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def read_database(path: Path, wanted: Wanted) -> Iterator[Iterator[Session]]:
    """Its families of sessions. Each must be used up before the next is taken."""
    with open_database(path) as database:
        for reader in (opencode_db, t3):
            if reader.recognises(database):
                yield from reader.read(database, wanted)
                return
    raise NotAStore("unknown schema: a SQLite database with no tables of opencode or T3 Code")


def read_text(path: Path) -> Iterator[Session | SessionReport]:
    if path.suffix in (".gz", ".zst", ".zip"):
        raise NotAStore("it is compressed; unpack it first")
    lines = Lines(path)
    for _, record in islice(lines, _SNIFFED_RECORDS):
        for reader in (claude, codex, pi):
            if reader.recognises(record):
                yield from reader.read(lines)
                return
        if opencode.is_export(record) or _is_report(record):
            break
    found = False
    for document in _documents(path):
        for item in _read_document(document):
            found = True
            yield item
    if not found:
        raise NotAStore(f"no session in it; expected {_FORMATS}")


def _documents(path: Path) -> Iterator[Any]:
    if path.stat().st_size > _LARGEST_DOCUMENT:
        raise BadInput(
            f"no JSONL store, and over {_LARGEST_DOCUMENT >> 20} MiB: too large for JSON"
        )
    with open_text(path) as file:
        text = file.read()
    if not text.strip():
        raise NotAStore("the file is empty")
    # Text between documents is passed over: `opencode export` prints a line before its JSON.
    position, decoder = 0, json.JSONDecoder()
    while start := _DOCUMENT_START.search(text, position):
        try:
            document, position = decoder.raw_decode(text, start.end() - 1)
        except (ValueError, RecursionError) as error:
            raise BadInput(f"not a session store, or cut short: bad JSON ({error})") from None
        yield document
    if not position:
        raise BadInput(f"not a session store: neither SQLite nor JSON; expected {_FORMATS}")


def _read_document(document: Any) -> Iterator[Session | SessionReport]:
    if opencode.is_export(document):
        yield opencode.read_export(document)
        return
    for record in document if isinstance(document, list) else [document]:
        if isinstance(record, dict) and _is_report(record):
            try:
                yield SessionReport.model_validate_json(json.dumps(record))
            except ValidationError as error:
                first = error.errors()[0]
                where = ".".join(map(str, first["loc"]))
                raise BadInput(
                    f"a line of stall --json was changed: {where} {first['msg']}"
                ) from None


def _is_report(record: Record) -> bool:
    return {"store", "session", "stalled"} <= record.keys()
