import pytest

from repacket_packets import Packet, Policy, fleet_errors
from tests.packets.situations import POLICY, without
from tests.support.packets import packet

KEY = "repo-health:v1:"


@pytest.mark.parametrize("kind", POLICY.kinds)
def test_each_kind_is_valid_and_survives_the_model_with_its_unknown_fields(kind):
    given = packet(kind, origin={"by": "feeder"}) | {"colour": "red"}
    given["payload"]["scope"]["note"] = 1

    assert fleet_errors(given, POLICY) == []
    assert Packet.model_validate(given).model_dump(exclude_unset=True) == given


@pytest.mark.parametrize(
    ("given", "error"),
    [
        (packet() | {"title": " "}, "title is empty"),
        (packet() | {"body": ""}, "body is empty"),
        (packet() | {"priority": 15}, "priority must be one of 10, 20, 30, 40, 50, 70, 90"),
        (packet() | {"priority": 30.0}, "priority must be a whole number"),
        (packet() | {"not_before": "2026-02-30T00:00:00Z"}, "not_before must be an RFC 3339 time"),
        (packet() | {"max_attempts": 1001}, "max_attempts must be less than or equal to 1000"),
        (packet() | {"payload": []}, "payload must be an object"),
        (packet(schema="repo-task"), "payload.schema must be repo-task/v1"),
        (packet(evidence=[{"path": "a.py"}]), "payload.evidence must hold only text"),
        (packet(tests=[]), "payload.tests is empty"),
        (packet(timebox_minutes=True), "payload.timebox_minutes must be a whole number"),
        (packet(review=None), "payload.review is empty"),
        (packet(implementation_repo="../x"), "payload.implementation_repo must be owner/name"),
        (
            without(packet("feature_slice"), "payload.slice.criterion"),
            "payload.slice.criterion is missing",
        ),
        (without(packet(), "payload.scope.exclude"), "payload.scope.exclude is missing"),
    ],
)
def test_one_fault_gives_one_error(given, error):
    assert fleet_errors(given, POLICY) == [error]


def test_the_size_limit_is_in_bytes_of_compact_json():
    [error] = fleet_errors(packet(problem="é" * 8000), POLICY)
    over = int(error.split()[2]) - 16384

    assert not fleet_errors(packet(problem="é" * (8000 - over) + "x" * over), POLICY)
    assert fleet_errors(packet(problem="é" * (8000 - over) + "x" * (over + 1)), POLICY)


def test_a_pass_past_its_cap_is_refused():
    given = packet("second_pass") | {"dedupe_key": f"{KEY}second-pass:acme/app:7:pass-3"}
    given["payload"]["review"]["pass"] = 3

    assert fleet_errors(given, POLICY) == ["payload.review.pass is 3, past the cap of 2"]


TWO_PULLS = {"prs": [{"number": 9}, {"number": 4}]}
FINDING = {"issue": None, "prs": [], "source": {"pr": 4, "finding": "A check is flaky"}}


@pytest.mark.parametrize(
    ("kind", "fields", "rest", "fits"),
    [
        ("small_fix", {}, "fix:acme/app:issue:7:dispatch:0123abcd", True),
        ("small_fix", {}, "fix:acme/app:issue:7:dispatch:0123abc", False),
        ("small_fix", {}, "fix:acme/app:issue:07", False),
        ("small_fix", {}, "fix:Acme/app:issue:7", False),
        ("small_fix", {}, "triage:acme/app:issue:7", False),
        ("ci_investigation", {}, "fix:acme/app:issue:7", True),
        ("ci_investigation", TWO_PULLS, "pr:acme/app:pr:9", True),
        ("triage", {}, "maintenance:acme/app:stale-branches:2026-W09", True),
        ("triage", {}, "maintenance:acme/app:stale-branches:2026-W54", False),
        ("pr_shepherd", TWO_PULLS, "pr-set:acme/app:4-9", True),
        ("pr_shepherd", TWO_PULLS, "pr-set:acme/app:9-4", False),
        ("pr_shepherd", TWO_PULLS, "pr:acme/app:pr:9:dispatch:0123abcd", False),
        ("pr_shepherd", {"set": {"origin_issue": 3}}, "set:3:owed:acme/app", True),
        ("pr_shepherd", FINDING, "pr:acme/app:pr:4", True),
        ("pr_shepherd", FINDING, "pr-set:acme/app:4-9", True),
        ("pr_shepherd", FINDING, "pr:acme/app:pr:9", False),
        ("feature_slice", {}, "slice:acme/app:issue:7:slice-2", False),
    ],
)
def test_keys(kind, fields, rest, fits):
    errors = fleet_errors(packet(kind, **fields) | {"dedupe_key": KEY + rest}, POLICY)

    assert [error.split()[0] for error in errors] == ([] if fits else ["dedupe_key"])


def test_the_allow_list_takes_either_name_of_a_repository():
    policy = Policy(allowed_repos=("acme/new",), renamed_repos={"acme/app": "acme/new"})

    assert not fleet_errors(packet(), policy)
    assert fleet_errors(packet(repo="acme/other"), policy) == [
        'payload.repo "acme/other" is not an allowed repository'
    ]
