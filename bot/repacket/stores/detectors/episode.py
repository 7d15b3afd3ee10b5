"""What a detector returns, and the search for runs that most of them share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from repacket.stores.events import Attempt, Call, Event, Reply, Session, is_work
from repacket.stores.reports import Pattern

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


def followed_by(items: Sequence[T], item: T, counts: Callable[[T], bool]) -> bool:
    """Whether something that counts comes after `item`."""
    for later in reversed(items):
        if later is item:
            break
        if counts(later):
            return True
    return False


def work_follows(session: Session, event: Event) -> bool:
    """An abort or a prompt is no work, and neither are a reply's own calls."""
    own = event.usage if isinstance(event, Reply) else None
    return followed_by(
        session.events, event, lambda e: is_work(e) and not (type(e) is Call and e.usage is own)
    )


def episode(session: Session, pattern: Pattern, run: Sequence[Event], **facts: Any) -> Episode:
    """A run, which the session got out of if work follows it."""
    return Episode(pattern, run, work_follows(session, run[-1]), facts)
