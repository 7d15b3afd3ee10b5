import json
import os

import pytest

from tests.support.cases import BLOCKED, REPO, assert_repaired, blocked_mistyped, healthy
from tests.support.fixtures import on_every_backend
from tests.support.git_repo import GitRepo
from tests.support.packets import mistyped

AT_HOME = {"GITHUB_REPOSITORY": None, "GITHUB_SERVER_URL": None}


@pytest.mark.parametrize(
    "name",
    [
        ["acme/app#7"],
        ["ACME/App#7"],
        ["7", "--repo", REPO],
        ["#7", "-R", REPO],
        ["https://github.com/acme/app/issues/7#issuecomment-12"],
    ],
)
def test_an_issue_may_be_named_in_any_usual_way(bot, fleet, github, name):
    task = blocked_mistyped(fleet, github)

    assert bot("issue", *name, **AT_HOME).code == 0
    assert_repaired(fleet, github, task)


def test_the_repository_comes_from_the_remote_and_the_token_from_gh(bot, fleet, github, tmp_path):
    task = blocked_mistyped(fleet, github)
    GitRepo(tmp_path).git("remote", "add", "origin", "git@github.com:acme/app.git")
    gh = tmp_path / "gh"
    gh.write_text(
        f'#!/bin/sh\n[ "$*" = "auth token --hostname github.com" ] && echo {github.token}'
    )
    gh.chmod(0o755)

    ran = bot("issue", "7", **AT_HOME, GITHUB_TOKEN=None, PATH=f"{tmp_path}:{os.environ['PATH']}")

    assert ran.code == 0, ran.err
    assert_repaired(fleet, github, task)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("seven", "names no issue"),
        ("7", "Which repository"),
        ("acme/app#404", "acme/app#404"),
        ("https://elsewhere.example/acme/app/issues/7", "elsewhere.example"),
    ],
)
def test_a_name_that_leads_nowhere_is_refused(bot, github, name, words):
    github.add_issue(REPO, 7)
    ran = bot("issue", name, **AT_HOME)

    assert (ran.code, words in ran.err) == (2, True)


def test_in_an_action_a_name_allows_no_other_repository(bot, github):
    ran = bot("issue", "other/app#7")

    assert (ran.code, "allowed_repos" in ran.err, github.log) == (2, True, [])


def test_the_verdict_is_explained_even_when_nothing_is_new(bot, fleet, github):
    task = healthy(fleet, github, 7)
    bot.run()

    ran = bot("issue", "7")

    assert (f"task {task}" in ran.out, "sound" in ran.out, github.writes) == (True, True, [])


def test_a_claimed_task_is_explained_and_left_alone(bot, fleet, github):
    github.add_issue(REPO, 7, labels=BLOCKED)
    task = fleet.add(mistyped())
    fleet.claim(task)

    [line] = bot("issue", "7", "--json").lines

    assert (line["task"], line["action"], github.writes) == (task, "keep", [])
    assert "worker holds" in line["reason"]


def test_an_issue_with_no_task_is_explained(bot, fleet, github):
    github.add_issue(REPO, 7, labels=["queue/queued"])

    [line] = bot("issue", "7", "--json").lines

    assert (line["task"], line["action"], "--enqueue" in line["reason"]) == (None, "keep", True)
    assert (fleet.rows(), github.writes) == ([], [])


@on_every_backend
def test_enqueue_files_one_sound_packet(bot, fleet, github):
    github.add_issue(REPO, 7, title="Imports crash", body="The importer crashes on an empty file.")
    assert bot("issue", "7", "--enqueue", "--dry-run").code == 0
    assert (fleet.rows(), github.writes) == ([], [])

    [line] = bot("issue", "7", "--enqueue", "--json").lines
    bot("issue", "7", "--enqueue")

    assert [row["id"] for row in fleet.rows()] == [line["successor"]]
    assert github.labels(REPO, 7) == {"queue/queued"}
    assert bot("check", "-", stdin=json.dumps(line["repaired"])).code == 0


def test_enqueue_respects_a_hard_stop(bot, fleet, github):
    github.add_issue(REPO, 7, labels=["held"])

    assert "hard stop" in bot("issue", "7", "--enqueue").out
    assert (fleet.rows(), github.writes) == ([], [])
