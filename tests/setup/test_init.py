import re
import tomllib
from pathlib import Path

import psycopg
import pytest

from repacket.settings import load_settings
from repacket.setup.files import PLACEHOLDER, action_of
from tests.support.bot import Bot
from tests.support.cases import assert_repaired, blocked_mistyped
from tests.support.git_repo import GitRepo
from tests.support.postgrest import Postgrest

COMMIT = "1234567890" * 4
WORKFLOWS = [
    f".github/workflows/repacket-{name}.yml"
    for name in ("comment", "dispatch", "issue", "schedule")
]

# What Supabase's guide to exposing a schema has its readers run.
GRANT_EVERYTHING = """
grant usage on schema repacket to anon, authenticated, service_role;
grant all on all tables in schema repacket to anon, authenticated, service_role;
grant all on all routines in schema repacket to anon, authenticated, service_role;
grant all on all sequences in schema repacket to anon, authenticated, service_role;
alter default privileges in schema repacket grant all on tables to anon, authenticated;
alter default privileges in schema repacket grant all on routines to anon, authenticated;
alter default privileges in schema repacket grant all on sequences to anon, authenticated;
"""


@pytest.fixture
def alone(tmp_path, monkeypatch):
    """The command line with nothing set."""
    monkeypatch.chdir(tmp_path)
    return Bot()


def written():
    return sorted(str(path) for path in Path().rglob("*") if path.is_file())


def test_it_takes_a_bare_queue_to_a_first_repair(bot, github, own_database):
    fleet = own_database(installed=False)
    task = blocked_mistyped(fleet, github)
    assert "repacket init" in bot.run(code=2).err

    assert bot("init").code == 0

    assert written() == [*WORKFLOWS, "repacket.toml"]
    assert fleet.sql("select 1 from pg_trigger where tgname like 'repacket%'") == []
    assert bot("doctor").code == 0
    bot.run()
    assert_repaired(fleet, github, task)


def test_again_it_keeps_all_data_and_overwrites_no_file(bot, fleet, github):
    blocked_mistyped(fleet, github)
    bot.run()
    bot("init")
    Path("repacket.toml").write_text("max_repairs = 5")
    Path(WORKFLOWS[0]).unlink()
    Path(WORKFLOWS[1]).unlink()
    Path(WORKFLOWS[1]).symlink_to("elsewhere")
    before = fleet.snapshot()

    ran = bot("init")

    assert (ran.code, fleet.snapshot()) == (0, before)
    assert re.findall(r"Wrote (.*)\.", ran.out) == [WORKFLOWS[0]]
    assert Path("repacket.toml").read_text() == "max_repairs = 5"
    assert not Path(WORKFLOWS[1]).exists()


def test_print_gives_a_migration_that_works_and_does_nothing_else(bot, github, own_database):
    fleet = own_database(installed=False)

    ran = bot("init", "--print", "--notify")

    assert (ran.code, ran.err, written()) == (0, "", [])
    assert fleet.sql("select 1 from pg_namespace where nspname = 'repacket'") == []
    fleet.sql(ran.out)
    task = blocked_mistyped(fleet, github)
    bot.run()
    assert_repaired(fleet, github, task)


@pytest.mark.parametrize("recipe", [False, True])
def test_public_roles_can_use_nothing_of_ours(bot, own_database, recipe):
    fleet = own_database(installed=recipe)
    if recipe:
        fleet.sql(GRANT_EVERYTHING)
        assert bot("doctor").code == 2

    assert bot("init", "--notify", "--only", "schema").code == 0

    for role in ("anon", "authenticated"):
        functions = fleet.sql(
            "select has_function_privilege(%s, oid, 'execute') as open from pg_proc"
            " where pronamespace = 'repacket'::regnamespace",
            role,
        )
        assert {function["open"] for function in functions} == {False}
        fleet.sql(f"set role {role}")
        for attempt in ("select repacket.tidy('{}')", "select from repacket.history"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                fleet.sql(attempt)
        fleet.sql("reset role")
    with Postgrest(fleet.url) as api:
        rest = {"REPACKET_DATABASE_URL": None, "SUPABASE_URL": api.url}
        assert "service role" in bot.run(code=2, SUPABASE_KEY=api.anon_key, **rest).err
        bot.run(SUPABASE_KEY=api.key, **rest)


def test_a_rest_key_cannot_install_but_can_confirm(bot, own_database):
    fleet = own_database(installed=False)
    with Postgrest(fleet.url) as api:
        rest = {"REPACKET_DATABASE_URL": None, "SUPABASE_URL": api.url, "SUPABASE_KEY": api.key}

        refused = bot("init", **rest)

        assert (refused.code, written()) == (2, [])
        assert "--database-url" in refused.err
        assert "init --print" in refused.err
        fleet.sql(bot("init", "--print").out)
        assert bot("init", "--notify", **rest).code == 2
        assert "already installed" in bot("init", **rest).out
        assert len(written()) == 5


def test_a_database_without_the_queue_is_left_as_it_was(bot, own_database):
    fleet = own_database(fleet=False, installed=False)

    ran = bot("init")

    assert (ran.code, written()) == (2, [])
    assert "no table agent.tasks" in ran.err
    assert fleet.sql("select 1 from pg_namespace where nspname = 'repacket'") == []


@pytest.mark.parametrize("backend", ["embedded"], indirect=True)
def test_the_embedded_queue_is_not_written_into_the_settings(bot):
    """An Action that read such a file would pass on an empty queue."""
    assert bot("init", "--embedded").code == 0

    assert not load_settings().embedded


def test_a_broker_needs_no_schema(alone, github):
    assert "no schema" in alone("init", "--broker-url", github.url).out
    assert (len(written()), github.log) == (5, [])
    assert alone("init", "--broker-url", github.url, "--notify").code == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "--database-url"),
        (["--only", "files", "--print"], "--only files"),
        (["--only", "files", "--action", "acme/repacket"], "OWNER/REPO@COMMIT"),
        (["--only", "files", "--action", "acme/repacket@v1\nrun: x"], "OWNER/REPO@COMMIT"),
        (["--print", "--dispatch", "acme/app'"], "--dispatch"),
        (["--print", "--dispatch", "acme/app", "--dispatch-for", "a/b'"], "--dispatch-for"),
        (["--remove"], "--database-url"),
        (["--remove", "--notify"], "--remove"),
        (["--print", "--dispatch", "acme/.."], "--dispatch"),
    ],
)
def test_a_mistake_writes_nothing(alone, arguments, words):
    ran = alone("init", *arguments)

    assert (ran.code, ran.out, written()) == (2, "", [])
    assert words in ran.err


def test_a_file_in_the_folders_place_is_named(alone):
    Path(".github").touch()

    ran = alone("init", "--only", "files")

    assert ran.code == 2
    assert "Cannot write .github/workflows" in ran.err


def test_the_files_name_the_repository_and_the_action(alone, tmp_path):
    GitRepo(tmp_path).git("remote", "add", "origin", "git@github.com:acme/app.git")

    ran = alone("init", "--only", "files", "--action", f"acme/repacket@{COMMIT}")

    assert (ran.code, ran.err) == (0, "")
    assert load_settings().policy.allowed_repos == ("acme/app",)
    for text in (Path(name).read_text() for name in WORKFLOWS):
        assert f"- uses: acme/repacket/workflows@{COMMIT}\n" in text
        assert "Fill in" not in text


def test_what_is_left_to_do_is_said(alone):
    ran = alone("init", "--only", "files")

    assert PLACEHOLDER in Path(WORKFLOWS[0]).read_text()
    assert "--action was not given" in ran.err
    assert "not the top of a repository" in ran.err


def test_the_settings_in_comments_are_the_real_defaults(alone):
    defaults = load_settings()
    alone("init", "--only", "files")
    file = Path("repacket.toml")

    file.write_text(re.sub(r"(?m)^# (?=\w+ = )(?!allowed_repos)", "", file.read_text()))

    assert tomllib.loads(file.read_text())["policy"]["hard_stops"]
    assert load_settings() == defaults


@pytest.mark.parametrize(
    ("url", "commit", "found"),
    [
        ("https://github.com/acme/repacket.git", COMMIT, True),
        ("ssh://git@github.com/acme/repacket", COMMIT, True),
        ("https://example.com/acme/repacket", COMMIT, False),
        ("file:///src/repacket", None, False),
    ],
)
def test_a_copy_installed_from_github_knows_its_own_action(url, commit, found):
    origin = {"url": url} | ({"vcs_info": {"vcs": "git", "commit_id": commit}} if commit else {})

    assert action_of(origin) == (f"acme/repacket/workflows@{COMMIT}" if found else None)
