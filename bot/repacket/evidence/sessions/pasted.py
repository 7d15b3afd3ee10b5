"""Lines of `stall --json` that someone pasted into an issue. Anyone may have written them."""

import json
import re

from repacket.evidence.sessions.reports import SessionReport

_MOST_CHARACTERS = 262_144  # four times what GitHub lets a comment hold
_MOST_REPORTS = 200
# Where a report starts, on one line or as `jq` spreads it out. No field can hold these characters.
_START = re.compile(r'\{\s{0,40}(?="store"\s{0,4}:)')
_QUOTE_MARKS = re.compile(r"^(?: {0,3}>)+", re.MULTILINE)


def pasted_reports(markdown: str) -> list[SessionReport]:
    """The valid reports in the text, fenced or not; of two on one session, the later."""
    text = _QUOTE_MARKS.sub("", markdown[:_MOST_CHARACTERS]).replace("\u00a0", " ")
    reports: dict[str, SessionReport] = {}
    for piece in _START.split(text)[1:]:
        try:
            line, _ = json.JSONDecoder().raw_decode("{" + piece)
            report = SessionReport.model_validate_json(json.dumps(line))
        except (ValueError, RecursionError):
            continue
        reports[report.session] = report.model_copy(update={"store": "pasted"})
    return sorted(reports.values(), key=lambda report: not report.stalled)[:_MOST_REPORTS]
