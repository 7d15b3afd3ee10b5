"""On a long queue, a run reads only the issues that were updated, and misses no update."""

import pytest

from repacket.worker.updates import FULL_PASS_SECONDS, OVERLAP_SECONDS
from tests.support.cases import BLOCKED, REPO, blocked_mistyped, healthy
from tests.support.fixtures import on_every_backend

TASKS = 101


@pytest.fixture
def tasks(bot, fleet, github):
    """By issue number, all reviewed, and with no recent update."""
    ids = {number: healthy(fleet, github, number) for number in range(1, TASKS + 1)}
    github.age(REPO)
    bot.run()
    github.log.clear()
    return ids


def operations(github):
    asked = [request.operation for request in github.log]
    github.log.clear()
    return asked


def let_pass(fleet, seconds):
    shift = "update repacket.bookmarks set at = at - %s, full_pass_at = full_pass_at - %s"
    fleet.sql(shift, seconds, seconds)


def bookmarks(fleet):
    return fleet.sql("select * from repacket.bookmarks")


@on_every_backend
def test_only_what_was_updated_is_read(bot, fleet, github, tasks):
    before = fleet.snapshot()
    assert (bot.run().lines, operations(github)) == ([], ["Updates"])
    assert fleet.snapshot() == before

    github.close(REPO, 5)

    assert bot.run().actions == {tasks[5]: "retire"}
    assert operations(github) == ["Updates", "Issues"]


def test_a_closing_pull_is_noticed_though_it_does_not_touch_its_issue(bot, github, tasks):
    github.add_pull(REPO, 500, closes=[5], state="open")

    assert list(bot.run().actions) == [tasks[5]]
    assert github.issue(REPO, 5).updated_at.startswith("2020")


def test_a_known_closing_pull_of_another_repository_is_followed(bot, fleet, github, tasks):
    github.add_pull("acme/lib", 500, closes=[(REPO, 5)], state="open")
    let_pass(fleet, FULL_PASS_SECONDS)
    assert list(bot.run().actions) == [tasks[5]]

    github.close("acme/lib", 500, "merged")

    assert list(bot.run().actions) == [tasks[5]]


def test_the_pull_that_a_packet_names_is_followed(bot, fleet, github, tasks):
    shepherd = healthy(fleet, github, 400, "pr_shepherd")
    github.add_pull(REPO, 500, state="open")
    bot.run()
    github.age(REPO)

    github.close(REPO, 500, "merged")

    assert bot.run().actions == {shepherd: "retire"}


def test_what_no_list_shows_is_found_by_the_full_pass_and_then_in_each_run(
    bot, fleet, github, tasks
):
    github.delete(REPO, 5)
    assert bot.run().lines == []

    let_pass(fleet, FULL_PASS_SECONDS)

    assert list(bot.run(code=1).actions) == [tasks[5]]
    github.log.clear()
    assert list(bot.run(code=1).actions) == [tasks[5]]
    assert operations(github).count("Issues") == 1


def test_an_update_whose_repair_was_held_is_not_forgotten(bot, fleet, github, tasks):
    let_pass(fleet, 2 * OVERLAP_SECONDS)
    before = bookmarks(fleet)
    github.close(REPO, 5)
    assert [line["outcome"] for line in bot.run("--max-repairs", 0).lines] == ["held"]
    assert bookmarks(fleet) != before
    github.age(REPO)

    assert bot.run().actions == {tasks[5]: "retire"}


def test_the_bookmark_stays_before_an_update_that_another_run_holds(bot, fleet, github, tasks):
    let_pass(fleet, 2 * OVERLAP_SECONDS)
    before = bookmarks(fleet)
    github.close(REPO, 5)
    fleet.sql("update repacket.reviews set lease_until = now() + '1h' where task_id = %s", tasks[5])

    assert "Another run holds 1" in bot.run().err
    assert bookmarks(fleet) == before


def test_a_change_in_the_queue_or_the_policy_needs_no_update(bot, fleet, github, tasks):
    double = blocked_mistyped(fleet, github, 5, issue={"labels": BLOCKED})
    github.age(REPO)

    assert bot.run().actions.keys() == {tasks[5], double}
    assert len(bot.run(REPACKET_POLICY__MAX_CHAIN="5").lines) == TASKS


def test_more_updates_than_are_worth_listing_mean_reading_every_issue(bot, github, tasks):
    for number in tasks:
        github.add_comment(REPO, number, "Any news?")

    assert len(bot.run().lines) == TASKS
    assert operations(github).count("Updates") == 1
