"""Feeders, workers, people, faults and the bot, in any order."""

import math
from contextlib import suppress

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.faults.processes import run_killed_at
from tests.support.cases import BLOCKED, QUEUED, REPO
from tests.support.github import GitHubDouble
from tests.support.packets import mistyped, packet

NUMBERS = (1, 2)
PACKETS = {
    "mistyped": mistyped,
    "risky": lambda number: mistyped(number, risk={"level": "high", "flags": []}),
    "off the scale": lambda number: packet(number=number) | {"priority": 60},
    "healthy": lambda number: packet(number=number),
}
numbers, packets = st.sampled_from(NUMBERS), st.sampled_from(list(PACKETS))


class OpenWork(RuleBasedStateMachine):
    """Every piece of open work has exactly one live task, or an open question."""

    def __init__(self, bot, api, fleet):
        super().__init__()
        self.bot, self.api, self.fleet = bot, api, fleet
        fleet.reset()
        self.github = GitHubDouble().__enter__()
        bot.environment |= {"GITHUB_API_URL": self.github.url, "GITHUB_TOKEN": self.github.token}
        self.open_work = set()
        self.overruled = set()  # a person undid a repair, so the state is theirs

    def tasks(self, number, *statuses):
        return [
            row
            for row in self.fleet.live()
            if row["payload"]["issue"]["number"] == number and row["status"] in statuses
        ]

    @initialize(first=packets, second=packets)
    def start(self, first, second):
        for number, which in zip(NUMBERS, (first, second), strict=True):
            self.github.add_issue(REPO, number, labels=BLOCKED if number == 1 else QUEUED)
            self.fleet.add(PACKETS[which](number), blocked="packet_defect" if number == 1 else None)
            self.open_work.add(number)

    @rule(number=numbers, which=packets)
    def a_feeder_files(self, number, which):
        self.fleet.add(PACKETS[which](number))
        if self.is_open(number):
            self.open_work.add(number)

    @rule(then=st.sampled_from(["holds", "blocks", "completes", "dies"]))
    def a_worker_claims(self, then):
        if not (task := self.fleet.claim_next()):
            return
        if then == "blocks":
            self.fleet.block(task)
        elif then == "completes":
            self.fleet.complete(task)
            self.open_work.discard(self.fleet.row(task)["payload"]["issue"]["number"])
        elif then == "dies":
            self.fleet.sql("select agent.heartbeat_task(%s, 'worker', -1)", task)
            self.fleet.sql("select agent.expire_leases()")

    @rule(number=numbers, act=st.sampled_from(["holds", "lifts", "comments", "closes"]))
    def a_person(self, number, act):
        if act == "closes":
            self.github.close(REPO, number)
            self.open_work.discard(number)
        elif act == "comments":
            self.github.add_comment(REPO, number, "Any news?", author="stranger")
        else:
            self.github.relabel(REPO, number, **{"add" if act == "holds" else "remove": ["held"]})

    @rule(number=numbers)
    def a_person_answers(self, number):
        self.bot("issue", number, "--as", "implementation")

    @precondition(lambda self: self.fleet.sql("select 1 from repacket.history"))
    @rule(number=numbers)
    def a_person_undoes(self, number):
        with suppress(IndexError):
            if self.bot("undo", self.tasks(number, "queued")[0]["id"]).code == 0:
                self.overruled.add(number)

    @rule(step=st.integers(6, 45), outlast=st.booleans())
    def the_bot_is_killed(self, step, outlast):
        run_killed_at(step, self.bot, self.api, self.github)
        if outlast:
            self.fleet.outlast_leases()

    @rule(
        what=st.sampled_from([500, 429, "drop"]),
        applied=st.booleans(),
        skip=st.integers(0, 4),
        times=st.sampled_from([1, math.inf]),
    )
    def github_fails(self, what, applied, skip, times):
        self.github.fail(what, applied=applied, skip=skip, times=times, retry_after=60)
        self.bot("run")
        self.github.mend()

    @rule(call=st.sampled_from(["claim", "commit", "claim_deliveries", "finish_delivery"]))
    def a_reply_is_lost(self, call):
        self.api.only, self.api.faults = call, ["lose_reply"]
        self.bot("run")
        self.api.faults = []

    @rule()
    def the_bot_runs_in_peace(self):
        self.fleet.outlast_leases()
        self.bot.run()
        asked = {
            question["task"] for question in self.bot("report", "--json").lines[0]["questions"]
        }
        for number in self.open_work - self.overruled:
            if "held" in self.github.labels(REPO, number):
                continue
            ours = self.tasks(number, "queued", "blocked")
            taken = self.tasks(number, "claimed")
            sound = [row for row in ours if row["id"] not in asked]
            comments = self.github.comments(REPO, number, author=self.github.login)
            assert len(sound) <= 1
            assert not (sound and any(row["payload"]["kind"] == "small_fix" for row in taken))
            assert all(
                (r["status"], r["payload"]["kind"]) == ("queued", "small_fix") for r in sound
            )
            assert any("**Question:**" in c.body for c in comments) == (len(sound) < len(ours))

    @invariant()
    def no_work_is_lost_and_no_comment_doubled(self):
        for number in self.open_work:
            assert self.tasks(number, "queued", "blocked", "claimed")
            assert len(self.github.comments(REPO, number, author=self.github.login)) <= 1

    def is_open(self, number):
        return self.github.issue(REPO, number).state == "OPEN"

    def teardown(self):
        try:
            self.the_bot_runs_in_peace()
        finally:
            self.github.__exit__()
