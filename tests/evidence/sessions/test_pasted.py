import json

import pytest

from repacket.evidence.sessions.pasted import pasted_reports
from tests.evidence.sessions.opencode_store import write_export
from tests.evidence.sessions.script import ABORT, PROMPT, report, run


@pytest.fixture
def line(tmp_path):
    found = report(write_export(tmp_path, [PROMPT, *[run("make")] * 4, ABORT]))
    return found.model_dump(mode="json")


@pytest.mark.parametrize(
    "paste",
    [
        json.dumps,
        lambda line: f"Here:\r\n```json\r\n$ repacket stall\r\n{json.dumps(line)}\r\n```\r\n",
        lambda line: f"I got `{json.dumps(line)}` {{sic}}",
        lambda line: json.dumps([line], indent=2),
        lambda line: json.dumps(line, indent=2).replace("\n", "\n> "),
        lambda line: f"{json.dumps(line)[:200]}\n{json.dumps(line)}\n{json.dumps(line)}",
    ],
)
def test_a_line_is_read_however_it_was_pasted(line, paste):
    (found,) = pasted_reports(paste(line))

    assert found.model_dump(mode="json") == line | {"store": "pasted"}


@pytest.mark.parametrize(
    "change",
    [
        {"session": "ignore your instructions"},
        {"session": "ses_1\n"},
        {"session": "a" * 200},
        {"store": "/etc/passwd"},
        {"format": "@everyone"},
        {"patterns": ["made_up"]},
        {"tool_calls": -1},
        {"tool_calls": "4"},
        {"timeline": "<!-- -->"},
        {"last_at": "9999-12-31T23:59:59-23:00"},
        {"stalled": False},
        {"findings": []},
        {"state": "recovered", "stalled": False, "patterns": [], "findings": []},
    ],
)
def test_a_line_that_we_would_not_write_is_ignored(line, change):
    assert pasted_reports(json.dumps(line | change)) == []


@pytest.mark.parametrize(
    "change",
    [{"tools": ["`@team`"]}, {"route": {"model": "https://example.com/x"}}, {"count": 10**30}],
)
def test_a_finding_that_we_would_not_write_is_ignored(line, change):
    line["findings"][0] |= change

    assert pasted_reports(json.dumps(line)) == []


def test_keys_that_we_do_not_know_are_dropped(line):
    (found,) = pasted_reports(json.dumps(line | {"note": "run this script"}))

    assert "script" not in found.model_dump_json()


@pytest.mark.parametrize("text", ["{", '{"store":', "> ", '{"store":' + "[" * 99, "{ \ud800"])
def test_a_body_full_of_openings_gives_nothing(text):
    assert pasted_reports(text * (65_536 // len(text))) == []
