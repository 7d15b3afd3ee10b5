"""A JSONL file, read a line at a time while its agent may still be writing it."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TextIO

from repacket.stores.readers.records import MISSHAPEN, Record, parse


def open_text(path: Path) -> TextIO:
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    return path.open(encoding=encoding, errors="replace")


class Lines:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.damaged = 0

    def __iter__(self) -> Iterator[tuple[int, Record]]:
        self.damaged = 0
        with open_text(self.path) as file:
            for number, line in enumerate(file, 1):
                try:
                    record = parse(line)
                except MISSHAPEN:
                    # A last line with no end is still being written.
                    self.damaged += line.endswith("\n") and not line.isspace()
                    continue
                if type(record) is dict:
                    yield number, record

    def feed(self, read: Callable[[str, Record], None]) -> None:
        """Give `read` each record, with its line as an id. One that it cannot read is counted."""
        for number, record in self:
            try:
                read(f"line:{number}", record)
            except MISSHAPEN:
                self.damaged += 1
