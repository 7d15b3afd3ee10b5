import re
from pathlib import Path

import pytest

from repacket.cli import COMMANDS
from tests.support.bot import Bot

README = Path(__file__).parents[2] / "README.md"


def test_the_demo_repairs_the_founding_case_whatever_the_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "repacket.toml").write_text("not even TOML")

    ran = Bot()("demo", "--json", REPACKET_MAX_REPAIRS="0")

    [line] = ran.lines
    assert (ran.code, line["task"], line["action"], line["successor"]) == (
        0,
        11037,
        "requeue",
        11038,
    )
    assert {evidence["source"] for evidence in line["evidence"]} == {"code", "store"}
    for shown in ("- payload.kind: triage", "+ payload.kind: small_fix", "kind/bug, queue/queued"):
        assert shown in ran.err
    speakers = re.findall(r"^  (feeder|intake|worker) ", ran.err, re.MULTILINE)
    assert speakers == ["feeder", "intake", "worker", "worker"]
    assert "\x1b" not in ran.err
    in_readme = re.findall(r"^> (?:▸ )?(.+)", README.read_text("utf-8"), re.MULTILINE)
    assert (len(in_readme), [line for line in in_readme if line not in ran.err]) == (14, [])


@pytest.mark.parametrize("command", COMMANDS)
def test_each_help_has_an_example(command):
    assert f"  repacket {command}" in Bot()(command, "--help").out.partition("Example")[2]


def test_help_loads_nothing_heavy():
    process = Bot().start("--help", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in process.communicate()[1].splitlines()}

    assert (process.returncode, "click" in imported) == (0, True)
    assert not imported & {"pydantic", "httpx", "psycopg", "numpy", "rich", "markdown_it"}


def test_version_and_shell_completion():
    assert "version 0." in Bot()("--version").out

    asked = {"_REPACKET_COMPLETE": "bash_complete", "COMP_WORDS": "repacket run --dr"}
    assert "--dry-run" in Bot().start(**asked, COMP_CWORD="2").communicate()[0]
