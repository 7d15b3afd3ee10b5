"""A review, taken apart so that a test can put events between its claim and its commit."""

from repacket.queue.base import Decision, Lease
from repacket_packets.context import Context
from repacket_packets.decide import decide
from repacket_packets.issue import IssueRef
from repacket_packets.plan import Plan
from repacket_packets.policy import Policy
from repacket_packets.reader.offline import offline_reader
from repacket_packets.reading import read_facts

ISSUE = IssueRef("acme/app", 7)


def reviewed(queue, task_id, plan=None, seconds=60, **more):
    """Claim a task and review it, without committing."""
    lease = Lease(seconds)
    [glance] = queue.glance([task_id])
    [task] = queue.claim(lease, [glance])
    task = queue.whole(task)
    policy = Policy(table=getattr(queue, "table", None))
    policy = policy.with_kinds(queue.kinds()) if policy.table else policy
    # A row of a team's own table has no evidence that confirms its defect, so a person does.
    context = Context(peers=(), answer="implementation" if policy.table else None)
    plan = plan or decide(read_facts(task, context, policy, offline_reader()), policy)
    more = {"deliver": True, "relabel": True} | more
    return lease, Decision(task, glance.fingerprint, "facts", ISSUE, plan, **more)


def commit(queue, lease, review):
    [outcome] = queue.commit(lease, [review])
    return outcome


def reworded(original):
    """A repair of a valid packet that keeps its key."""
    payload = original["payload"] | {"problem": "Said more clearly."}
    return Plan(action="requeue", reason="It was vague.", repaired=original | {"payload": payload})
