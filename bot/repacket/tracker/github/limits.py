"""Keeps our writes within GitHub's limits."""

import math
import threading
import time
from collections.abc import Iterable

from repacket.tracker.base import OutOfWrites, WriteLimits


class WriteBudget:
    def __init__(self, limits: WriteLimits) -> None:
        self._windows = ((3600, limits.per_hour, "an hour"), (60, limits.per_minute, "a minute"))
        self._pace = limits.pace
        self._times: list[float] = []  # oldest first
        self._lock = threading.Lock()

    def count(self, times: Iterable[float]) -> None:
        now = time.time()
        with self._lock:
            # Another machine's clock may be ahead of ours.
            self._times = sorted([*self._times, *(min(at, now) for at in times)])

    def spend(self) -> None:
        """Count one write, after the short pause between two. A spent limit raises OutOfWrites.

        The pause is taken here, as a change of labels can be several writes.
        """
        with self._lock:
            now = time.time()
            self._times = [at for at in self._times if at > now - 3600]
            waits = [
                (self._times[-limit] + seconds - now, f"{limit} writes {unit}")
                for seconds, limit, unit in self._windows
                if len(self._times) >= limit
            ]
            wait, limit = max(waits, default=(0, ""))
            if wait > 0:
                raise OutOfWrites(
                    f"The limit of {limit} to GitHub is used up; the next fits in {span(wait)}.",
                    retry_after=wait,
                )
            since_last = now - self._times[-1] if self._times else math.inf
            pause = max(self._pace - max(since_last, 0), 0)
            self._times.append(now + pause)
            time.sleep(pause)


def span(seconds: float) -> str:
    return f"{math.ceil(seconds)} s" if seconds < 120 else f"{math.ceil(seconds / 60)} minutes"
