"""Claimed tasks whose worker's session has stalled."""

import json
import time

import pytest

from tests.evidence.sessions.script import ANSWER, PROMPT, SECRET, STEP, run
from tests.evidence.sessions.transcripts import codex_lines, write_lines
from tests.serve.harness import Served, eventually
from tests.support.cases import REPO, healthy
from tests.support.fixtures import on_every_backend

LOOP = [PROMPT, *[run("make")] * 4]
PATH = ["progress", "session_id"]


@pytest.fixture
def session(tmp_path):
    """Writes the session, so that it ends `ago` seconds ago, and gives its store."""

    def write(steps, ago=600):
        start = round((time.time() - ago) * 1000) - (len(steps) - 1) * STEP
        write_lines(tmp_path / "store" / "a.jsonl", codex_lines(steps, "s-1", start=start))
        return tmp_path / "store"

    return write


def set_columns(backend, task, **columns):
    if hasattr(backend.fleet, "sql"):
        for name, value in columns.items():
            value = json.dumps(value) if isinstance(value, dict) else value
            backend.fleet.sql(f"update agent.tasks set {name} = %s where id = %s", value, task)
    else:
        backend.server.store.rows[task].update(columns)


@pytest.fixture
def task(backend, fleet, github):
    task = healthy(fleet, github, 8)
    fleet.claim(task)
    set_columns(backend, task, progress={"session_id": "s-1"})
    return task


def comments(github):
    return [comment.body for comment in github.comments(REPO, 8, author=github.login)]


@on_every_backend
def test_a_stalled_worker_is_told_once_and_keeps_its_claim(bot, fleet, github, task, session):
    before = fleet.row(task)

    [line] = bot.run("--store", store := session(LOOP)).lines
    [comment] = comments(github)

    assert (line["task"], line["action"], line["issue"]) == (task, "keep", f"{REPO}#8")
    [defect] = line["defects"]
    assert defect["kind"] == "stalled_worker"
    for text in (defect["detail"], comment):
        assert "has been stalled for 10." in text
        assert "doom_loop, 4,120 tokens burnt. Its lease has " in text
        assert SECRET not in text
    assert all("repacket run --release-stalled" in text for text in (line["reason"], comment))

    lines = (store / "a.jsonl").read_text()
    (store / "a.jsonl").write_text(lines + "".join(lines.splitlines(keepends=True)[-4:]))

    assert bot.run("--store", store).lines[0]["defects"][0]["kind"] == "stalled_worker"
    assert (comments(github), fleet.row(task)) == ([comment], before)


@on_every_backend
def test_it_is_freed_on_request_but_not_in_a_dry_run(bot, fleet, github, task, session):
    flags, before = ("--store", session(LOOP), "--release-stalled"), fleet.snapshot()

    [planned] = bot.run(*flags, "--dry-run").lines
    assert (planned["outcome"], fleet.snapshot(), comments(github)) == ("planned", before, [])

    bot.run(*flags)

    assert (fleet.row(task)["status"], fleet.row(task)["worker_id"]) == ("queued", None)
    assert "repacket released the claim." in comments(github)[0]
    assert fleet.claim_next() == task


@on_every_backend
@pytest.mark.parametrize("change", ["claimed again", "new session", "completed"])
def test_only_the_claim_that_was_seen_is_released(backend, fleet, queue, task, change):
    [claim] = queue.worker_claims((), PATH)
    if change == "claimed again":
        set_columns(backend, task, claimed_at="2031-01-01T00:00:00+00:00")
    elif change == "new session":
        set_columns(backend, task, progress={"session_id": "s-2"})
    else:
        fleet.complete(task)
    before = fleet.row(task)

    assert (queue.release_worker_claim(claim, PATH), fleet.row(task)) == (False, before)


@on_every_backend
def test_a_heartbeat_does_not_keep_a_stalled_claim(backend, fleet, queue, task):
    [claim] = queue.worker_claims(["general"], PATH)
    set_columns(backend, task, lease_until="2031-01-01T00:00:00+00:00")

    assert (queue.release_worker_claim(claim, PATH), fleet.row(task)["status"]) == (True, "queued")
    assert queue.worker_claims((), PATH) == []


def test_a_release_that_is_repeated_leaves_the_next_holder_alone(fleet, queue, task):
    [claim] = queue.worker_claims((), PATH)
    queue.release_worker_claim(claim, PATH)
    fleet.claim_next()

    assert (queue.release_worker_claim(claim, PATH), fleet.row(task)["status"]) == (True, "claimed")


@pytest.mark.parametrize(("ago", "stalled"), [(600, False), (-5, True)])
def test_a_past_worker_s_stall_is_not_held_against_the_next(
    bot, backend, task, session, ago, stalled
):
    set_columns(backend, task, attempts=2)

    assert bool(bot.run("--store", session(LOOP, ago)).lines) is stalled


@pytest.mark.parametrize(
    "progress", [{"session_id": "s-1"}, {"session_id": "gone"}, {"session_id": 7}]
)
def test_a_session_that_is_well_or_absent_is_left_alone(bot, backend, task, session, progress):
    set_columns(backend, task, progress=progress)

    assert bot.run("--store", session([*LOOP, ANSWER]), "--release-stalled").lines == []


def test_the_session_s_field_is_a_setting(bot, backend, task, session):
    set_columns(backend, task, progress={"agent": {"id": "s-1"}})
    flags = ("--store", session(LOOP), "--release-stalled")

    assert bot.run(*flags).lines == []
    assert (
        bot.run(*flags, REPACKET_SESSION_FIELD="progress.agent.id").lines[0]["outcome"] == "applied"
    )


@pytest.mark.parametrize("obstacle", ["last attempt", "hard stop", "--max-repairs"])
def test_a_release_is_held_where_it_could_do_harm(bot, backend, fleet, github, session, obstacle):
    labels = ["held"] * (obstacle == "hard stop")
    fleet.claim(task := healthy(fleet, github, 8, issue={"labels": labels}))
    set_columns(backend, task, progress={"session_id": "s-1"})
    set_columns(backend, task, max_attempts=1 if obstacle == "last attempt" else 3)
    limit = 0 if obstacle == "--max-repairs" else 1

    [line] = bot.run("--store", session(LOOP), "--release-stalled", "--max-repairs", limit).lines

    assert (line["outcome"], fleet.row(task)["status"]) == ("held", "claimed")
    assert obstacle in line["reason"]
    assert len(comments(github)) == (obstacle != "hard stop")


def test_another_repository_s_task_is_not_ours(bot, task, session):
    assert bot.run("--store", session(LOOP), GITHUB_REPOSITORY="acme/other").lines == []


def test_serve_frees_it_in_a_sweep_and_logs_the_defect(bot, fleet, github, task, session):
    with Served(bot, "--store", session(LOOP), "--release-stalled") as served:
        eventually(lambda: comments(github))

        review = served.logged("review")[0]
        assert (review["defects"], "doom_loop" in review["message"]) == (["stalled_worker"], True)
    assert fleet.row(task)["status"] == "queued"
