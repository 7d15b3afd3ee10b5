import pytest

from repacket_packets import fleet_errors
from repacket_packets.context import Evidence, PastChange, Peer
from repacket_packets.values import stored_size
from tests.packets.situations import POLICY, blocked, issue, kinds, outcome, review, without
from tests.support.packets import mistyped, packet

SUCCESSOR = Peer(11, "queued", "small_fix", "repo-health:v1:fix:acme/app:issue:7")


def past(action, given=None, **fields):
    return PastChange(10, action, given or mistyped(), **fields)


def read(*lines, source="code"):
    return Evidence(source=source, summary="Read", lines=lines)


def test_an_undone_repair_is_redone_only_by_answer_or_for_a_changed_packet():
    history = [past("answer", answer="implementation"), past("requeue", undone=True)]

    assert review(mistyped(), history=history).action == "keep"
    assert review(mistyped(), history=history[::-1]).action == "keep"
    assert review(mistyped(), history=history, answer="implementation").action == "requeue"
    assert review(mistyped(problem="It crashes."), history=history).action == "requeue"
    assert review(mistyped(), issue(state="closed"), history=history).action == "retire"


def test_an_undone_retirement_holds():
    history = [past("retire", undone=True)]

    assert review(mistyped(), issue(state="closed"), history=history).action == "keep"
    assert review(mistyped(), peers=[SUCCESSOR], history=history).action == "keep"


def test_an_earlier_answer_holds_for_the_packet_that_it_was_given_for():
    risky = mistyped(risk={"level": "high", "flags": []})
    history = [past("answer", risky, answer="implementation")]

    assert review(risky, history=history).action == "requeue"
    assert review(risky, history=history, answer="triage").repaired["payload"]["kind"] == "triage"
    assert review(mistyped(evidence=["A report"]), history=history).action == "escalate"


def test_one_refiling_is_retired_and_the_next_is_ping_pong():
    once, twice = [past("requeue")], [past("requeue"), past("retire")]

    again = review(mistyped(), peers=[SUCCESSOR], history=twice)

    assert review(mistyped(), peers=[SUCCESSOR], history=once).action == "retire"
    assert outcome(again) == ("escalate", "duplicate", "kind_mismatch", "ping_pong")
    assert (
        review(mistyped(), peers=[SUCCESSOR], history=twice, answer="implementation").action
        == "retire"
    )


def test_the_same_repair_is_not_made_twice():
    assert "ping_pong" in kinds(review(mistyped(), history=[past("requeue")]))
    assert review(mistyped(), history=[past("retire")]).action == "requeue"


def test_refiling_for_a_closed_issue_is_not_retired_for_ever():
    closed = issue(state="closed")

    assert review(mistyped(), closed, history=[past("retire")] * 3).action == "retire"
    assert review(mistyped(), closed, history=[past("retire")] * 4).action == "escalate"


@pytest.mark.parametrize("flaw", [(), ("payload.dedupe", "payload.repacket.repairs")])
def test_a_successor_that_is_blocked_again_is_escalated(flaw):
    """A record of the first format lists no repairs, so any repair might be a repeat."""
    successor = blocked(without(review(mistyped(), answer="implementation").repaired, *flaw), id=11)

    plan = review(successor)

    assert (plan.action, "blocked again" in plan.reason) == ("escalate", True)
    assert review(successor, answer="implementation").repaired["payload"]["repacket"]["depth"] == 2


def test_a_chain_of_repairs_ends():
    given, actions = packet(), []
    for _ in range(POLICY.max_chain + 1):
        plan = review(given | {"priority": 60})
        given = plan.repaired
        actions.append(plan.action)

    assert actions == ["requeue"] * POLICY.max_chain + ["escalate"]


def test_a_record_that_the_fleet_copied_into_a_follow_on_fix_does_not_count():
    triage = review(blocked(packet("triage")), answer="triage").repaired["payload"]
    follow_on = packet() | {
        "payload": triage | {"kind": "small_fix", "triage_follow_on": {"from_task": 1}}
    }

    assert outcome(review(follow_on)) == ("escalate", "inherited_criteria")


def test_new_evidence_replaces_ours_and_never_the_feeders():
    own = mistyped()["payload"]["evidence"]
    first = review(mistyped(), evidence=[read("old\0 line", own[0])]).repaired
    second = review(first | {"priority": 60}, evidence=[read("new line")]).repaired
    third = review(second | {"priority": 60}).repaired

    assert first["payload"]["evidence"] == [*own, "old line"]
    assert second["payload"]["evidence"] == third["payload"]["evidence"] == [*own, "new line"]


def test_our_own_evidence_confirms_nothing():
    unstamped = packet("triage", dedupe={})
    first = review(unstamped, evidence=[read("Confirmed by a read")]).repaired
    first["payload"]["acceptance"] = mistyped()["payload"]["acceptance"]

    assert "confirms the defect" in review(first).reason


def test_evidence_fills_the_room_that_is_left_and_every_source_gets_some():
    code = read(*(f"code {n} {'é' * 150}" for n in range(200)))

    repaired = review(mistyped(), evidence=[code, read("store 0", source="store")]).repaired

    assert 16000 < stored_size(repaired["payload"]) <= 16384
    assert repaired["payload"]["evidence"][1].startswith("code 0 ")
    assert repaired["payload"]["evidence"][-1] == "store 0"


def test_an_oversize_packet_loses_only_what_we_added():
    grown = review(mistyped(), evidence=[read("x" * 9000)]).repaired
    grown["payload"]["notes"] = "y" * 9000

    plan = review(grown)

    assert outcome(plan) == ("requeue", "oversize")
    assert plan.repaired["payload"]["evidence"] == mistyped()["payload"]["evidence"]


def test_a_packet_with_no_room_for_the_pointer_is_asked_about():
    full = mistyped(notes="")
    full["payload"]["notes"] = "x" * (16384 - stored_size(full["payload"]))

    assert not fleet_errors(full, POLICY)
    assert outcome(review(full)) == ("escalate", "kind_mismatch", "oversize")
