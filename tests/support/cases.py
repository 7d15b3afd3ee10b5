"""Tasks together with their issues."""

from tests.support.packets import mistyped, packet

REPO = "acme/app"
BLOCKED = frozenset({"kind/bug", "queue/blocked", "status/blocked"})
QUEUED = frozenset({"kind/bug", "queue/queued"})
VAGUE = ["TBD"]


def blocked_mistyped(fleet, github, number=7, *, issue=None, **payload):
    """The founding case: triage that demands a fix, blocked by a worker."""
    github.add_issue(REPO, number, **{"labels": BLOCKED} | (issue or {}))
    return fleet.add(mistyped(number, **payload), blocked="packet_defect")


def asked(fleet, github, number=7):
    """The same, but of high risk, so that the bot asks."""
    return blocked_mistyped(fleet, github, number, risk={"level": "high", "flags": []})


def healthy(fleet, github, number=8, kind="small_fix", *, issue=None, **payload):
    github.add_issue(REPO, number, **{"labels": QUEUED} | (issue or {}))
    return fleet.add(packet(kind, number, **payload))


def assert_repaired(fleet, github, original, number=7):
    """The one end state, whichever way the bot came in. Returns the successor's row."""
    assert fleet.row(original)["status"] == "cancelled"
    [successor] = [row for row in fleet.live() if row["payload"]["issue"]["number"] == number]
    assert (successor["status"], successor["payload"]["kind"]) == ("queued", "small_fix")
    assert successor["dedupe_key"] == f"repo-health:v1:fix:{REPO}:issue:{number}"
    assert github.labels(REPO, number) == QUEUED
    [comment] = github.comments(REPO, number, author=github.login)
    assert comment.body.startswith(f"<!-- agent-note:v1 state=queued task={successor['id']} -->")
    return successor
