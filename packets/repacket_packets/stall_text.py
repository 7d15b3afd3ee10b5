"""Whether an issue reports a stalled coding-agent session, and which session, how and when."""

from dataclasses import dataclass
from datetime import datetime

from repacket_packets.reader.base import REPORT, Reader
from repacket_packets.reader.offline import offline_reader
from repacket_packets.text.issue_form import report_of
from repacket_packets.text.provenance import Text
from repacket_packets.text.session_ids import session_ids
from repacket_packets.text.times import time_window

__all__ = ["StallReading", "is_stall", "read_stall", "session_ids"]


@dataclass(frozen=True, slots=True)
class StallReading:
    """What the text says; only a session store can show that it is so."""

    stall: bool
    patterns: tuple[str, ...] = ()
    session_ids: tuple[str, ...] = ()
    window: tuple[datetime, datetime] | None = None


def is_stall(title: str, body: str, reader: Reader | None = None, *, trusted: bool = False) -> bool:
    """Whether the author reports that a coding agent's session stopped making progress."""
    report = Text(report_of(title, body), trusted=trusted)
    return (reader or offline_reader()).read(REPORT, [report])[0].guess == "stall"


def read_stall(title: str, body: str) -> StallReading:
    """Read an issue. The title may be empty, and stand as the body's first line instead."""
    stall = is_stall(title, body)
    text = f"{title}\n\n{body}"
    patterns = offline_reader().stall_patterns(report_of(title, body)) if stall else ()
    return StallReading(stall, patterns, session_ids(text), time_window(text))
