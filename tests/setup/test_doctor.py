import json
import os
from pathlib import Path

import pytest

from tests.support.cases import REPO, blocked_mistyped
from tests.support.fixtures import on_every_backend
from tests.support.git_repo import GitRepo
from tests.support.github import GitHubDouble
from tests.support.packets import packet

CHECKS = {
    *("settings", "queue", "schema", "access", "contract", "activity", "outbox"),
    *("repositories", "token", "labels", "checkout", "stores", "model", "reader"),
}


@pytest.fixture
def doctor(bot, fleet, github):
    """Run it on a sound set-up. Returns the warnings and errors, by check."""
    blocked_mistyped(fleet, github)

    def run(*arguments, **environment):
        ran = bot("doctor", "--json", *arguments, **{"REPACKET_CLONE": "1"} | environment)
        troubles = [line for line in ran.lines if line["status"] in ("warning", "error")]
        assert {line["check"] for line in ran.lines} == CHECKS
        assert all(line["remedy"] for line in troubles)
        assert ran.code == (2 if any(line["status"] == "error" for line in troubles) else 0)
        return {line["check"]: "{status}: {detail} {remedy}".format(**line) for line in troubles}

    return run


def only(found, check, status):
    assert list(found) == [check]
    assert found[check].startswith(status)
    return found[check]


@on_every_backend
def test_a_sound_set_up_passes_and_nothing_is_written(doctor, fleet, github):
    before = fleet.snapshot()

    assert doctor() == {}

    assert (fleet.snapshot(), github.writes, list(Path().iterdir())) == (before, [], [])
    assert list(Path(os.environ["REPACKET_HOME"]).iterdir()) == []


def test_each_check_runs_whatever_the_others_find(doctor):
    found = doctor(
        *("--checkout", ".", "--store", "absent.db"), REPACKET_DATABASE_URL=None, GITHUB_TOKEN="no"
    )

    assert list(found) == ["queue", "token", "checkout", "stores"]
    assert "SUPABASE_URL" in found["queue"]
    assert "rejected the token" in found["token"]
    assert "absent.db" in found["stores"]


def test_the_plain_form_gives_the_remedy_and_no_password(bot, github, tmp_path):
    url = f"postgresql://bot:hunter2@/queue?host={tmp_path}"

    ran = bot("doctor", "--database-url", url)

    assert ran.code == 2
    assert "error    queue" in ran.out
    assert "Check the address" in ran.out
    assert not any(text in ran.out for text in ("hunter2", github.token, "\x1b"))


def test_a_wrong_setting_is_named(doctor):
    Path("repacket.toml").write_text("max_repair = 3")

    assert "max_repair" in only(doctor(), "settings", "error")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("drop schema repacket cascade", "repacket init"),
        ("update repacket.migrations set version = version - 1000", "run `repacket init`"),
        ("insert into repacket.migrations values (999)", "upgrade repacket"),
    ],
)
def test_a_schema_that_is_absent_old_or_new(doctor, own_database, change, words):
    own_database().sql(change)

    assert words in only(doctor(), "schema", "error")


@pytest.mark.parametrize("backend", ["supabase"], indirect=True)
def test_supabases_usual_mistakes(doctor, backend):
    assert "service role" in only(doctor(SUPABASE_KEY="anon-key"), "queue", "error")

    backend.server.exposed = ("public",)
    assert "exposed schemas" in only(doctor(), "schema", "error")


def test_a_missing_part_of_the_contract(doctor):
    found = doctor(REPACKET_ENQUEUE_FUNCTION="enqueue_other")

    assert "`enqueue_function`" in only(found, "contract", "error")


def test_a_queue_that_looks_abandoned(doctor, fleet):
    fleet.sql("update agent.tasks set claimed_at = now() - interval '6 days'")
    assert doctor() == {}

    fleet.sql("update agent.tasks set claimed_at = now() - interval '40 days'")
    assert "40 days" in only(doctor(), "activity", "warning")

    fleet.reset()
    fleet.add(packet())
    assert "abandoned" in only(doctor(), "activity", "warning")


def test_a_misspelt_queue(doctor):
    assert "genral" in only(
        doctor("--queue", "general", "--queue", "genral"), "activity", "warning"
    )


def test_a_delivery_that_was_set_aside(doctor, bot, github):
    github.lock(REPO, 7)
    github.fail("FORBIDDEN", on="write")
    bot("run")

    assert "repacket issue acme/app#7" in only(doctor(), "outbox", "warning")


def test_an_embedded_queue_is_not_created(doctor):
    assert "init --embedded" in only(doctor("--embedded"), "queue", "warning")
    assert list(Path(os.environ["REPACKET_HOME"]).iterdir()) == []


def test_no_allowed_repository(doctor):
    assert "allowed_repos" in only(doctor(GITHUB_REPOSITORY=None), "repositories", "error")


def test_tokens(doctor, github):
    github.grant(REPO, "someone", "write")
    classic, narrow = (github.add_token("someone", scopes=scopes) for scopes in ("repo", "gist"))

    assert doctor(GITHUB_TOKEN=classic) == {}
    assert "`repo` scope" in only(doctor(GITHUB_TOKEN=narrow), "token", "error")
    assert "GITHUB_TOKEN" in only(doctor(GITHUB_TOKEN=None), "token", "error")
    assert "cannot see" in only(doctor(GITHUB_REPOSITORY="acme/absent"), "token", "error")


def test_an_apps_token_on_github_enterprise(doctor):
    with GitHubDouble(login="triage[bot]", enterprise=True) as server:
        server.add_repo(REPO)

        assert doctor(GITHUB_API_URL=server.url, GITHUB_TOKEN=server.token) == {}
        assert [request.path for request in server.log] == ["/api/graphql"]


def test_a_renamed_repository(doctor, github):
    github.rename(REPO, "acme/new")

    assert '"acme/app" = "acme/new"' in only(doctor(), "token", "error")


def test_a_missing_label(doctor, github):
    github.delete_label(REPO, "queue/queued")

    assert "gh label create queue/queued" in only(doctor(), "labels", "warning")


def test_checkouts(doctor, tmp_path):
    repo = GitRepo(tmp_path / "app")
    assert "no commit" in only(doctor("--checkout", repo.path), "checkout", "error")

    repo.commit({"a": "1"})
    repo.commit({"a": "2"})
    assert doctor("--checkout", repo.path) == {}

    repo.git("clone", "--depth=1", repo.path.as_uri(), "../shallow")
    assert "--unshallow" in only(doctor("--checkout", "shallow"), "checkout", "warning")

    repo.git("remote", "add", "origin", "https://github.com/other/app")
    assert "other/app" in only(doctor("--checkout", repo.path), "checkout", "warning")


def test_clones_that_cannot_be_made(doctor, tmp_path):
    (tmp_path / "file").touch()

    assert "cloning is off" in only(doctor(REPACKET_CLONE="0"), "checkout", "warning")
    assert "REPACKET_HOME" in only(doctor(REPACKET_HOME="file/home"), "checkout", "error")


def test_stores(doctor, tmp_path):
    good = tmp_path / "export.json"
    good.write_text(json.dumps({"info": {"id": "ses_1"}, "messages": []}))
    (tmp_path / "notes.txt").write_text("Not a store.")
    (tmp_path / "empty").mkdir()

    assert doctor("--store", good) == {}
    for store in ("notes.txt", "empty"):
        assert store in only(doctor("--store", store, "--store", good), "stores", "error")
