"""The one retry policy. Put it only round calls that are safe to repeat."""

from dataclasses import dataclass

from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    stop_after_attempt,
    stop_before_delay,
    wait_random_exponential,
)

from repacket.errors import Unavailable


@dataclass(frozen=True)
class RetryPolicy:
    """Bounds on retrying. A `Retry-After` that would pass `seconds` ends the retries at once."""

    attempts: int = 6
    seconds: float = 30
    first_wait: float = 0.5
    database_timeout: float = 20  # for one call to Postgres, which has no time-out of its own

    def retrying(self) -> Retrying:
        """Use as `policy.retrying()(call, *args)`."""
        return Retrying(
            retry=retry_if_exception_type(Unavailable),
            stop=stop_after_attempt(self.attempts) | stop_before_delay(self.seconds),
            wait=self._wait,
            reraise=True,
        )

    def _wait(self, state: RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        if isinstance(error, Unavailable) and error.retry_after is not None:
            return error.retry_after
        return wait_random_exponential(multiplier=self.first_wait, max=20)(state)
