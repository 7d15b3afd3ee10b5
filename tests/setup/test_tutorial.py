"""The tutorial and the page on a new queue, by their own commands and code."""

import re
import shlex
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.cases import REPO, blocked_mistyped
from tests.support.own_tables import ASKS_FOR_A_FIX, Jobs
from tests.support.packets import FIX_CRITERIA, mistyped, packet
from tests.support.postgrest import Postgrest

DOCS = Path(__file__).parents[2] / "docs"
TEAMS = ("The fleet's queue", "An empty database", "Your own table")
FILES = {"json": "packet.json", "toml": "repacket.toml"}


def blocks(markdown):
    return re.findall(r"^```(\w+)\n(.*?)^```", markdown, re.MULTILINE | re.DOTALL)


def steps(team):
    """Each file to save and each command to run, less those of the other teams' sections."""
    for section in re.split(r"^#+ ", (DOCS / "tutorial.md").read_text(), flags=re.MULTILINE):
        if (heading := section.partition("\n")[0]) == team or heading not in TEAMS:
            for language, text in blocks(section):
                yield from (
                    (language, one) for one in (text.splitlines() if language == "sh" else [text])
                )


@pytest.mark.parametrize("team", TEAMS)
def test_each_team_gets_from_init_to_a_repair(bot, github, own_database, postgres_server, team):
    database = own_database(fleet=team == TEAMS[0], installed=False, own=team == TEAMS[2] and Jobs)
    github.add_issue(REPO, 7, body="Uploading an empty file crashes the importer.")
    if team == TEAMS[0]:
        blocked_mistyped(database, github)
    elif team == TEAMS[2]:
        with closing(Jobs(database.url)) as jobs:
            jobs.add(mistyped(7), blocked="packet_defect")
            jobs.add(packet(number=github.add_issue(REPO, 8).number))
    # The page's variables get the values that the fixture has, and no others are set.
    values = {name: bot.environment.pop(name) for name in ("REPACKET_DATABASE_URL", "GITHUB_TOKEN")}
    printed = {}

    for language, text in steps(team):
        if language != "sh":
            assert language == "json" or printed["init"] == text
            Path(FILES[language]).write_text(text)
            continue
        program, *arguments = shlex.split(text)
        if program == "export":
            name = arguments[0].partition("=")[0]
            bot.environment[name] = values[name]
            continue
        is_proposal = team == TEAMS[2] and not printed
        ran = bot(*arguments)
        assert (program, ran.code) == ("repacket", 2 if is_proposal else 0), ran.out + ran.err
        assert not github.writes or "run --dry-run" in printed
        printed[" ".join(arguments)] = ran.out

    assert "requeue" in printed["run --dry-run"]
    assert printed["tasks --status queued"].count("small_fix") == (2 if team == TEAMS[2] else 1)
    assert "The old packet is back" in printed["undo --last-run"]
    assert "was undone" in github.comments(REPO, 7, author=github.login)[0].body


@pytest.mark.filterwarnings("ignore::DeprecationWarning:supabase")
def test_the_worker_of_the_new_queue_claims_blocks_and_completes(
    bot, github, own_database, monkeypatch
):
    database = own_database(fleet=False, installed=False)
    (_, commands), (_, code) = blocks((DOCS / "new-queue.md").read_text())
    github.add_issue(REPO, 7, body="Uploading an empty file crashes the importer.")
    for command in commands.splitlines():
        assert bot(*shlex.split(command)[1:]).code == 0
    task, page = database.add(mistyped(github.add_issue(REPO, 8).number)), {}

    def work(claimed):
        if claimed["id"] == task:
            raise page["BadPacket"](ASKS_FOR_A_FIX)
        return {"met": claimed["payload"]["acceptance"]}

    with Postgrest(database.url) as api:
        monkeypatch.setenv("SUPABASE_URL", api.url)
        monkeypatch.setenv("SUPABASE_KEY", api.key)
        exec(code, page)
        page["drain"](work)
        assert [row["status"] for row in database.rows()] == ["done", "blocked"]
        assert bot.run(REPACKET_DATABASE_URL=None).actions == {task: "requeue"}
        page["drain"](work)
        page["queue"].session.close()

    assert [row["status"] for row in database.rows()] == ["done", "cancelled", "done"]
    assert database.rows()[-1]["result"] == {"met": list(FIX_CRITERIA)}
