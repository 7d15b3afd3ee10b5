"""Tasks, issues and contexts in few words."""

from datetime import UTC, datetime

from repacket_packets.context import Context
from repacket_packets.decide import decide
from repacket_packets.issue import ClosingPull, Comment, Issue, IssueRef
from repacket_packets.policy import Policy
from repacket_packets.reader.offline import offline_reader
from repacket_packets.reading import read_facts
from repacket_packets.task import Task

NOW = datetime(2026, 3, 4, 12, tzinfo=UTC)
REF = IssueRef("acme/app", 7)
POLICY = Policy()

CHANGE_SECTION = """Empty uploads crash.

## Acceptance criteria
- [ ] Add a guard so that `import_rows` rejects an **empty** file
- [x] Add a regression test for it

## Notes
- Not urgent
"""
CHANGE_CRITERIA = [
    "Add a guard so that `import_rows` rejects an **empty** file",
    "Add a regression test for it",
]


def queued(packet, id=10, **columns):
    return Task(**{"id": id, "status": "queued", **packet, **columns})


def blocked(packet, id=10, blocker="The packet contradicts itself.", **columns):
    result = {"reason_class": "packet_defect", "blocker": blocker}
    return queued(packet, id, **{"status": "blocked", "result": result, **columns})


def issue(*labels, ref=REF, **fields):
    fields = {"title": "An empty upload crashes the importer", **fields}
    return Issue(ref, labels=frozenset(labels or ["queue/queued"]), **fields)


def said(*bodies, trusted=True, **fields):
    """The comments of an issue."""
    return tuple(Comment(str(n), body, trusted=trusted, **fields) for n, body in enumerate(bodies))


def closing(*states):
    return tuple(ClosingPull(IssueRef(REF.repo, 50 + n), state) for n, state in enumerate(states))


def facts_of(task, about=None, *, policy=POLICY, reader=None, **context):
    task = task if isinstance(task, Task) else queued(task)
    context = {"issue": about or issue(), "peers": (), "now": NOW, **context}
    return read_facts(task, Context(**context), policy, reader or offline_reader())


def review(task, about=None, *, policy=POLICY, **context):
    """The plan of a worker that has read the queue and the issue."""
    return decide(facts_of(task, about, policy=policy, **context), policy)


def kinds(plan):
    return sorted(defect.kind for defect in plan.defects)


def outcome(plan):
    return plan.action, *kinds(plan)


def without(packet, *paths):
    for path in paths:
        *parents, name = path.split(".")
        holder = packet
        for parent in parents:
            holder = holder[parent]
        del holder[name]
    return packet
