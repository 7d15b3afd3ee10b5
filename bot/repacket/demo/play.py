"""Stage the case, run the real worker on it, and tell what happened."""

import json
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from repacket.demo import scene
from repacket.evidence.checkouts import Checkouts
from repacket.evidence.gather import Gatherer
from repacket.queue.embedded import EmbeddedQueue
from repacket.report.diff import diff_lines, packet_diff
from repacket.report.text import quote
from repacket.results import Event
from repacket.settings import Settings
from repacket.tracker.folder import FolderTracker
from repacket.worker import Selection, Worker
from repacket_packets.reader.offline import offline_reader
from repacket_packets.task import Task

_NEXT_STEPS = """\
That queue, repository and store were stand-ins, and are gone. For your own queue:

  repacket init --database-url postgresql://...   # once: installs repacket's schema
  export SUPABASE_URL=... SUPABASE_KEY=... GITHUB_TOKEN=...
  repacket doctor
  repacket run --dry-run"""


def play(folder: Path, say: Callable[[str], None]) -> list[Event]:
    checkout, store, issues = folder / "checkout", folder / "opencode.db", folder / "issues"
    issue_file = scene.make_issue(issues, scene.make_checkout(checkout))
    scene.make_store(store)
    # Built without the environment or a settings file, which belong to the user's real queue.
    settings = Settings.model_construct(
        home=folder, checkout=checkout, clone=False, stores=(str(store),)
    )

    def labels() -> str:
        return ", ".join(label["name"] for label in _issue(issue_file)["labels"])

    with closing(EmbeddedQueue(folder / "queue", settings.retry, durable=False)) as queue:
        queue.number_from(scene.TASK)
        queue.block(queue.enqueue(scene.mistyped_packet()).id, scene.BLOCKER)
        [before] = queue.tasks()
        say(_heading("1. A worker blocked this task, and it would wait for ever"))
        say(f"{_task_line(before)}\n  blocked: {before.blocker}")
        say("\n".join(f"  must: {criterion}" for criterion in before.payload["acceptance"]))
        say(f"  labels on {scene.ISSUE}: {labels()}")
        say(_heading("2. repacket reads the issue's thread for a reason not to fix it"))
        say("\n".join(map(_comment_line, _issue(issue_file)["comments"])))

        gatherer = Gatherer(settings, Checkouts(settings, "https://github.com", None))
        worker = Worker(
            queue, FolderTracker(issues, str.__eq__), gatherer, settings, offline_reader()
        )
        events = list(worker.run(Selection()))
        after = list(queue.tasks())

    say(_heading("3. What it changes in the packet"))
    say("\n".join(diff_lines(packet_diff(before.packet(), after[-1].packet()))) or "  nothing")
    say(_heading("4. The queue and the labels now"))
    say("\n".join(map(_task_line, after)) + f"\n  labels on {scene.ISSUE}: {labels()}")
    say(_heading("5. The comment on the issue"))
    say(quote(_issue(issue_file)["comments"][-1]["body"], "terminal"))
    say(_NEXT_STEPS)
    return events


def _issue(path: Path) -> Any:
    return json.loads(path.read_text("utf-8"))


def _heading(text: str) -> str:
    return click.style(f"\n{text}\n", bold=True)


def _comment_line(comment: dict[str, Any]) -> str:
    words = comment["body"].splitlines()[-1]  # without a note's header
    return f"  {comment['author']['login']:<10}  {words}"


def _task_line(task: Task) -> str:
    return f"  task {task.id}  {task.status:<9}  kind={task.payload['kind']}"
