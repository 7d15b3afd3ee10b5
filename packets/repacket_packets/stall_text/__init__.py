"""Whether an issue reports a stalled coding-agent session, and which session, how and when.

This question has a model of its own, since the reader's head for it does worse on real issues.
"""

from dataclasses import dataclass
from datetime import datetime

from repacket_packets.stall_text.features import features_of, title_and_blocks
from repacket_packets.stall_text.first_look import may_report_stall
from repacket_packets.stall_text.model import (
    likely_patterns,
    pattern_names,
    reports_stall,
    trained_models,
)
from repacket_packets.text.session_ids import session_ids
from repacket_packets.text.times import time_window

__all__ = ["StallReading", "is_stall", "read_stall"]


@dataclass(frozen=True, slots=True)
class StallReading:
    """What the text says; only a session store can show that it is so."""

    stall: bool
    patterns: tuple[str, ...] = ()
    session_ids: tuple[str, ...] = ()
    window: tuple[datetime, datetime] | None = None


def is_stall(title: str, body: str) -> bool:
    """Whether the author reports that a coding agent's session stopped making progress."""
    return may_report_stall(f"{title}\n{body}") and reports_stall(
        features_of(*title_and_blocks(title, body)), trained_models()
    )


def read_stall(title: str, body: str) -> StallReading:
    """Read an issue. The title may be empty, and stand as the body's first line instead."""
    stall = is_stall(title, body)
    text = f"{title}\n\n{body}"
    patterns = _patterns(*title_and_blocks(title, body)) if stall else ()
    return StallReading(stall, patterns, session_ids(text), time_window(text))


def _patterns(title: str, blocks: list[str]) -> tuple[str, ...]:
    """Those that the author calls by name, or else those that the description suggests."""
    models = trained_models()
    said = " ".join([title, *blocks])
    named = tuple(name for name in pattern_names(models) if name in said)
    return named or likely_patterns(features_of(title, blocks), models)
