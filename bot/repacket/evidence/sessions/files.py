"""Tells a text file's format from what it holds, and reads it, or only what is new in it."""

import gzip
import io
import json
import os
import re
import sys
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

from pydantic import ValidationError

from repacket.errors import BadInput
from repacket.evidence.sessions.events import Session
from repacket.evidence.sessions.formats import FORMATS
from repacket.evidence.sessions.formats.base import Log
from repacket.evidence.sessions.formats.records import Misshapen, NotAStore, parse
from repacket.evidence.sessions.reports import SessionReport

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LONGEST_LINE = 64 * 2**20  # a longer one is skipped, as a damaged record
_LARGEST_DOCUMENT = 512 * 2**20  # it is held in memory whole, unlike a database or JSONL
_SNIFFED_LINES = 1000  # a transcript may open with many lines of metadata
_NEWLINE = ord("\n")
_HEAD = 65_536
_BUFFER = 2**17
_UNPACKERS = {b"\x28\xb5": zstd.open, b"\x1f\x8b": gzip.open}
_DOCUMENT_START = re.compile(r"(?:^|\r)[ \t]*[{\[]|(?<=[}\]])[{\[]", re.MULTILINE)
_TITLES = ", ".join(each.title for each in FORMATS.values())
_EXPECTED = f"expected the output of stall --json, or a store of one of these: {_TITLES}"


class TextStore:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._log: Log | None = None
        self._inode = self._offset = self._lines = 0
        self._damaged = self._damaged_at = 0

    def read(self) -> list[Session | SessionReport]:
        """All that the file holds. A plain JSONL file is read on from where it was left."""
        with _opened(self._path) as (file, plain):
            status = os.fstat(file.fileno()) if plain else None
            if not (status and status.st_ino == self._inode and status.st_size >= self._offset):
                self._log = None
            if not self._log:
                self._inode = status.st_ino if status else 0
                self._offset = self._lines = self._damaged = self._damaged_at = 0
                self._log = self._recognised(file)
            if self._log:
                file.seek(self._offset)
                left = self._feed(self._log, _lines(file))
                self._offset = file.tell() - left
            else:
                file.seek(0)
                try:
                    return self._read_documents(file)
                except RecursionError:
                    raise BadInput("its JSON is nested too deeply") from None
        return self._sessions(self._log)

    def _recognised(self, file: IO[bytes]) -> Log | None:
        for line in islice(_lines(file), _SNIFFED_LINES):
            record = parse.or_none(line) if line.lstrip().startswith(b"{") else None
            if log := self._log_of(record):
                return log
            if _is_report(record):
                break
        return None

    def _log_of(self, record: Any) -> Log | None:
        logs = [each.log for each in FORMATS.values() if each.log and isinstance(record, dict)]
        return next((log(self._path) for log in logs if log.recognises(record)), None)

    def _feed(self, log: Log, lines: Iterable[bytes]) -> int:
        """Gives the length of a last line that is still being written, and so was left."""
        for line in lines:
            whole = line[-1] == _NEWLINE
            if not whole and parse.or_none(line) is None:
                return len(line)
            try:
                log.add(self._lines + 1, line)
            except Misshapen:
                if b'":' in line:  # prose is no record
                    self._damaged, self._damaged_at = self._damaged + 1, log.now
            self._lines += whole
        return 0

    def _sessions(self, log: Log) -> list[Session | SessionReport]:
        sessions = log.sessions()
        if self._damaged and not sessions:
            raise Misshapen
        for session in sessions:
            session.damaged, session.damaged_at = self._damaged, self._damaged_at
        return list(sessions)

    def _read_documents(self, file: IO[bytes]) -> list[Session | SessionReport]:
        """An export, saved reports, or a transcript that `jq` has spread out or made a list of."""
        found: list[Session | SessionReport] = []
        records: list[Any] = []
        readers = [each.read_document for each in FORMATS.values() if each.read_document]
        for document in _documents(file):
            if session := next(filter(None, (read(document) for read in readers)), None):
                found.append(session)
            else:
                records += document if isinstance(document, list) else [document]
        found += [_saved_report(record) for record in records if _is_report(record)]
        if log := next(filter(None, map(self._log_of, records[:_SNIFFED_LINES])), None):
            lines = (json.dumps(record, separators=(",", ":")) + "\n" for record in records)
            self._feed(log, map(str.encode, lines))
            found += self._sessions(log)
        if not found:
            raise NotAStore(f"no session in it; {_EXPECTED}")
        return found


def is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def mentions(path: Path, ids: Collection[str], *, anywhere: bool = False) -> bool:
    """A session's id, and its parent's, stand in its file's path or near the file's start."""
    if any(id in path.name or id == path.parent.name for id in ids):
        return True
    wanted = [id.encode(errors="replace") for id in ids]
    try:
        with _opened(path) as (file, _):
            pieces = _lines(file) if anywhere else [file.read(_HEAD)]
            return any(id in piece for piece in pieces for id in wanted)
    except (OSError, BadInput):
        return True  # so that reading it says what is wrong


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], bool]]:
    """The file as UTF-8, and whether those are its own bytes."""
    if not path.is_file() and path.exists():
        raise NotAStore("not a regular file; save it to one first")
    try:
        with ExitStack() as stack:
            own: Any = stack.enter_context(path.open("rb", buffering=_BUFFER))
            file = own
            if own.peek(4).startswith(b"PK\3\4"):
                raise NotAStore("it is an archive; unpack it first")
            if unpack := _UNPACKERS.get(own.peek(2)[:2]):
                file = stack.enter_context(unpack(own))  # type: ignore[operator]
            if (encoding := json.detect_encoding(file.peek(4)[:4])) != "utf-8":
                file = io.BytesIO(_whole(file).decode(encoding, "replace").encode(errors="replace"))
            yield file, file is own
    except (zstd.ZstdError, zlib.error, gzip.BadGzipFile, EOFError):
        raise BadInput("it is compressed, and cut short or damaged") from None


def _lines(file: IO[bytes]) -> Iterator[bytes]:
    for line in iter(partial(file.readline, LONGEST_LINE), b""):
        if len(line) == LONGEST_LINE and not line.endswith(b"\n"):
            while line and not line.endswith(b"\n"):
                line = file.readline(_BUFFER)
            line = b'{"too long":\n'
        yield line


def _whole(file: IO[bytes]) -> bytes:
    whole = file.read(_LARGEST_DOCUMENT + 1)
    if len(whole) > _LARGEST_DOCUMENT:
        limit = f"{_LARGEST_DOCUMENT >> 20} MiB"
        raise BadInput(f"no JSONL store in UTF-8, and over {limit}: too large to read whole")
    return whole


def _documents(file: IO[bytes]) -> Iterator[Any]:
    text = _whole(file).decode(errors="replace")
    if not text or text.isspace():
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
        raise BadInput(f"not a session store: neither SQLite nor JSON; {_EXPECTED}")


def _is_report(record: Any) -> bool:
    return isinstance(record, dict) and {"store", "session", "stalled"} <= record.keys()


def _saved_report(record: dict[str, Any]) -> SessionReport:
    try:
        return SessionReport.model_validate_json(json.dumps(record))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise BadInput(f"a line of stall --json was changed: {where} {first['msg']}") from None
