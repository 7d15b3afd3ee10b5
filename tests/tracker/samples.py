from repacket.tracker.authorship import with_checksum
from repacket_packets.issue import COMMENT_MARKER, IssueRef
from repacket_packets.plan import LabelChange

REPO = "acme/app"
REF = IssueRef(REPO, 7)
HEADER = f"<!-- agent-note:v1 state=queued task=2 -->\n{COMMENT_MARKER}\n"
NOTE = with_checksum(f"{HEADER}Repaired.")
UNBLOCK = LabelChange(add=("queue/queued",), remove=("queue/blocked", "status/blocked"))


def read(tracker, ref=REF):
    return tracker.fetch([ref])[ref]


def refs(count, repo=REPO):
    return [IssueRef(repo, number) for number in range(1, count + 1)]
