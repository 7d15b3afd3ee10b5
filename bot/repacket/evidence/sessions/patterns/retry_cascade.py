"""Tool calls fail one after another, or the session ends in many failed requests to the model."""

from collections.abc import Iterator
from itertools import takewhile

from repacket.evidence.sessions.findings import StallFinding
from repacket.evidence.sessions.patterns.base import Episode, StallPattern, episode, refusals, tries
from repacket.evidence.sessions.progress import Progress, Threshold

FAILURES = Threshold("failures", 5)


def detect(progress: Progress) -> Iterator[Episode]:
    least = progress.limit(FAILURES)
    for run in refusals(progress, ("failed", "denied"), least):
        deadlock = {(call.tool, call.outcome) for call in run} == {(run[0].tool, "denied")}
        if tries(run) >= least and not deadlock:
            yield episode(progress, run)
    # Failed requests that a success follows are ordinary retries, however many.
    last_rows = takewhile(lambda row: row.outcome != "success", reversed(progress.session.attempts))
    rows = [row for row in last_rows if row.outcome in ("failure", "timeout")][::-1]
    if len(rows) >= least and not progress.got_past_attempt(rows[-1]):
        yield Episode(rows)
    if len(progress.failed_requests) >= least:
        yield Episode(progress.failed_requests)


def wording(finding: StallFinding) -> str:
    if finding.record_kind == "tool_call":
        return "{count} failed tool calls in a row ({tools})"
    return "{count} failed requests to the model in a row"


PATTERN = StallPattern("retry_cascade", detect, wording, (FAILURES,))
