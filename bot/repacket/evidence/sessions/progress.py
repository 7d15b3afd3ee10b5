"""The one model of progress, which every pattern reads. Pure.

A session gets on when a tool gives it a result, or when it answers. Waiting is no progress, and
nor is answering once more because the harness told it to go on.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar, cast

from pydantic import BaseModel

from repacket.evidence.sessions.events import (
    Attempt,
    Call,
    Compaction,
    Event,
    Prompt,
    Reply,
    Session,
    ended,
    open_calls,
)

N = TypeVar("N", int, float)
T = TypeVar("T")

SECOND, MINUTE = 1000, 60_000
_LAST_STEP = 50  # events; those of one step end in any order


@dataclass(frozen=True)
class Threshold(Generic[N]):
    """A key under `thresholds` in the settings. A fractional one need only be above zero."""

    name: str
    default: N
    least: int = 2
    most: int | None = None


QUIET_MINUTES = Threshold("quiet_minutes", 30.0)
PACE_SECONDS = Threshold("pace_seconds", 90.0)
EMPTY_OUTPUT_TOKENS = Threshold("empty_output_tokens", 8, least=0)
THRESHOLDS = (QUIET_MINUTES, PACE_SECONDS, EMPTY_OUTPUT_TOKENS)


@dataclass(frozen=True, slots=True)
class Children:
    """What a session's children were doing while it waited."""

    last_at: int = 0
    all_ended: bool = False


NO_CHILDREN = Children()


class Progress:
    def __init__(
        self, session: Session, limits: BaseModel, now: int, children: Children = NO_CHILDREN
    ) -> None:
        self.session, self.events, self.now, self.children = session, session.events, now, children
        self._limits = limits
        self.prompts: list[Prompt] = []
        self.replies: list[Reply] = []
        self.calls: list[Call] = []
        self.compactions: list[Compaction] = []
        self.work: list[Call | Reply] = []  # results, good or bad, and the answers that count
        self.answers: set[Reply] = set()  # those that count
        self.answered = False  # no person has spoken, and no new result came, since an answer
        self.nudges: set[Prompt] = set()  # prompts that only told it to go on
        self.stale: set[Call] = set()  # these got a result that the session already had
        self.paced: set[Call] = set()  # stale ones that came after a pause, as polls do
        self._follow()

    def limit(self, threshold: Threshold[N]) -> N:
        return cast(N, getattr(self._limits, threshold.name))

    def _follow(self) -> None:
        pace = self.limit(PACE_SECONDS) * SECOND
        seen: set[tuple[int | str, int]] = set()
        nudged, news, busy_until = False, False, 0
        for event in self.events:
            if type(event) is Call:
                self._add_call(event, seen, pace)
                busy_until = event.ended
            elif type(event) is Reply:
                self.replies.append(event)
                news, busy_until = False, event.ended
                if not event.called and event.is_answer and not (nudged and self.answered):
                    self.work.append(event)
                    self.answers.add(event)
                    self.answered = True
            elif type(event) is Prompt:
                self.prompts.append(event)
                at_once = event.kind == "harness" and event.at - busy_until < pace
                nudged = (at_once or event.kind == "nudge") and not news
                news = not nudged
                self.answered &= event.kind != "person"
                if nudged:
                    self.nudges.add(event)
            elif type(event) is Compaction:
                self.compactions.append(event)
                busy_until = event.at

    def _add_call(self, call: Call, seen: set[tuple[int | str, int]], pace: float) -> None:
        self.calls.append(call)
        if call.outcome == "open" or call.outcome == "aborted":
            return
        if call.purpose == "wait":
            self.stale.add(call)
            return
        self.work.append(call)
        # A poll is the same poll with a longer timeout.
        key = (call.tool if call.purpose == "poll" else call.request, call.result)
        if key not in seen:
            seen.add(key)
            self.answered = False
            return
        self.stale.add(call)
        if call.at - self.calls[-2].ended >= pace:
            self.paced.add(call)

    def is_waiting(self, call: Call) -> bool:
        return call.purpose in ("wait", "poll") or call in self.paced

    @cached_property
    def longest_stale_run(self) -> int:
        """How many results in a row brought nothing new, which bounds every cycle."""
        results = [work for work in self.work if type(work) is Call] if self.stale else []
        return max(map(len, runs(results, self.stale.__contains__, 1)), default=0)

    @staticmethod
    def is_way_out(work: Call | Reply) -> bool:
        """A denial is none: turning down its next call is how a person stops a loop."""
        return not (type(work) is Call and work.outcome == "denied")

    def got_past(self, event: Event) -> bool:
        """Whether work follows the event. A reply's own calls do not count."""
        return event not in self._since_work

    @cached_property
    def _since_work(self) -> set[Event]:
        last = next(filter(self.is_way_out, reversed(self.work)), None)
        since = since_last(self.events, lambda event: event is last)
        if type(last) is Call:
            since.update(reply for reply in self.replies if reply.usage is last.usage)
        return since

    def last_success(self, before: Event | None = None) -> Call | Reply | None:
        later = since_last(self.events, lambda event: event is before) if before else ()
        successes = (w for w in reversed(self.work) if not isinstance(w, Call) or w.outcome == "ok")
        return next((each for each in successes if each not in later), None)

    @cached_property
    def last_word(self) -> Reply | None:
        """The reply that the session ends on: no person has spoken or stopped it since."""
        for event in reversed(self.events):
            if isinstance(event, Reply):
                if not (event.ending == "open" and event.is_blank):
                    return None if event.ending == "aborted" else event
            elif isinstance(event, Compaction) or (
                isinstance(event, Prompt) and event.kind == "person"
            ):
                break
        return None

    @cached_property
    def last_activity(self) -> int:
        """A side request, such as a keep-alive, is no sign of life."""
        row = next((row for row in reversed(self.session.attempts) if row.has_message), None)
        last_step = map(ended, self.events[-_LAST_STEP:])
        return max(self.session.last_at, row.ended if row else 0, *last_step)

    @cached_property
    def at_work(self) -> bool:
        """Whether a turn is open, and has not been quiet for long."""
        quiet = self.now - self.last_activity
        return self.session.turn_open and quiet < self.limit(QUIET_MINUTES) * MINUTE

    @cached_property
    def cut_off(self) -> Reply | None:
        """The abort that the session ends in, unless a person is known to have made it."""
        last = self.events[-1] if self.events else None
        return last if type(last) is Reply and last.by_anyone else None

    @cached_property
    def before_cut_off(self) -> Event | None:
        """The last sign of life, if the session had long been silent when it was cut off."""
        if not self.cut_off or len(self.events) < 2:
            return None
        last = max(reversed(self.events[-_LAST_STEP:-1]), key=_alive_at)
        silent = self.cut_off.at - _alive_at(last) >= self.limit(QUIET_MINUTES) * MINUTE
        return last if silent else None

    @cached_property
    def running_calls(self) -> list[Call]:
        return open_calls(self.events) if self.session.turn_open else []

    @cached_property
    def open_asks(self) -> list[Call]:
        """The questions and permission requests since which the agent has only waited."""
        asks = [call for call in self.running_calls if call.purpose == "ask"]
        if asks or not self.session.turn_open:
            return asks
        for event in reversed(self.events):
            if isinstance(event, Call) and not self.is_waiting(event):
                waited = event is not self.calls[-1]
                return [event] * (waited and event.purpose == "ask" and event.outcome == "open")
            if isinstance(event, Prompt) and event.kind == "person":
                break
        return []

    @cached_property
    def last_wait(self) -> list[Call]:
        """The waits, polls and repeats that the session ends in, none of which brought news."""
        calls: list[Call] = []
        for event in reversed(self.events):
            if type(event) is Call:
                if event in self.stale or self.is_waiting(event):
                    calls.append(event)
                if event not in self.stale and event.outcome not in ("open", "aborted"):
                    break
            elif event in self.answers or (type(event) is Prompt and event.kind == "person"):
                break
        return calls[::-1] if any(map(self.is_waiting, calls)) else []

    def is_empty(self, row: Attempt) -> bool:
        return (
            row.outcome == "success"
            and not (row.has_message and row.output_started)
            and row.output_tokens is not None
            and row.output_tokens <= self.limit(EMPTY_OUTPUT_TOKENS)
        )

    def is_productive(self, row: Attempt) -> bool:
        return row.outcome == "success" and row.has_message and not self.is_empty(row)

    def got_past_attempt(self, row: Attempt) -> bool:
        # Rows are written best effort, so the messages may show work that has none.
        worked = self.work[-1].at if self.work else 0
        return row not in self._since_productive or worked > row.ended

    @cached_property
    def _since_productive(self) -> set[Attempt]:
        return since_last(self.session.attempts, self.is_productive)

    @cached_property
    def failed_requests(self) -> list[Reply]:
        """The failed requests to the model that the session ends in, whoever retried them."""
        failed: list[Reply] = []
        for event in reversed(self.events):
            if isinstance(event, Compaction):
                break
            if not isinstance(event, Reply):
                continue
            if event.ending == "error":
                failed.append(event)
            elif not event.is_blank or event.ending in ("stop", "unrecorded"):
                break
            if event.called:
                break
        return failed[::-1]


def _alive_at(event: Event) -> int:
    """A call that was aborted has its end from the abort."""
    return event.at if type(event) is Call and event.outcome == "aborted" else ended(event)


def since_last(items: Sequence[T], counts: Callable[[T], bool]) -> set[T]:
    """The last item that counts, and all after it."""
    since = set()
    for item in reversed(items):
        since.add(item)
        if counts(item):
            break
    return since


def runs(items: Sequence[T], belongs: Callable[[T], bool | None], least: int) -> Iterator[list[T]]:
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
