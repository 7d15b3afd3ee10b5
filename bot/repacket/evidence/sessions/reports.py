"""What leaves a store: ids, counts, times and names. These are the lines of `stall --json`.

No field takes free text, so a line that a stranger pasted is as safe to show as one of our own.
"""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, model_validator

from repacket.evidence.sessions.events import Format

Pattern = Literal[
    "empty_completion_loop",
    "doom_loop",
    "alternating_loop",
    "permission_deadlock",
    "retry_cascade",
    "empty_reasoning_loop",
    "id_order_inversion",
    "incomplete_stream",
    "output_length",
    "overflow_loop",
    "orphan_ask",
    "no_terminal_event",
]
# `working`: a turn is open and recent. `unknown`: the store holds nothing to judge by.
State = Literal["stalled", "recovered", "working", "healthy", "unknown"]
RecordKind = Literal["route_attempt", "message", "tool_call", "compaction"]

ID = r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,127}"
NAME = r"[A-Za-z0-9_][A-Za-z0-9_.:@+-]{0,79}"
MODEL = r"(?:[A-Za-z0-9@][A-Za-z0-9_.-]{0,39}/)?" + NAME
MOST_FINDINGS, MOST_IDS, MOST_NAMES, TIMELINE_CELLS = 12, 8, 8, 40
EARLIEST, LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)

Id = Annotated[str, Field(pattern=f"^{ID}$")]
Name = Annotated[str, Field(pattern=f"^{NAME}$")]
Count = Annotated[int, Field(ge=0, le=10**15)]
Dollars = Annotated[float, Field(ge=0, le=10**9)]
Time = Annotated[
    AwareDatetime, Field(ge=EARLIEST, le=LATEST), AfterValidator(lambda time: time.astimezone(UTC))
]


class _Model(BaseModel):
    # Unknown keys are dropped, so that an older bot can read a newer reporter's lines.
    model_config = ConfigDict(frozen=True, strict=True, extra="ignore")


class Route(_Model):
    provider: Name | None = None
    model: Annotated[str, Field(pattern=f"^{MODEL}$")] | None = None


class Spend(_Model):
    input_tokens: Count = 0
    output_tokens: Count = 0
    usd: Dollars | None = None  # None where the store keeps no prices

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class Finding(_Model):
    pattern: Pattern
    # `background`: a child session is stalled, but this one went on without it.
    state: Literal["stalled", "recovered", "background"]
    child: Id | None = None  # the child session that shows it
    since: Time
    until: Time
    count: Count
    record_kind: RecordKind
    record_ids: tuple[Id, ...] = Field(min_length=1, max_length=MOST_IDS)  # the first and last few
    tools: tuple[Name, ...] = Field(default=(), max_length=MOST_NAMES)
    route: Route = Route()
    spend: Spend = Spend()
    last_productive: Id | None = None
    median_gap_ms: Count | None = None
    regular: bool = False  # evenly spaced
    input_range: tuple[Count, Count] | None = None
    output_range: tuple[Count, Count] | None = None
    no_message: bool = False
    work_waiting: bool = False
    cycle: Count | None = None
    inverted_pair: tuple[Id, Id] | None = None
    skew_ms: Annotated[int, Field(ge=-(2**35), le=2**35)] | None = None
    restarts: Count = 0
    replayed_calls: Count = 0
    open_call: bool = False


class SessionReport(_Model):
    store: Name  # a file's name, never its folder or a server's address
    session: Id
    format: Format
    parent: Id | None = None
    state: State
    stalled: bool
    patterns: tuple[Pattern, ...] = Field(max_length=MOST_FINDINGS)
    recovered: tuple[Pattern, ...] = Field(max_length=MOST_FINDINGS)
    tool_calls: Count
    first_at: Time | None = None
    last_at: Time | None = None
    last_progress_at: Time | None = None
    routes: tuple[Route, ...] = Field(default=(), max_length=MOST_NAMES)
    burnt: Spend = Spend()  # in the stall that it ends in
    inverted_pairs: Count = 0
    orphan_continuations: Count = 0
    damaged_records: Count = 0
    timeline: str = Field(default="", pattern=r"^[=~!.]*$", max_length=TIMELINE_CELLS)
    findings: tuple[Finding, ...] = Field(max_length=MOST_FINDINGS)

    @model_validator(mode="after")
    def _agrees_with_its_findings(self) -> Self:
        shown = {(finding.pattern, finding.state) for finding in self.findings}
        stalls = {pattern for pattern, state in shown if state == "stalled"}
        if not (
            set(self.patterns) == stalls
            and self.stalled == (self.state == "stalled") == bool(stalls)
            and all((pattern, "recovered") in shown for pattern in self.recovered)
            and (self.recovered or self.state != "recovered")
        ):
            raise ValueError("the verdict does not match the findings")
        return self
