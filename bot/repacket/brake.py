"""Bounds on how much one run may change, so that a bad rule cannot rewrite the queue."""

from collections import defaultdict

from repacket.results import Notice
from repacket.settings import BrakeSettings
from repacket_packets.plan import Plan

REPAIRS = ("requeue", "retire")
# Labels only follow the queue, so `relabel` is not among these.
BRAKED = (*REPAIRS, "escalate")
_REMARKS = ("label_drift", "priority_inverted")  # reported along with a change, never its cause


class Brake:
    def __init__(self, settings: BrakeSettings, max_repairs: int) -> None:
        self._settings = settings
        self._max_repairs = max_repairs
        self._repairs = 0
        self._over_limit = False
        self._fired: defaultdict[str, set[int]] = defaultdict(set)
        self.queue_size = 0

    def count(self, task: int, plan: Plan) -> None:
        for defect in plan.defects if plan.action in BRAKED else ():
            if defect.kind not in _REMARKS:
                self._fired[defect.kind].add(task)

    def objection(self, plan: Plan) -> str | None:
        """Why this plan must wait, if it must."""
        if stopped := self.stopped_rule(plan):
            return stopped
        if plan.action in REPAIRS and self._repairs >= self._max_repairs:
            self._over_limit = True
            return f"this run has made its {self._max_repairs} repairs"
        return None

    def stopped_rule(self, plan: Plan) -> str | None:
        for defect in plan.defects if plan.action in BRAKED else ():
            if self._stopped(defect.kind):
                return f"the brake stopped the rule {defect.kind}"
        return None

    def spend(self, plan: Plan) -> None:
        if plan.action in REPAIRS:
            self._repairs += 1

    def notices(self) -> list[Notice]:
        notices = [
            Notice(
                f"The brake stopped the rule {kind}: it fired on {len(tasks)} of "
                f"{self.queue_size} live tasks, so the rule or a setting may be wrong. Read the "
                "verdicts with `repacket run --dry-run`; if they are right, run with --no-brake.",
                failure=True,
            )
            for kind, tasks in self._fired.items()
            if self._stopped(kind)
        ]
        if self._over_limit:
            limit = f"The limit of {self._max_repairs} repairs (--max-repairs) was reached"
            notices.append(Notice(f"{limit}; the next run takes the rest."))
        return notices

    def _stopped(self, kind: str) -> bool:
        fired = len(self._fired.get(kind, ()))
        limits = self._settings
        return (
            limits.enabled and fired >= limits.min_tasks and fired > limits.share * self.queue_size
        )
