"""Programs written from the manual of release 0.1.0 keep working, with the imports it showed."""

import pkgutil
import re
from pathlib import Path

from repacket.coderead.git import Repository
from repacket.coderead.leads import LeadFinder
from repacket.scope_model import load_scope_model
from repacket_packets.scope import judge_scope
from repacket_packets.stall_text import read_stall
from tests.support.git_repo import GitRepo

PROMISES = Path(__file__).parents[1] / "docs" / "compatibility.md"


def test_every_promised_name_can_be_imported():
    names = re.findall(r"`(repacket\w*(?:\.\w+){2,})`", PROMISES.read_text("utf-8"))

    assert len(names) >= 5
    assert all(callable(pkgutil.resolve_name(name)) for name in names)


def test_leads(tmp_path):
    repo = GitRepo(tmp_path)
    repo.commit({"pricing.py": "def apply_discount(total, coupon):\n    return total\n"})

    finder = LeadFinder(Repository(repo.path), "HEAD", cache_dir=None)
    [lead] = finder.find("Wrong total\n`apply_discount` ignores the coupon.")

    assert (lead.path, lead.start, lead.end, list(lead.tests)) == ("pricing.py", 1, 2, [])
    assert "apply_discount" in lead.why


def test_scope_with_and_without_a_model(tmp_path):
    criteria = ["Add a lock around the refresh", "A test covers two refreshes"]

    for verdict in (judge_scope(criteria), judge_scope(criteria, model=load_scope_model(tmp_path))):
        assert (verdict.scope, verdict.explicit) == ("implementation", True)
        assert criteria[0] in verdict.quotes


def test_stall_reports():
    session = "ses_4c1d9e07affeHq3Lw8ZkT0bVnm"

    reading = read_stall(
        "Agent is stuck calling one tool",
        f"It ran the same grep 80 times in a row, 2026-11-07T00:50Z to 01:45Z. Session {session}.",
    )

    assert (reading.stall, reading.patterns) == (True, ("doom_loop",))
    assert reading.session_ids == (session,)
