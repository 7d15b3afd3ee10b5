"""What a session's children show of it. Pure."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from repacket.stores.judge import verdict
from repacket.stores.reports import EARLIEST, SessionReport
from repacket.stores.thresholds import Thresholds


def with_children(
    reports: Iterable[SessionReport], limits: Thresholds, now: datetime
) -> list[SessionReport]:
    """One report a session, each with the stalls of its descendants."""
    by_id: dict[str, SessionReport] = {}
    for report in reports:  # a resumed session's file repeats the start of the one before
        known = by_id.setdefault(report.session, report)
        by_id[report.session] = max(known, report, key=lambda each: each.last_at or EARLIEST)
    children: dict[str | None, list[str]] = {}
    for report in by_id.values():
        children.setdefault(report.parent if report.parent in by_id else None, []).append(
            report.session
        )
    downwards = list(children.get(None, ()))
    for id in downwards:
        downwards.extend(children.get(id, ()))
    recent = now - timedelta(minutes=limits.quiet_minutes)
    for id in reversed(downwards):
        if id in children:
            by_id[id] = _folded(by_id[id], [by_id[child] for child in children[id]], recent)
    return list(by_id.values())


def _folded(
    parent: SessionReport, children: list[SessionReport], recent: datetime
) -> SessionReport:
    inherited = []
    for child in children:
        for finding in child.findings:
            if finding.state != "recovered":
                went_on = (parent.last_progress_at or EARLIEST) > finding.since
                state = "background" if went_on and not _waits(parent) else finding.state
                change = {"child": finding.child or child.session, "state": state}
                inherited.append(finding.model_copy(update=change))
    busy = any(
        child.state == "working" or (child.last_at or EARLIEST) > recent for child in children
    )
    findings, otherwise = list(parent.findings), parent.state
    if "no_terminal_event" in parent.patterns and (
        busy or any(finding.state == "stalled" for finding in inherited)
    ):
        # The parent is quiet because it waits for a child.
        findings = [finding for finding in findings if finding.pattern != "no_terminal_event"]
        otherwise = "working"
    return parent.model_copy(update=verdict([*findings, *inherited], otherwise))


def _waits(parent: SessionReport) -> bool:
    return any(finding.open_call for finding in parent.findings)
