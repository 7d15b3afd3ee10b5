"""Hints on their way to the worker's thread."""

import re
import threading
from collections.abc import Iterable

from repacket_packets.issue import IssueRef

Hint = int | IssueRef  # a task's id, or an issue whose tasks are meant

_ID = re.compile(r"[1-9][0-9]{0,18}")


def task_id(value: object) -> int | None:
    """`value` as an id that the queue could hold. A relay may have made a string of it."""
    if isinstance(value, int | str) and _ID.fullmatch(str(value)) and int(value) < 2**63:
        return int(value)
    return None


class Inbox:
    """A set, so that duplicates and order mean nothing. What does not fit asks for a sweep."""

    def __init__(self, capacity: int = 10_000) -> None:
        self._capacity = capacity
        self._hints: set[Hint] = set()
        self._sweep = False
        self._lock = threading.Lock()
        self._news = threading.Event()

    def __len__(self) -> int:
        return len(self._hints)

    def add(self, hints: Iterable[Hint]) -> None:
        with self._lock:
            for hint in hints:
                if len(self._hints) < self._capacity:
                    self._hints.add(hint)
                elif hint not in self._hints:
                    self._sweep = True
        self.wake()

    def take(self) -> set[Hint]:
        with self._lock:
            hints, self._hints = self._hints, set()
        return hints

    def take_sweep(self) -> bool:
        with self._lock:
            asked, self._sweep = self._sweep, False
        return asked

    def wake(self) -> None:
        self._news.set()

    def wait(self, seconds: float) -> None:
        """Return early if anything came since the last wait."""
        self._news.wait(seconds)
        self._news.clear()
