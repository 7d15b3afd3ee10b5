"""The event model that every format fills. Times are epoch milliseconds; no text is kept."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

# A `nudge` is the harness telling the model to go on: a Stop hook, a goal, the words after a
# compaction. A `notice` brings news, such as a child's result or a slash command. `harness` is any
# other prompt that no person wrote: a nudge if it comes at once, and else a schedule.
PromptKind = Literal["person", "nudge", "notice", "harness"]
# How a reply ended. `continues`: the agent means to take another step. `cut`: the stream stopped
# with no reason given. `unrecorded`: the format does not say.
Ending = Literal["open", "continues", "stop", "length", "cut", "error", "aborted", "unrecorded"]
Outcome = Literal["open", "ok", "failed", "denied", "aborted"]
# A `wait` only lets time pass, a `poll` waits and does something too, an `ask` needs a person.
Purpose = Literal["work", "wait", "poll", "ask"]
# A tool call that a reply's text ends in. As `json`, it may instead be data that was asked for.
WrittenCall = Literal["markup", "json"]


class Usage(Struct, eq=False, gc=False):
    """One request to a model. A reply and its calls share one, so that it is counted once."""

    provider: str | None = None
    model: str | None = None
    input: float = 0  # cached tokens included
    output: float = 0  # reasoning included
    cost: float | None = None


class Prompt(Struct, eq=False, gc=False):
    id: str
    at: int
    kind: PromptKind = "person"


class Reply(Struct, eq=False, gc=False):
    id: str
    at: int
    ended: int
    usage: Usage
    ending: Ending
    prompt: str | None = None  # set only where the agent orders messages by their ids
    said: bool = False
    thought: bool = False
    called: bool = False
    promised_call: bool = False  # the provider said that it stopped in order to call a tool
    written_call: WrittenCall | None = None
    repeats_itself: bool = False
    restarts: int = 0  # times that its stream broke and began again
    by_anyone: bool = False  # it was aborted, by a person or by a supervisor: the store cannot tell

    @property
    def is_answer(self) -> bool:
        whole = self.ending in ("stop", "unrecorded") and not self.repeats_itself
        return self.said and not self.called and whole and self.written_call != "markup"

    @property
    def is_blank(self) -> bool:
        return not (self.said or self.thought or self.called)


class Call(Struct, eq=False, gc=False):
    id: str
    at: int
    ended: int
    usage: Usage
    tool: str
    request: int  # a hash of the tool and its arguments, less any label
    purpose: Purpose = "work"
    step: int = 0  # which of its reply's requests to the model made it, from 1; 0 if unrecorded
    outcome: Outcome = "open"
    result: int = 0  # a hash of the output, less ids and times
    silent: bool = False  # it asked a running command for output, and there was none


class Compaction(Struct, eq=False, gc=False):
    id: str
    at: int
    usage: Usage
    manual: bool = False


class Attempt(Struct, eq=False, gc=False):
    """A row of `route_attempt`: one request to one provider and model."""

    id: str
    at: int
    ended: int
    usage: Usage
    outcome: str
    has_message: bool
    output_started: bool
    output_tokens: float | None
    overflowed: bool


Event = Prompt | Reply | Call | Compaction


@dataclass
class Session:
    id: str
    format: str
    parent: str | None = None
    folder: str | None = None  # where the agent worked
    events: list[Event] = field(default_factory=list)  # each reply is followed by its calls
    attempts: list[Attempt] = field(default_factory=list)
    turn_open: bool = False  # the store shows that the last turn has not ended
    maybe_stopped: bool = False  # though a person's Esc would have left the same records
    last_at: int = 0  # of its latest record, if that is later than its events
    damaged: int = 0  # records that could not be read
    damaged_at: int = 0  # about when the last of them was written


@dataclass(frozen=True, slots=True)
class Wanted:
    """Which sessions are asked for. A reader may use it to read less, and may ignore it."""

    sessions: Collection[str] = ()
    since: int = 0


def ended(event: Event | Attempt) -> int:
    return event.at if isinstance(event, Prompt | Compaction) else event.ended


def awaits_reply(events: Sequence[Event]) -> bool:
    """Whether the last turn is unfinished, in a format that gives each reply's ending."""
    for event in reversed(events):
        if isinstance(event, Prompt):
            if event.kind == "person":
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


def open_calls(events: Sequence[Event]) -> list[Call]:
    """The calls of the last step that have no result. Earlier ones were given up."""
    calls: list[Call] = []
    for event in reversed(events):
        if isinstance(event, Call):
            if event.outcome == "open":
                calls.append(event)
        elif not isinstance(event, Prompt):  # prompts may queue up behind a step that hangs
            break
    return calls[::-1]
