import json
import os
import pty
import select
import shlex
import subprocess
import sys
import termios

import pytest

from repacket.errors import BadInput
from repacket.worker.rulings import parse_edits
from tests.serve.harness import eventually
from tests.support.cases import BLOCKED, REPO, asked, assert_repaired, blocked_mistyped, healthy
from tests.support.packets import mistyped, packet

on_both_kinds_of_queue = pytest.mark.parametrize("backend", ["supabase", "broker"], indirect=True)
KEYS = ["task", "issue", "title", "defect", "reason", "question", "answers", "asked_at"]


def open_tasks(bot, *flags):
    return [line["task"] for line in bot("questions", "--json", *flags).lines]


def lacking(fleet, github, number, *fields):
    github.add_issue(REPO, number, labels=BLOCKED)
    broken = packet(number=number)
    for name in fields:
        del broken["payload"][name]
    fleet.quarantine(task := fleet.add(broken))
    return task


@on_both_kinds_of_queue
def test_questions_are_listed_by_cause_and_each_answer_ends_one(bot, fleet, github):
    incomplete = lacking(fleet, github, 1, "scope")
    fixed, retired, left = (asked(fleet, github, number) for number in (7, 8, 9))
    bot.run()

    first, *_, last = bot("questions", "--json").lines
    assert (list(first), last["task"]) == ([*KEYS, "cause", "quote"], incomplete)
    assert (first["issue"], bool(first["asked_at"])) == ("acme/app#7", True)
    assert open_tasks(bot, "--defect", "kind_mismatch") == [fixed, retired, left]
    assert f"{first['cause']} (3)" in bot("questions").out

    assert bot("answer", fixed, "--as", "implementation", "--json").actions == {fixed: "requeue"}
    assert bot("answer", retired, "--retire").code == 0
    assert bot("answer", "--defect", first["cause"], "--leave", "--json").actions == {left: "keep"}
    github.add_comment(REPO, 9, "Any news?")
    bot.run()

    assert_repaired(fleet, github, fixed)
    assert [fleet.row(task)["status"] for task in (retired, left)] == ["cancelled", "blocked"]
    assert open_tasks(bot) == [incomplete]
    assert "needs a decision" not in github.comments(REPO, 9, author=github.login)[0].body


@on_both_kinds_of_queue
def test_fields_may_be_set_one_answer_at_a_time(bot, fleet, github):
    task = lacking(fleet, github, 7, "scope", "risk")
    bot.run()

    wrong = bot("answer", task, "--set", "risk.level=tiny")
    partial = bot("answer", task, "--set", "scope.exclude=The upload form")
    last = bot("answer", task, "--set", "payload.risk.level=low", "--set", "body=New.")

    assert (wrong.code, "risk.level" in wrong.err) == (1, True)
    assert (partial.code, "a question is left" in partial.err, last.code) == (1, True, 0)
    [row] = fleet.live()
    assert (row["status"], row["body"]) == ("queued", "New.")
    assert row["payload"]["scope"]["exclude"] == ["The upload form"]


@on_both_kinds_of_queue
def test_an_empty_packet_can_be_left_retired_or_supplied(bot, fleet, github):
    empty = {"queue": "general", "title": "?", "priority": 50, "payload": {}}
    left, retired, supplied = (fleet.add(empty) for _ in range(3))
    for task in (left, retired, supplied):
        fleet.quarantine(task)
    github.add_issue(REPO, 7, labels=["held"])
    bot.run()
    assert open_tasks(bot) == [left, retired, supplied]

    assert bot("answer", left, "--leave").code == bot("answer", retired, "--retire").code == 0
    stopped = bot("answer", supplied, "--packet", "-", stdin=json.dumps(packet()))
    assert (stopped.code, "hard stop" in stopped.err) == (1, True)
    github.relabel(REPO, 7, remove=["held"])
    assert "requeue" not in bot.run().actions.values()  # a refused answer is not kept
    assert bot("answer", supplied, "--packet", "-", stdin=json.dumps(packet())).code == 0

    assert [row["dedupe_key"] for row in fleet.live()] == [None, packet()["dedupe_key"]]
    assert (open_tasks(bot), github.labels(REPO, 7)) == ([], {"queue/queued"})


@on_both_kinds_of_queue
def test_a_row_that_is_too_large_to_read_can_be_answered_for(bot, backend, fleet, github):
    huge = {"problem": "x" * 1_000_001}
    left, retired, supplied = (blocked_mistyped(fleet, github, n, **huge) for n in (5, 6, 7))
    assert set(bot.run().actions.values()) == {"escalate"}

    assert bot("answer", left, "--unblock").code == 1
    assert bot("answer", left, "--leave").code == bot("answer", retired, "--retire").code == 0
    ran = bot("answer", supplied, "--packet", "-", stdin=json.dumps(packet()))
    assert ran.code == 0, ran.err
    github.add_comment(REPO, 5, "Any news?")
    bot.run()

    assert_repaired(fleet, github, supplied)
    assert (open_tasks(bot), fleet.row(retired)["status"]) == ([], "cancelled")
    if "SUPABASE_URL" in backend.environment:
        assert bot("undo", retired).code == 0
        assert fleet.row(retired)["payload"]["problem"] == huge["problem"]


def test_an_answer_that_cannot_be_carried_out_says_why(bot, fleet, github):
    claimed, waiting, ended = (healthy(fleet, github, number) for number in (1, 2, 3))
    fleet.claim(claimed), fleet.claim(waiting), fleet.block(waiting, "dependency")
    fleet.cancel(ended)
    before = fleet.rows()

    ran = bot("answer", claimed, waiting, ended, 99, "--retire", "--json")

    assert (ran.code, fleet.rows()) == (1, before)
    told = ("is claimed", "dependency", "is cancelled", "no such task")
    assert [w in line["reason"] for w, line in zip(told, ran.lines, strict=True)] == [True] * 4
    for misuse in ("1", "--retire", "1 --retire --leave", "1 --leave --set a=b", "--defect x"):
        assert bot("answer", *shlex.split(misuse)).code == 2


@pytest.mark.parametrize(
    ("assignment", "edits"),
    [
        ("implementation_repo=acme/infra", {"payload.implementation_repo": "acme/infra"}),
        ("acceptance=Set a=b, then [x]", {"payload.acceptance": ["Set a=b, then [x]"]}),
        ('payload.tests=["a", "b"]', {"payload.tests": ["a", "b"]}),
        ("slice.owned_paths=src", {"payload.slice.owned_paths": ["src"]}),
        ("issue.number = 7", {"payload.issue.number": 7}),
        ("title=404", {"title": "404"}),
        ("body=404", {"body": "404"}),
        ("body=null", {"body": None}),
        ("model_hint=NaN", {"payload.model_hint": "NaN"}),
    ],
)
def test_a_field_is_read_as_its_type(assignment, edits):
    assert parse_edits([assignment]) == edits


@pytest.mark.parametrize(
    "assignment", ["title", "=x", "a..b=1", "tests=VALUE", 'tests=["a"', "repacket.depth=0"]
)
def test_a_malformed_field_is_refused(assignment):
    with pytest.raises(BadInput):
        parse_edits([assignment])


@on_both_kinds_of_queue
def test_the_pile_goes_back_in_line_and_a_whole_run_is_undone(bot, fleet, github):
    other_class, foreign = (fleet.add(mistyped(number)) for number in (1, 2))
    quarantined, too_large = (fleet.add(packet(number=number)) for number in (3, 4))
    for number in range(1, 5):
        github.add_issue(REPO, number, labels=BLOCKED)
    for task in (other_class, foreign, too_large):
        fleet.claim(task)
    fleet.block(other_class, "scope_mismatch", "This is a fix and not triage. Refile as small_fix.")
    fleet.block(foreign, "dependency")
    fleet.block(too_large, blocker="This is too large for one task. Split it into smaller slices.")
    fleet.quarantine(quarantined)
    before = {row["dedupe_key"]: row for row in fleet.live()}

    ran = bot.run()

    assert ran.actions == dict.fromkeys((other_class, quarantined, too_large), "requeue")
    now = {row["dedupe_key"]: row for row in fleet.live() if row["status"] == "queued"}
    assert now[packet(number=3)["dedupe_key"]]["body"] == packet()["body"]
    assert "slice" in now[packet(number=4)["dedupe_key"]]["body"].removeprefix(packet()["body"])
    [run] = {line["run"] for line in ran.lines}
    assert f"undo --run {run}" in ran.err

    assert len(bot("undo", "--run", run, "--json").lines) == 3
    assert {row["dedupe_key"]: row["payload"] for row in fleet.live()} == {
        key: row["payload"] for key, row in before.items()
    }
    [restored] = [row for row in fleet.live() if row["payload"]["issue"]["number"] == 1]
    assert (restored["status"], restored["result"]["reason_class"]) == ("blocked", "scope_mismatch")
    assert "requeue" not in bot.run().actions.values()
    assert "undone already" in bot("undo", "--last-run").err


def test_undoing_a_run_spares_a_later_change_of_the_same_task(bot, fleet, github):
    task, other = healthy(fleet, github, 7), healthy(fleet, github, 8)
    run = bot("answer", task, other, "--set", "priority=20", "--json").lines[0]["run"]
    bot("answer", task, "--set", "priority=10")

    ran = bot("undo", "--run", run)

    assert (ran.code, "changed again" in ran.err) == (1, True)
    assert [row["priority"] for row in fleet.live()] == [10, 30]
    assert bot("undo", 99, task).code == 1
    assert fleet.row(task)["priority"] == 20


def test_a_first_run_may_be_limited(bot, fleet, github):
    repaired, question = blocked_mistyped(fleet, github, 1), asked(fleet, github, 2)
    queued = healthy(fleet, github, 3)

    ran = bot.run("--blocked-only", "--repairs-only")

    assert ran.actions == {repaired: "requeue", question: "keep"}
    assert (open_tasks(bot), github.comments(REPO, 2)) == ([], [])
    assert bot.run().actions == {question: "escalate", queued: "keep"}


def test_the_walk_takes_one_key_for_a_question_or_for_its_cause(bot, fleet, github):
    fixed, skipped, *retired = (asked(fleet, github, number) for number in (7, 8, 9, 10))
    lacking(fleet, github, 11, "risk")
    bot.run()
    assert bot("questions", "-i").code == 2  # no terminal
    keyboard, terminal = pty.openpty()
    command = [sys.executable, "-m", "repacket", "questions", "-i"]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    steps = [("cause) ", key) for key in "fnRs"]
    steps += [("level: ", "tiny\n"), ("cause) ", "s"), ("level: ", "low\n")]

    with subprocess.Popen(command, env=os.environ | bot.environment, **streams) as walk:
        try:
            for prompt, keys in steps:
                shown = b""
                while not shown.endswith(prompt.encode()):
                    assert select.select([keyboard], [], [], 60)[0], shown
                    shown += os.read(keyboard, 65536)
                # Keys that come before the terminal is raw are dropped.
                eventually(
                    lambda k=keys: (
                        k[-1] == "\n" or not termios.tcgetattr(terminal)[3] & termios.ICANON
                    )
                )
                os.write(keyboard, keys.encode())
            walk.wait(60)
        finally:
            walk.kill()
            os.close(keyboard), os.close(terminal)

    assert_repaired(fleet, github, fixed)
    assert [fleet.row(task)["status"] for task in retired] == ["cancelled"] * 2
    assert open_tasks(bot) == [skipped]
