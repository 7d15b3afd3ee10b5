"""The one retry policy. Put it only round calls that are safe to repeat."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from repacket.errors import Unavailable

if TYPE_CHECKING:
    from tenacity import RetryCallState, Retrying


@dataclass(frozen=True)
class RetryPolicy:
    """Bounds on retrying. A `Retry-After` that would pass `seconds` ends the retries at once."""

    attempts: int = 6
    seconds: float = 30
    first_wait: float = 0.5
    database_timeout: float = 20  # for one call to Postgres, which has no time-out of its own

    def retrying(self) -> "Retrying":
        """Use as `policy.retrying()(call, *args)`."""
        import tenacity  # every command reads this policy among the settings, and few retry

        backoff = tenacity.wait_random_exponential(multiplier=self.first_wait, max=20)

        def wait(state: "RetryCallState") -> float:
            error = state.outcome.exception() if state.outcome else None
            if isinstance(error, Unavailable) and error.retry_after is not None:
                return error.retry_after
            return backoff(state)

        return tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Unavailable),
            stop=tenacity.stop_after_attempt(self.attempts)
            | tenacity.stop_before_delay(self.seconds),
            wait=wait,
            reraise=True,
        )
