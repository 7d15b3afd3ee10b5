"""One case for each way that a change can go on the broker."""

from dataclasses import dataclass

from repacket_packets.plan import Plan
from tests.queue.reviews import commit, reviewed, reworded
from tests.support.packets import mistyped, packet


@dataclass(frozen=True)
class Case:
    packet: dict
    blocked: str | None
    plan: Plan | None = None  # None leaves it to the rules

    def add(self, fleet):
        return fleet.add(self.packet, self.blocked)

    def commit(self, queue, task):
        return commit(queue, *reviewed(queue, task, self.plan))


RETIRE = Plan(action="retire", reason="Its issue is closed.")
INVALID = packet() | {"priority": 60}

REPAIRS = {
    "new-key-blocked": Case(mistyped(), "packet_defect"),
    "new-key-queued": Case(mistyped(), None),
    "same-key-blocked": Case(packet(), "packet_defect", reworded(packet())),
    "same-key-queued": Case(packet(), None, reworded(packet())),
    "invalid-blocked": Case(INVALID, "packet_defect"),
    "invalid-queued": Case(INVALID, None),
}
RETIREMENTS = {
    "retire-blocked": Case(packet(), "packet_defect", RETIRE),
    "retire-queued": Case(packet(), None, RETIRE),
}
CASES = REPAIRS | RETIREMENTS
UNDOABLE = [name for name in CASES if not name.startswith("invalid")]
