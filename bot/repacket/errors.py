"""Errors meant for the user: the message names the thing, the cause and the next step."""

from repacket_packets.text.redact import redact


class RepacketError(Exception):
    exit_code = 1

    def __str__(self) -> str:
        """A message may quote a server, a setting or a file, so it is redacted wherever it goes."""
        return redact(super().__str__())


class BadInput(RepacketError):
    """A file, an argument or a setting is wrong; trying again will not help."""

    exit_code = 2


class Unavailable(RepacketError):
    """A service did not answer, or asked us to come back. The call may have taken effect."""

    exit_code = 2

    def __init__(self, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Refused(RepacketError):
    """A service turned down one request for good. Other requests may still succeed."""


def explain(error: Exception) -> str:
    """Say whose fault an error is: the user's or a service's, the machine's, or our own."""
    if isinstance(error, RepacketError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The machine ran out of memory."
    if isinstance(error, OSError):
        return redact(f"The machine reported: {error}.")
    return redact(f"repacket hit a bug of its own: {error!r}")[:500]
