"""What a blocked task names as the thing that it waits for, and how that stands now."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from repacket.queue.base import Record, TaskQueue
from repacket.report.pile import read_tasks
from repacket_packets.issue import IssueRef
from repacket_packets.policy import Policy
from repacket_packets.task import Task
from repacket_packets.task_ids import UUID, TaskId, task_id
from repacket_packets.values import REPO, at, is_number, is_repo, whole_number

# Gives the state of each issue or pull request that can be read.
IssueStates = Callable[[Collection[IssueRef]], Mapping[IssueRef, str]]

_NAMED = re.compile(
    rf"\btask(?:[ _]id)?[ :=]{{0,2}}#?(?P<task>{UUID}|[1-9]\d{{0,17}})(?!\w)"
    rf"|(?:github\.com/(?P<linked>{REPO})/(?:issues|pull)/"
    rf"|(?<![\w./&-])(?:(?P<repo>{REPO})#|(?:PR|issue|pull request) ?#?|#))"
    r"(?P<number>[1-9]\d{0,8})(?!\w)",
    re.IGNORECASE | re.ASCII,
)
_LONGEST_BLOCKER = 4000
_MOST_FOR_A_TASK = 10


@dataclass(frozen=True)
class Dependency:
    name: str  # `task 12` or `acme/app#34`
    state: str  # a task's status, `open`, `closed`, `merged` or `unknown`
    met: bool


def dependencies(
    tasks: Sequence[Task],
    queue: TaskQueue,
    records: Sequence[Record],
    issue_states: IssueStates,
    policy: Policy,
) -> dict[TaskId, list[Dependency]]:
    """Return, by task, all that its `blocked_deps` and its blocker name."""
    named = {task.id: list(islice(_named(task), _MOST_FOR_A_TASK)) for task in tasks}
    successors = {one.before.id: one.successor for one in records if not one.undone}
    heirs = {
        name: _heir(name, successors)
        for names in named.values()
        for name in names
        if not isinstance(name, IssueRef)
    }
    statuses = {task.id: task.status for task in read_tasks(queue, list({*heirs.values()}))}
    allowed = (task for task in tasks if policy.allows(str(at(task.payload, "repo"))))
    refs = {name for task in allowed for name in named[task.id] if isinstance(name, IssueRef)}
    states = issue_states(refs) if refs else {}

    def standing(name: TaskId | IssueRef) -> Dependency:
        if isinstance(name, IssueRef):
            state = states.get(name, "unknown")
            return Dependency(str(name), state, state in ("closed", "merged"))
        heir = heirs[name]
        status = statuses.get(heir, "unknown")
        told = f"task {name}" if heir == name else f"task {name} (now task {heir})"
        return Dependency(told, status, status == "done")

    return {task: list(map(standing, names)) for task, names in named.items()}


def _named(task: Task) -> Iterator[TaskId | IssueRef]:
    places = (task.result, task.progress, task.model_extra)
    listed: object = next(filter(None, (at(place, "blocked_deps") for place in places)), [])
    names: list[TaskId | IssueRef] = []
    for entry in listed if isinstance(listed, list) else [listed]:
        value = at(entry, "task_id") if isinstance(entry, dict) else entry
        number = None if "#" in str(value) else whole_number(value)
        names += [number] if number and is_number(number) else _in_words(str(value), task)
    names += _in_words(task.blocker, task)
    return (name for name in dict.fromkeys(names) if name not in (task.id, task.issue_ref))


def _in_words(words: str, task: Task) -> Iterator[TaskId | IssueRef]:
    for found in _NAMED.finditer(words[:_LONGEST_BLOCKER]):
        if named := task_id(found["task"]):
            yield named
        elif is_repo(repo := found["linked"] or found["repo"] or at(task.payload, "repo")):
            yield IssueRef(repo, int(found["number"]))


def _heir(task: TaskId, successors: Mapping[TaskId, TaskId | None]) -> TaskId:
    """A task that we repaired lives on in its successor."""
    passed = {task}
    while (successor := successors.get(task)) and successor not in passed:
        passed.add(task := successor)
    return task
