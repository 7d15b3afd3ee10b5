from typing import TYPE_CHECKING, Any, Literal

import click

from repacket.cli.options import as_task_id, dry_run_option, worker_options
from repacket.cli.output import json_option

if TYPE_CHECKING:
    from repacket_packets.task_ids import TaskId


@click.command("issue")
@click.argument("issue")
@click.option("--repo", "-R", metavar="OWNER/REPO", help="For a bare number [the git remote].")
@click.option(
    "--as",
    "answer",
    type=click.Choice(["triage", "implementation"], case_sensitive=False),
    help="Answer an escalation: this is what the work is.",
)
@click.option("--task", type=as_task_id, metavar="ID", help="Only this one of the issue's tasks.")
@click.option("--enqueue", is_flag=True, help="File a packet if the issue has no live task.")
@worker_options
@dry_run_option
@json_option
@click.pass_context
def command(
    context: click.Context,
    /,
    issue: str,
    repo: str | None,
    answer: Literal["triage", "implementation"] | None,
    task: "TaskId | None",
    enqueue: bool,
    dry_run: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Review one issue now, and explain the verdict.

    ISSUE is N, '#N', OWNER/REPO#N or a URL.

    \b
    Examples:
      repacket issue 1903 --dry-run
      repacket issue acme/app#1903 --as implementation
      repacket issue 1903 --store ~/.local/share/opencode/opencode.db
    """
    from repacket.cli.session import show, stopping_cleanly
    from repacket.connect import open_worker
    from repacket.repos import resolve_issue
    from repacket.settings import load_environment, load_settings
    from repacket.worker.by_hand import review_issue

    settings, environment = load_settings(**flags), load_environment()
    ref = resolve_issue(issue, repo, environment, settings.checkout)
    with (
        open_worker(settings, environment, dry_run=dry_run, repo=ref.repo) as worker,
        stopping_cleanly(worker),
    ):
        events = review_issue(worker, ref, answer=answer, only_task=task, enqueue=enqueue)
        code = show(events, environment, as_json=as_json, dry_run=dry_run, explain_all=True)
    context.exit(code)
