"""Brake: bound how much one run may change, so that a bad rule cannot rewrite the queue."""

from collections import defaultdict

from repacket.results import Notice
from repacket.settings import BrakeSettings
from repacket_packets.plan import Plan

REPAIRS = ("requeue", "retire")
# Labels only follow the queue, so `relabel` is not among these.
_BRAKED = (*REPAIRS, "escalate")
_REMARKS = ("label_drift", "priority_inverted")  # reported along with a change, never its cause


class Brake:
    """It counts every verdict of a run, and only then is asked about each."""

    def __init__(self, settings: BrakeSettings, max_repairs: int) -> None:
        self._settings = settings
        self._max_repairs = max_repairs
        self._repairs = 0
        self._over_limit = False
        self._fired: defaultdict[str, set[int]] = defaultdict(set)
        self.queue_size = 0
        self.sampled = 1.0  # the share of the suspect tasks that there was time to decide

    @property
    def repairs_left(self) -> int:
        return self._max_repairs - self._repairs

    def count(self, task: int, plan: Plan) -> None:
        for kind in _causes(plan):
            self._fired[kind].add(task)

    def objection(self, plan: Plan) -> str | None:
        """Why this plan must wait, if it must."""
        if stopped := next(filter(self._stopped, _causes(plan)), None):
            return f"the brake stopped the rule {stopped}"
        if plan.action in REPAIRS and self.repairs_left <= 0:
            self._over_limit = True
            return f"this run has made its {self._max_repairs} repairs"
        return None

    def spend(self, plan: Plan) -> None:
        self._repairs += plan.action in REPAIRS

    def notices(self) -> list[Notice]:
        notices = [
            Notice(
                f"The brake stopped the rule {kind}: it fired on {len(tasks)} of "
                f"{round(self.queue_size * self.sampled)} live tasks, so the rule or a setting may "
                "be wrong. Read the verdicts with `repacket run --dry-run`; if they are right, run "
                "with --no-brake.",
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
        limits, expected = self._settings, fired and fired / self.sampled
        return (
            limits.enabled
            and expected >= limits.min_tasks
            and expected > limits.share * self.queue_size
        )


def _causes(plan: Plan) -> list[str]:
    defects = plan.defects if plan.action in _BRAKED else ()
    return [defect.kind for defect in defects if defect.kind not in _REMARKS]
