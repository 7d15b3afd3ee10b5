import pytest

import repacket_packets
from repacket_packets import check_packet
from tests.packets.situations import outcome
from tests.support.packets import FIX_CRITERIA, mistyped, packet


def test_a_task_row_is_judged_in_its_state():
    result = {"reason_class": "packet_defect", "blocker": "Unclear"}
    row = {"task": 31, "status": "blocked", "result": result, "body": None}

    assert outcome(check_packet(packet() | row)) == ("escalate", "unexplained_block")
    assert check_packet(mistyped() | row).repaired["payload"]["repacket"]["replaces"] == 31
    assert check_packet(mistyped() | row | {"status": "claimed"}).action == "keep"


def test_bare_criteria_get_a_scope_and_do_not_pass_as_a_packet():
    plan = check_packet({"title": "Empty uploads", "acceptance": list(FIX_CRITERIA)})

    assert (plan.scope, *outcome(plan)) == ("implementation", "escalate", "missing_field")


def test_only_the_public_names_load():
    assert all(getattr(repacket_packets, name) for name in repacket_packets.__all__)
    with pytest.raises(AttributeError):
        repacket_packets.nothing  # noqa: B018
