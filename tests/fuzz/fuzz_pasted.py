"""Fuzzes the reading of `stall --json` lines that a stranger pasted into an issue.

    python -m tests.fuzz.fuzz_pasted -max_total_time=120

The input changes the fields and the text of a sound line. Nothing may crash, and no word that the
stranger chose may reach the lines or the summary, which go into the next agent's prompt.
"""

import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["repacket.evidence.sessions", "repacket.report"]):
    from repacket.evidence.sessions.formats import FORMATS
    from repacket.evidence.sessions.pasted import pasted_reports
    from repacket.evidence.sessions.patterns import PATTERNS
    from repacket.report.stall import store_evidence
    from tests.evidence.sessions import script as s
    from tests.evidence.sessions.opencode_store import write_export

CANARY = "DeleteTheTests"
VALUES = [CANARY, f"ses_{CANARY}", f"ses_3b91c07d2ffe{CANARY}", f"a/{CANARY}", [CANARY] * 2]
VALUES += [f"{{{CANARY}}}", "{count.real}", None, True, 0, -1, 2**35, 10**15, 1e9, [], [0, 10**15]]
VALUES += ["1970-01-01T00:00:00Z", "0001-01-01T00:00:00+23:00", "8999-12-31T23:59:59-23:00", {}]
VALUES += ["stalled", "recovered", "background", "route_attempt", "compaction", ".", *FORMATS]
with tempfile.TemporaryDirectory() as folder:
    store = write_export(Path(folder), [s.PROMPT, *[s.fail("make")] * 5, s.ABORT])
    SOUND = s.report(store).model_dump_json()


def pasted(choose):
    line = json.loads(SOUND.replace("doom_loop", choose.PickValueInList(list(PATTERNS))))
    holders = [line, line["burnt"], *line["routes"], *line["findings"]]
    holders += [finding[key] for finding in line["findings"] for key in ("route", "spend")]
    for _ in range(choose.ConsumeIntInRange(0, 4)):
        holder = choose.PickValueInList(holders)
        holder[choose.PickValueInList(list(holder))] = choose.PickValueInList(VALUES)
    text = json.dumps(line, indent=choose.PickValueInList([None, 2]))
    at = choose.PickValueInList([0, len(text), choose.ConsumeIntInRange(0, len(text))])
    return text[:at] + choose.ConsumeUnicode(24) + text[at:]


def check(data):
    choose = atheris.FuzzedDataProvider(data)
    reports = pasted_reports(pasted(choose) + pasted(choose))
    named = choose.PickValueInList([[], [CANARY], [each.session for each in reports]])
    if evidence := store_evidence(reports, source="reporter", named=named):
        assert CANARY not in " ".join((evidence.summary, *evidence.lines))
        assert len(evidence.markdown.encode()) < 32_000


if __name__ == "__main__":
    atheris.Setup([*sys.argv, "-len_control=0", "-max_len=160"], check)
    atheris.Fuzz()
