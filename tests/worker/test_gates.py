"""What the state of the issue and of the queue makes of a repair."""

import math

import pytest

from tests.support.cases import BLOCKED, QUEUED, REPO, assert_repaired, blocked_mistyped, healthy
from tests.support.fixtures import on_every_backend
from tests.support.packets import TRIAGE_CRITERIA, mistyped, packet


def kinds(line):
    return [defect["kind"] for defect in line["defects"]]


@on_every_backend
def test_a_closed_issue_retires_its_task_and_is_not_written_to(bot, fleet, github):
    task = blocked_mistyped(fleet, github, issue={"state": "closed"})

    assert bot.run().actions == {task: "retire"}
    assert (fleet.live(), github.writes) == ([], [])


def test_a_merged_closing_pull_retires_the_task(bot, fleet, github):
    task = blocked_mistyped(fleet, github)
    github.add_pull(REPO, 20, closes=[7], state="merged")

    assert bot.run().actions == {task: "retire"}
    assert github.labels(REPO, 7) == {"kind/bug"}


def test_a_merged_pull_does_not_retire_the_work_of_a_reopened_issue(bot, fleet, github):
    task = healthy(fleet, github, 7, issue={"reopened": True})
    github.add_pull(REPO, 20, closes=[7], state="merged")

    assert bot.run().actions == {task: "keep"}


def test_a_pull_that_only_the_repair_names_is_read_in_the_same_run(bot, fleet, github):
    github.add_issue(REPO, 7, labels=QUEUED)
    github.add_pull(REPO, 107, state="merged")
    misplaced = packet("pr_shepherd")
    misplaced["payload"]["pr"] = misplaced["payload"].pop("prs")[0]
    fleet.add(misplaced)

    bot.run()

    assert (fleet.live(), bot.run().lines) == ([], [])


def test_a_hard_stop_on_the_pull_holds_a_task_that_has_no_issue(bot, fleet, github):
    github.add_pull(REPO, 107, labels=["held"])
    shepherd = packet("pr_shepherd") | {"priority": 60}
    del shepherd["payload"]["issue"]
    task = fleet.add(shepherd)
    assert bot.run().actions == {task: "keep"}

    github.relabel(REPO, 107, remove=["held"])
    assert bot.run().actions == {task: "requeue"}


def test_an_open_closing_pull_means_no_second_implementation(bot, fleet, github):
    task = blocked_mistyped(fleet, github)
    github.add_pull(REPO, 20, closes=[7], state="open")

    assert bot.run().actions == {task: "escalate"}
    assert [row["status"] for row in fleet.rows()] == ["blocked"]


def test_a_shepherd_is_retired_when_its_pull_merges(bot, fleet, github):
    task = healthy(fleet, github, 8, "pr_shepherd")
    github.add_pull(REPO, 108, state="open")
    assert bot.run().actions == {task: "keep"}

    github.issue(REPO, 108).state = "MERGED"

    assert bot.run().actions == {task: "retire"}


@on_every_backend
def test_a_hard_stop_holds_until_it_is_lifted(bot, fleet, github):
    task = blocked_mistyped(fleet, github, issue={"labels": BLOCKED | {"held"}})

    [line] = bot.run().lines
    assert (line["action"], kinds(line)) == ("keep", ["kind_mismatch", "hard_stop"])
    assert (bot.run().lines, github.writes) == ([], [])

    github.relabel(REPO, 7, remove=["held"])
    bot.run()
    assert_repaired(fleet, github, task)


def test_a_hard_stop_after_the_commit_holds_the_delivery(bot, fleet, github):
    task = blocked_mistyped(fleet, github)
    github.before = lambda request: len(github.log) == 2 and github.relabel(REPO, 7, add=["held"])

    assert bot.run().actions == {task: "requeue"}
    bot.run()
    assert github.writes == []
    assert "hard stop" in bot("report").out

    github.relabel(REPO, 7, remove=["held"])
    bot.run()
    assert_repaired(fleet, github, task)


def test_a_claim_by_comment_is_looked_at_again(bot, fleet, github):
    task = blocked_mistyped(fleet, github)
    github.add_comment(REPO, 7, "<!-- fleet-claim v1 kind=claim worker=w1 -->\nTaking this.")

    assert bot.run().actions == bot.run().actions == {task: "keep"}
    assert github.writes == []


def test_a_task_blocked_for_another_reason_is_not_ours(bot, fleet, github):
    github.add_issue(REPO, 7, labels=BLOCKED)
    fleet.add(mistyped(), blocked="dependency")
    before = fleet.snapshot()

    assert bot.run().lines == []
    assert (fleet.snapshot(), github.log) == (before, [])


def test_a_repository_off_the_list_is_not_even_read(bot, fleet, github):
    github.add_issue("other/app", 7, labels=BLOCKED)
    fleet.add(mistyped(repo="other/app"), blocked="packet_defect")

    before = fleet.snapshot()

    ran = bot.run()

    assert (ran.lines, github.log, fleet.snapshot()) == ([], [], before)
    assert "other/app (1)" in ran.err


@on_every_backend
def test_bots_with_different_lists_share_a_queue(bot, fleet, github):
    ours = blocked_mistyped(fleet, github)
    github.add_issue("acme/lib", 7, labels=BLOCKED)
    theirs = fleet.add(mistyped(repo="acme/lib"), blocked="packet_defect")
    github.fail(500, on="write", times=math.inf)
    assert bot.run().actions == {ours: "requeue"}
    github.mend()

    assert bot.run(GITHUB_REPOSITORY="acme/lib").actions == {theirs: "requeue"}
    assert github.labels(REPO, 7) == BLOCKED

    bot.run()
    assert github.labels(REPO, 7) == github.labels("acme/lib", 7) == QUEUED
    before = fleet.snapshot()
    assert bot.run(GITHUB_REPOSITORY="acme/lib").lines == bot.run().lines == []
    assert fleet.snapshot() == before


def test_an_issue_transferred_off_the_list_is_left_alone(bot, fleet, github):
    task = blocked_mistyped(fleet, github)
    github.transfer(REPO, 7, "other/app", 70)

    assert (bot.run().actions, github.writes) == ({task: "keep"}, [])


def test_a_transferred_issue_is_followed(bot, fleet, github):
    blocked_mistyped(fleet, github)
    github.transfer(REPO, 7, "acme/core", 70)
    both = {"REPACKET_POLICY__ALLOWED_REPOS": '["acme/app", "acme/core"]'}

    bot.run(**both)

    [successor] = fleet.live()
    assert successor["dedupe_key"] == "repo-health:v1:fix:acme/core:issue:70"
    assert "queue/queued" in github.labels("acme/core", 70)
    assert bot.run(**both).lines == []


def test_a_queue_that_refuses_an_old_name_gets_the_new_one(bot, fleet, github):
    github.add_issue("acme/old", 7, labels=BLOCKED)
    task = fleet.add(mistyped(repo="acme/old"), blocked="packet_defect")
    github.rename("acme/old", REPO)
    fleet.sql("insert into agent.fleet_repos values (%s)", REPO)

    bot.run(REPACKET_POLICY__RENAMED_REPOS='{"acme/old": "acme/app"}')

    assert assert_repaired(fleet, github, task)["payload"]["repo"] == REPO


def test_a_refused_name_with_no_known_rename_raises_a_question(bot, fleet, github):
    task = blocked_mistyped(fleet, github)
    fleet.sql("insert into agent.fleet_repos values ('acme/other')")
    before = fleet.rows()

    assert (bot.run().actions, fleet.rows()) == ({task: "escalate"}, before)


def test_a_successor_that_the_queue_refuses_leaves_the_original_as_it_was(bot, fleet, github):
    blocked_mistyped(fleet, github)
    before = fleet.rows()

    fleet.sql("alter table agent.tasks add constraint no_fixes check (dedupe_key !~ ':fix:')")
    try:
        ran = bot.run(code=1)
    finally:
        fleet.sql("alter table agent.tasks drop constraint no_fixes")

    assert "no_fixes" in ran.err
    assert (fleet.rows(), github.writes) == (before, [])


@on_every_backend
def test_a_mistyped_double_of_a_live_fix_is_retired(bot, fleet, github):
    task = blocked_mistyped(fleet, github)
    fix = fleet.add(packet("small_fix"))

    assert bot.run().actions[task] == "retire"

    assert [row["id"] for row in fleet.live()] == [fix]
    assert github.labels(REPO, 7) == QUEUED
    assert bot.run().lines == []


@on_every_backend
def test_several_mistyped_tasks_for_one_issue_become_one(bot, fleet, github):
    blocked_mistyped(fleet, github)
    for dispatch in ("0000aaaa", "0000bbbb"):
        again = mistyped()
        again["dedupe_key"] = again["dedupe_key"].replace("triage", dispatch)
        fleet.add(again, blocked="packet_defect")

    bot.run()

    assert [(row["status"], row["payload"]["kind"]) for row in fleet.live()] == [
        ("queued", "small_fix")
    ]
    assert len(github.comments(REPO, 7)) == 1
    assert bot.run().lines == []


@pytest.mark.parametrize("fault", ["criteria", "attempts", "blocked"])
def test_no_task_is_retired_for_a_fix_that_will_not_be_made(bot, fleet, github, fault):
    task = blocked_mistyped(fleet, github)
    wording = {"acceptance": list(TRIAGE_CRITERIA)} if fault == "criteria" else {}
    fix = fleet.add(packet(**wording), blocked="packet_defect" if fault == "blocked" else None)
    if fault == "attempts":
        fleet.sql("update agent.tasks set attempts = max_attempts where id = %s", fix)
    before = fleet.rows()

    assert (bot.run().actions[task], fleet.rows()) == ("escalate", before)


def test_the_same_number_in_another_repository_is_other_work(bot, fleet, github):
    task = blocked_mistyped(fleet, github)
    github.add_issue("acme/core", 7, labels=QUEUED)
    other = fleet.add(packet(repo="acme/core"))

    ran = bot.run(REPACKET_POLICY__ALLOWED_REPOS='["acme/app", "acme/core"]')

    assert ran.actions == {task: "requeue", other: "keep"}


@on_every_backend
def test_a_fix_that_is_done_already_raises_a_question(bot, fleet, github):
    fix = fleet.add(packet("small_fix"))
    fleet.claim(fix)
    fleet.complete(fix)
    task = blocked_mistyped(fleet, github)

    assert bot.run().actions == {task: "escalate"}


@pytest.mark.parametrize(
    ("author", "action"), [("maintainer", "requeue"), ("passer-by", "escalate")]
)
def test_only_write_access_confirms_a_defect(bot, fleet, github, author, action):
    github.add_issue(REPO, 7, labels=BLOCKED, author="passer-by")
    task = fleet.add(mistyped(evidence=["One user wrote in about it"]), blocked="packet_defect")
    assert bot.run().actions == {task: "escalate"}

    github.add_comment(REPO, 7, "Confirmed: I reproduced this on main.", author=author)

    assert bot.run().actions == {task: action}
    assert len(github.comments(REPO, 7, author=github.login)) == 1


def test_only_the_named_queues_are_reviewed(bot, fleet, github):
    healthy(fleet, github, 8)
    github.add_issue(REPO, 9, labels=QUEUED)
    named = fleet.add(packet(number=9) | {"queue": "nightly"})

    assert bot.run("--queue", "nightly").actions == {named: "keep"}
    assert "is the name right?" in bot.run("--queue", "nihgtly").err
    assert bot("issue", "8", "--queue", "nightly", "--json").lines == []
