"""What a reproduction needs, and a report has not given."""

import re
from collections.abc import Sequence

_DETAILS = {
    "the version": re.compile(r"\bv?\d+\.\d+\.\d+\b|\bv\d+\.\d|\b(?:version|commit|build)\W+\w*\d"),
    "steps to reproduce": re.compile(r"\bsteps\b|\bto reproduce\b|^ {0,3}1[.)] ", re.MULTILINE),
    "the session id": re.compile(r"\bses_\w{6}|\b[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-"),
    "logs": re.compile(r"```|~~~|\.log\b|\btraceback\b|\bstack trace\b"),
}
_ASKS_FOR = re.compile(r"\b(?:please|needs?|no|missing|without|awaiting|waiting)\b|\?$")
_LONGEST_LINE = 500


def missing_details(texts: Sequence[str]) -> tuple[str, ...]:
    """Anyone may supply these, and asking for a thing is not giving it."""
    lines = (line[:_LONGEST_LINE] for text in texts for line in text.lower().splitlines())
    told = "\n".join(line for line in lines if not _ASKS_FOR.search(line) or re.search(r"\d", line))
    about_sessions = any("session" in text.lower() for text in texts)
    return tuple(
        name
        for name, given in _DETAILS.items()
        if not given.search(told) and (about_sessions or name != "the session id")
    )
