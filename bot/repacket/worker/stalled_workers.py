"""Finds the claimed tasks whose worker's session has stalled, tells of them, and may free them."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import UTC, datetime

from repacket.errors import Refused, RepacketError
from repacket.evidence.sessions.examine import examine
from repacket.evidence.sessions.family import one_each
from repacket.evidence.sessions.findings import safe_id
from repacket.evidence.sessions.reports import SessionReport
from repacket.evidence.sessions.thresholds import Thresholds
from repacket.queue.base import TaskQueue, WorkerClaim
from repacket.report.stall import RELEASE_COMMAND, held_task_detail, held_task_evidence
from repacket.results import Event, Notice, Result
from repacket.settings import Settings
from repacket.tracker.base import Tracker, Unknown
from repacket_packets.context import Evidence
from repacket_packets.issue import Issue
from repacket_packets.labels import may_write
from repacket_packets.plan import Defect, DefectKind, Plan

_LEFT = f"The claim is left as it is. To free it: {RELEASE_COMMAND}"
_FREED = "The worker's claim is released, and the task goes back in line."


class StalledWorkers:
    def __init__(
        self, queue: TaskQueue, tracker: Tracker, settings: Settings, *, dry_run: bool
    ) -> None:
        self._queue = queue
        self._tracker = tracker
        self._settings = settings
        self._dry_run = dry_run

    def review(self, queues: Collection[str]) -> Iterator[Event]:
        settings, now = self._settings, datetime.now(UTC)
        if settings.table:
            if settings.stores or settings.release_stalled:
                yield Notice("Stalled workers are not sought: [table] does not map their claims.")
            return
        if not settings.stores:
            if settings.release_stalled:
                yield Notice("No stalled worker can be found without a store: give --store.")
            return
        claims = [
            claim
            for claim in self._queue.worker_claims(queues, settings.session_field.split("."))
            if claim.session and (not claim.repo or settings.policy.allows(claim.repo))
        ]
        reports: list[SessionReport] = []
        yield from self._read({claim.session for claim in claims if claim.session}, now, reports)
        sessions = one_each(reports)
        stalled = [
            (claim, report)
            for claim in claims
            if (report := sessions.get(safe_id(claim.session or ""))) and _holds_up(report, claim)
        ]
        refs = {claim.issue for claim, _ in stalled if claim.issue}
        issues = self._tracker.fetch(refs) if refs else {}
        releases_left = settings.max_repairs
        for claim, report in stalled:
            issue = issues[claim.issue] if claim.issue else None
            result = self._settle(claim, report, issue, now, within_limit=releases_left > 0)
            releases_left -= result.plan.reason == _FREED
            yield result

    def _read(
        self, sessions: Collection[str], now: datetime, reports: list[SessionReport]
    ) -> Iterator[Notice]:
        limits = Thresholds(**self._settings.thresholds)
        for store in self._settings.stores if sessions else ():
            try:
                reports += examine(store, sessions=sessions, now=now, thresholds=limits, quick=True)
            except RepacketError as error:
                yield Notice(f"A store was not read: {error}", failure=True)

    def _settle(
        self,
        claim: WorkerClaim,
        report: SessionReport,
        issue: Issue | Unknown | None,
        now: datetime,
        *,
        within_limit: bool,
    ) -> Result:
        defect = Defect(kind=DefectKind.STALLED_WORKER, detail=held_task_detail(claim, report, now))
        plan = Plan(action="keep", defects=(defect,), reason=_LEFT)
        where = issue.ref if isinstance(issue, Issue) else claim.issue
        result = Result(claim.task, where, plan, "planned" if self._dry_run else "applied")
        if self._settings.release_stalled:
            result = self._release(result, claim, issue, within_limit=within_limit)
        if result.fate == "overtaken":
            return result
        evidence = held_task_evidence(claim, report, now, freed=result.plan.reason == _FREED)
        if isinstance(issue, Issue) and not self._dry_run:
            self._tell_once(issue, claim, evidence)
        return replace(result, evidence=(evidence,))

    def _release(
        self,
        result: Result,
        claim: WorkerClaim,
        issue: Issue | Unknown | None,
        *,
        within_limit: bool,
    ) -> Result:
        if objection := self._objection(claim, issue, within_limit=within_limit):
            return replace(result, fate="held", why=objection)
        path = self._settings.session_field.split(".")
        try:
            if not (self._dry_run or self._queue.release_worker_claim(claim, path)):
                return replace(result, fate="overtaken", why="that worker no longer holds it")
        except Refused as error:
            return replace(result, fate="failed", why=f"the queue would not release it: {error}")
        return replace(result, plan=result.plan.model_copy(update={"reason": _FREED}))

    def _objection(
        self, claim: WorkerClaim, issue: Issue | Unknown | None, *, within_limit: bool
    ) -> str | None:
        if isinstance(issue, Unknown):
            return f"its issue, which may be under a hard stop, was not read: {issue.reason}"
        if issue and issue.state == "open" and not may_write(issue, self._settings.policy):
            return "its issue is under a hard stop"
        if claim.max_attempts and claim.attempts >= claim.max_attempts:
            return "this is its last attempt, so no other worker could take it"
        return None if within_limit else "this run has reached --max-repairs"

    def _tell_once(self, issue: Issue, claim: WorkerClaim, evidence: Evidence) -> None:
        """The summary names the stall, and stays the same while the stall's figures grow."""
        policy = self._settings.policy
        if not (may_write(issue, policy) and policy.allows(issue.ref.repo)):
            return
        kept = self._queue.background((), [issue.ref], ()).evidence
        told = any(item.summary == evidence.summary for _, item in kept)
        if not (told or policy.is_rehearsal(claim.queue)):
            self._queue.sync(issue.ref, [evidence])


def _holds_up(report: SessionReport, claim: WorkerClaim) -> bool:
    """A task keeps its session's id when it goes back in line, so the id may be a past worker's."""
    stalls = [finding.until for finding in report.findings if finding.state == "stalled"]
    if not (stalls and claim.held_before):
        return bool(stalls)
    return bool(claim.since and max(stalls) >= claim.since)
