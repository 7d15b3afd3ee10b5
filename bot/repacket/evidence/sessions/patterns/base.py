"""What a stall pattern is made of, and the searches that several of them share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from repacket.evidence.sessions.events import Attempt, Call, Event, Prompt, Reply
from repacket.evidence.sessions.findings import StallFinding
from repacket.evidence.sessions.progress import Progress, Threshold, runs


@dataclass(frozen=True, slots=True)
class Episode:
    records: Sequence[Event | Attempt]
    recovered: bool = False
    facts: dict[str, Any] = field(default_factory=dict)  # further fields of its finding


@dataclass(frozen=True)
class StallPattern:
    name: str
    detect: Callable[[Progress], Iterable[Episode]]
    # A phrase, in which {count} and {tools} are filled in.
    wording: Callable[[StallFinding], str]
    thresholds: tuple[Threshold[Any], ...] = ()
    by_absence: bool = False  # it rests on a record not being there, so damage can feign it
    is_silence: bool = False
    explains: tuple[str, ...] = ()  # patterns that would only say the same again


def episode(progress: Progress, run: Sequence[Event], **facts: Any) -> Episode:
    """A run, which the session got out of if work follows it. An abort or a prompt is no work."""
    return Episode(run, progress.got_past(run[-1]), facts)


def cycles(progress: Progress, period: int, least: int) -> Iterator[list[Call]]:
    """Runs of `least` calls or more, each the same as the one `period` before it."""
    if progress.longest_stale_run < least - period:
        return

    def belongs(event: Event) -> bool | None:
        if type(event) is not Call:
            return False if event in progress.answers else None
        if progress.is_waiting(event):
            return False
        return None if event.outcome in ("open", "aborted") else True

    for run in runs(progress.events, belongs, least):
        calls = [call for call in run if type(call) is Call]
        keys = [(call.request, call.result) for call in calls]
        echoes = [keys[i] == keys[i - period] for i in range(period, len(keys))]
        for places in runs(range(len(echoes)), echoes.__getitem__, least - period):
            yield calls[places[0] : places[-1] + period + 1]


def refusals(progress: Progress, outcomes: tuple[str, ...], least: int) -> Iterator[list[Call]]:
    """Runs of calls that all had one of these outcomes. A paced poll is no new try."""

    def belongs(work: Call | Reply) -> bool | None:
        if type(work) is not Call or work.outcome not in outcomes:
            return False
        return None if work in progress.paced else True

    for run in runs(progress.work, belongs, least):
        yield [call for call in run if type(call) is Call]


def tries(calls: Sequence[Call]) -> int:
    """Calls sent side by side are one try: the agent had seen none of their results."""
    return 1 + sum(not _side_by_side(*pair) for pair in pairwise(calls))


def _side_by_side(earlier: Call, later: Call) -> bool:
    if later.usage is not earlier.usage or later.step != earlier.step:
        return False
    # Tools run while the reply streams, so one may end before the next of its step begins.
    return later.step > 0 or later.at < max(earlier.ended, earlier.at + 1)


def turns_with(progress: Progress, marks: Callable[[Reply], bool]) -> Iterator[list[Event]]:
    """The events between a person's prompts, in a session that has such a reply."""
    if any(map(marks, progress.replies)):
        yield from runs(progress.events, lambda e: type(e) is not Prompt or e.kind != "person", 1)
