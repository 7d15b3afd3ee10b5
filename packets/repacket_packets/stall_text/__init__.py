"""Whether an issue reports a stalled coding-agent session, and which session, how and when."""

from dataclasses import dataclass
from datetime import datetime

from repacket_packets.stall_text._ids import session_ids
from repacket_packets.stall_text._model import is_stall
from repacket_packets.stall_text._window import time_window

__all__ = ["VERSION", "StallReading", "is_stall", "read_stall", "session_ids"]

# Raise this when the same text may be read differently, so that stored reviews are redone.
VERSION = 1


@dataclass(frozen=True, slots=True)
class StallReading:
    """What the text says; only a session store can show that it is so."""

    stall: bool
    patterns: tuple[str, ...] = ()
    session_ids: tuple[str, ...] = ()
    window: tuple[datetime, datetime] | None = None


def read_stall(title: str, body: str) -> StallReading:
    """Read an issue. The title may be empty, and stand as the body's first line instead."""
    text = f"{title}\n\n{body}"
    return StallReading(is_stall(title, body), (), session_ids(text), time_window(text))
