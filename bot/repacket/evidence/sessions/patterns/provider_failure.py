"""The session ends on an error from the model's provider."""

from collections.abc import Iterator

from repacket.evidence.sessions.findings import StallFinding
from repacket.evidence.sessions.patterns.base import Episode, StallPattern
from repacket.evidence.sessions.progress import SECOND, Progress, Threshold

PROVIDER_ERRORS = Threshold("provider_errors", 3)
RETRY_SECONDS = Threshold("retry_seconds", 120.0)


def detect(progress: Progress) -> Iterator[Episode]:
    failed = progress.failed_requests
    if not failed:
        return
    # One error and then a person's Esc is no stall, but an abort does not clear a run of them.
    ends_on_it = progress.last_word is failed[-1] or len(failed) >= progress.limit(PROVIDER_ERRORS)
    no_retry_came = (
        progress.replies[-1] is progress.last_word
        and progress.now - progress.last_activity >= progress.limit(RETRY_SECONDS) * SECOND
    )
    if ends_on_it and (no_retry_came or not progress.at_work):
        yield Episode(failed)


def wording(finding: StallFinding) -> str:
    errors = "an error" if finding.count == 1 else "{count} errors in a row"
    return f"the session ended on {errors} from the model's provider"


PATTERN = StallPattern("provider_failure", detect, wording, (PROVIDER_ERRORS, RETRY_SECONDS))
