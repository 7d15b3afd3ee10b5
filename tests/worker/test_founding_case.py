"""A mis-typed packet is repaired, on every transport."""

import json
import shutil

import pytest

from repacket_packets.policy import Policy
from repacket_packets.validator import fleet_errors
from tests.support.cases import BLOCKED, REPO, assert_repaired, blocked_mistyped, healthy
from tests.support.fixtures import on_every_backend, on_sql_backends
from tests.support.packets import mistyped
from tests.support.shared import SHARED, needs_shared


@on_every_backend
def test_a_run_repairs_it_and_a_second_run_writes_nothing(bot, fleet, github):
    task, sound = blocked_mistyped(fleet, github), healthy(fleet, github)

    repair, kept = bot.run().lines

    successor = assert_repaired(fleet, github, task)
    assert (repair["task"], repair["issue"], repair["action"]) == (task, "acme/app#7", "requeue")
    assert repair["successor"] == successor["id"]
    assert [defect["kind"] for defect in repair["defects"]] == ["kind_mismatch"]
    assert repair["labels"] == {
        "add": ["queue/queued"],
        "remove": ["queue/blocked", "status/blocked"],
    }
    assert (kept["task"], kept["action"], kept["defects"]) == (sound, "keep", [])
    assert fleet_errors(repair["repaired"], Policy()) == []
    assert successor["payload"] == repair["repaired"]["payload"]

    before, writes = fleet.snapshot(), len(github.writes)
    assert bot.run().lines == []
    assert (fleet.snapshot(), len(github.writes)) == (before, writes)


@on_every_backend
def test_a_dry_run_shows_the_same_plan_and_writes_nothing(bot, fleet, github):
    blocked_mistyped(fleet, github)
    before = fleet.snapshot()

    [planned] = bot.run("--dry-run").lines

    assert (fleet.snapshot(), github.writes) == (before, [])
    [done] = bot.run().lines
    for key in ("task", "issue", "action", "defects", "labels"):
        assert planned[key] == done[key]
    assert planned["successor"] is None


@on_every_backend
def test_by_hand_ends_in_the_same_state(bot, fleet, github):
    task = blocked_mistyped(fleet, github)
    other = blocked_mistyped(fleet, github, 8)

    ran = bot("issue", "acme/app#7", "--json")

    assert (ran.code, ran.actions) == (0, {task: "requeue"})
    assert_repaired(fleet, github, task)
    assert fleet.row(other)["status"] == "blocked"


@on_every_backend
def test_healthy_tasks_keep_their_attempts_and_their_places(bot, fleet, github):
    tasks = [healthy(fleet, github, number) for number in (3, 1, 2)]
    before = fleet.rows()

    assert bot.run().actions == dict.fromkeys(tasks, "keep")

    assert (fleet.rows(), github.writes) == (before, [])
    assert [fleet.claim_next() for _ in tasks] == tasks


@on_sql_backends
def test_a_task_that_a_worker_takes_in_mid_review_is_left_alone(bot, fleet, github):
    github.add_issue(REPO, 7, labels=BLOCKED)
    task = fleet.add(mistyped())
    github.after = lambda request: fleet.claim(task)

    [line] = bot.run().lines

    assert (line["action"], line["outcome"], line["planned"]) == ("keep", "overtaken", "requeue")
    assert ([row["status"] for row in fleet.rows()], github.writes) == (["claimed"], [])


def test_one_repair_costs_four_requests(bot, fleet, github):
    blocked_mistyped(fleet, github)
    bot.run()

    assert len(github.log) <= 4


@needs_shared
@on_sql_backends
def test_the_recorded_case_comes_out_as_expected(bot, fleet, tmp_path):
    folder = SHARED / "queue/packets"
    name = "11037-mistyped.json"
    expected = json.loads((folder / "expected.json").read_text())["packets"][name]
    fleet.add(json.loads((folder / name).read_text()), blocked="packet_defect")
    (tmp_path / "1903.json").write_text(json.dumps({"number": 1903, **expected["issue"]}))

    [line] = bot.run("--issues", tmp_path).lines

    assert (line["action"], line["labels"]) == (expected["action"], expected["labels"])
    assert [row["dedupe_key"] for row in fleet.live()] == [expected["repaired"]["dedupe_key"]]
    labels = json.loads((tmp_path / "1903.json").read_text())["labels"]
    assert "queue/queued" in json.dumps(labels)


MARKERS = (
    *("<!-- agent-note:v1 state=triaged task=11037 -->", "<!-- agent-note:v1 state=queued -->", ""),
    "<!-- agent-note:v1 state=picked-up task=11037 -->",
    "<!-- agent-note:v1 state=blocked task=11037 -->",
)


@needs_shared
@pytest.mark.parametrize("marked", [False, True])
@pytest.mark.parametrize("objection", [None, "Leave this alone: the runner is being rewritten."])
def test_the_recorded_case_with_its_whole_thread(bot, fleet, tmp_path, marked, objection):
    packet = json.loads((SHARED / "queue/packets/11037-mistyped.json").read_text())
    issue = json.loads((SHARED / "queue/1903.json").read_text())
    for comment, marker in zip(issue["comments"], MARKERS, strict=True):
        comment["body"] = f"{marker if marked else ''}\n{comment['body']}".lstrip()
    if objection:
        issue["comments"].append({"body": objection, "authorAssociation": "MEMBER"})
    (tmp_path / "1903.json").write_text(json.dumps(issue))
    fleet.add(packet, blocked="packet_defect")

    [line] = bot.run("--issues", tmp_path).lines

    assert line["action"] == ("escalate" if objection else "requeue"), line["reason"]
    ours = json.loads((tmp_path / "1903.json").read_text())["comments"][-1]["body"]
    assert (objection or "repaired task") in ours


@needs_shared
def test_the_sample_rows_and_issues_that_were_misread(bot, fleet, tmp_path):
    folder = SHARED / "faults/blocked"
    rows = bot("check", "--json", folder / "rows.jsonl").lines
    shutil.copytree(folder / "issues", tmp_path / "issues", copy_function=shutil.copyfile)
    (tmp_path / "issues").chmod(0o755)
    for line in (folder / "packets.jsonl").read_text().splitlines():
        fleet.add(json.loads(line), blocked="packet_defect")

    lines = bot.run("--issues", tmp_path / "issues").lines

    asked = [number for number, row in enumerate(rows, 1) if row["action"] != "requeue"]
    assert asked == [1, 6, 7]
    assert "FAKE-" not in json.dumps(rows[0])
    assert rows[5]["defects"][0]["kind"] == "scope_conflict"
    assert rows[6]["question"]["answers"][0] == "retire"
    assert [line["action"] for line in lines] == ["escalate", "requeue", "requeue", "requeue"]
    assert (
        "my script depends on it"
        in (tmp_path / "issues/21.json").read_text().split("repacket:v1")[1]
    )
