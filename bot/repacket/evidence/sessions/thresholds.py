"""How much of a pattern makes a stall."""

from pydantic import BaseModel, ConfigDict, Field


class Thresholds(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    empty_completions: int = Field(default=3, ge=2)
    empty_output_tokens: int = Field(default=8, ge=0)
    identical_calls: int = Field(default=4, ge=2)
    cycle_repeats: int = Field(default=3, ge=2)
    longest_cycle: int = Field(default=5, ge=2, le=20)
    denials: int = Field(default=3, ge=2)
    failures: int = Field(default=5, ge=2)
    idle_turns: int = Field(default=6, ge=2)
    self_replies: int = Field(default=1, ge=1)
    compactions: int = Field(default=3, ge=2)
    unanswered_minutes: float = Field(default=30, gt=0)
    quiet_minutes: float = Field(default=30, gt=0)
