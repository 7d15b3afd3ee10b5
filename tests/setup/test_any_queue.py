"""`init` and `doctor` on a database without the fleet's queue."""

import json
import tomllib
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from tests.support.own_tables import Jobs, Tickets
from tests.support.packets import mistyped, packet
from tests.support.postgrest import Postgrest

on_jobs = pytest.mark.parametrize("backend", ["jobs"], indirect=True)


def troubles(bot, settings, **environment):
    """What `doctor` finds wrong with this mapping."""
    table = json.dumps({key: value for key, value in settings.items() if value})
    lines = bot("doctor", "--json", REPACKET_TABLE=table, **environment).lines
    checked = [line for line in lines if line["check"] in ("table", "settings")]
    return [f"{line['status']} {line['detail']}" for line in checked if line["status"] != "ok"]


def test_an_empty_database_is_told_what_to_do_and_gets_a_closed_queue(bot, github, own_database):
    github.repo("acme/app")
    database = own_database(fleet=False, installed=False)
    assert "init --with-queue" in bot("init").err
    assert "init --with-queue" in bot("doctor").out
    # As someone leaves it who exposed the schema first, by Supabase's guide.
    database.sql("""create schema agent; grant usage on schema agent to anon, authenticated;
                    alter default privileges in schema agent grant all on tables to anon""")

    database.sql(bot("init", "--with-queue", "--print").out)

    database.sql("set role service_role")
    task = database.add(packet())
    assert database.claim_next() == task
    for role in ("anon", "authenticated"):
        database.sql(f"reset role; grant usage on schema agent to {role}; set role {role}")
        for attempt in ("select from agent.tasks", "select agent.claim_repo_task('w', 'general')"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                database.sql(attempt)
    database.sql("reset role")
    before = database.snapshot()
    assert bot("init", "--with-queue").code == bot("init").code == bot("doctor").code == 0
    assert database.snapshot() == before


@pytest.mark.parametrize("table", ["tasks", "workers"])
def test_with_queue_refuses_a_schema_that_is_in_use(bot, own_database, table):
    database = own_database(fleet=False, installed=False)
    database.sql(f"create schema agent; create table agent.{table} (id int)")

    ran = bot("init", "--with-queue")

    assert (ran.code, list(Path().iterdir())) == (2, [])
    assert f"agent.{table}" in ran.err
    assert len(database.sql("select 1 from pg_tables where schemaname ~ 'agent|repacket'")) == 1


def test_init_proposes_the_likeliest_table_and_quotes_its_names(bot, github, own_database):
    github.repo("acme/app")
    database = own_database(own=Tickets, installed=False)
    database.sql("create table users (id int primary key, status text, name text)")
    with closing(Tickets(database.url)) as team:
        team.add(mistyped(), blocked="packet_defect")
        team.add(packet())

    ran = bot("init")

    proposal = tomllib.loads(ran.out)["table"]
    assert (ran.code, list(Path().iterdir())) == (2, [])
    needed = ("name", "id", "status", "queued", "kind", "criteria", "issue")
    assert {key: proposal[key] for key in needed} == {key: Tickets.settings[key] for key in needed}
    assert "looks like a table of tasks" in bot("doctor").out
    Path("repacket.toml").write_text(ran.out)
    assert bot("init").code == bot("doctor").code == 0


@on_jobs
@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"name": "public.Jobs"}, "error table.name: there is no table public.Jobs"),
        ({"id": "owner"}, "error table.id: "),
        ({"status": "status"}, 'error table.status: there is no column "status"; the table has id'),
        ({"status": "owner"}, "error table.status: no row has"),
        ({"blocked": "blocked"}, 'error table.blocked: no row has the status "blocked", but some'),
        ({"queued": "Pending"}, "error table.queued: "),
        ({"kind": "owner"}, "error table.kind: no row is triage or a fix"),
        ({"kind": "owner.type"}, 'error table.kind: "owner" is text, so no path'),
        ({"criteria": "spec.criteria"}, 'error table.criteria: "spec.criteria" is empty in all 2'),
        ({"criteria": "spec.budget"}, "error table.criteria: "),
        ({"fix": "small-fix"}, 'error table.fix: no row is "small-fix", but some are'),
        ({"issue": "owner"}, "error table.issue: "),
        ({"repo": None}, "error table.repo: "),
        ({"blocker": "spec.error"}, "warning table.blocker: "),
        ({"blocker": None}, "warning table.blocker: it is not set"),
        ({"clear": ["state"]}, "name the same place"),
        ({"clear": ["worker"]}, 'error table.clear: there is no column "worker"'),
        ({"evidence": "spec"}, "name the same place"),
        ({"critera": "spec.x"}, "table.critera: no such setting"),
    ],
)
def test_doctor_names_the_key_that_is_wrong(bot, fleet, change, told):
    fleet.add(mistyped(), blocked="packet_defect")
    fleet.add(packet())

    first, *rest = troubles(bot, Jobs.settings | change)

    assert told in first
    assert all(line.startswith("skipped") for line in rest)


def test_init_says_what_it_could_not_find_and_refuses_what_could_not_be_written(bot, own_database):
    own_database(fleet=False, installed=False).sql("""
        create table work (
          id serial primary key, state text default 'ready', issue int, acceptance text,
          kind text check (kind in ('spike', 'chore')), flag bool, step int not null default 1,
          loud text generated always as (upper(acceptance)) stored, n int, unique (step, n));
        insert into work (state) values ('backlog'), ('on_hold'), ('on_hold'), ('blocked')""")

    printed = bot("init").out

    found = tomllib.loads(printed)["table"]
    assert (found["queued"], found["blocked"], found["triage"]) == ("ready", "blocked", "spike")
    assert "# default_repo = ?" in printed
    assert 'the table has "spike", "chore"' in printed.partition("# fix = ?")[2]
    for key, value, told in [
        ("id", "n", "table.id: no primary key"),
        ("status", "flag", 'table.status: "flag" is boolean'),
        ("status", "step", 'table.queued: "ready" is not a number'),
        ("criteria", "loud", 'table.criteria: "loud" is generated'),
        ("fix", "bugfix", 'table.fix: "bugfix" is none of the values'),
        ("clear", ["step"], 'table.clear: "step" cannot be null'),
    ]:
        assert told in bot("init", REPACKET_TABLE=json.dumps(found | {key: value})).err


@on_jobs
def test_doctor_warns_of_a_word_for_a_fix_that_no_row_has(bot, fleet):
    fleet.add(mistyped())
    fleet.add(mistyped(8), blocked="packet_defect")

    [warning] = troubles(bot, Jobs.settings)

    assert 'table.fix: it is not set, so repairs write "small_fix"' in warning


@pytest.mark.parametrize("backend", ["tickets"], indirect=True)
def test_doctor_checks_a_mapping_through_supabase(bot, fleet):
    fleet.add(mistyped(), blocked="packet_defect")
    fleet.add(packet())
    assert troubles(bot, Tickets.settings) == []

    [wrong_word] = troubles(bot, Tickets.settings | {"queued": "Todo"})
    assert wrong_word.startswith('error table.queued: "Todo" is none of the values')
    assert "table.blocker" in troubles(bot, Tickets.settings | {"blocker": "meta.x"})[0]

    fleet.add(packet(), link="see the wiki")
    [odd_row] = troubles(bot, Tickets.settings)
    assert odd_row.startswith("warning table.issue: ")


def test_a_changed_mapping_needs_init_and_keeps_the_history(bot, github, own_database):
    database = own_database(own=Jobs)
    github.add_issue("acme/app", 7)
    with closing(Jobs(database.url)) as team:
        task = team.add(mistyped(), blocked="packet_defect")
    bot.run(REPACKET_TABLE=json.dumps(Jobs.settings))
    database.sql(
        "alter table jobs rename last_error to why; create table copy (like jobs including all)"
    )

    def with_mapping(*arguments, **change):
        return bot(*arguments, REPACKET_TABLE=json.dumps(Jobs.settings | change))

    assert "table.blocker: there is no column" in with_mapping("doctor").out
    assert "table.blocker: there is no column" in with_mapping("init").err
    assert "table.blocker: not as when" in with_mapping("run", blocker="why").err
    assert "init --remove" in with_mapping("init", blocker="why", name="copy").err
    assert "no [table]" in bot("init").err
    assert with_mapping("init", blocker="why").code == 0
    assert with_mapping("undo", task, blocker="why").code == 0


def test_doctor_through_supabase_names_the_three_ways(bot, own_database):
    with Postgrest(own_database(fleet=False, installed=False).url) as api:
        ran = bot("doctor", REPACKET_DATABASE_URL=None, SUPABASE_URL=api.url, SUPABASE_KEY=api.key)

    assert all(words in ran.out for words in ("--with-queue", "a table of your own"))
