"""What parents and their child sessions show of each other. Pure."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from repacket.evidence.sessions.events import Session
from repacket.evidence.sessions.findings import EARLIEST, StallFinding, millis, moment
from repacket.evidence.sessions.judge import is_mostly_damaged, judge
from repacket.evidence.sessions.progress import MINUTE, QUIET_MINUTES, Children, Progress
from repacket.evidence.sessions.reports import SessionReport, State, verdict
from repacket.evidence.sessions.thresholds import Thresholds

_SILENCE = "no_terminal_event"


@dataclass(frozen=True, slots=True)
class Member:
    """A session as judged alone, with the little that its family may yet need of it."""

    report: SessionReport
    turn_open: bool = False
    unreadable: bool = False
    stopped: bool = False  # by a person, at its end
    waiting: Session | None = None  # kept if it ends in a wait, which its children bear on

    @classmethod
    def of(
        cls, found: Session | SessionReport, store: str, limits: Thresholds, now: int
    ) -> "Member":
        if isinstance(found, SessionReport):
            return cls(found)
        progress = Progress(found, limits, now)
        return cls(
            judge(progress, store),
            turn_open=found.turn_open,
            unreadable=is_mostly_damaged(progress),
            stopped=any(reply.ending == "aborted" for reply in progress.replies[-1:]),
            waiting=found if progress.last_wait else None,
        )


def one_each(reports: Iterable[SessionReport]) -> dict[str, SessionReport]:
    """Of two reports on one session, the one that reaches further: files may repeat each other."""
    return {report.session: report for report in sorted(reports, key=lambda each: each.latest)}


def in_families(members: Iterable[Member], limits: Thresholds, now: int) -> list[Member]:
    """One of each session, with the stalls of its descendants."""
    by_id: dict[str, Member] = {}
    for member in members:
        known = by_id.get(member.report.session, member)
        if member.report.latest >= known.report.latest:
            by_id[member.report.session] = member
    children: dict[str | None, list[str]] = {}
    for id, member in by_id.items():
        parent = member.report.parent
        children.setdefault(parent if parent in by_id else None, []).append(id)
    downwards = children.pop(None, [])
    for id in downwards:
        for child in children.get(id, ()):
            by_id[child] = _stopped_with(by_id[id], by_id[child])
            downwards.append(child)
    for id in reversed(downwards):
        if id in children:
            reports = [by_id[child].report for child in children[id]]
            by_id[id] = replace(by_id[id], report=_folded(by_id[id], reports, limits, now))
    return list(by_id.values())


def _stopped_with(parent: Member, child: Member) -> Member:
    """A person who stops a parent stops its children, which may record nothing of it."""
    silent = child.report.patterns == (_SILENCE,)
    if parent.stopped and silent:
        quiet = parent.report.latest - child.report.latest
        if abs(quiet.total_seconds()) < 60:
            return replace(child, report=_without_silence(child.report, "healthy"), stopped=True)
    return child


def _without_silence(report: SessionReport, state: State) -> SessionReport:
    findings = [finding for finding in report.findings if finding.pattern != _SILENCE]
    return report.model_copy(update=verdict(findings, state))


def _folded(
    member: Member, children: list[SessionReport], limits: Thresholds, now: int
) -> SessionReport:
    parent = member.report
    if any(finding.child for finding in parent.findings):
        return parent  # a saved report, folded when it was made
    last_at = max(child.latest for child in children)
    if member.waiting:
        all_ended = all(child.state in ("healthy", "recovered") for child in children)
        progress = Progress(member.waiting, limits, now, Children(millis(last_at), all_ended))
        parent = judge(progress, parent.store)
    inherited = [
        _inherited(finding, child, parent, waits=member.waiting is not None)
        for child in children
        for finding in child.findings
        if finding.state != "recovered"
    ]
    recent = moment(max(0, now - round(getattr(limits, QUIET_MINUTES.name) * MINUTE)))
    busy = last_at > recent or any(child.state == "working" for child in children)
    held_up = any(finding.state == "stalled" for finding in inherited)
    if _SILENCE in parent.patterns and (busy or held_up):
        parent = _without_silence(parent, "working")  # it is quiet because it waits for a child
    return parent.model_copy(update=verdict([*parent.findings, *inherited], parent.state))


def _inherited(
    finding: StallFinding, child: SessionReport, parent: SessionReport, *, waits: bool
) -> StallFinding:
    """A child's stall is its parent's too, unless the parent got on without that child."""
    progress = parent.last_progress_at or EARLIEST
    # Of several children sent off together, one may come back after another has stalled.
    waits = waits or any(
        own.open_call and own.since <= (child.first_at or EARLIEST) for own in parent.findings
    )
    state = "background" if progress > finding.since and not waits else finding.state
    return finding.model_copy(update={"child": finding.child or child.session, "state": state})
