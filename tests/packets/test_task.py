import pytest

from tests.packets.situations import REF, queued
from tests.support.packets import packet

DEFECT = {"reason_class": "packet_defect"}
QUARANTINE = "quarantined by claim path: no stamp"


@pytest.mark.parametrize(
    ("columns", "ours"),
    [
        ({"result": DEFECT}, True),
        ({"progress": DEFECT}, True),
        ({"last_error": QUARANTINE}, True),
        ({"result": DEFECT, "progress": {"blocked_deps": []}}, True),
        ({"result": DEFECT, "progress": {"blocked_deps": [4]}}, False),
        ({"result": DEFECT, "blocked_deps": [4]}, False),
        ({"result": {"reason_class": "dependency"}, "progress": DEFECT}, False),
        ({"result": {"reason_class": "dependency"}, "last_error": QUARANTINE}, False),
        ({"result": DEFECT, "status": "queued"}, False),
        ({"result": "packet_defect"}, False),
    ],
)
def test_packet_blocked(columns, ours):
    task = queued(packet(), **{"status": "blocked", **columns})

    assert task.packet_blocked is task.peer().packet_blocked is ours


@pytest.mark.parametrize("block", [{"number": 7}, {"number": "7"}, {"number": 0}, "x", None])
def test_issue_ref_is_the_number_or_else_the_keys(block):
    assert queued(packet(issue=block)).issue_ref == REF


@pytest.mark.parametrize("payload", [None, [], {}, {"repo": "a/b; rm", "issue": {"number": 7}}])
def test_no_issue_ref_without_a_repository(payload):
    assert queued(packet() | {"payload": payload}).issue_ref is None
