"""A JSONL file, read a line at a time while its agent may still be writing it."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from repacket.evidence.sessions.events import Session
from repacket.evidence.sessions.readers.records import MISSHAPEN, Record, millis, parse


def open_text(path: Path) -> TextIO:
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    return path.open(encoding=encoding, errors="replace")


class Lines:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._damaged = 0
        self._time: Any = None  # of the latest record
        self._damaged_at = 0

    def __iter__(self) -> Iterator[tuple[int, Record]]:
        self._damaged = self._damaged_at = 0
        with open_text(self.path) as file:
            for number, line in enumerate(file, 1):
                try:
                    record = parse(line)
                except MISSHAPEN:
                    # A last line with no end is still being written, and prose is no record.
                    if line.endswith("\n") and '":' in line:
                        self._note_damage()
                    continue
                if type(record) is dict:
                    self._time = record.get("timestamp", self._time)
                    yield number, record

    def feed(self, read: Callable[[str, Record], None]) -> None:
        """Give `read` each record, with its line as an id. One that it cannot read is counted."""
        for number, record in self:
            try:
                read(f"line:{number}", record)
            except MISSHAPEN:
                self._note_damage()

    def with_damage(self, session: Session) -> Session:
        session.damaged, session.damaged_at = self._damaged, self._damaged_at
        return session

    def _note_damage(self) -> None:
        self._damaged += 1
        with suppress(*MISSHAPEN):
            self._damaged_at = millis(self._time)
