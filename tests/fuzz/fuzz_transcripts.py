"""Fuzzes the readers of transcripts and exports, and the patterns behind them.

    python -m tests.fuzz.fuzz_transcripts -max_total_time=120

The input picks a sound file and damages it: its fields, the order of its records, or its bytes.
Whatever comes of that must be a report or BadInput, and must hold none of the file's text.
"""

import copy
import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["repacket.evidence.sessions", "repacket.report"]):
    from repacket.errors import BadInput
    from repacket.evidence.sessions.reports import SessionReport
    from repacket.report.stall import store_evidence
    from tests.evidence.sessions import opencode_store, transcripts
    from tests.evidence.sessions import script as s
    from tests.evidence.sessions import test_current_agents as current

PROSE = f"{s.SECRET} said so"
STEPS = [s.PROMPT, *[s.fail("grep x a")] * 4, s.COMPACTION, s.ERROR, s.run("sleep 5"), s.EMPTY]
STEPS += [s.NUDGE, s.ANSWER, s.TOO_LONG, s.ABORT, s.PROMPT, s.QUESTION]
SEEDS = [
    transcripts.claude_lines(STEPS),
    transcripts.codex_lines(STEPS),
    transcripts.pi_lines(STEPS),
    [*transcripts.gemini_lines(STEPS), {"$rewindTo": "m0"}],
    [{"info": {"id": "ses_1"}, "messages": opencode_store.messages(STEPS)}],
    [
        *current.ASKED_AGAIN,
        current.claude("system", subtype="api_error", retryInMs=9),
        current.EXIT,
    ],
    current.codex_scripts("make", 2),
    current.pi_scripts("make", 1),
    current.codex_fork(current.LOOP),
    current.claude_fork(current.LOOP),
]
JUNK = [None, True, 0, -1, 0.5, 1e12, 1e300, 10**30, "", " ", PROSE, "\ud83d", "9" * 5000]
JUNK += ["0001-01-01T00:00:00+23:00", "9999-12-31", [], [None], [[]], {}, {"type": 1}]
JUNK += [json.loads("[" * 200 + "]" * 200), "sh -c '" * 300 + "sleep 1", "a. " * 900]
FOLDER = tempfile.TemporaryDirectory()


def places(value, depth=0):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list) and depth < 8:
            yield from places(value[key], depth + 1)


def damaged(choose):
    records = copy.deepcopy(choose.PickValueInList(SEEDS))
    for _ in range(choose.ConsumeIntInRange(0, 6)):
        everywhere = list(places(records)) or [([None], 0)]
        holder, key = choose.PickValueInList(everywhere)
        kind = choose.ConsumeIntInRange(0, 3)
        if kind == 0:
            del holder[key]
        elif kind == 1:
            holder[key] = copy.deepcopy(choose.PickValueInList(JUNK))
        elif kind == 2:
            alike = [other[key] for other, name in everywhere if name == key] or [None]
            holder[key] = copy.deepcopy(choose.PickValueInList(alike))
        else:
            del records[choose.ConsumeIntInRange(1, max(1, len(records))) :]
    text = "".join(json.dumps(record) + "\n" for record in records).encode()
    at = choose.ConsumeIntInRange(0, len(text))
    return text[:at] + choose.ConsumeBytes(16) * choose.ConsumeBool() + text[at:]


def check(data):
    path = Path(FOLDER.name, "fuzzed.jsonl")
    path.write_bytes(damaged(atheris.FuzzedDataProvider(data)))
    try:
        found = s.reports(path)
    except BadInput as error:
        said = str(error)
    else:
        lines = [each.model_dump_json() for each in found]
        assert [SessionReport.model_validate_json(line) for line in lines] == found
        said = f"{lines} {store_evidence(found, source='store')}"
    assert PROSE not in said


if __name__ == "__main__":
    atheris.Setup([*sys.argv, "-len_control=0", "-max_len=96"], check)
    atheris.Fuzz()
