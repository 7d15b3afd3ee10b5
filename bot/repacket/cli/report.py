"""`repacket report`: how the blocked pile has fared, and what is left of it."""

import re
import shutil
import sys
from collections.abc import Collection
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from repacket.cli.options import issues_option, queue_options
from repacket.cli.output import json_option, print_json, warn
from repacket.errors import RepacketError

if TYPE_CHECKING:
    from repacket.settings import Environment, Settings
    from repacket_packets.issue import IssueRef

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_PERIOD = re.compile(r"(\d+(?:\.\d+)?) ?(m|min|h|hours?|d|days?|w|weeks?)")
_EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)


def _start(context: click.Context, option: click.Parameter, given: str | None) -> datetime | None:
    if given is None:
        return None
    now = datetime.now(UTC)
    try:
        if period := _PERIOD.fullmatch(given.strip().lower()):
            start = now - timedelta(**{_UNITS[period[2][0]]: float(period[1])})
        else:
            start = datetime.fromisoformat(given.strip())
        start = start.replace(tzinfo=start.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise click.BadParameter("give a period such as 12h, 7d or 2w, or a date.") from None
    if not _EARLIEST <= start <= now:
        raise click.BadParameter("it must lie between 1970 and now.")
    return start


@click.command("report")
@click.option(
    "--since",
    metavar="WHEN",
    callback=_start,
    help="A period such as 7d, or a date [all on record].",
)
@click.option("--markdown", is_flag=True, help="Print Markdown, for a job summary or an issue.")
@click.option("--all", "whole", is_flag=True, help="Cut no list short.")
@queue_options
@issues_option
@json_option
def command(
    since: datetime | None, markdown: bool, whole: bool, as_json: bool, **flags: Any
) -> None:
    """Sum up the blocked pile, the repairs and what still waits.

    \b
    Examples:
      repacket report --since 7d
      repacket report --since 7d --markdown >> "$GITHUB_STEP_SUMMARY"
    """
    from repacket.connect import open_queue
    from repacket.report.overview import overview
    from repacket.report.overview_text import markdown_report, terminal_report
    from repacket.settings import load_environment, load_settings

    if markdown and as_json:
        raise click.UsageError("Choose one of --markdown and --json.")
    settings, environment = load_settings(**flags), load_environment()
    with closing(open_queue(settings, environment)) as queue:
        states = partial(_issue_states, settings, environment)
        summed = overview(queue, states, settings.policy, since)
    if as_json:
        print_json(summed.as_json())
    elif markdown:
        click.echo(markdown_report(summed, whole=whole))
    else:
        width = max(40, shutil.get_terminal_size().columns) if sys.stdout.isatty() else None
        click.echo(terminal_report(summed, whole=whole, width=width))


def _issue_states(
    settings: "Settings", environment: "Environment", refs: Collection["IssueRef"]
) -> dict["IssueRef", str]:
    """The report stands without a tracker."""
    from repacket.connect import open_tracker
    from repacket_packets.issue import Issue

    try:
        with closing(open_tracker(settings, environment)) as tracker:
            found = tracker.fetch(refs)
    except RepacketError as error:
        warn(f"The issues that blockers name were not looked up. {error}")
        return {}
    return {ref: issue.state for ref, issue in found.items() if isinstance(issue, Issue)}
