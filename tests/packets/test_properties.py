"""What holds for any packet, however it was damaged."""

import copy
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from repacket_packets import Plan, check_packet, fleet_errors
from repacket_packets.context import Evidence, Peer
from repacket_packets.values import at, texts
from tests.packets.situations import CHANGE_SECTION, POLICY, blocked, issue, queued, review
from tests.support.packets import FIX_CRITERIA, TRIAGE_CRITERIA, mistyped, packet

WORDS = ["", " ", "7", "#8", "triage", "Small Fix", "acme/app", "high", "Any code change", "\0"]
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-1, 100)
    | st.just(10**30)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.sampled_from(WORDS)
    | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["number", "kind", "depth", "evidence", "url"]), inner)
    ),
    max_leaves=4,
)
BASES = [
    *(packet(kind) for kind in POLICY.kinds),
    mistyped(),
    mistyped(evidence=["A report"]),
    packet(acceptance=list(TRIAGE_CRITERIA)),
    packet(acceptance=list(TRIAGE_CRITERIA), triage_follow_on={"from_task": 1}),
    mistyped(acceptance="\n".join(f"- [ ] {line}" for line in FIX_CRITERIA)),
]
OPTIONAL = ["repacket", "prs", "pr", "set", "source", "slice", "review", "labels", "max_attempts"]
SLIPS = [
    lambda p: p.update(priority=60),
    lambda p: p.update(dedupe_key="old-style"),
    lambda p: p["payload"].update(kind=p["payload"]["kind"].upper()),
    lambda p: p["payload"].update(tests=p["payload"]["tests"][0]),
    lambda p: p["payload"].pop("dedupe"),
    lambda p: p["payload"].pop("schema"),
    lambda p: p["payload"]["issue"].update(number="7"),
]


def places(value, path=()):
    for name, inner in value.items():
        yield (*path, name)
        if isinstance(inner, dict):
            yield from places(inner, (*path, name))


@st.composite
def slipped(draw):
    """A packet with unknown fields, and some slips that can be mended."""
    one = copy.deepcopy(draw(st.sampled_from(BASES)))
    for holder in (one, one["payload"], one["payload"]["scope"], one["payload"]["issue"]):
        holder["x_unknown"] = draw(JSON)
    for slip in draw(st.lists(st.sampled_from(SLIPS), unique=True)):
        slip(one)
    return one


@st.composite
def damaged(draw):
    one = draw(slipped())
    for _ in range(draw(st.integers(0, 3))):
        paths = [*places(one), *(("payload", name) for name in OPTIONAL)]
        *parents, name = draw(st.sampled_from(paths))
        if isinstance(holder := at(one, *parents), dict):
            holder[name] = draw(JSON)
            if draw(st.booleans()):
                del holder[name]
    return one


def as_row(one, make):
    """The envelope that a table's column types would let through."""
    return make(
        packet() | {"payload": one.get("payload"), "dedupe_key": str(one.get("dedupe_key"))}
    )


@settings(max_examples=300)
@given(damaged())
def test_a_repaired_packet_passes_check_and_is_not_repaired_again(one):
    before = copy.deepcopy(one)

    plan = check_packet(one)

    assert one == before
    assert Plan.model_validate(json.loads(plan.model_dump_json())).action == plan.action
    assert (plan.action == "requeue") == (plan.repaired is not None)
    assert (plan.action == "escalate") == (plan.question is not None)
    if plan.repaired:
        assert not fleet_errors(plan.repaired, POLICY)
        again = check_packet(plan.repaired)
        assert (again.action, again.defects) == ("keep", ())


@settings(max_examples=150)
@given(
    slipped(),
    st.sampled_from([queued, blocked]),
    st.sampled_from([None, "triage", "implementation"]),
    st.lists(st.text(), max_size=3),
)
def test_no_criterion_evidence_or_unknown_field_is_lost(one, make, answer, lines):
    about = issue(body=CHANGE_SECTION, trusted=True)
    evidence = [Evidence(source="code", summary="Read", lines=tuple(lines))]

    plan = review(make(one), about, answer=answer, evidence=evidence)

    if plan.repaired:
        old, new = one["payload"], plan.repaired["payload"]
        kept = new["acceptance"] + texts(at(new, "repacket", "superseded", "acceptance"))
        assert set(
            FIX_CRITERIA if isinstance(old["acceptance"], str) else old["acceptance"]
        ) <= set(kept)
        assert new["evidence"][: len(old["evidence"])] == old["evidence"]
        for path in ((), ("scope",), ("issue",)):
            assert at(new, *path)["x_unknown"] == at(old, *path)["x_unknown"]
        assert review(plan.repaired, about).action == "keep"
    if offline := check_packet(one).repaired:
        assert offline["x_unknown"] == one["x_unknown"]


@settings(max_examples=200)
@given(damaged(), st.sampled_from([queued, blocked]), st.sampled_from([None, "done", "blocked"]))
def test_any_row_gets_a_plan_and_an_offered_answer_settles_it(one, make, peer_status):
    task = as_row(one, make)
    peers = [Peer(3, peer_status, "small_fix", packet()["dedupe_key"])] if peer_status else []

    plan = review(task, peers=peers)

    if plan.question and " --as " in plan.question.command:
        answer = plan.question.command.partition(" --as ")[2].split()[0]
        assert review(task, peers=peers, answer=answer).action in ("requeue", "retire", "keep")


def test_what_json_can_hold_and_python_chokes_on():
    deep = []
    for _ in range(5000):
        deep = [deep]

    for value in (deep, "\ud800", "9" * 5000, 10**400):
        for name in packet()["payload"]:
            one = mistyped()
            one["payload"][name] = value
            assert check_packet(one).action in ("requeue", "escalate")
        assert check_packet(mistyped() | {"priority": value}).action in ("requeue", "escalate")
