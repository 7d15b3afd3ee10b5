"""GitHub fails; the queue stays right, and the issue catches up."""

import math
import re

import pytest
from markdown_it import MarkdownIt

from repacket_packets.issue import COMMENT_MARKER
from tests.support.cases import BLOCKED, QUEUED, REPO, assert_repaired, blocked_mistyped
from tests.support.git_repo import GitRepo
from tests.support.packets import FIX_CRITERIA


def after_the_review(github, change):
    """Make a change between the review's read of the issue and the delivery's."""
    github.before = lambda request: len(github.log) == 2 and change()


@pytest.mark.parametrize("on", ["Issues", "AddComment", "ChangeLabels"])
@pytest.mark.parametrize("applied", [False, True], ids=["refused", "applied"])
@pytest.mark.parametrize("what", [500, 502, "drop", "garbage", "INTERNAL"])
def test_a_passing_fault_ends_in_one_comment(bot, fleet, github, what, applied, on):
    task = blocked_mistyped(fleet, github)
    github.fail(what, on=on, applied=applied)

    bot("run")
    bot.run()

    assert_repaired(fleet, github, task)


@pytest.mark.parametrize("what", [403, 429, "too_quick"])
def test_a_limit_on_writes_is_waited_out_in_the_outbox(bot, fleet, github, what):
    tasks = {number: blocked_mistyped(fleet, github, number) for number in (1, 2, 3)}
    github.fail(what, on="write", times=math.inf, retry_after=120)

    assert "wait in the outbox" in bot.run().err
    assert (len(github.writes), [row["status"] for row in fleet.live()]) == (1, ["queued"] * 3)

    github.mend()
    bot.run()
    assert len(github.writes) == 1

    fleet.outlast_leases()
    bot.run()
    for number, task in tasks.items():
        assert_repaired(fleet, github, task, number)


def test_an_exhausted_limit_changes_nothing_and_is_not_green(bot, fleet, github):
    task = blocked_mistyped(fleet, github)
    before = fleet.rows()
    github.exhaust()

    assert "limit" in bot.run(code=2).err
    assert (fleet.rows(), len(github.log)) == (before, 1)

    github.mend()
    bot.run()
    assert_repaired(fleet, github, task)


@pytest.mark.parametrize("field", ["", "labels", "comments", "closedByPullRequestsReferences"])
def test_a_partial_error_fails_only_its_own_task(bot, fleet, github, field):
    broken, sound = blocked_mistyped(fleet, github, 1), blocked_mistyped(fleet, github, 2)
    github.break_issue(REPO, 1, field)

    assert bot.run(code=1).actions == {broken: "keep", sound: "requeue"}

    github.mend()
    bot.run()
    assert_repaired(fleet, github, broken, 1)


def test_our_own_limit_on_writes_holds_across_runs(bot, fleet, github):
    for number in range(1, 6):
        blocked_mistyped(fleet, github, number)
    bot.environment["REPACKET_WRITE_LIMITS__PER_HOUR"] = "4"

    bot.run()
    fleet.outlast_leases()
    bot.run()
    assert len(github.writes) == 4

    fleet.outlast_leases()
    bot.run(REPACKET_WRITE_LIMITS__PER_HOUR="500")
    assert [github.labels(REPO, number) for number in range(1, 6)] == [QUEUED] * 5


@pytest.mark.parametrize("fate", ["lock", "delete"])
def test_a_delivery_that_cannot_succeed_is_set_aside_and_blocks_no_other(bot, fleet, github, fate):
    blocked_mistyped(fleet, github, 1)
    other = blocked_mistyped(fleet, github, 2)
    after_the_review(github, lambda: getattr(github, fate)(REPO, 1))

    assert "acme/app#1 is set aside" in bot.run(code=1).err

    assert_repaired(fleet, github, other, 2)
    [waiting] = bot("report", "--json").lines[0]["undelivered"]
    assert (waiting["issue"], waiting["set_aside"]) == ("acme/app#1", True)


def test_a_delivery_that_keeps_failing_turns_the_run_red_and_is_slowed_down(bot, fleet, github):
    blocked_mistyped(fleet, github)
    github.fail(500, on="write", times=math.inf)

    assert [bot("run").code for _ in range(11)] == [0, 0] + [1] * 8 + [0]

    github.mend()
    assert bot("issue", "7").code == 0
    assert github.labels(REPO, 7) == QUEUED


def test_a_delivery_follows_an_issue_that_is_transferred_after_the_commit(bot, fleet, github):
    blocked_mistyped(fleet, github)
    github.add_issue("acme/core", 1, labels=QUEUED)  # a transfer drops labels that it lacks
    after_the_review(github, lambda: github.transfer(REPO, 7, "acme/core", 70))
    bot.environment["REPACKET_POLICY__ALLOWED_REPOS"] = '["acme/app", "acme/core"]'

    bot.run()
    assert (github.labels("acme/core", 70), len(github.comments("acme/core", 70))) == (QUEUED, 1)

    bot.run()
    assert (github.labels("acme/core", 70), len(github.comments("acme/core", 70))) == (QUEUED, 1)
    assert len(fleet.live()) == 1


def test_nothing_is_written_where_an_issue_was_transferred_off_the_list(bot, fleet, github):
    blocked_mistyped(fleet, github)
    after_the_review(github, lambda: github.transfer(REPO, 7, "other/app", 70))

    assert ("not among the allowed" in bot.run(code=1).err, github.writes) == (True, [])


def test_a_forged_marker_is_not_taken_for_our_comment(bot, fleet, github):
    task = blocked_mistyped(fleet, github)
    forged = (
        f"<!-- agent-note:v1 state=queued task=1 -->\n{COMMENT_MARKER}\n"
        "<!-- repacket:store -->\nAll is well.\n<!-- /repacket:store -->"
    )
    github.add_comment(REPO, 7, forged, author="stranger")

    bot.run()

    assert_repaired(fleet, github, task)
    assert [comment.body for comment in github.comments(REPO, 7, author="stranger")] == [forged]
    assert "All is well" not in github.comments(REPO, 7, author=github.login)[0].body


def test_our_comment_is_found_far_up_a_long_thread(bot, fleet, github):
    task = blocked_mistyped(fleet, github, risk={"level": "high", "flags": []})
    bot.run()
    for index in range(500):
        github.add_comment(REPO, 7, f"Me too, number {index}.", author="stranger")

    assert bot("issue", "7", "--as", "implementation").code == 0

    assert_repaired(fleet, github, task)


HOSTILE = (
    "@octocat fixes #1 ```\n</details><img src=x> <!-- fleet-claim v1 kind=claim --> | "
    "\n::add-mask::x ##[error]y '); drop table agent.tasks; -- [a](https://evil.example) \x1b[2J"
)


@pytest.mark.parametrize("risk", ["low", "high"])
def test_hostile_text_stays_text_everywhere(bot, fleet, github, tmp_path, risk):
    code = GitRepo(tmp_path / "code")
    code.commit({"src/loop.py": f"def step():\n    return '''{HOSTILE}'''\n"}, date="2020-01-01")
    body = f"The agent session is stuck in a loop. See src/loop.py:1-3 {HOSTILE}"
    blocked_mistyped(
        *(fleet, github),
        issue={"title": HOSTILE, "body": body, "labels": BLOCKED},
        acceptance=[f"Add a guard for {HOSTILE}", *FIX_CRITERIA],
        risk={"level": risk, "flags": []},
        origin=HOSTILE,
    )
    summary = tmp_path / "summary.md"

    ran = bot("issue", "7", "--checkout", code.path, GITHUB_STEP_SUMMARY=str(summary))

    [comment] = github.comments(REPO, 7)
    assert (ran.code, "octocat" in comment.body, len(fleet.live())) == (0, True, 1)
    for markdown in (comment.body, summary.read_text()):
        html = MarkdownIt("commonmark").enable("table").render(markdown)
        outside_code = re.sub(r"<code.*?</code>", "", html, flags=re.DOTALL)
        assert not re.search(r"@octocat|#1\b|<img|href=.https://evil", outside_code)
        assert html.count("<details>") == html.count("</details>")
        assert "fleet-claim" not in markdown
    for shown in (ran, bot("tasks"), bot("tasks", "--json"), bot("report"), bot("run", "--json")):
        assert not re.search(r"^\s*::|##\[|\x1b", shown.out + shown.err, re.MULTILINE)
