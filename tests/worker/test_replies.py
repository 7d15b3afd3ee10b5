import pytest

from tests.serve.harness import Served, eventually, issue_event
from tests.support.cases import (
    BLOCKED,
    QUEUED,
    REPO,
    asked,
    assert_repaired,
    blocked_mistyped,
    healthy,
)
from tests.support.packets import packet

on_both_kinds_of_queue = pytest.mark.parametrize("backend", ["postgres", "broker"], indirect=True)


def our_comment(github):
    [comment] = github.comments(REPO, 7, author=github.login)
    return comment.body


def statuses(fleet):
    return [row["status"] for row in fleet.live()]


@on_both_kinds_of_queue
def test_a_reply_far_back_in_the_thread_is_carried_out_once(bot, fleet, github):
    task = asked(fleet, github)
    bot.run()
    assert "`/repacket fix`" in our_comment(github)
    github.add_comment(REPO, 7, "Go ahead.\r\n\r\n/repacket fix\r\n")
    for _ in range(40):
        github.add_comment(REPO, 7, "+1", author="stranger")
    before = fleet.snapshot()
    assert (bot.run("--dry-run").actions, fleet.snapshot()) == ({task: "requeue"}, before)

    assert bot.run().actions == {task: "requeue"}

    successor = assert_repaired(fleet, github, task)
    assert "`/repacket fix` by maintainer: **done.**" in our_comment(github)
    fleet.cancel(successor["id"])
    later = asked_again(fleet)
    assert bot.run().actions[later] == "escalate"


def asked_again(fleet):
    broken = packet(risk={"level": "?"})
    return fleet.add(broken, blocked="packet_defect")


@on_both_kinds_of_queue
def test_a_retirement_is_undone_by_a_reply_though_no_task_is_live(bot, fleet, github):
    asked(fleet, github)
    github.add_comment(REPO, 7, "/repacket retire")
    bot.run()
    assert fleet.live() == []

    github.add_comment(REPO, 7, "/repacket undo")
    bot.run()
    bot.run()

    assert (statuses(fleet), github.labels(REPO, 7)) == (["blocked"], BLOCKED)
    assert "`/repacket undo` by maintainer: **done.**" in our_comment(github)


def test_a_reply_comes_before_a_repair_that_needs_no_answer(bot, fleet, github):
    task = blocked_mistyped(fleet, github)
    github.add_comment(REPO, 7, "/repacket leave")

    assert bot("issue", 7, "--json").actions == {task: "keep"}
    assert (bot.run().lines, statuses(fleet)) == ([], ["blocked"])


def test_what_is_no_trusted_command_means_nothing(bot, fleet, github):
    asked(fleet, github)
    bot.run()
    [ours] = github.comments(REPO, 7)
    ours.body += "\n\n/repacket retire"
    github.add_comment(REPO, 7, "/repacket retire", author="stranger")
    for body in ("> /repacket retire", "```\n/repacket retire\n```", "Try /repacket retire"):
        github.add_comment(REPO, 7, body)

    bot.run()

    assert statuses(fleet) == ["blocked"]
    assert not any("**Replies**" in comment.body for comment in github.comments(REPO, 7))


@pytest.mark.parametrize(
    ("editor", "left"), [("linker[bot]", ["blocked"]), ("stranger", ["blocked"]), ("acme", [])]
)
def test_a_command_counts_only_if_its_editor_is_trusted_too(bot, fleet, github, editor, left):
    asked(fleet, github)
    github.add_comment(REPO, 7, "/repacket retire")
    github.comments(REPO, 7)[-1].editor = editor

    bot.run()

    assert statuses(fleet) == left
    assert (f"edited by {editor}" in our_comment(github).replace("\\", "")) == bool(left)


def test_a_command_that_cannot_be_meant_is_refused_and_may_be_corrected(bot, fleet, github):
    task = asked(fleet, github)
    github.add_comment(REPO, 7, "/repacket retire", created_at="2020-01-01T00:00:00Z")
    for body in ("undo", "set priority=soon", "retire it unless it matters", "fxi"):
        github.add_comment(REPO, 7, f"/repacket {body}")

    assert bot.run().actions == {task: "escalate"}
    assert our_comment(github).count("**refused.**") == 5

    fleet.sql("update repacket.history set at = at + '5 s'")  # the question is the later
    github.comments(REPO, 7)[4].body = "/repacket fix\n/repacket set timebox_minutes=60"
    bot.run()
    assert assert_repaired(fleet, github, task)["payload"]["timebox_minutes"] == 60


def test_a_second_answer_does_not_reach_the_successor(bot, fleet, github):
    task = asked(fleet, github)
    github.add_comment(REPO, 7, "/repacket fix")
    github.add_comment(REPO, 7, "/repacket retire")

    bot.run()

    assert_repaired(fleet, github, task)
    assert "**refused.** Task 1 was changed" in our_comment(github)


def test_several_tasks_are_told_apart_by_their_ids(bot, fleet, github):
    first = asked(fleet, github)
    second = fleet.add(packet("feature_slice", risk={"level": "?"}), blocked="packet_defect")
    bot.run()
    assert f"`/repacket retire {second}`" in our_comment(github)
    github.add_comment(REPO, 7, "/repacket retire")
    bot.run()
    assert (statuses(fleet), "Name one" in our_comment(github)) == (["blocked"] * 2, True)

    github.add_comment(REPO, 7, f"/repacket retire {second}\n/repacket fix {first}")

    assert bot.run().actions.items() >= {first: "requeue", second: "retire"}.items()


def test_a_reply_that_has_to_wait_is_not_lost(bot, fleet, github):
    task = asked(fleet, github)
    github.add_comment(REPO, 7, "/repacket fix")

    assert [line["outcome"] for line in bot.run("--max-repairs", 0).lines] == ["held"]
    assert bot.run().actions == {task: "requeue"}


def test_a_crash_before_the_acknowledgement_repeats_nothing(bot, fleet, github):
    task = healthy(fleet, github, 7)
    github.add_comment(REPO, 7, "/repacket set priority=20")
    assert bot.run().actions == {task: "requeue"}
    fleet.sql("update repacket.issues set replies = '{}'")

    assert bot("issue", 7, "--json").actions == {task: "keep"}
    assert "**done.** Task 1 is back in line." in our_comment(github)


def test_a_reply_does_not_wait_for_a_task_that_a_worker_holds(bot, fleet, github):
    fleet.claim(task := healthy(fleet, github, 7))
    github.add_comment(REPO, 7, "/repacket retire")

    assert bot("issue", 7).code == 0
    fleet.block(task)
    bot.run()

    assert len(fleet.live()) == 1
    assert "**refused.** Task 1 is claimed" in our_comment(github)


def test_githubs_webhook_has_a_reply_carried_out_at_once(bot, fleet, github):
    task = asked(fleet, github)
    with Served(bot) as served:

        def reply(body):
            github.add_comment(REPO, 7, body)
            served.post_from_github("issue_comment", issue_event(comment={"body": body}))

        eventually(lambda: github.comments(REPO, 7))
        reply("/repacket retire")
        eventually(lambda: "Task 1 is retired" in our_comment(github))
        reply("/repacket undo")
        eventually(lambda: "the old packet is task" in our_comment(github))
        reply("/repacket fix")
        eventually(lambda: github.labels(REPO, 7) == QUEUED)

    assert_repaired(fleet, github, task)
