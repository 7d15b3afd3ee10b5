"""Stand-ins for the case's parts, under the real task, issue and session ids."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from typing import Any

from repacket_packets.issue import IssueRef

ISSUE = IssueRef("developing-today/opencode", 1903)
TASK = 11037
BLOCKER = "The kind says triage, while the criteria want a guard and tests."

_TITLE = "Agent sessions stall, repeating an empty completion with no message"
_URL = f"https://github.com/{ISSUE.repo}/issues/{ISSUE.number}"
_SESSION = "ses_e5e4c6d3d7dffegQw6FgFK7K2u"
_STEP = "packages/core/src/session/runner/step.ts"
_FIRST_ATTEMPT = int(datetime(2026, 11, 7, 0, 50, tzinfo=UTC).timestamp() * 1000)


def make_checkout(folder: Path) -> str:
    """A repository whose code has moved on since triage. Returns the commit that triage read."""
    identity = {
        f"GIT_{role}_{part}": value
        for role in ("AUTHOR", "COMMITTER")
        for part, value in (("NAME", "demo"), ("EMAIL", "demo@example.com"))
    }
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= identity | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

    def git(*arguments: str, date: str = "") -> str:
        dates = {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date} if date else {}
        command = ["git", "-C", str(folder), *arguments]
        return subprocess.check_output(command, env=environment | dates, text=True).strip()

    def commit(source: str, subject: str, date: str) -> str:
        (folder / _STEP).write_text(source, "utf-8", newline="\n")
        git("add", ".")
        git("commit", "--quiet", "--message", subject, date=date)
        return git("rev-parse", "HEAD")

    (folder / _STEP).parent.mkdir(parents=True)
    git("init", "--quiet", "--initial-branch=main")
    source = (files("repacket.demo") / "step.ts.txt").read_text("utf-8")
    triaged = commit(source, "Log each attempt", "2026-11-06T12:00:00Z")
    header = "// One request to one model, and its entry in the route log.\n\n"
    commit(header + source, "Describe the step", "2026-11-08T12:00:00Z")
    return triaged


def make_store(path: Path) -> None:
    """One real step, and then an attempt with no message every four minutes."""
    with closing(sqlite3.connect(path)) as store, store:
        store.execute(
            """create table route_attempt (
                 id integer primary key, time_started integer, time_ended integer, session_id text,
                 assistant_message_id text, route_id text, provider_id text, model_id text,
                 outcome text, output_started integer, tokens_input integer,
                 tokens_output integer)"""
        )
        for step in range(14):
            started = _FIRST_ATTEMPT + step * 240_000
            message, tokens = ("msg_e5e4c7a01001", 612) if step == 0 else (None, 4)
            store.execute(
                "insert into route_attempt values (?, ?, ?, ?, ?, 'specialist', 'claude-code', "
                "'claude-sonnet-5-5', 'success', 1, 110000, ?)",
                (323_422 + 6 * step, started, started + 2_000, _SESSION, message, tokens),
            )


def make_issue(folder: Path, commit: str) -> Path:
    body = (
        "The agent stops making progress in the middle of a task and shows no error. From then on "
        "the session logs an empty completion about every four minutes, each "
        f"recorded as a success, until it is cancelled. Session: {_SESSION}."
    )
    triage = (
        f"Confirmed by reading main at {commit[:7]}. {_STEP}:7-11 logs success whether or not a "
        f"message came, and {_STEP}:13 fails over on `llmFailure` alone."
    )
    thread = [
        ("2026-11-07T05:40:00Z", "maintainer", "", triage),
        (
            "2026-11-07T05:45:00Z",
            "feeder",
            _note("queued"),
            f"Filed in the queue as triage task {TASK}.",
        ),
        (
            "2026-11-07T11:30:00Z",
            "intake",
            "",
            "Intake: labels tidied, and no pull request covers this yet. One caution for the fix: "
            "a short reply can be a real one, so count replies that have no message, not tokens.",
        ),
        (
            "2026-11-09T09:00:00Z",
            "worker",
            _note("picked-up"),
            f"Lane b has picked up task {TASK}, and checks its packet first.",
        ),
        (
            "2026-11-09T09:04:00Z",
            "worker",
            _note("blocked"),
            f"Task {TASK} is blocked for its packet. {BLOCKER}",
        ),
    ]
    issue = {
        **_written_by("maintainer"),
        "number": ISSUE.number,
        "url": _URL,
        "title": _TITLE,
        "body": body,
        "state": "OPEN",
        "createdAt": "2026-11-07T02:00:00Z",
        "labels": [{"name": name} for name in ("kind/bug", "queue/blocked", "status/blocked")],
        "comments": [
            {**_written_by(who), "id": f"IC_{number}", "createdAt": time, "body": header + words}
            for number, (time, who, header, words) in enumerate(thread, 1)
        ],
    }
    folder.mkdir()
    path = folder / f"{ISSUE.number}.json"
    path.write_text(json.dumps(issue), "utf-8")
    return path


def _note(state: str) -> str:
    return f"<!-- agent-note:v1 state={state} task={TASK} -->\n"


def _written_by(login: str) -> dict[str, Any]:
    return {"author": {"login": login}, "authorAssociation": "COLLABORATOR"}


def mistyped_packet() -> dict[str, Any]:
    return {
        "queue": "repo-health-opencode-pilot",
        "title": f"Triage {ISSUE}: sessions stall on empty completions",
        "priority": 70,
        "dedupe_key": f"repo-health:v1:triage:{ISSUE.repo}:issue:{ISSUE.number}",
        "payload": {
            "schema": "repo-task/v1",
            "kind": "triage",
            "repo": ISSUE.repo,
            "issue": {"number": ISSUE.number, "url": _URL, "title": _TITLE},
            "problem": "A session keeps logging empty completions as successes and does no work.",
            "evidence": ["Confirmed by a code read: nothing counts completions with no message"],
            "acceptance": [
                "Add a guard that fails the attempt after several empty completions in a row",
                "Add regression tests that run empty completions through the session loop",
            ],
            "tests": ["bun test packages/core/test/session-runner.test.ts"],
            "scope": {
                "include": ["packages/core/src/session/runner"],
                "exclude": ["The route log"],
            },
            "risk": {"level": "medium", "flags": []},
            "priority_reason": "A stalled session pays for its whole context again and again.",
            "timebox_minutes": 20,
            "context_refs": [_URL],
            "dedupe": {"checked_at": "2026-11-07T05:45:00Z", "basis": "The queue was searched."},
        },
    }
