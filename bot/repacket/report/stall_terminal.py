"""What `repacket stall` prints for a person. A report's fields cannot hold control characters."""

from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING

import click

from repacket.evidence.sessions.figures import Figures
from repacket.evidence.sessions.reports import SessionReport
from repacket.report import stall_words as words

if TYPE_CHECKING:
    from rich.table import Table

_COLOURS = {"stalled": "red", "recovered": "yellow", "healthy": "green"}
_ORDER = ("stalled", "working", "recovered", "unknown", "healthy")


def stalled_first(reports: Iterable[SessionReport]) -> list[SessionReport]:
    """And in each state, the latest first."""
    latest = sorted(reports, key=lambda report: report.latest, reverse=True)
    return sorted(latest, key=lambda report: _ORDER.index(report.state))


def heading(report: SessionReport, now: datetime) -> str:
    state = click.style(words.state(report), fg=_COLOURS.get(report.state))
    where = f"{report.format} in {report.project}" if report.project else report.format
    calls = words.counted(report.tool_calls, "tool call")
    age = f", last active {words.between(report.last_at, now)} ago" if report.last_at else ""
    return f"{report.session}  {where}, {calls}{age}: {state}"


def session_lines(report: SessionReport, now: datetime) -> list[str]:
    lines = [heading(report, now)]
    for finding in report.findings:
        lines.append(f"  {finding.pattern} ({finding.state}): {words.what(finding)}")
        if finding.state != "recovered":
            lines.extend(f"    {fact}" for fact in words.facts(finding))
    if timeline := words.timeline(report):
        lines.append(f"  {timeline}")
    return lines


def live_table(reports: list[SessionReport], now: datetime, most_rows: int) -> "Table":
    from rich.table import Table

    headings = ("session", "agent", "project", "state", "stalled for", "last active", "burnt")
    caption = " ".join(words.totals(Figures.of(reports)))
    table = Table(*headings, box=None, caption=caption, caption_justify="left")
    live = [report for report in reports if report.state in ("stalled", "working")]
    for report in stalled_first(live)[:most_rows]:
        table.add_row(
            *(report.session, report.format, report.project or ""),
            ", ".join(report.patterns) or "at work",
            words.between(report.stalled_since, now) if report.stalled_since else "",
            words.between(report.latest, now),
            f"{report.burnt.tokens:,}" if report.stalled else "",
            style=_COLOURS.get(report.state),
        )
    return table


def figure_lines(figures: Figures) -> list[str]:
    lines = ["", *words.totals(figures)]
    if figures.states["stalled"] or figures.states["recovered"]:
        lines.append(f"Timelines: {words.LEGEND}")
    if len(figures.counted) > 1 and figures.routes:
        rows = [words.ROUTE_HEADINGS, *words.route_rows(figures)]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines.append("")
        lines.extend(
            "  ".join((name.ljust(first), *map(str.rjust, numbers, widths)))
            for name, *numbers in rows
        )
    return lines
