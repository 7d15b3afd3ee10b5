"""A small queue with one task of each fate, and what must be true of it in the end."""

from tests.support.cases import BLOCKED, QUEUED, REPO, assert_repaired, blocked_mistyped, healthy
from tests.support.packets import packet


class Scene:
    """Each has six issues of its own, so that one GitHub double serves many."""

    def __init__(self, fleet, github, index=0):
        fleet.reset()
        self._fleet, self._github = fleet, github
        self._numbers = typo, same_key, risky, closed, drifted, double = range(
            6 * index + 1, 6 * index + 7
        )
        self._mistyped = blocked_mistyped(fleet, github, typo)
        github.add_issue(REPO, same_key, labels=BLOCKED)
        fleet.add(packet(number=same_key) | {"priority": 60}, blocked="packet_defect")
        blocked_mistyped(fleet, github, risky, risk={"level": "high", "flags": []})
        healthy(fleet, github, closed, issue={"state": "closed"})
        healthy(fleet, github, drifted, issue={"labels": BLOCKED})
        blocked_mistyped(fleet, github, double)
        fleet.add(packet(number=double))

    def check(self):
        fleet, github = self._fleet, self._github
        typo, same_key, risky, closed, drifted, double = self._numbers
        assert_repaired(fleet, github, self._mistyped, typo)
        live = [(r["payload"]["issue"]["number"], r["status"], r["priority"]) for r in fleet.live()]
        assert sorted(live) == [
            (typo, "queued", 30),
            (same_key, "queued", 70),
            (risky, "blocked", 30),
            (drifted, "queued", 30),
            (double, "queued", 30),
        ]
        assert len(fleet.rows()) == 8
        ends = {same_key: (QUEUED, 1), risky: (BLOCKED, 1), closed: (QUEUED, 0)}
        for number, end in (ends | {drifted: (QUEUED, 0), double: (QUEUED, 1)}).items():
            assert (github.labels(REPO, number), len(github.comments(REPO, number))) == end
