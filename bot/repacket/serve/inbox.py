"""Hints on their way to the worker's thread."""

import threading
from collections.abc import Iterable

from repacket_packets.issue import IssueRef
from repacket_packets.task_ids import TaskId

Hint = TaskId | IssueRef  # a task, or an issue whose tasks are meant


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
