"""What a detector returns, and the search for runs that most of them share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from repacket.evidence.sessions.events import Attempt, Event, Session
from repacket.evidence.sessions.reports import Pattern

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Episode:
    pattern: Pattern
    records: Sequence[Event | Attempt]
    recovered: bool = False
    facts: dict[str, Any] = field(default_factory=dict)  # further fields of its Finding


def runs(items: Iterable[T], belongs: Callable[[T], bool | None], least: int) -> Iterator[list[T]]:
    """Runs of `least` items or more. An item for which `belongs` is None is passed over."""
    run: list[T] = []
    for item in items:
        verdict = belongs(item)
        if verdict:
            run.append(item)
        elif run and verdict is not None:
            if len(run) >= least:
                yield run
            run = []
    if len(run) >= least:
        yield run


def episode(session: Session, pattern: Pattern, run: Sequence[Event], **facts: Any) -> Episode:
    """A run, which the session got out of if work follows it. An abort or a prompt is no work."""
    return Episode(pattern, run, id(run[-1]) not in session.since_work, facts)
