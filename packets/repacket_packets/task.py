"""A row of the fleet's queue."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict


class Task(BaseModel):
    """Any stored row loads, however broken its packet; `payload` is kept as it was stored."""

    model_config = ConfigDict(extra="allow", frozen=True)

    id: int
    status: str
    queue: str = "general"
    title: str = ""
    body: str | None = None
    payload: Any = None
    dedupe_key: str | None = None
    priority: int = 50
    attempts: int = 0
    max_attempts: int | None = None
    not_before: str | None = None
    result: Any = None
    progress: Any = None
    last_error: str | None = None
    created_at: datetime | None = None

    def packet(self) -> dict[str, Any]:
        """The envelope and payload, in the shape in which a feeder files them."""
        fields = ("queue", "title", "body", "priority", "dedupe_key", "not_before", "max_attempts")
        envelope = {name: value for name in fields if (value := getattr(self, name)) is not None}
        return {**envelope, "payload": self.payload}
