"""A run finishes its work or says why not, whatever is slow, large, locked or interrupted."""

import signal
import socket
import threading
import time

import pytest

from repacket.tracker.folder import FolderTracker
from repacket.worker.deadline import OutOfTime, deadline
from repacket.worker.fetch import MAX_THREAD_CHARACTERS, whole_thread
from repacket_packets.issue import Comment, Issue, IssueRef
from tests.faults.processes import BotProcess
from tests.support.cases import QUEUED, REPO, assert_repaired, blocked_mistyped
from tests.support.fixtures import on_every_backend


def mistyped_tasks(fleet, github, count):
    return {number: blocked_mistyped(fleet, github, number) for number in range(1, count + 1)}


def lengthen_thread(github, number, comments=31, text="Me too."):
    for _ in range(comments):
        github.add_comment(REPO, number, text, author="stranger")


@pytest.mark.parametrize("backend", ["postgres", "broker"], indirect=True)
def test_work_that_outlasts_the_lease_is_all_committed(bot, fleet, github):
    tasks = mistyped_tasks(fleet, github, 4)
    for number in tasks:
        lengthen_thread(github, number)
    github.before = lambda request: (
        request.operation in ("Thread", "AddComment") and time.sleep(0.4)
    )

    assert list(bot.run("--lease", 1).actions.values()) == ["requeue"] * 4

    for number, task in tasks.items():
        assert_repaired(fleet, github, task, number)


def test_a_task_past_its_deadline_fails_alone(bot, fleet, github):
    slow, quick = mistyped_tasks(fleet, github, 2).values()
    lengthen_thread(github, 1)
    answer = threading.Event()
    github.before = lambda request: request.operation == "Thread" and answer.wait(10)

    ran = bot.run(code=1, REPACKET_TASK_DEADLINE="2")
    answer.set()

    assert (ran.actions, "took over 2 s" in ran.err) == ({slow: "keep", quick: "requeue"}, True)


def test_evidence_that_is_late_is_left_out_of_the_repair(bot, fleet, github):
    body = "The agent session ses_3f2a9c1b7ffeAbCdEfGh123456 is stuck in a loop."
    task = blocked_mistyped(fleet, github, issue={"body": body})

    with socket.create_server(("127.0.0.1", 0)) as silent:
        store = f"http://127.0.0.1:{silent.getsockname()[1]}"
        ran = bot.run("--store", store, REPACKET_TASK_DEADLINE="2")

    assert "got no new evidence" in ran.err
    assert_repaired(fleet, github, task)


def test_a_deadline_also_holds_outside_the_main_thread():
    ends = []

    def work():
        for seconds, spins in ((0.01, True), (5, False)):
            try:
                with deadline(seconds):
                    while spins:
                        pass
                ends.append("in time")
            except OutOfTime:
                ends.append("late")

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(10)

    assert ends == ["late", "in time"]


def test_a_thread_over_the_cap_is_not_read_further_and_costs_no_other_task(bot, fleet, github):
    heavy, light = mistyped_tasks(fleet, github, 2).values()
    lengthen_thread(github, 1, 40, "x " * (MAX_THREAD_CHARACTERS // 20))

    ran = bot.run("--max-repairs", 1)

    assert ran.actions[light] == "requeue"
    assert ran.actions[heavy] != "requeue"
    operations = [request.operation for request in github.log]
    delivery = operations.index("Issues", 1)  # which seeks our own comment in the whole thread
    assert "Thread" not in operations[:delivery]


@pytest.mark.parametrize(("comments", "cut"), [(10, False), (11, True), (100, True)])
def test_a_thread_that_is_cut_says_so_and_keeps_its_newest_comments(tmp_path, comments, cut):
    thread = tuple(Comment(str(n), "x" * (MAX_THREAD_CHARACTERS // 10)) for n in range(comments))

    read = whole_thread(
        Issue(IssueRef(REPO, 7), comments=thread), FolderTracker(tmp_path, str.__eq__)
    )

    assert (read.comments, read.older_comments) == (thread[-10:], cut)


@on_every_backend
def test_an_oversize_row_raises_one_question_and_is_not_passed_on(bot, fleet, github):
    task = blocked_mistyped(fleet, github, problem="It fails. " * 110_000)

    [line] = bot.run().lines

    assert (line["action"], line["defects"][0]["kind"]) == ("escalate", "oversize")
    assert (bot.run().lines, fleet.row(task)["status"]) == ([], "blocked")
    assert len(github.comments(REPO, 7)) == 1
    assert bot("report", "--json").lines[0]["defects"] == {"oversize": 1}


def test_locked_rows_cost_only_themselves(bot, fleet, github, backend):
    tasks = list(mistyped_tasks(fleet, github, 5).values())
    url = backend.environment["REPACKET_DATABASE_URL"] + "?options=-cstatement_timeout%3D4s"

    with fleet.cursor().connection.transaction():
        fleet.sql("select from agent.tasks where id = any(%s) for update", tasks[:3])
        ran = bot.run("--database-url", url)
        assert [line["outcome"] for line in ran.lines] == ["overtaken"] * 3 + ["applied"] * 2
        assert "none was done: task" in bot.run("--database-url", url, code=1).err

    assert list(bot.run().actions.values()) == ["requeue"] * 3


@pytest.mark.parametrize("presses", [1, 2])
@pytest.mark.parametrize("during", ["Issues", "AddComment"])
def test_ctrl_c_releases_all_that_the_run_holds(bot, fleet, github, during, presses):
    tasks = mistyped_tasks(fleet, github, 3)
    process = BotProcess(bot)

    def press(request):
        if request.operation == during:
            github.after = None
            for _ in range(presses):
                process.signal(signal.SIGINT)
                time.sleep(0.2)

    github.after = press
    assert process.go().wait() == 1
    assert github.labels(REPO, 3) != QUEUED

    bot.run()

    for number, task in tasks.items():
        assert_repaired(fleet, github, task, number)


def test_a_run_waits_for_its_limit_on_writes_if_the_budget_allows(bot, fleet, github):
    task = blocked_mistyped(fleet, github)
    bot.environment["REPACKET_WRITE_LIMITS__PER_MINUTE"] = "5"
    fleet.sql("insert into repacket.writes (count) values (5)")
    assert "wait in the outbox" in bot.run("--time-budget", 30).err

    fleet.outlast_leases()
    fleet.sql("update repacket.writes set at = now() - interval '58 seconds'")
    bot.run("--time-budget", 30)

    assert_repaired(fleet, github, task)
