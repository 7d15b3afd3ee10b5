"""The event model that every reader fills. Times are epoch milliseconds; no text is kept."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeVar

T = TypeVar("T")

Format = Literal["opencode", "claude", "codex", "pi", "t3"]

# How a reply ended. `continues`: the agent means to take another step. `cut`: the stream stopped
# with no reason given. `unrecorded`: the format does not say.
Ending = Literal["open", "continues", "stop", "length", "cut", "error", "aborted", "unrecorded"]
Outcome = Literal["open", "ok", "failed", "denied", "aborted"]
# A `wait` only lets time pass, a `poll` waits and does something too, an `ask` needs a person.
Purpose = Literal["work", "wait", "poll", "ask"]


@dataclass(slots=True, eq=False)
class Usage:
    """One request to a model. A reply and its calls share one, so that it is counted once."""

    provider: str | None = None
    model: str | None = None
    input: int = 0  # cached tokens included
    output: int = 0  # reasoning included
    cost: float | None = None


@dataclass(slots=True)
class Prompt:
    id: str
    at: int
    by_person: bool = True


@dataclass(slots=True)
class Reply:
    id: str
    at: int
    ended: int
    usage: Usage
    ending: Ending
    said: bool = False
    thought: bool = False
    called: bool = False
    restarts: int = 0  # times that its stream broke and began again
    prompt: str | None = None  # set only where the agent orders messages by their ids

    @property
    def is_answer(self) -> bool:
        return self.said and not self.called and self.ending in ("stop", "unrecorded")

    @property
    def is_blank(self) -> bool:
        return not (self.said or self.thought or self.called)


@dataclass(slots=True)
class Call:
    id: str
    at: int
    ended: int
    usage: Usage
    tool: str
    request: int  # a hash of the tool and its whole arguments
    purpose: Purpose = "work"
    outcome: Outcome = "open"
    result: int = 0  # a hash of the output
    step: int = 0  # which of its reply's requests to the model made it, from 1; 0 if unrecorded


@dataclass(slots=True)
class Compaction:
    id: str
    at: int
    usage: Usage
    manual: bool = False


@dataclass(slots=True)
class Attempt:
    """A row of `route_attempt`: one request to one provider and model."""

    id: str
    at: int
    ended: int
    usage: Usage
    outcome: str
    has_message: bool
    output_started: bool
    output_tokens: int | None
    overflowed: bool


Event = Prompt | Reply | Call | Compaction


@dataclass
class Session:
    id: str
    format: Format
    parent: str | None = None
    events: list[Event] = field(default_factory=list)  # each reply is followed by its calls
    attempts: list[Attempt] = field(default_factory=list)
    turn_open: bool = False  # the store shows that the last turn has not ended
    last_at: int = 0  # of its latest record, if that is later than its events
    damaged: int = 0  # records that could not be read
    damaged_at: int = 0  # about when the last of them was written

    @cached_property
    def since_work(self) -> set[int]:
        """The identities of the events that no work follows. A reply's own calls do not count."""
        ids = since_last(self.events, is_way_out)
        if type(last := self.events[-len(ids)]) is Call:
            ids.update(id(e) for e in self.events if type(e) is Reply and e.usage is last.usage)
        return ids


@dataclass(frozen=True, slots=True)
class Wanted:
    """Which sessions are asked for. A reader may use it to read less, and may ignore it."""

    sessions: Collection[str] = ()
    since: int = 0


def ended(event: Event | Attempt) -> int:
    return event.at if isinstance(event, Prompt | Compaction) else event.ended


def is_work(event: Event) -> bool:
    """Whether the agent got something back from a tool, or answered."""
    if type(event) is Call:
        return event.outcome not in ("open", "aborted") and event.purpose != "wait"
    return type(event) is Reply and event.is_answer


def is_way_out(event: Event) -> bool:
    """A denial is none: turning down its next call is how a person stops a loop."""
    return is_work(event) and not (type(event) is Call and event.outcome == "denied")


def since_last(items: Sequence[T], counts: Callable[[T], bool]) -> set[int]:
    """The identities of the last item that counts and of all after it."""
    ids = set()
    for item in reversed(items):
        ids.add(id(item))
        if counts(item):
            break
    return ids


def awaits_reply(events: list[Event]) -> bool:
    """Whether the last turn is unfinished, in a format that gives each reply's ending."""
    for event in reversed(events):
        if isinstance(event, Prompt):
            if event.by_person:
                return True
        elif isinstance(event, Call):
            if event.outcome in ("denied", "aborted"):
                return False  # a person's refusal hands the turn back to them
        elif isinstance(event, Compaction):
            if event.manual:
                return False
        else:
            return event.ending in ("open", "continues")
    return False


def open_calls(events: list[Event]) -> list[Call]:
    """The calls of the last step that have no result. Earlier ones were given up."""
    calls: list[Call] = []
    for event in reversed(events):
        if isinstance(event, Call):
            if event.outcome == "open":
                calls.append(event)
        elif not isinstance(event, Prompt):  # prompts may queue up behind a step that hangs
            break
    return calls[::-1]
