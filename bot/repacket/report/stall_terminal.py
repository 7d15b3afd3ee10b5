"""What `repacket stall` prints for a person. A report's fields cannot hold control characters."""

import click

from repacket.evidence.sessions.figures import Figures
from repacket.evidence.sessions.reports import SessionReport
from repacket.report import stall_words as words

_COLOURS = {"stalled": "red", "recovered": "yellow", "healthy": "green"}


def session_lines(report: SessionReport) -> list[str]:
    state = click.style(words.state(report), fg=_COLOURS.get(report.state))
    calls = words.counted(report.tool_calls, "tool call")
    lines = [f"{report.session}  {report.format}, {calls}: {state}"]
    for finding in report.findings:
        lines.append(f"  {finding.pattern} ({finding.state}): {words.what(finding)}")
        if finding.state != "recovered":
            lines.extend(f"    {fact}" for fact in words.facts(finding))
    if timeline := words.timeline(report):
        lines.append(f"  {timeline}")
    return lines


def figure_lines(figures: Figures) -> list[str]:
    lines = ["", *words.totals(figures)]
    if figures.total.stalled or figures.total.recovered:
        lines.append(f"Timelines: {words.LEGEND}")
    if figures.total.sessions > 1 and figures.routes:
        rows = [words.ROUTE_HEADINGS, *words.route_rows(figures)]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines.append("")
        lines.extend(
            "  ".join((name.ljust(first), *map(str.rjust, numbers, widths)))
            for name, *numbers in rows
        )
    return lines
