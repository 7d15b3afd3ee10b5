"""The blocked tasks of a queue, and how many there were at an earlier time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from math import ceil

from repacket.queue.base import Record, TaskQueue
from repacket_packets.task import Task
from repacket_packets.task_ids import TaskId
from repacket_packets.values import at, moment

_PAGE = 200
_MOST_BARS = 15


@dataclass(frozen=True)
class Day:
    date: str  # in UTC
    blocked: int  # at its end, or now
    cleared: int  # by repacket, since the day before it in the chart


@dataclass(frozen=True)
class Pile:
    """Each time that a task is known to have spent blocked.

    The queue keeps no history of statuses. A task that someone else unblocked is therefore
    missing, and every count but today's is a lower bound.
    """

    standing: dict[TaskId, datetime | None]  # the tasks that are blocked now, and since when
    ended: list[tuple[datetime, datetime, bool]]  # from, until, and whether that was undone

    def size(self, when: datetime) -> int:
        still = sum(bool(since and since <= when) for since in self.standing.values())
        return still + sum(since <= when <= until for since, until, _ in self.ended)

    def by_day(self, start: datetime, now: datetime) -> list[Day]:
        """Return the days from `start` to `now`, or every few days of a long period."""
        days = (now.date() - start.date()).days
        step = timedelta(days=ceil((days + 1) / _MOST_BARS))
        today = datetime.combine(now.date(), time.max, UTC)
        chart = []
        for back in reversed(range(days // step.days + 1)):
            end = today - back * step
            first = max(start, end - step)
            cleared = sum(first <= until <= end and not undone for _, until, undone in self.ended)
            blocked = self.size(end) if back else len(self.standing)
            chart.append(Day(end.date().isoformat(), blocked, cleared))
        return chart


def pile_of(blocked: Sequence[Task], records: Sequence[Record]) -> Pile:
    seen: dict[tuple[TaskId, int], datetime] = {}  # by task and attempt: when a review first met it
    filed: dict[TaskId | None, datetime] = {}  # by successor

    def since(task: Task) -> datetime | None:
        start = _blocked_at(task) or seen.get((task.id, task.attempts))
        # A broker's times are whole seconds, which may put a successor before its own repair.
        return max(start, filed[task.id]) if start and task.id in filed else start

    ended = []
    for record in records:
        if (task := record.before).status == "blocked":
            seen.setdefault((task.id, task.attempts), record.at)
            if record.plan.action in ("requeue", "retire"):
                ended.append((since(task) or record.at, record.at, record.undone))
                del seen[task.id, task.attempts]
        filed[record.successor] = record.at + timedelta.resolution
    return Pile({task.id: since(task) for task in blocked}, ended)


def _blocked_at(task: Task) -> datetime | None:
    """The row's last change. A broker may show only when the worker who blocked it took it."""
    taken = task.worked_at if task.reason_class else None
    return moment(at(task.model_extra, "updated_at")) or taken


def blocked_tasks(queue: TaskQueue) -> list[Task]:
    live = sorted(task for group in queue.survey().groups for task in group)
    glances = (task for page in _pages(live) for task in queue.glance(page))
    tasks = read_tasks(queue, [task.id for task in glances if task.status == "blocked"])
    return [task for task in tasks if task.status == "blocked"]


def read_tasks(queue: TaskQueue, ids: Sequence[TaskId]) -> list[Task]:
    return [task for page in _pages(ids) for task in queue.read(page)]


def _pages(ids: Sequence[TaskId]) -> Iterator[Sequence[TaskId]]:
    return (ids[start : start + _PAGE] for start in range(0, len(ids), _PAGE))
