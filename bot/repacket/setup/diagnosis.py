"""What one of `doctor`'s checks has to say."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

Status = Literal["ok", "warning", "error", "skipped"]


@dataclass(frozen=True)
class Diagnosis:
    check: str
    status: Status
    detail: str
    remedy: str | None = None


def skipped(why: str, *checks: str) -> Iterator[Diagnosis]:
    return (Diagnosis(check, "skipped", why) for check in checks)
