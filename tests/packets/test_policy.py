import re
import tomllib
from pathlib import Path

import pytest
from pydantic import ValidationError

from repacket_packets import Policy, check_packet
from tests.packets.situations import blocked, issue, review
from tests.support.packets import mistyped

DOCS = Path(__file__).parents[2] / "docs"


def test_renames_are_followed_to_the_end_and_a_circle_ends():
    policy = Policy(
        renamed_repos={"a/One": "a/two", "a/two": "a/Three", "b/x": "b/y", "b/y": "b/x"}
    )

    assert policy.current_name("A/ONE") == "a/Three"
    assert policy.canonical("a/one") == policy.canonical("a/three")
    assert policy.current_name("b/x") == "b/x"


def test_a_copy_with_another_allow_list_uses_it():
    policy = Policy(allowed_repos=("a/b",))

    assert policy.allows("A/B")
    assert not policy.model_copy(update={"allowed_repos": ("c/d",)}).allows("a/b")


def test_queue_for_a_repository_under_either_name():
    policy = Policy(renamed_repos={"a/old": "a/new"}, queues={"a/new": "fast"})

    assert (policy.queue_for("a/old"), policy.queue_for("a/other")) == ("fast", "general")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"stop_rules": {"money": "("}}, "'money' is not a regular expression"),
        ({"fix_kind": "patch"}, "kinds lacks 'patch'"),
        ({"hardstops": []}, "Extra inputs"),
    ],
)
def test_bad_settings_name_their_cause(settings, message):
    with pytest.raises(ValidationError, match=message):
        Policy(**settings)


def test_the_documented_policy_serves_another_fleet():
    example = re.search(r"```toml\n(.*?)```", (DOCS / "settings.md").read_text("utf-8"), re.DOTALL)
    policy = Policy(**tomllib.loads(example[1])["policy"])
    packet = mistyped() | {"dedupe_key": "acme:look:acme/app:issue:7"}
    packet["payload"]["kind"] = "research"

    plan = review(blocked(packet), issue("bot/stuck"), policy=policy)

    assert plan.repaired["payload"]["kind"] == "patch"
    assert plan.repaired["payload"]["timebox_minutes"] == 60
    assert plan.repaired["dedupe_key"] == "acme:patch:acme/app:issue:7"
    assert (plan.labels.add, plan.labels.remove) == (("bot/ready",), ("bot/stuck",))
    assert not check_packet(plan.repaired, policy).defects
    assert review(packet, issue("frozen"), policy=policy).silent
    assert "billing" in review(packet, issue(title="Refunds crash"), policy=policy).reason


def test_a_tables_word_for_a_fix_is_its_commonest_but_never_hotfix():
    columns = {name: name for name in ("id", "status", "kind", "criteria", "issue")}
    policy = Policy(table={"name": "jobs", "queued": "new", "blocked": "stuck", **columns})

    assert policy.with_kinds(["hotfix", "bugfix", "fix"]).table.fix == "bugfix"
    assert policy.with_kinds(["hotfix", "spike"]).table.fix is None
