"""Brake: bound how much one run may change, so that a bad rule cannot rewrite the queue."""

from collections import defaultdict

from repacket.queue.base import REPAIRS
from repacket.results import Notice
from repacket.settings import BrakeSettings
from repacket.worker.decide import Verdict
from repacket_packets.facts import Facts
from repacket_packets.plan import Plan
from repacket_packets.task_ids import TaskId

# Labels only follow the queue, so `relabel` is not among these.
_BRAKED = (*REPAIRS, "escalate")
_REMARKS = ("label_drift", "priority_inverted")  # reported along with a change, never its cause
# What a worker's blocker may ask for, and the defects whose repair that is.
_ASKED_FOR = {
    "kind": ("kind_mismatch", "inherited_criteria", "unknown_kind", "scope_conflict"),
    "criteria": ("kind_mismatch", "inherited_criteria", "stale_criteria", "missing_field"),
    "cancel": ("nothing_to_do", "already_done", "duplicate"),
    "smaller": ("too_large",),
    "repository": ("missing_target_repo",),
    "exclusion": ("scope_conflict",),
}
_DOUBT = "so the rule or a setting may be wrong"
_DOUBTS = {
    "needless_quarantine": "but after a mistake of the fleet's validator, hundreds are right"
}


class Brake:
    """It counts every verdict of a run, and only then is asked about each."""

    def __init__(self, settings: BrakeSettings, max_repairs: int) -> None:
        self._settings = settings
        self._max_repairs = max_repairs
        self._repairs = 0
        self._over_limit = False
        self._fired: defaultdict[str, set[TaskId]] = defaultdict(set)
        self.queue_size = 0
        self.sampled = 1.0  # the share of the suspect tasks that there was time to decide

    @property
    def repairs_left(self) -> int:
        return self._max_repairs - self._repairs

    def count(self, verdict: Verdict) -> None:
        for kind in _causes(verdict):
            self._fired[kind].add(verdict.case.task.id)

    def objection(self, verdict: Verdict) -> str | None:
        """Why this plan must wait, if it must."""
        if stopped := next(filter(self._stopped, _causes(verdict)), None):
            return f"the brake stopped the rule {stopped}"
        if verdict.plan.action in REPAIRS and self.repairs_left <= 0:
            self._over_limit = True
            return f"this run has made its {self._max_repairs} repairs"
        return None

    def spend(self, plan: Plan) -> None:
        self._repairs += plan.action in REPAIRS

    def notices(self) -> list[Notice]:
        notices = [
            Notice(
                f"The brake stopped the rule {kind}: it fired on {len(tasks)} of "
                f"{round(self.queue_size * self.sampled)} live tasks, {_DOUBTS.get(kind, _DOUBT)}. "
                "Read the verdicts with `repacket run --dry-run`. If they are right, run with "
                f"--allow {kind} for this rule alone, or with --no-brake.",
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
            and kind not in limits.allow
            and expected >= limits.min_tasks
            and expected > limits.share * self.queue_size
        )


def borne_out(facts: Facts) -> frozenset[str]:
    """A worker that asks for a repair is a second witness to its defect."""
    return frozenset(_ASKED_FOR.get(facts.blocker.guess or "", ()))


def _causes(verdict: Verdict) -> list[str]:
    """The defects that rest on our rules alone, and not on a person's or a worker's word."""
    case, plan = verdict
    defects = plan.defects if plan.action in _BRAKED and not case.ruling else ()
    return [d.kind for d in defects if d.kind not in _REMARKS and d.kind not in case.borne_out]
