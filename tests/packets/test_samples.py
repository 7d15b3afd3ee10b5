"""The sample packets beside the checkout, and each of their variants."""

import json

import pytest

from repacket_packets import Policy, check_packet, fleet_errors
from repacket_packets.context import Peer
from repacket_packets.values import at
from tests.packets.situations import CHANGE_SECTION, blocked, issue, kinds, queued, review
from tests.support.shared import SHARED, needs_shared

pytestmark = needs_shared

FOLDER = SHARED / "queue" / "packets"


def load(name):
    return json.loads((FOLDER / name).read_text("utf-8"))


EXPECTED = load("expected.json")["packets"] if FOLDER.is_dir() else {}
VARIANTS = [
    (name, variant["when"], variant["action"])
    for name, expected in EXPECTED.items()
    for variant in expected.get("variants", ())
]


@pytest.mark.parametrize("name", EXPECTED)
def test_packet(name):
    packet, expected = load(name), EXPECTED[name]

    plan = check_packet(packet)

    assert (plan.action, kinds(plan)) == (expected["action"], sorted(expected["defects"]))
    assert expected["scope"] in (None, plan.scope)
    assert (not fleet_errors(packet, Policy())) == expected["fleet_valid"]
    for path, value in expected.get("repaired", {}).items():
        assert at(plan.repaired, *path.split(".")) == value
    for path in expected.get("unchanged", ()):
        assert at(plan.repaired, *path.split(".")) == at(packet, *path.split("."))
    if plan.repaired:
        assert not fleet_errors(plan.repaired, Policy())
        assert not check_packet(plan.repaired).defects


def test_founding_case_moves_its_labels():
    expected = EXPECTED["11037-mistyped.json"]
    task = queued(load("11037-mistyped.json"), **expected["task"])

    plan = review(task, issue(*expected["issue"]["labels"], ref=task.issue_ref))

    assert plan.action == "requeue"
    assert plan.labels.model_dump(mode="json") == expected["labels"]
    assert plan.repaired["dedupe_key"] == expected["repaired"]["dedupe_key"]


@pytest.mark.parametrize(("name", "when", "action"), VARIANTS)
def test_variant(name, when, action):
    packet = load(name)
    row, labels, facts, peers = EXPECTED[name].get("task", {}), [], {}, []
    match when:
        case "the issue is closed" | "the parent issue is closed":
            facts["state"] = "closed"
        case "the issue has the label held":
            labels = ["held"]
        case "the issue has an assignee or the label user/escalated":
            labels = ["user/escalated"]
        case "the task is queued and the issue has queue/blocked":
            labels = ["queue/blocked"]
        case "the task is claimed":
            row = {"status": "claimed"}
        case "the task is blocked as packet_defect":
            row = blocked(packet).model_dump(include={"status", "result"})
        case "the stored row has priority 15, or max_attempts unlike the payload":
            row = {"priority": 15, "max_attempts": 3}
        case 'scope.exclude also has "Any code change"':
            packet["payload"]["scope"]["exclude"].append("Any code change")
        case "the key names another issue number":
            packet["dedupe_key"] += "1"
        case "the issue has acceptance criteria that ask for a change":
            facts = {"body": CHANGE_SECTION, "trusted": True}
        case _:
            assert when.endswith("live small_fix task exists for the issue")
            key = f"repo-health:v1:fix:old/name:issue:{packet['payload']['issue']['number']}"
            peers = [Peer(99999, "queued", "small_fix", key)]
    task = queued(packet, **row)

    plan = review(task, issue(*labels, ref=task.issue_ref, **facts), peers=peers)

    assert plan.action == action
