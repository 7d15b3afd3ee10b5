"""A team's own table, from the command line. test_queue.py has what it shares with the fleet's."""

import json
from contextlib import closing
from pathlib import Path

import pytest

from repacket.serve.webhook import named_task
from tests.queue.reviews import commit, reviewed
from tests.serve.harness import looping
from tests.support.cases import BLOCKED, QUEUED, REPO
from tests.support.fixtures import on_own_tables
from tests.support.git_repo import GitRepo
from tests.support.own_tables import ASKS_FOR_A_FIX, Jobs, Tickets
from tests.support.packets import FIX_CRITERIA, TRIAGE_CRITERIA, mistyped, packet
from tests.support.postgres import PostgresFleet, new_database
from tests.support.postgrest import Postgrest

on_jobs = pytest.mark.parametrize("backend", ["jobs"], indirect=True)
on_tickets = pytest.mark.parametrize("backend", ["tickets"], indirect=True)

WAITS = "Waiting for a maintainer to approve the schema change."
CONFIRMED = {"status/confirmed"}
CRITERIA = "## Acceptance criteria\n" + "\n".join(f"- {line}" for line in FIX_CRITERIA)


def stuck(team, github, number=7, labels=CONFIRMED, **columns):
    github.add_issue(REPO, number, labels=labels)
    return team.add(mistyped(number), blocked="packet_defect", **columns)


def asked(team, github, number=7):
    return stuck(team, github, number, labels={"needs-repro"})


def kind_of(team, task):
    row = team.stored(task)
    return row["t"] if "t" in row else row["spec"]["type"]


def changed(before, after):
    return {name for name in before if before[name] != after[name]}


def remapped(bot, postgres_server, own=Jobs, **settings):
    """A table of its own, under a mapping with these keys changed or, by None, left out."""
    settings = {key: value for key, value in (own.settings | settings).items() if value}
    team = type("Team", (own,), {"settings": settings})
    url = new_database(postgres_server, own=team)
    bot.environment |= {"REPACKET_DATABASE_URL": url, "REPACKET_TABLE": json.dumps(settings)}
    return closing(team(url))


@on_own_tables
def test_a_repair_is_made_in_place_and_an_undo_turns_it_back(bot, fleet, github):
    task = stuck(fleet, github, labels=CONFIRMED | BLOCKED)
    github.add_issue(REPO, 8)
    sound = fleet.add(packet(number=8))
    before, untouched = fleet.stored(task), fleet.stored(sound)

    repair, kept = bot.run().lines

    assert (repair["task"], repair["action"], repair["successor"]) == (task, "requeue", task)
    assert (kept["action"], kept["defects"], fleet.stored(sound)) == ("keep", [], untouched)
    assert (fleet.row(task)["status"], kind_of(fleet, task)) == ("queued", kind_of(fleet, sound))
    after = fleet.stored(task)
    if isinstance(fleet, Jobs):
        assert changed(before, after) == {"state", "spec", "notes"}
        assert changed(before["spec"], after["spec"]) == {"type"}
        assert after["spec"].keys() == before["spec"].keys()
        assert after["notes"][0].startswith("Read the issue's whole thread")
    else:
        assert changed(before, after) == {"order", "t", "brief"}
    assert (github.labels(REPO, 7), github.labels(REPO, 8)) == (CONFIRMED | QUEUED, set())
    [comment] = github.comments(REPO, 7, author=github.login)
    assert comment.body.startswith(f"<!-- agent-note:v1 state=queued task={task} -->")
    assert bot.run().lines == []
    assert [one["task"] for one in bot("report", "--json").lines[0]["repaired"]] == [task]

    [undone] = bot("undo", str(task).upper(), "--json").lines

    assert undone == {"task": task, "status": "blocked", "successor": task}
    assert fleet.stored(task) == before
    assert "requeue" not in bot.run().actions.values()


@on_own_tables
def test_a_question_is_answered_by_command_or_by_reply(bot, fleet, github):
    first, second, third = (asked(fleet, github, number) for number in (7, 8, 9))
    assert set(bot.run().actions.values()) == {"escalate"}
    assert [line["task"] for line in bot("questions", "--json").lines] == [first, second, third]

    assert bot("answer", first, "--as", "implementation").code == 0
    assert bot("answer", third, "--retire").code == 0
    github.add_comment(REPO, 8, f"/repacket fix {second}", author="maintainer")
    bot.run()

    assert [row["status"] for row in fleet.rows()] == ["queued", "queued", "cancelled"]
    assert kind_of(fleet, first) == kind_of(fleet, second) != kind_of(fleet, third)
    assert bot("undo", third).code == 0
    assert fleet.row(third)["status"] == "blocked"


@on_tickets
def test_only_an_answer_retypes_a_row_of_another_kind(bot, fleet, github):
    task = stuck(fleet, github, t="docs")
    assert bot.run().actions == {task: "escalate"}

    assert bot("answer", task, "--as", "implementation").code == 0

    assert (fleet.row(task)["status"], kind_of(fleet, task)) == ("queued", "implement")


@on_own_tables
def test_an_id_of_the_other_type_names_no_task(bot, fleet, github):
    other = "00000000-0000-4000-8000-000000000001" if isinstance(fleet, Jobs) else 12
    fleet.add(packet(), blocked=f"Waiting for task {other}.")

    assert "no task" in bot("undo", other).err
    assert "no such task" in bot("answer", other, "--leave").err
    assert bot("report").code == 0


@on_own_tables
def test_a_field_that_is_set_keeps_its_form(bot, fleet, github):
    task = asked(fleet, github)
    github.add_issue(REPO, 70)
    before, criteria = fleet.stored(task), json.dumps(TRIAGE_CRITERIA)

    for wrong in ("risk.level=low", "issue.number=soon", "acceptance=[1]"):
        assert bot("answer", task, "--set", wrong).code == 1
    assert fleet.stored(task) == before
    ran = bot("answer", task, "--set", f"acceptance={criteria}", "--set", "issue.number=70")

    after = fleet.stored(task)
    assert ran.code == 0, ran.err
    if isinstance(fleet, Jobs):
        assert (after["spec"]["acceptance"], after["spec"]["issue"]) == (list(TRIAGE_CRITERIA), 70)
    else:
        assert after['Done "when"'] == "\n".join(f"- {line}" for line in TRIAGE_CRITERIA)
        assert after["link"] == f"https://github.com/{REPO}/issues/70"


@on_own_tables
def test_a_row_that_is_blocked_for_something_else_is_left_in_silence(bot, fleet, github):
    github.add_issue(REPO, 7)
    task = fleet.add(packet(), blocked="dependency")
    before = fleet.rows()

    assert bot.run().actions == {task: "keep"}
    assert (fleet.rows(), github.writes) == (before, [])


@on_tickets
@pytest.mark.parametrize("reason", [WAITS, {"error": {"message": WAITS}}, {"waits_for": [12]}])
def test_a_mistyped_row_that_waits_for_something_else_is_only_asked_about(
    bot, fleet, github, reason
):
    task = stuck(fleet, github, meta={"why $json$": reason})
    before = fleet.stored(task)
    standing = {"REPACKET_POLICY__ANSWERS": '{"unexplained_block": "fix"}'}

    [line] = bot.run(**standing).lines

    assert (line["action"], fleet.stored(task)) == ("escalate", before)
    assert line["question"]["quote"] in (WAITS, json.dumps(reason))
    assert bot("answer", task, "--as", "implementation").code == 0
    assert (fleet.row(task)["status"], kind_of(fleet, task)) == ("queued", "implement")


@on_jobs
def test_an_answer_lapses_with_the_block_that_it_was_given_for(bot, fleet, github):
    task = stuck(fleet, github, last_error=WAITS)
    assert bot("answer", task, "--leave").code == 0
    fleet.update(task, "owner = 'me'")
    assert bot.run().actions == {task: "keep"}

    fleet.update(task, "last_error = %s", ASKS_FOR_A_FIX)

    assert bot.run().actions == {task: "requeue"}


@on_jobs
@pytest.mark.parametrize(("unblocks", "repaired"), [("blamed", 1), ("unexplained", 2), ("all", 3)])
def test_a_team_says_which_blocks_a_repair_may_end(bot, fleet, github, unblocks, repaired):
    for number, reason in enumerate((ASKS_FOR_A_FIX, None, WAITS), start=7):
        stuck(fleet, github, number, last_error=reason)

    ran = bot.run(REPACKET_TABLE=json.dumps(Jobs.settings | {"unblocks": unblocks}))

    assert list(ran.actions.values()) == ["requeue"] * repaired + ["escalate"] * (3 - repaired)


@on_own_tables
def test_a_repair_that_is_blocked_again_is_not_made_twice(bot, fleet, github):
    task = stuck(fleet, github)
    bot.run()
    fleet.move(task, "blocked")

    [line] = bot.run().lines

    assert (line["action"], line["question"]["answers"][0]) == ("escalate", "unblock")


@on_jobs
def test_a_kind_that_someone_has_changed_back_is_not_changed_again(bot, fleet, github):
    task = stuck(fleet, github)
    bot.run()
    fleet.update(task, """state = 'stuck', spec = spec || '{"type": "triage"}'""")

    assert bot.run().actions == {task: "escalate"}


@on_jobs
def test_a_row_whose_issue_cannot_be_found_is_not_changed_unasked(bot, fleet):
    spec = {"type": "small_fix", "acceptance": TRIAGE_CRITERIA, "repo": "app", "issue": 7}
    fleet.add(packet(), state="stuck", spec=spec)

    [line] = bot.run().lines

    assert "set payload.repo=VALUE" in line["question"]["answers"]


def test_a_repair_wipes_what_the_team_lists_and_takes_its_word_from_a_check(
    bot, github, postgres_server
):
    keys = {"kind": "name", "title": None, "repo": "spec.issue", "clear": ["last_error"]}
    with remapped(bot, postgres_server, **keys, reset={"spec.tries": 0}) as team:
        team.sql("""alter table jobs add check ((state = 'stuck') = (last_error is not null)),
                                     add check (name in ('investigate', 'bugfix', 'chore'))""")
        spec = {"acceptance": FIX_CRITERIA, "issue": f"{REPO}#7", "tries": 3}
        task = stuck(team, github, name="investigate", spec=spec)
        before = team.stored(task)
        assert "table." not in bot("doctor").out

        assert bot.run().actions == {task: "requeue"}

        row = team.stored(task)
        assert (row["name"], row["last_error"], row["spec"]["tries"]) == ("bugfix", None, 0)
        assert (bot("undo", task).code, team.stored(task)) == (0, before)


@on_own_tables
def test_other_work_of_the_new_kind_stops_a_repair(bot, fleet, github):
    beside_done, beside_live, twin = (stuck(fleet, github, number) for number in (7, 8, 9))
    fleet.complete(fleet.add(packet(number=7)))
    fleet.claim(fleet.add(packet(number=8, acceptance=["Add a flag that skips empty files"])))
    fleet.claim(fleet.add(packet(number=9)))

    assert bot.run().actions == {beside_done: "escalate", beside_live: "escalate", twin: "retire"}


@on_own_tables
def test_an_edit_during_the_review_wins_and_one_after_it_survives_the_undo(queue, fleet):
    task = fleet.add(mistyped(), blocked="packet_defect")
    edit = """spec = spec || '{"n": 1.10}'""" if isinstance(fleet, Jobs) else "link = link || '#c'"
    lease, review = reviewed(queue, task)
    fleet.update(task, "owner = 'me'" if isinstance(fleet, Jobs) else "created_at = now()")
    assert commit(queue, lease, review).state == "overtaken"
    queue.release(lease, [task])
    kind = kind_of(fleet, task)
    assert commit(queue, *reviewed(queue, task)).state == "applied"
    fleet.update(task, edit)

    queue.undo(task)

    row = fleet.stored(task)
    assert kind_of(fleet, task) == kind
    assert row["spec"]["n"] == 1.1 if isinstance(fleet, Jobs) else row["link"].endswith("#c")


@on_jobs
def test_undo_refuses_once_a_written_field_has_changed(bot, fleet, github):
    task = stuck(fleet, github)
    bot.run()
    fleet.update(task, """spec = spec || '{"type": "docs"}'""")

    assert "spec.type of task 1 has been changed" in bot("undo", task).err
    assert fleet.row(task)["status"] == "queued"


@on_tickets
def test_objects_that_a_repair_had_to_make_go_with_its_undo(bot, fleet, github, tmp_path):
    code = GitRepo(tmp_path / "app")
    code.commit({"src/importer.py": "def first_row(rows):\n    return rows[0]\n"})
    body = "An empty upload crashes `first_row`, at src/importer.py:2."
    github.add_issue(REPO, 7, labels=CONFIRMED, body=body)
    task = fleet.add(mistyped(), blocked="packet_defect", meta=None, t="research")

    bot.run("--checkout", code.path)

    assert any("src/importer.py" in line for line in fleet.stored(task)["meta"]["bots"]["repacket"])
    assert bot("undo", task).code == 0
    assert (fleet.stored(task)["meta"], kind_of(fleet, task)) == (None, "research")


@on_jobs
@pytest.mark.parametrize(
    ("trigger", "words"),
    [
        ("return null;", "did not keep"),
        ("new.spec := old.spec; return new;", "did not keep the new value of spec.type"),
        ("raise 'frozen' using errcode = 'XX999';", "frozen"),
    ],
)
def test_a_trigger_that_fights_a_repair_fails_that_task_alone(bot, fleet, github, trigger, words):
    guarded, free = stuck(fleet, github, 7), stuck(fleet, github, 8)
    before = fleet.stored(guarded)
    fleet.sql(f"""
        create function guard() returns trigger language plpgsql as $$ begin {trigger} end $$;
        create trigger guard before update on jobs for each row when (old.id = {guarded})
          execute function guard()""")
    try:
        failed, repaired = bot.run(code=1).lines
    finally:
        fleet.sql("drop function guard cascade")

    assert (failed["outcome"], fleet.stored(guarded)) == ("failed", before)
    assert words in failed["reason"]
    assert (repaired["task"], repaired["action"]) == (free, "requeue")


def test_with_only_the_needed_keys_nothing_is_retired_and_no_word_made_up(
    bot, github, postgres_server
):
    optional = dict.fromkeys(("claimed", "done", "cancelled", "blocker", "title", "evidence"))
    with remapped(bot, postgres_server, **optional) as team:
        task, closed = stuck(team, github, 7), team.add(packet("docs", 8))
        github.add_issue(REPO, 8, state="closed")
        before = team.rows()

        question, left = bot.run().lines

        assert "Set `fix` under [table]" in question["question"]["text"]
        assert "retire" not in question["question"]["answers"]
        assert (left["task"], left["defects"][0]["kind"]) == (closed, "already_done")
        assert "`cancelled`" in bot("answer", task, "--retire").err
        assert team.rows() == before

        team.add(packet("Bugfix", 9), state="finished")
        assert bot.run().actions[task] == "requeue"
        assert changed(before[0]["stored"], team.stored(task)) == {"state", "spec"}
        assert kind_of(team, task) == "Bugfix"


def test_missing_criteria_come_from_the_issue_and_a_narrow_column_stops_no_repair(
    bot, github, postgres_server
):
    with remapped(bot, postgres_server, criteria="last_error", blocker=None) as team:
        team.sql("alter table jobs alter notes type varchar(5)[]")
        github.add_issue(REPO, 7, labels=CONFIRMED, body=CRITERIA, author="maintainer")
        github.add_issue(REPO, 8, labels=CONFIRMED, body=CRITERIA, author="maintainer")
        github.add_issue(REPO, 9, labels=CONFIRMED, body=CRITERIA, author="maintainer")
        task = team.add(mistyped(), state="stuck")
        fix, docs = (
            team.add(packet(number=8), state="stuck"),
            team.add(packet("docs", 9), state="stuck"),
        )

        assert bot.run().actions == {task: "escalate", fix: "requeue", docs: "keep"}
        assert bot("answer", task, "--as", "implementation").code == 0

        row = team.stored(task)
        assert (row["last_error"], row["notes"]) == (CRITERIA.partition("\n")[2], None)


@on_jobs
@pytest.mark.parametrize(
    ("repo", "issue", "meant"),
    [
        ("acme/app", "#7", (REPO, 7)),
        (" https://github.com/acme/app.git", " 7\n", (REPO, 7)),
        ("git@github.com:acme/app.git", {"number": 7}, (REPO, 7)),
        (None, "acme/app#7", (REPO, 7)),
        ("", "https://git.example/acme/app/issues/7#issuecomment-9", (REPO, 7)),
        ("acme/app", "PROJ-7", (REPO, None)),
        ("acme/app", 7.5, (REPO, None)),
        (None, None, (None, None)),
    ],
)
def test_sql_and_python_read_an_issue_alike(queue, fleet, repo, issue, meant):
    task = fleet.add(packet(), spec={"repo": repo, "issue": issue})

    [glance], [row] = queue.glance([task]), queue.read([task])

    assert (glance.repo, glance.number) == meant
    assert (row.payload.get("repo"), row.payload.get("issue", {}).get("number")) == meant


@on_tickets
def test_odd_rows_spoil_no_run(bot, fleet, github):
    nulls = dict.fromkeys(("t", 'Done "when"', "link"))
    empty, nul = fleet.add(packet(), **nulls), fleet.add(packet(), **nulls)
    fleet.update(nul, "meta = %s", r'{"why $json$": "a\u0000b\\u0000"}')
    huge = fleet.add(packet(), **nulls | {'Done "when"': "x" * 1_100_000})
    for word in ("queued", None):
        fleet.add(mistyped(), order=word)
    task = stuck(fleet, github, 9)

    assert bot.run().actions == {empty: "keep", nul: "keep", huge: "escalate", task: "requeue"}
    listed = bot("tasks", "--json").lines
    assert [line["status"] for line in listed[3:5]] == ["unmapped queued", "unset"]
    assert listed[1]["last_error"] == r"ab\u0000"


@pytest.mark.parametrize("own", [Jobs, Tickets])
def test_a_dry_run_and_check_need_no_schema_of_ours(bot, github, postgres_server, own):
    url = new_database(postgres_server, own=own, installed=False)
    bot.environment |= {"REPACKET_DATABASE_URL": url, "REPACKET_TABLE": json.dumps(own.settings)}
    with closing(own(url)) as team, Postgrest(url, ("public", "Ops Team")) as api:
        repairable, done_before = stuck(team, github, 7), stuck(team, github, 8)
        team.complete(team.add(packet(number=8)))
        before = team.snapshot()
        supabase = {"REPACKET_DATABASE_URL": None, "SUPABASE_URL": api.url, "SUPABASE_KEY": api.key}

        for way in ({}, supabase):
            planned = bot.run("--dry-run", **way).actions
            assert planned == {repairable: "requeue", done_before: "escalate"}

        assert (team.snapshot(), github.writes) == (before, [])
        rows = json.dumps([row["stored"] for row in team.rows()])
        found = [line["defects"] for line in bot("check", "--json", "-", stdin=rows).lines]
        assert [[one["kind"] for one in each] for each in found] == [["kind_mismatch"]] * 2 + [[]]


@on_own_tables
def test_check_reads_what_tasks_lists(bot, fleet):
    fleet.add(packet())

    assert bot("check", "-", stdin=bot("tasks", "--json").out).code == 0


@on_jobs
def test_the_teams_row_triggers_run_with_their_own_search_path(bot, fleet, github):
    task = stuck(fleet, github)

    bot.run()

    assert fleet.sql("select * from job_log") == [{"job": task, "state": "pending"}]


@on_tickets
def test_serve_repairs_the_row_that_a_hint_names(bot, fleet, github, monkeypatch):
    for name, value in bot.environment.items():
        monkeypatch.setenv(name, value)
    with looping() as loop:
        loop.hint(task := stuck(fleet, github), 12)

    assert (fleet.row(task)["status"], kind_of(fleet, task)) == ("queued", "implement")


@on_jobs
def test_what_does_not_apply_says_so(bot, fleet, github):
    github.add_issue(REPO, 7)
    Path("packet.json").write_text(json.dumps(packet()))

    assert "Insert the row yourself" in bot("issue", 7, "--enqueue").err
    assert "Insert the row yourself" in bot("enqueue", "packet.json").err
    assert "does not apply" in bot("init", "--dispatch", REPO).err
    assert "Stalled workers are not sought" in bot.run("--release-stalled").err
    assert "[table]" in bot("run", "--embedded").err
    assert "no [table]" in bot("run", REPACKET_TABLE=None).err
    assert fleet.rows() == []


def test_the_trigger_and_webhooks_name_a_row_and_remove_leaves_no_trace(
    bot, github, postgres_server
):
    with remapped(bot, postgres_server, Tickets) as team, closing(PostgresFleet(team.url)) as ear:
        assert bot("init", "--notify", "--only", "schema").code == 0
        ear.sql("listen repacket")
        task = stuck(team, github)
        team.update(task, "created_at = now()")
        bot.run()
        team.claim(task)
        last = team.add(packet())

        heard = ear.cursor().connection.notifies(timeout=30, stop_after=2)
        assert [notice.payload for notice in heard] == [task, last]
        schema, table = team.mapping.relation
        event = {"type": "UPDATE", "schema": schema, "table": table, "record": team.stored(task)}
        assert named_task(json.dumps(event).encode(), team.mapping) == task
        assert named_task(json.dumps(event | {"table": "tasks"}).encode(), team.mapping) is None

        rows = team.rows()
        assert bot("init", "--remove").code == 0
        assert team.sql("select 1 from pg_trigger where tgname like 'repacket%'") == []
        assert team.rows() == rows
