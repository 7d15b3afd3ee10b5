"""Questions and their answers, undo, and what keeps the bot from going round in circles."""

import pytest

from tests.support.cases import BLOCKED, QUEUED, REPO, assert_repaired, blocked_mistyped, healthy
from tests.support.fixtures import on_every_backend
from tests.support.packets import mistyped, packet

RISKY = {"risk": {"level": "high", "flags": []}}


def our_comment(github, number=7):
    [comment] = github.comments(REPO, number, author=github.login)
    return comment.body


@on_every_backend
def test_a_question_is_asked_once_and_its_command_answers_it(bot, fleet, github):
    task = blocked_mistyped(fleet, github, **RISKY)
    before = fleet.rows()

    [line] = bot.run().lines

    assert (line["action"], fleet.rows(), github.labels(REPO, 7)) == ("escalate", before, BLOCKED)
    command = line["question"]["command"]
    assert command == "repacket issue acme/app#7 --as implementation"
    assert f"`{command}`" in our_comment(github)
    assert (bot.run().lines, len(github.writes)) == ([], 1)

    assert bot(*command.split()[1:]).code == 0
    assert_repaired(fleet, github, task)
    assert "Question" not in our_comment(github)
    assert bot.run().lines == []


def test_an_answer_that_keeps_the_task_is_remembered(bot, fleet, github):
    github.add_issue(REPO, 7, labels=QUEUED)
    task = fleet.add(mistyped(**RISKY))
    assert bot.run().actions == {task: "escalate"}

    assert bot("issue", "7", "--as", "triage").code == 0
    github.add_comment(REPO, 7, "Any news?")

    assert list(bot.run().actions.values()) == ["keep"]
    assert [row["payload"]["kind"] for row in fleet.live()] == ["triage"]
    assert "Question" not in our_comment(github)


def test_a_question_is_taken_back_when_its_task_ends(bot, fleet, github):
    github.add_issue(REPO, 7, labels=QUEUED)
    task = fleet.add(mistyped(**RISKY))
    bot.run()

    fleet.cancel(task)
    bot.run()

    assert "no open question" in our_comment(github)


@on_every_backend
def test_a_question_is_taken_back_when_its_task_is_no_longer_ours(bot, fleet, github):
    github.add_issue(REPO, 7, labels=QUEUED)
    task = fleet.add(mistyped(**RISKY))
    bot.run()

    fleet.claim(task)
    fleet.block(task, "dependency")
    bot.run()

    assert "no open question" in our_comment(github)


def test_a_question_that_lapsed_under_a_hard_stop_is_taken_back_after_it(bot, fleet, github):
    github.add_issue(REPO, 7, labels=QUEUED)
    task = fleet.add(mistyped(**RISKY))
    bot.run()
    github.relabel(REPO, 7, add=["held"])
    bot.run()
    fleet.cancel(task)
    assert len(github.writes) == 1

    github.relabel(REPO, 7, remove=["held"])
    fleet.outlast_leases()
    bot.run()

    assert "no open question" in our_comment(github)


def test_an_answer_reaches_only_the_task_that_it_is_for(bot, fleet, github):
    bystander = healthy(fleet, github, 7, "triage", **RISKY)
    asked = fleet.add(packet("feature_slice"), blocked="packet_defect")
    unasked = bot("issue", "7", "--as", "implementation")
    assert (unasked.code, "--task" in unasked.err) == (2, True)
    before = fleet.row(bystander)

    command = bot.run().lines[1]["question"]["command"]

    assert command == f"repacket answer {asked} --unblock"
    assert bot("issue", "7", "--as", "implementation", "--task", 99).code == 2
    assert bot("issue", "7", "--as", "implementation", "--json").actions[asked] == "requeue"
    assert fleet.row(bystander) == before


def test_undo_does_not_wipe_a_workers_progress(bot, fleet, github):
    github.add_issue(REPO, 7, labels=QUEUED)
    task = fleet.add(packet() | {"priority": 60})
    bot.run()
    fleet.claim(task)
    fleet.sql("select agent.checkpoint_task(%s, 'worker', 'opened a pull request')", task)
    fleet.block(task)
    before = fleet.rows()

    assert (bot("undo", task).code, fleet.rows()) == (1, before)


@pytest.mark.parametrize("backend", ["embedded"], indirect=True)
def test_undoing_a_rehearsal_writes_nothing_to_github(bot, fleet, github, tmp_path):
    task = blocked_mistyped(fleet, github)
    (tmp_path / "7.json").write_text('{"number": 7, "state": "OPEN"}')
    bot.run("--issues", tmp_path)

    assert (bot("undo", task).code, github.log) == (0, [])
    assert "undone already" in bot("undo", task).err


def test_an_undone_repair_is_not_made_again(bot, fleet, github):
    task = blocked_mistyped(fleet, github)
    before = fleet.row(task)
    bot.run()

    assert bot("undo", task).code == 0

    [live] = fleet.live()
    assert live | {"updated_at": None} == before | {"updated_at": None}
    assert github.labels(REPO, 7) == BLOCKED
    assert "undone" in our_comment(github)
    github.add_comment(REPO, 7, "Confirmed again.")
    assert bot.run().actions == {task: "keep"}
    assert fleet.live() == [live]


def test_undo_with_nothing_to_undo_says_so(bot, fleet, github):
    ran = bot("undo", healthy(fleet, github))

    assert (ran.code, "nothing to undo" in ran.err) == (1, True)


@on_every_backend
def test_a_successor_that_is_blocked_again_raises_a_question(bot, fleet, github):
    blocked_mistyped(fleet, github)
    [line] = bot.run().lines
    fleet.claim(line["successor"])
    fleet.block(line["successor"])

    assert bot.run().actions == {line["successor"]: "escalate"}


@on_every_backend
def test_a_feeder_that_keeps_filing_the_same_packet_is_not_fought(bot, fleet, github):
    blocked_mistyped(fleet, github)
    bot.run()
    actions = []
    for _ in range(4):
        refiled = fleet.add(mistyped())
        actions.append(bot.run().actions.get(refiled))

    assert actions == ["retire", "escalate", None, None]


@on_every_backend
def test_drift_is_mended_and_a_persons_later_change_wins(bot, fleet, github):
    task = healthy(fleet, github, 7)
    bot.run()
    github.relabel(REPO, 7, add=["queue/claimed", "work/assigned"], remove=["queue/queued"])

    assert bot.run().actions == {task: "relabel"}
    assert (github.labels(REPO, 7), github.comments(REPO, 7)) == (QUEUED, [])
    assert bot.run().lines == []

    github.relabel(REPO, 7, remove=["queue/queued"])
    github.add_comment(REPO, 7, "I took the label off on purpose.")
    assert bot.run().actions == {task: "keep"}
    assert github.labels(REPO, 7) == {"kind/bug"}


def test_labels_follow_a_successor_that_is_claimed_before_the_delivery(bot, fleet, github):
    blocked_mistyped(fleet, github)
    github.after = lambda request: request.operation == "AddComment" and fleet.claim_next()

    bot.run()

    assert github.labels(REPO, 7) == {"kind/bug", "queue/claimed", "work/assigned"}


def test_report_sums_up_defects_feeders_and_fates(bot, fleet, github):
    blocked_mistyped(fleet, github, 1, origin="dispatch")
    blocked_mistyped(fleet, github, 2, origin="dispatch")
    asked = blocked_mistyped(fleet, github, 3, **RISKY)
    bot.run()
    fleet.complete(fleet.claim_next())

    [report] = bot("report", "--json").lines

    assert report["defects"]["kind_mismatch"] == 3
    assert report["feeders"]["dispatch"] == {"kind_mismatch": 2}
    assert report["actions"] == {"requeue": 2, "escalate": 1}
    assert report["successors"] == {"done": 1, "queued": 1}
    assert [question["task"] for question in report["questions"]] == [asked]
    assert "dispatch: kind_mismatch 2" in bot("report").out
