import json

import pytest
from click.testing import CliRunner

from repacket.cli import main
from tests.support.packets import FIX_CRITERIA, mistyped, packet


def check(*packets, flags=("--json",), text=""):
    lines = "".join(f"{json.dumps(one)}\n" for one in packets)
    return CliRunner().invoke(main, ["check", *flags, "-"], input=text + lines)


def verdicts(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_sound_packet_passes_the_gate(tmp_path):
    path = tmp_path / "packet.json"
    path.write_text(json.dumps(packet(), indent=2))

    result = CliRunner().invoke(main, ["check", str(path)])

    assert result.exit_code == 0
    assert result.stdout == f"{path}:1 (scope: implementation): keep. The packet is sound.\n"


def test_json_has_a_line_a_packet_in_order_and_the_repair_passes():
    result = check(packet("triage"), mistyped(), {"acceptance": list(FIX_CRITERIA)})

    sound, wrong, bare = verdicts(result)
    assert result.exit_code == 1
    assert (sound["scope"], sound["action"], sound["defects"], sound["repaired"]) == (
        "triage",
        "keep",
        [],
        None,
    )
    assert (wrong["where"], wrong["action"]) == ("stdin:2", "requeue")
    assert [defect["kind"] for defect in wrong["defects"]] == ["kind_mismatch"]
    assert bare["scope"] == "implementation"
    assert check(wrong["repaired"]).exit_code == 0


def test_an_unreadable_line_is_named_and_the_rest_are_judged():
    result = check(packet(), text="{oops\n")

    assert result.exit_code == 2
    assert result.stderr.startswith("repacket: stdin:1: not valid JSON")
    assert [line["action"] for line in verdicts(result)] == ["keep"]


def test_a_person_sees_the_defect_the_repair_and_the_question():
    result = check(mistyped(), packet(tests=[]), packet(), flags=())

    assert "  kind_mismatch: Typed triage, but the criteria demand a change" in result.stdout
    assert "  + dedupe_key: repo-health:v1:fix:acme/app:issue:7\n" in result.stdout
    assert "  then run: repacket check FILE\n" in result.stdout
    assert result.stdout.endswith("\n1 sound, 2 with defects\n")


def test_a_packets_text_cannot_drive_the_terminal():
    result = check(mistyped() | {"title": "x\x1b]0;y\x07\n::error::z ##[error]"}, flags=())

    assert "+ title: " in result.stdout
    assert not any(bad in result.stdout for bad in ("\x1b", "\n::", "##["))


@pytest.mark.parametrize(
    "criteria",
    [
        "".join(f"- [ ] {line}\r\n" for line in FIX_CRITERIA),
        ["".join(f"* {line}\n" for line in FIX_CRITERIA)],
    ],
)
@pytest.mark.parametrize("kind", ["triage", "Triage", " TRIAGE"])
def test_a_packet_as_people_type_it_gets_the_same_verdict(kind, criteria):
    typed = mistyped(acceptance=criteria)
    typed["payload"]["kind"] = kind

    [line] = verdicts(check(typed, text="\ufeff\r\n"))

    assert (line["scope"], line["action"]) == ("implementation", "requeue")
    assert line["repaired"]["dedupe_key"] == "repo-health:v1:fix:acme/app:issue:7"


def test_the_policy_comes_from_the_settings(monkeypatch):
    monkeypatch.setenv("REPACKET_POLICY", '{"hard_stops": ["frozen"]}')

    [line] = verdicts(check(mistyped(labels=["frozen"])))

    assert line["action"] == "keep"
