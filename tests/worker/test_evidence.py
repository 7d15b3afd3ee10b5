"""Code and store evidence, on its way into the packet and the comment."""

import json
import sqlite3
from contextlib import closing

import pytest

from repacket.demo.scene import make_store
from tests.support.cases import REPO, assert_repaired, blocked_mistyped, healthy
from tests.support.fixtures import on_every_backend
from tests.support.git_repo import GitRepo
from tests.support.packets import mistyped

SESSION = "ses_e5e4c6d3d7dffegQw6FgFK7K2u"
STALL = {
    "title": "Agent session stalls on empty completions",
    "body": "The agent stops making progress and the model keeps returning empty completions, "
    f"with no error. Session {SESSION}. See src/loop.py:2-3.",
}
SOURCE = "def step(reply):\n    if reply.failure:\n        fail_over(reply)\n    return reply\n"


@pytest.fixture
def store(tmp_path):
    make_store(tmp_path / "private-name.db")
    return tmp_path / "private-name.db"


@pytest.fixture
def code(tmp_path):
    repo = GitRepo(tmp_path / "server" / REPO)
    repo.head = repo.commit({"src/loop.py": SOURCE}, date="2020-01-01T00:00:00+00:00")
    return repo


def comment(github):
    [ours] = github.comments(REPO, 7, author=github.login)
    return ours.body


@on_every_backend
def test_a_stall_gets_both_in_its_packet_and_its_comment(bot, fleet, github, code, store):
    task = blocked_mistyped(fleet, github, issue=STALL)

    bot.run("--checkout", code.path, "--store", store, GITHUB_SERVER_URL="https://git.example")

    evidence = assert_repaired(fleet, github, task)["payload"]["evidence"]
    for text in ("\n".join(evidence), comment(github)):
        assert ("src/loop.py:2-3" in text, "empty_completion_loop" in text) == (True, True)
        assert ("private-name" in text, str(code.path) in text) == (False, False)
    assert f"https://git.example/acme/app/blob/{code.head}/src/loop.py#L2-L3" in comment(github)
    assert "keep-alive" in comment(github)
    assert len(comment(github).partition("<details>")[0]) < 1000


@pytest.mark.parametrize("named", [SESSION, "unknown"])
def test_a_dated_stall_is_set_beside_the_other_sessions_of_its_time(
    bot, fleet, github, store, named
):
    with closing(sqlite3.connect(store)) as database, database:
        database.execute(
            """insert into route_attempt
               select null, time_started, time_ended, 'ses_another', assistant_message_id, route_id,
                      provider_id, 'other-model', outcome, 1, 9000, 700
                 from route_attempt where assistant_message_id is not null"""
        )
    body = STALL["body"].replace(SESSION, named) + " It ran 2026-11-07T00:45Z to 01:45Z."
    healthy(fleet, github, 7, "triage", issue=STALL | {"body": body})

    bot.run("--store", store)

    assert ("other-model" in comment(github), SESSION in comment(github)) == (True, True)
    assert ("time window only" in comment(github)) == (named != SESSION)


def test_with_no_checkout_the_repository_is_cloned(bot, fleet, github, code):
    blocked_mistyped(fleet, github, issue=STALL)

    bot.run(REPACKET_CLONE=None, GITHUB_SERVER_URL=code.path.parents[1].as_uri())

    assert code.head in comment(github)


@pytest.mark.parametrize("asked", [None, "true"])
def test_a_rehearsal_clones_only_if_it_is_asked_to(bot, fleet, github, code, tmp_path, asked):
    blocked_mistyped(fleet, github)
    issue_file = tmp_path / "7.json"
    issue_file.write_text(json.dumps(STALL))
    server = code.path.parents[1].as_uri()

    ran = bot.run(
        "--issues", tmp_path, REPACKET_CLONE=asked, GITHUB_SERVER_URL=server, REPACKET_HOME="home"
    )

    assert (tmp_path / "home/clones").exists() == bool(asked)
    assert (code.head in issue_file.read_text()) == bool(asked)
    assert ("REPACKET_CLONE=true" in ran.err) == (not asked)


def test_a_clone_that_fails_does_not_stop_the_repair(bot, fleet, github):
    task = blocked_mistyped(fleet, github, issue=STALL)

    assert "No code of acme/app was read" in bot.run(REPACKET_CLONE=None).err
    assert_repaired(fleet, github, task)


def test_another_repositorys_code_is_never_posted(bot, fleet, github, code):
    code.git("remote", "add", "origin", "https://git.example/acme/private.git")
    blocked_mistyped(fleet, github, issue=STALL)

    assert "not a clone of it" in bot.run("--checkout", code.path).err
    assert "fail_over" not in comment(github) + json.dumps(fleet.live()[0]["payload"])


@on_every_backend
def test_a_laptops_evidence_outlasts_runs_without_its_store(bot, fleet, github, store):
    task = healthy(fleet, github, 7, "triage", issue=STALL)
    bot.run()
    assert f"--session {SESSION} --json" in comment(github)

    assert bot("issue", "7", "--store", store).code == 0
    attached = comment(github)
    assert ("empty_completion_loop" in attached, "--session" in attached) == (True, False)

    github.add_comment(REPO, 7, "It happened again.")
    assert bot.run().actions == {task: "keep"}
    assert comment(github) == attached


def test_a_later_repair_carries_the_evidence_that_was_kept(bot, fleet, github, store):
    github.add_issue(REPO, 7, **STALL)
    bot("issue", "7", "--store", store)
    fleet.add(mistyped(), blocked="packet_defect")

    bot.run()

    assert "empty_completion_loop" in "".join(fleet.live()[0]["payload"]["evidence"])


def test_a_laptop_under_another_account_edits_the_same_comment(bot, fleet, github, store):
    healthy(fleet, github, 7, "triage", issue=STALL)
    bot.run()

    laptop = github.add_token("maintainer", edits_others=True)
    assert bot("issue", "7", "--store", store, GITHUB_TOKEN=laptop).code == 0

    [only] = github.comments(REPO, 7)
    assert "empty_completion_loop" in only.body
    assert bot.run().lines == []


def test_pasted_output_is_read_and_marked_as_the_reporters(bot, fleet, github, store):
    healthy(fleet, github, 7, "triage", issue=STALL)
    bot.run()
    pasted = bot("stall", store, "--session", SESSION, "--json").out
    github.add_comment(REPO, 7, f"Here it is:\n\n```\n{pasted}```", author="reporter")

    bot.run()

    assert "From the reporter" in comment(github)
    assert ("empty_completion_loop" in comment(github), "--session" in comment(github)) == (
        True,
        False,
    )


def test_a_store_without_the_session_is_not_called_healthy(bot, fleet, github, store):
    other = STALL | {"body": STALL["body"].replace(SESSION, SESSION[:-3] + "abc")}
    healthy(fleet, github, 7, "triage", issue=other)

    bot.run("--store", store)

    assert ("were not found" in comment(github), SESSION in comment(github)) == (True, False)


def test_a_store_that_cannot_be_read_fails_the_run_but_not_the_repair(bot, fleet, github, tmp_path):
    (tmp_path / "broken.db").write_text("This is no database.")
    task = blocked_mistyped(fleet, github, issue=STALL)

    assert "broken.db" in bot.run("--store", tmp_path / "broken.db", code=1).err
    assert_repaired(fleet, github, task)

    (tmp_path / "broken.db").unlink()
    make_store(tmp_path / "broken.db")
    bot.run("--store", tmp_path / "broken.db")
    assert "empty_completion_loop" in comment(github)


def test_an_ordinary_healthy_issue_gets_no_comment(bot, fleet, github, code, store):
    healthy(fleet, github, 7, issue={"title": "Typo", "body": "See src/loop.py:2."})

    bot.run("--checkout", code.path, "--store", store)

    assert github.writes == []


def test_a_rule_that_fires_only_on_evidence_trips_the_brake_too(bot, fleet, github, code):
    for number in range(1, 5):
        healthy(fleet, github, number, issue=STALL, evidence=[f"src/loop.py:2-3 at {code.head}"])
    code.commit({"src/loop.py": None, "README": "Moved out.\n"})

    ran = bot.run("--checkout", code.path, code=1, REPACKET_BRAKE__MIN_TASKS="3")

    assert "stale_evidence: it fired on 4 of 4" in ran.err
    assert ({line["outcome"] for line in ran.lines}, github.writes) == ({"held"}, [])
    assert set(bot.run("--checkout", code.path).actions.values()) == {"escalate"}
