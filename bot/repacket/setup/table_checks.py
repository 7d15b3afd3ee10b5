"""`doctor`'s check of `[table]`: against the table's definition, and then on its real rows."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice

from repacket.errors import BadInput
from repacket.queue.postgres import PostgresQueue
from repacket.queue.sql_queue import SqlQueue
from repacket.queue.uninstalled import UninstalledQueue
from repacket.settings import Settings
from repacket.setup.diagnosis import Diagnosis, Status
from repacket.setup.proposal import status_meant
from repacket_packets.mapping import STATUSES, TableMapping
from repacket_packets.own_task import text_of
from repacket_packets.policy import Policy
from repacket_packets.task import Task
from repacket_packets.values import at, is_blank, is_repo, one_line, quoted, texts

_SAMPLE = 500  # live rows, and as many others

# For each key: what it should hold, and whether a task got that from it.
_WANTED: dict[str, tuple[str, Callable[[Task], object]]] = {
    "status": ("a status word", lambda task: task.status != "unset"),
    "kind": ("a word for a kind", lambda task: at(task.payload, "kind")),
    "criteria": ("text or a list of texts", lambda task: texts(at(task.payload, "acceptance"))),
    "repo": ("OWNER/REPO or its URL", lambda task: is_repo(at(task.payload, "repo"))),
    "issue": ("an issue's number or URL", lambda task: at(task.payload, "issue")),
    "title": ("text", lambda task: task.title),
    "body": ("text", lambda task: task.body),
    "blocker": ("text", lambda task: task.blocker),
    "evidence": ("text or a list of texts", lambda task: "evidence" in task.payload),
}
_NEEDED = ("status", "kind", "criteria", "repo", "issue")


def check_table(queue: SqlQueue, table: TableMapping, settings: Settings) -> list[Diagnosis]:
    if faults := queue.table_faults(table):
        return [_wrong("error", key, fault) for key, fault in faults]
    if not (tasks := [task for task in _sample(queue, settings) if task.own_fields]):
        remedy = "Run this again when it has some. Row security may hide them from this role."
        return [Diagnosis("table", "warning", f"{table.name} shows no row to check.", remedy)]
    found = dict(_fields(tasks, table))
    if "status" not in found:
        found |= _statuses(tasks, table)
    words = [word for word, _ in Counter(t.peer().kind for t in tasks).most_common() if word]
    with suppress(BadInput):  # once installed, it also knows the words that the column allows
        words = queue.kinds()
    policy = settings.policy.with_kinds(words)
    if "kind" not in found:
        found |= _kinds(words, policy, table)
    if not table.blocker and table.unblocks == "unexplained":
        risk = "it is not set, so a row with a defect goes back in line whatever it waits for"
        found["blocker"] = ("warning", f"{risk}. Set it, or else `unblocks`")
    states = Counter(task.status for task in tasks)
    detail = (
        f"{table.name} fits in the {len(tasks)} rows read: {states['queued']} queued, "
        f"{states['blocked']} blocked. A repair writes the kinds {quoted(policy.triage_kind)} and "
        f"{quoted(policy.fix_kind)}."
    )
    troubles = [_wrong(status, key, fault) for key, (status, fault) in found.items()]
    return troubles or [Diagnosis("table", "ok", detail)]


def _wrong(status: Status, key: str, fault: str) -> Diagnosis:
    remedy = f"Check `{key}` under [table]. After a change, run `repacket init`."
    return Diagnosis("table", status, f"table.{key}: {fault}.", remedy)


def _sample(queue: SqlQueue, settings: Settings) -> list[Task]:
    """A Postgres URL reads the table itself, and so can try a mapping before it is installed."""
    if isinstance(queue, PostgresQueue):
        table = UninstalledQueue(queue, settings.retry)
        return [t for live in (True, False) for t in islice(table.own_tasks(live=live), _SAMPLE)]
    live = [task for group in queue.survey().groups for task in group][:_SAMPLE]
    return list({t.id: t for t in (*queue.read(live), *islice(queue.tasks(), _SAMPLE))}.values())


_Faults = Iterator[tuple[str, tuple[Status, str]]]


def _stored(task: Task, key: str) -> object:
    return at(task.own_fields, key)


def _fields(tasks: Sequence[Task], table: TableMapping) -> _Faults:
    for key, (wanted, got) in _WANTED.items():
        rows = [task for task in tasks if key != "blocker" or task.status == "blocked"]
        if key == "repo" and not (table.repo or any(map(got, rows))):
            yield key, ("error", "neither it nor `default_repo` is set, and no issue is a URL")
        if key not in table.paths or not rows:
            continue
        place = quoted(getattr(table, key))
        filled = [task for task in rows if not is_blank(_stored(task, key))]
        wrong = [task for task in filled if not got(task)]
        is_useless = len(wrong) == len(filled)
        status: Status = "error" if is_useless and key in _NEEDED else "warning"
        if wrong:
            value = json.dumps(_stored(wrong[0], key), ensure_ascii=False)
            example = f"task {wrong[0].id} has {one_line(value, 60)}"
            count = f"{len(wrong)} of {len(rows)} rows"
            yield key, (status, f"{place} should hold {wanted}, and in {count} does not: {example}")
        elif not filled and key not in ("body", "evidence"):
            yield key, (status, f"{place} is empty in all {len(rows)} rows read")


def _statuses(tasks: Sequence[Task], table: TableMapping) -> _Faults:
    seen = Counter(filter(None, (text_of(_stored(task, "status")) for task in tasks)))
    listed = ", ".join(quoted(word, 30) for word, _ in seen.most_common(8))
    unmapped = [word for word in seen if all(word not in getattr(table, key) for key in STATUSES)]
    if len(unmapped) == len(seen) and not any(map(status_meant, seen)):
        yield "status", ("error", f"no row has the word of `queued` or `blocked`, only {listed}")
        return
    for key in STATUSES:
        if not (words := getattr(table, key)) or not seen.keys().isdisjoint(words):
            continue
        alike = get_close_matches(words[0], unmapped, 1, 0.75)
        alike += [word for word in unmapped if status_meant(word) == key]
        absent = f"no row has the status {quoted(words[0])}"
        if alike:
            yield key, ("error", f"{absent}, but some have {quoted(alike[0])}")
        elif key in ("queued", "blocked") and not all(map(status_meant, unmapped)):
            yield key, ("warning", f"{absent} now, only {listed}")


def _kinds(words: Sequence[str], policy: Policy, table: TableMapping) -> _Faults:
    listed = ", ".join(quoted(word, 30) for word in words[:8])
    if not any(policy.retypes(policy.spell_kind(word) or "") for word in words):
        fault = (
            f"no row is triage or a fix, only {listed}. If some mean that, set `triage` and `fix`"
        )
        yield "kind", ("error", fault)
        return
    for key in ("triage", "fix"):
        if not (word := getattr(policy.table, key)):
            yield key, ("warning", f"it is not set, and none of {listed} is known to mean that")
        elif word not in words and (alike := get_close_matches(word, words, 1, 0.75)):
            yield key, ("error", f"no row is {quoted(word)}, but some are {quoted(alike[0])}")
        elif word not in words and not getattr(table, key):
            yield (
                key,
                ("warning", f"it is not set, so repairs write {quoted(word)}, which no row has"),
            )
