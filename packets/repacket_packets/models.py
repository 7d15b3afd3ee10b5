"""The packet as the fleet's validator wants it. Unknown fields are kept, and nothing is coerced."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Words = Annotated[str, Field(min_length=1)]
Lines = Annotated[list[str], Field(min_length=1)]
Number = Annotated[int, Field(gt=0, lt=2**63)]
Attempts = Annotated[int, Field(ge=1, le=1000)]


class _Block(BaseModel):
    model_config = ConfigDict(extra="allow", strict=True, serialize_by_alias=True)


class IssueBlock(_Block):
    number: Number


class ScopeBlock(_Block):
    include: list[str]
    exclude: Lines


class Risk(_Block):
    level: Literal["low", "medium", "high"]
    flags: list[str]


class DedupeStamp(_Block):
    checked_at: Words
    basis: Words


class Slice(_Block):
    parent_issue: Number
    number: Number
    criterion: Words
    done_check: Words
    owned_paths: Annotated[list[Words], Field(min_length=1)]


class SecondPass(_Block):
    verdict_note_url: Words
    gap_list: Annotated[list[Words], Field(min_length=1)]
    pass_number: Number = Field(alias="pass")
    pass_cap: Number


class Payload(_Block):
    schema_name: Words = Field(alias="schema")
    kind: Words
    repo: Words
    problem: Words
    priority_reason: Words
    evidence: Lines
    acceptance: Lines
    tests: Lines
    context_refs: list[str]
    scope: ScopeBlock
    risk: Risk
    timebox_minutes: Number
    dedupe: DedupeStamp
    issue: IssueBlock | None = None
    prs: Any = None  # the fleet looks into these only when a key or the identity rests on them
    slice: Slice | None = None
    review: SecondPass | None = None
    implementation_repo: Words | None = None
    required_budget_minutes: Number | None = None
    max_attempts: Attempts | None = None


class Packet(_Block):
    title: Words
    body: str | None = None
    priority: int
    dedupe_key: Words
    not_before: str | None = None
    max_attempts: Attempts | None = None
    queue: str | None = None
    payload: Payload
