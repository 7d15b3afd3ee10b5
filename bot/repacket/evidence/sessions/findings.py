"""What a finding holds: ids, counts, times and names, and never free text.

A model can invent a tool name with its arguments in it, and a local model's name can be a path, so
an id or a name leaves its store only if it looks like one and holds no secret.
"""

import hashlib
import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field

from repacket_packets.text.redact import redact

RecordKind = Literal["route_attempt", "message", "tool_call", "compaction"]

ID = r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,127}"
NAME = r"[A-Za-z0-9_][A-Za-z0-9_.:@+-]{0,79}"
MODEL = r"(?:[A-Za-z0-9@][A-Za-z0-9_.-]{0,39}/)?" + NAME
PROJECT = r"[\w.][\w .@+-]{0,79}"
MOST_IDS, MOST_NAMES = 8, 8
EARLIEST, LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)

_ID, _NAME, _MODEL, _PROJECT = map(re.compile, (ID, NAME, MODEL, PROJECT))
_HOME = re.compile(r"(?:[A-Za-z]:)?[/\\](?:root|(?:home|Users)[/\\][^/\\]*)")
# Ids that a program drew at random, and so have no room for a key.
_RANDOM_ID = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?:ses|msg|prt)_[0-9a-f]{12}(?:[0-9A-Za-z]{14})?"
    r"|(?:agent-|sha256:)[0-9a-f]{7,20}|(?:line:|row:)?[0-9]{1,12}"
)


def is_random_id(id: str) -> bool:
    return _RANDOM_ID.fullmatch(id) is not None


@lru_cache(maxsize=1024)
def safe_id(id: str) -> str:
    if is_random_id(id) or (_ID.fullmatch(id) and redact(id) == id):
        return id
    return "sha256:" + hashlib.sha256(id.encode(errors="replace")).hexdigest()[:16]


@lru_cache(maxsize=1024)
def safe_name(name: str) -> str:
    return name if _NAME.fullmatch(name) and redact(name) == name else "unnamed"


@lru_cache(maxsize=256)
def safe_model(model: str) -> str:
    if _MODEL.fullmatch(model) and redact(model) == model:
        return model
    return safe_name(re.split(r"[/\\]", model)[-1])


def safe_file_name(name: str) -> str:
    return safe_name(re.sub(r"^\W|[^\w.-]", "_", name[-80:], flags=re.ASCII))


@lru_cache(maxsize=1024)
def safe_project(folder: str) -> str | None:
    """The folder's own name. That of a home folder is its user's, and stays in the store."""
    folder = folder.rstrip("/\\")
    if not folder or _HOME.fullmatch(folder):
        return None
    name = re.sub(r"^[^\w.]|[^\w .@+-]", "_", re.split(r"[/\\]", folder)[-1][:80])
    return name if _PROJECT.fullmatch(name) and redact(name) == name else "unnamed"


def moment(millis: int) -> datetime:
    return EARLIEST + timedelta(milliseconds=millis)


def millis(time: datetime) -> int:
    return round((time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp() * 1000)


def _fits(pattern: re.Pattern[str]) -> AfterValidator:
    def check(text: str) -> str:
        if not pattern.fullmatch(text):
            raise ValueError("it is not of the form that repacket writes")
        return text

    return AfterValidator(check)


# Saved and pasted reports are cleaned as they are read, since anyone may have written them.
Id = Annotated[str, Field(pattern=f"^{ID}$"), AfterValidator(safe_id)]
Name = Annotated[str, Field(pattern=f"^{NAME}$"), AfterValidator(safe_name)]
Model = Annotated[str, Field(pattern=f"^{MODEL}$"), AfterValidator(safe_model)]
Project = Annotated[str, _fits(_PROJECT), AfterValidator(safe_project)]
Count = Annotated[int, Field(ge=0, le=10**15)]
Dollars = Annotated[float, Field(ge=0, le=10**9)]
Time = Annotated[
    AwareDatetime, Field(ge=EARLIEST, le=LATEST), AfterValidator(lambda time: time.astimezone(UTC))
]


class Shareable(BaseModel):
    # Unknown keys are dropped, so that an older bot can read a newer reporter's lines.
    model_config = ConfigDict(frozen=True, strict=True, extra="ignore")


class Route(Shareable):
    provider: Name | None = None
    model: Model | None = None


@lru_cache(maxsize=256)
def safe_route(provider: str | None, model: str | None) -> Route:
    return Route(
        provider=safe_name(provider) if provider else None,
        model=safe_model(model) if model else None,
    )


class Spend(Shareable):
    input_tokens: Count = 0
    output_tokens: Count = 0
    usd: Dollars | None = None  # None where the store keeps no prices

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class StallFinding(Shareable):
    pattern: str  # one of PATTERNS, as the report that holds it checks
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
    waiting: bool = False  # the calls were waits or polls
    children_ended: bool = False
    lost_call: bool = False
    repeats_itself: bool = False
