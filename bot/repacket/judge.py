"""From a claimed task to its plan: a quick verdict for all, and a close look at the few."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from repacket.digests import others_comments
from repacket.evidence.gather import Gatherer, is_stall_issue
from repacket.intake import Case, Selection
from repacket.queue.base import Background, Record, TaskQueue
from repacket.repos import repo_names
from repacket.scope_model import OfflineModel
from repacket.tracker.base import Tracker
from repacket_packets.context import Context, PastChange
from repacket_packets.decide import decide
from repacket_packets.plan import Plan
from repacket_packets.policy import Policy


class Judge:
    def __init__(
        self,
        queue: TaskQueue,
        tracker: Tracker,
        gatherer: Gatherer,
        policy: Policy,
        model: OfflineModel,
    ) -> None:
        self._queue = queue
        self._tracker = tracker
        self._gatherer = gatherer
        self._policy = policy
        self._model = model

    def quickly(self, case: Case, selection: Selection, earlier: Case | None) -> None:
        """From the packet and the issue's latest state, with no further request."""
        if earlier and _grounds(earlier) == _grounds(case):
            case.context, case.plan = earlier.context, earlier.plan
            case.lacks_encoder = earlier.lacks_encoder
            return
        case.context = Context(
            issue=case.issue,
            pulls=case.pulls,
            peers=case.peers,
            answer=selection.answer,
            labels_settled=case.labels_settled,
            now=datetime.now(UTC),
        )
        self._decide(case)

    def needs_close_look(self, case: Case, selection: Selection) -> bool:
        if selection.by_hand or case.plan.action not in ("keep", "relabel"):
            return True
        return not case.plan.silent and is_stall_issue(case.issue)

    def background(self, cases: Sequence[Case]) -> Background:
        issues = {case.where for case in cases if case.where}
        return self._queue.background([case.task.id for case in cases], issues, ())

    def closely(self, case: Case, background: Background, selection: Selection) -> None:
        """With the whole thread, what we did before, and the evidence."""
        issue = case.issue and self._tracker.complete(case.issue)
        issue = issue and replace(issue, comments=others_comments(issue))
        self.again(case, issue=issue, history=tuple(_history(case, background.records)))
        if not issue or case.plan.silent:
            return
        kept = {item.source: item for where, item in background.evidence if where == case.where}
        failures = self._gatherer.store_failures
        gathered = self._gatherer.gather(
            issue,
            case.task,
            kept.keys(),
            wanted=selection.by_hand or case.plan.action == "requeue",
        )
        case.lacks_evidence = self._gatherer.store_failures > failures
        case.new_evidence = tuple(item for item in gathered if item != kept.get(item.source))
        case.evidence = tuple((kept | {item.source: item for item in gathered}).values())
        if case.evidence:
            self.again(case, evidence=case.evidence)

    def against_key_holders(self, cases: Sequence[Case]) -> None:
        """A repair's new key may belong to a task that is done, or filed under another name."""
        keys = {case.task.id: self._spellings(case.plan) for case in cases if case.plan.repaired}
        if not keys:
            return
        holders = self._queue.background((), (), set().union(*keys.values())).holders
        for case in cases:
            known = {case.task.id, *(peer.id for peer in case.peers)}
            wanted = keys.get(case.task.id, ())
            if more := [h for h in holders if h.dedupe_key in wanted and h.id not in known]:
                self.again(case, peers=[*case.peers, *more])

    def again(self, case: Case, **learnt: Any) -> None:
        context = replace(case.context, **learnt)
        if context != case.context:
            case.context = context
            self._decide(case)

    def _decide(self, case: Case) -> None:
        case.plan = decide(case.task, case.context, self._policy, self._model)
        unsure = case.plan.scope == "unclear" or case.plan.action == "escalate"
        case.lacks_encoder = unsure and self._model.degraded

    def _spellings(self, plan: Plan) -> set[str]:
        assert plan.repaired
        key, repo = plan.repaired["dedupe_key"], plan.repaired["payload"]["repo"]
        return {key.replace(repo, name) for name in repo_names(repo, self._policy)}


def _grounds(case: Case) -> tuple[object, ...]:
    return case.task, case.issue, case.pulls, case.peers, case.labels_settled


def _history(case: Case, records: Iterable[Record]) -> list[PastChange]:
    changes = []
    for record in records:
        ours = case.task.id in (record.before.id, record.successor)
        if not (ours or (case.where and record.issue == case.where)):
            continue
        past = PastChange(
            record.before.id,
            "answer",
            record.before.packet(),
            record.successor,
            record.answer,
            record.undone,
        )
        if record.plan.action in ("requeue", "retire"):
            changes.append(replace(past, action=record.plan.action))
        elif record.answer:
            changes.append(past)
    return changes
