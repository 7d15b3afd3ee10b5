"""Errors meant for the user: the message names the thing, the cause and the next step."""


class RepacketError(Exception):
    exit_code = 1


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
