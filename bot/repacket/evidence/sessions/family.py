"""What a session's children show of it. Pure."""

from collections.abc import Iterable
from datetime import datetime

from repacket.evidence.sessions.findings import moment
from repacket.evidence.sessions.judge import verdict
from repacket.evidence.sessions.reports import EARLIEST, Finding, SessionReport
from repacket.evidence.sessions.thresholds import Thresholds


def one_each(reports: Iterable[SessionReport]) -> dict[str, SessionReport]:
    """Of two reports on one session, the one that reaches further: files may repeat each other."""
    by_id: dict[str, SessionReport] = {}
    for report in reports:
        known = by_id.setdefault(report.session, report)
        by_id[report.session] = max(report, known, key=lambda each: each.last_at or EARLIEST)
    return by_id


def with_children(
    reports: dict[str, SessionReport], limits: Thresholds, now: int
) -> list[SessionReport]:
    """Each report, with the stalls of its descendants."""
    reports = dict(reports)
    children: dict[str | None, list[str]] = {}
    for id, report in reports.items():
        children.setdefault(report.parent if report.parent in reports else None, []).append(id)
    downwards = children.pop(None, [])
    for id in downwards:
        downwards.extend(children.get(id, ()))
    for id in reversed(downwards):
        if id in children:
            recent = moment(max(0, now - round(limits.quiet_minutes * 60_000)))
            reports[id] = _folded(reports[id], [reports[each] for each in children[id]], recent)
    return list(reports.values())


def _folded(
    parent: SessionReport, children: list[SessionReport], recent: datetime
) -> SessionReport:
    if any(finding.child for finding in parent.findings):
        return parent  # a saved report, folded when it was made
    inherited = [
        _inherited(finding, child, parent)
        for child in children
        for finding in child.findings
        if finding.state != "recovered"
    ]
    busy = any(
        child.state == "working" or (child.last_at or EARLIEST) > recent for child in children
    )
    held_up = any(finding.state == "stalled" for finding in inherited)
    findings, otherwise = list(parent.findings), parent.state
    if "no_terminal_event" in parent.patterns and (busy or held_up):
        # The parent is quiet because it waits for a child.
        findings = [finding for finding in findings if finding.pattern != "no_terminal_event"]
        otherwise = "working"
    return parent.model_copy(update=verdict([*findings, *inherited], otherwise))


def _inherited(finding: Finding, child: SessionReport, parent: SessionReport) -> Finding:
    """A child's stall is its parent's too, unless the parent got on without that child."""
    progress = parent.last_progress_at or EARLIEST
    # Of several children sent off together, one may come back after another has stalled.
    waits = any(
        own.open_call and own.since <= (child.first_at or EARLIEST) for own in parent.findings
    )
    state = "background" if progress > finding.since and not waits else finding.state
    return finding.model_copy(update={"child": finding.child or child.session, "state": state})
