"""Which issues were updated since the last run looked, so that the others need not be read."""

import time
from collections.abc import Iterable
from datetime import UTC, datetime

from repacket.queue.base import Bookmark, TaskQueue
from repacket.tracker.base import Tracker
from repacket_packets.issue import IssueRef

# For clocks that differ, and for a tracker whose lists lag behind its writes.
OVERLAP_SECONDS = 300
# A transfer, a deletion or a pull request in another repository is in no list of updates.
FULL_PASS_SECONDS = 6 * 3600
# So few tasks' issues come in one request, and a list of updates costs as much.
_FEW_TASKS = 50


class Updates:
    """One run's view. `reader` names the runs that select the same tasks, and share a bookmark."""

    def __init__(self, queue: TaskQueue, tracker: Tracker, reader: str, tasks: int) -> None:
        self._queue = queue
        self._tracker = tracker
        self._reader = reader
        self._tasks = tasks
        self._began = time.time()
        self._last = queue.bookmark(reader) if tasks > _FEW_TASKS else None
        if self._last and not 0 <= self._began - self._last.full_pass_at < FULL_PASS_SECONDS:
            self._last = None
        self._by_repo: dict[str, set[int] | None] = {}
        self._may_advance = tasks > _FEW_TASKS

    def touch(self, refs: Iterable[IssueRef]) -> bool:
        """Whether any of these may have been updated."""
        if not self._last:
            return True
        for repo, number in refs:
            if repo not in self._by_repo:
                self._by_repo[repo] = self._list(repo, self._last)
            if (numbers := self._by_repo[repo]) is None or number in numbers:
                return True
        return False

    def keep_for_next_run(self) -> None:
        """Say that an update was not followed up, so that the bookmark stays before it."""
        self._may_advance = False

    def advance(self) -> None:
        """Move the bookmark after a whole pass, unless the next run would gain nothing by it."""
        last, began = self._last, self._began
        if not self._may_advance:
            return
        if not last:
            self._queue.set_bookmark(self._reader, Bookmark(began, began))
        elif began - last.at > OVERLAP_SECONDS and any(n != set() for n in self._by_repo.values()):
            self._queue.set_bookmark(self._reader, Bookmark(began, last.full_pass_at))

    def _list(self, repo: str, last: Bookmark) -> set[int] | None:
        since = datetime.fromtimestamp(last.at - OVERLAP_SECONDS, UTC)
        return self._tracker.updated_since(repo, since, at_most=self._tasks)
