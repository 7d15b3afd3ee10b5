"""Errors meant for the user: the message names the thing, the cause and the next step."""

import errno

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


def explain(error: BaseException) -> str:
    """Say whose fault an error is: the user's or a service's, the machine's, or our own."""
    if isinstance(error, RepacketError):
        return str(error)
    if shortage := exhausted(error):
        return redact(shortage)
    if isinstance(error, OSError):
        return redact(f"The machine reported: {error}.")
    return redact(f"repacket hit a bug of its own: {error!r}")[:500]


def exhausted(error: BaseException) -> str | None:
    """Say what the machine has run out of, if that is what `error` means."""
    number, words = getattr(error, "errno", None), str(error)
    # SQLite, `tempfile`, the dynamic loader and `threading` give words, and no error number.
    no_disk = ("database or disk is full", "No usable temporary directory")
    no_memory = ("failed to map segment", "can't start new thread", "std::bad_alloc")
    if number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) or any(map(words.count, no_disk)):
        return f"There is no room to write: {words}. Free some disk space."
    if isinstance(error, MemoryError) or number == errno.ENOMEM or any(map(words.count, no_memory)):
        return "There is not enough memory. Allow more, or give a smaller input."
    if number in (errno.EMFILE, errno.ENFILE):
        return "Too many files and connections are open. Raise `ulimit -n`."
    return None
