"""Bad tasks and bad set-ups: one clear message each, and nothing lost."""

import json
import socket

import pytest

from tests.support.bot import Bot
from tests.support.cases import REPO, assert_repaired, blocked_mistyped
from tests.support.fixtures import on_every_backend, on_sql_backends
from tests.support.packets import mistyped, packet
from tests.support.postgres import new_database
from tests.support.postgrest import Postgrest


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def refusal(ran):
    assert (ran.code, ran.out) == (2, "")
    [message] = [line for line in ran.err.splitlines() if line.startswith("repacket: ")]
    return message


@on_sql_backends
@pytest.mark.parametrize(
    "payload", ["{}", "null", '"text"', "[1]", '{"repo": 5, "issue": [], "prs": {"number": "x"}}']
)
def test_a_malformed_packet_stops_no_other_and_is_not_lost(bot, fleet, github, payload):
    [bad] = fleet.sql(
        "insert into agent.tasks (title, payload) values ('', %s) returning *", payload
    )
    task = blocked_mistyped(fleet, github)

    assert bot.run().actions == {bad["id"]: "escalate", task: "requeue"}
    assert fleet.row(bad["id"]) == bad


@on_sql_backends
def test_a_row_nested_too_deep_to_parse_fails_alone(bot, fleet, github):
    deep = '{"a": ' + "[" * 3000 + "]" * 3000 + "}"
    [bad] = fleet.sql("insert into agent.tasks (title, payload) values ('', %s) returning id", deep)
    task = blocked_mistyped(fleet, github)

    ran = bot.run(code=1)

    assert ran.actions == {bad["id"]: "keep", task: "requeue"}
    assert "cannot be parsed" in ran.err


@on_every_backend
def test_an_unknown_issue_fails_its_task_until_it_can_be_read(bot, fleet, github):
    lost = fleet.add(mistyped(99), blocked="packet_defect")
    task = blocked_mistyped(fleet, github)

    ran = bot.run(code=1)

    assert ran.actions == {lost: "keep", task: "requeue"}
    assert "acme/app#99" in ran.err
    before = fleet.snapshot()
    assert bot.run(code=1).actions == {lost: "keep"}
    assert fleet.snapshot() == before

    github.add_issue(REPO, 99)
    assert bot.run().actions == {lost: "requeue"}


def test_text_that_jsonb_refuses_does_not_stop_a_repair(bot, fleet, tmp_path):
    task = fleet.add(packet(problem=""), blocked="packet_defect")
    issue = {"number": 7, "state": "OPEN", "title": "Zero \0 byte", "body": "A \0 here."}
    (tmp_path / "7.json").write_text(json.dumps(issue | {"authorAssociation": "OWNER"}))

    assert bot.run("--issues", tmp_path).actions == {task: "requeue"}


def test_with_no_queue_a_run_is_not_green():
    assert "No queue is set" in refusal(Bot()("run"))
    assert "SUPABASE_KEY" in refusal(Bot()("run", SUPABASE_URL="http://127.0.0.1", SUPABASE_KEY=""))


def test_with_no_way_to_the_issues_a_run_is_not_green(bot):
    assert "GITHUB_TOKEN" in refusal(bot("run", GITHUB_TOKEN=None, PATH=""))


def test_with_no_allowed_repository_a_run_is_not_green(bot):
    assert "allowed_repos" in refusal(bot("run", GITHUB_REPOSITORY=None))


def test_a_wrong_github_token_releases_what_was_claimed(bot, fleet, github):
    task = blocked_mistyped(fleet, github)

    assert "not-the-token" not in refusal(bot("run", GITHUB_TOKEN="not-the-token"))

    bot.run()
    assert_repaired(fleet, github, task)


@pytest.mark.parametrize("backend", ["supabase"], indirect=True)
@pytest.mark.parametrize("key", ["a-wrong-key", Postgrest.anon_key])
def test_a_wrong_supabase_key_is_named_and_not_shown(bot, key):
    message = refusal(bot("run", SUPABASE_KEY=key))

    assert ("SUPABASE_KEY" in message, key in message) == (True, False)


def test_a_wrong_password_is_named_and_not_shown(bot, shared_database):
    url = shared_database.replace("postgres:", "postgres:hunter2")
    message = refusal(bot("run", "--database-url", url))

    assert ("refused the login" in message, "hunter2" in message) == (True, False)


@pytest.mark.parametrize(
    "url",
    [
        *("hunter2", "postgres:/me:hunter2@db", "postgres://[me:hunter2"),
        "postgresql://127.0.0.1:hunter2/x@127.0.0.1/db",
        "postgresql://127.0.0.1:/hunter2@127.0.0.1/db",
        "postgresql://127.0.0.1:hunter2?x@127.0.0.1/db",
    ],
)
def test_a_malformed_database_url_is_not_repeated(bot, url):
    assert "hunter2" not in refusal(bot("run", "--database-url", url))


def test_a_missing_schema_says_how_to_install_it(postgres_server):
    url = new_database(postgres_server, installed=False)

    assert "repacket init" in refusal(Bot()("tasks", "--database-url", url))
    for exposed in (["repacket"], ["public"]):
        with Postgrest(url, exposed) as api:
            ran = Bot()("tasks", SUPABASE_URL=api.url, SUPABASE_KEY=api.key)
        assert "repacket init" in refusal(ran)


def test_an_unreachable_queue_is_named(closed_port):
    by_url = Bot()("tasks", "--database-url", f"postgresql://me@127.0.0.1:{closed_port}/db")
    by_rest = Bot()("tasks", SUPABASE_URL=f"http://127.0.0.1:{closed_port}", SUPABASE_KEY="key")

    assert "cannot be reached" in refusal(by_url)
    assert "cannot be reached" in refusal(by_rest)


@pytest.mark.parametrize("backend", ["supabase"], indirect=True)
def test_a_url_that_is_not_supabase_is_named(bot, backend):
    assert "SUPABASE_URL" in refusal(bot("run", SUPABASE_URL=f"{backend.server.url}/rest/v1"))
    assert "SUPABASE_URL" in refusal(bot("run", SUPABASE_URL="project.supabase.co"))


def test_a_wrong_store_or_checkout_stops_the_run_before_any_claim(bot, fleet, github, tmp_path):
    blocked_mistyped(fleet, github)
    before = fleet.snapshot()

    assert "nowhere.db" in refusal(bot("run", "--store", "nowhere.db"))
    assert "~nobody-here" in refusal(bot("run", "--store", "~nobody-here/store.db"))
    assert str(tmp_path) in refusal(bot("run", "--checkout", tmp_path))
    assert fleet.snapshot() == before


@on_sql_backends
def test_a_dry_run_knows_which_name_the_queue_refuses(bot, fleet, github):
    github.add_issue("acme/old", 7)
    fleet.add(mistyped(repo="acme/old"), blocked="packet_defect")
    github.rename("acme/old", REPO)
    fleet.sql("insert into agent.fleet_repos values (%s)", REPO)
    bot.environment["REPACKET_POLICY__RENAMED_REPOS"] = '{"acme/old": "acme/app"}'
    before = fleet.snapshot()

    [line] = bot.run("--dry-run").lines

    assert (line["repaired"]["payload"]["repo"], fleet.snapshot()) == (REPO, before)
    assert bot.run().lines[0]["successor"] == 2  # the question to the queue used up no id
