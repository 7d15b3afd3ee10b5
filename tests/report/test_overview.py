"""`repacket report`, on queues that the bot has worked on."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from markdown_it import MarkdownIt

from repacket.queue.base import Record
from repacket.report.pile import Pile, pile_of
from repacket_packets.plan import Plan
from repacket_packets.task import Task
from tests.support.cases import BLOCKED, REPO, blocked_mistyped
from tests.support.fixtures import on_every_backend
from tests.support.packets import packet

RISKY = {"level": "high", "flags": []}


def unstamped(fleet, github, number, **payload):
    """A blocked task whose repair needs no reading."""
    github.add_issue(REPO, number, labels=BLOCKED)
    return fleet.add(packet(number=number, dedupe={}, **payload), blocked="packet_defect")


def waiting(fleet, number, blocker, **progress):
    task = fleet.add(packet(number=number))
    fleet.claim(task)
    block = "select agent.block_task(%s, 'worker', 'dependency', %s, %s)"
    fleet.sql(block, task, blocker, json.dumps(progress))
    return task


def five_lines(bot, *arguments):
    lines = bot("report", *arguments).out.splitlines()[:5]
    return [" ".join(line.split()) for line in lines]


@on_every_backend
def test_five_lines_sum_up_the_week_and_the_lists_follow(bot, fleet, github):
    for number in (1, 2, 3):
        unstamped(fleet, github, number, origin="dispatch")
    asked = blocked_mistyped(fleet, github, 4, risk=RISKY, origin="watchdog")
    github.add_issue(REPO, 5, labels=BLOCKED)
    fleet.add(packet(number=5), blocked="person-answer")
    bot.run()
    fleet.complete(fleet.claim_next())
    fleet.block(fleet.claim_next())

    blocked, *rest = five_lines(bot, "--since", "7d")

    assert re.fullmatch(r"Blocked: none known on .* UTC, 3 now; 1 not ours", blocked)
    assert rest == [
        "Repaired: 3 back in line, 0 retired",
        "Successors: 1 done, 1 blocked again, 1 queued",
        "Waiting: 1 for an answer, the oldest for under a minute",
        "Top feeder: dispatch wrote 3 of 4 defective packets, most often missing_dedupe_stamp",
    ]
    [question] = bot("report", "--json").lines[0]["questions"]
    assert (question["task"], bool(question["asked_at"])) == (asked, True)
    for shown in (bot("report").out, bot("report", "--markdown").out):
        assert question["quote"] in shown
        assert question["command"] in shown
        assert "person-answer" in shown
        assert "at least 5" in shown


def test_before_counts_what_was_blocked_then_and_older_repairs_are_left_out(bot, fleet, github):
    old, recent, fresh = (unstamped(fleet, github, number) for number in (1, 2, 3))
    stays = waiting(fleet, 4, "No reason.")
    fleet.sql(
        "update agent.tasks set updated_at = now() - interval '20 days' where id <> %s", fresh
    )
    bot.run()
    fleet.sql("update repacket.history set at = now() - interval '10 days' where task_id = %s", old)

    [report] = bot("report", "--since", "7d", "--json").lines

    assert (report["blocked_before"], report["blocked_now"]) == (2, 1)
    assert {listing["task"] for listing in report["repaired"]} == {recent, fresh}
    assert [listing["task"] for listing in report["not_ours"]] == [stays]
    assert [(day["blocked"], day["cleared"]) for day in report["by_day"]] == [(2, 0)] * 7 + [(1, 2)]
    assert bot("report", "--json").lines[0]["actions"] == {"requeue": 3}


def test_a_successor_that_was_blocked_and_then_retired_was_blocked_again(bot, fleet, github):
    unstamped(fleet, github, 1)
    bot.run()
    fleet.block(fleet.claim_next())
    github.close(REPO, 1)
    bot.run()

    assert five_lines(bot)[1:3] == [
        "Repaired: 1 back in line, 1 retired",
        "Successors: 0 done, 1 blocked again",
    ]


def test_an_undone_repair_is_no_repair(bot, fleet, github):
    task = unstamped(fleet, github, 1)
    bot.run()
    bot("undo", task)

    assert five_lines(bot)[1] == "Repaired: 0 back in line, 0 retired; 1 more undone"


def test_remarks_on_healthy_tasks_come_last_and_blame_no_feeder(bot, fleet, github):
    github.add_issue(REPO, 1, labels=BLOCKED)
    fleet.add(packet(number=1, origin="dispatch"))
    bot.run()

    lines = bot("report").out.splitlines()

    assert "none wrote a defect" in lines[4]
    assert [line for line in lines if "label_drift" in line] == lines[-1:]


def test_a_dependency_that_is_met_is_listed_first(bot, fleet, github):
    github.add_issue(REPO, 20)
    github.add_issue(REPO, 21, state="closed")
    done = fleet.add(packet(number=1))
    fleet.complete(fleet.claim_next())
    still = waiting(fleet, 2, "#2 needs #20, and other/lib#9.")
    by_issue = waiting(fleet, 3, f"Waits for https://github.com/{REPO}/pull/21")
    by_task = waiting(fleet, 4, f"After task #{still}.", blocked_deps=[done])

    not_ours = bot("report", "--json").lines[0]["not_ours"]

    assert [
        (one["task"], [tuple(d.values()) for d in one["dependencies"]]) for one in not_ours
    ] == [
        (by_issue, [("acme/app#21", "closed", True)]),
        (by_task, [(f"task {done}", "done", True), (f"task {still}", "blocked", False)]),
        (still, [("acme/app#20", "open", False), ("other/lib#9", "unknown", False)]),
    ]
    assert github.writes == []

    alone = bot("report", GITHUB_TOKEN="")
    assert (alone.code, "were not looked up" in alone.err) == (0, True)
    assert f"Met: task {done} is done." in alone.out
    assert "Could not be looked up: acme/app#21." in alone.out


def test_foreign_text_stays_text(bot, fleet):
    hostile = "@octocat <img src=x> [a](https://evil.example) \x1b[2J\n::error::x password=hunter22"
    task = waiting(fleet, 1, hostile)
    fleet.sql("update agent.tasks set title = %s where id = %s", hostile, task)

    markdown, plain = bot("report", "--markdown").out, bot("report").out

    assert ("octocat" in markdown, "octocat" in plain) == (True, True)
    assert not re.search("@octocat|<img|<a ", MarkdownIt().render(markdown))
    assert not re.search(r"\x1b|^\s*::|hunter22", markdown + plain, re.MULTILINE)


def test_long_lists_are_cut_unless_all_is_asked_for(bot, fleet):
    for number in range(1, 24):
        waiting(fleet, number, "Later.")

    for flags in ((), ("--markdown",)):
        assert "And 3 more" in bot("report", *flags).out
        assert bot("report", "--all", *flags).out.count("Later.") == 23


@pytest.mark.parametrize("given", ["7", "soon", "-1d", "99999999999d", "2999-01-01"])
def test_a_period_that_is_none_is_refused(bot, given):
    ran = bot("report", "--since", given)

    assert (ran.code, "--since" in ran.err) == (2, True)


def test_the_chart_of_a_long_period_is_small_and_loses_no_repair():
    now = datetime(2026, 6, 1, 12, tzinfo=UTC)
    ended = [(now - timedelta(days=400), now - timedelta(days=n), False) for n in range(100)]

    days = Pile({1: None}, ended).by_day(now - timedelta(days=100), now)

    assert (len(days) <= 15, sum(day.cleared for day in days)) == (True, 100)
    assert (days[-1].date, days[-1].blocked) == ("2026-06-01", 1)


def test_a_task_and_its_successor_are_never_counted_at_once():
    at = datetime(2026, 6, 1, 12, 0, 0, 500_000, tzinfo=UTC)
    first, second = (
        Task(id=n, status="blocked", updated_at="2026-06-01T12:00:00Z") for n in (1, 2)
    )
    repair = Record(id=1, at=at, issue=None, plan=Plan(action="requeue"), before=first, successor=2)

    pile = pile_of([second], [repair])

    assert [pile.size(at + timedelta(seconds=n)) for n in (-1, 0, 1)] == [0, 1, 1]
