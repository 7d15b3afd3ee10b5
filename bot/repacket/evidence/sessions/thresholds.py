"""The settings under `thresholds`: those of the model of progress, and those of each pattern."""

from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, Field, create_model

from repacket.evidence.sessions import progress
from repacket.evidence.sessions.patterns import PATTERNS


def _field(threshold: progress.Threshold[Any]) -> Any:
    if isinstance(threshold.default, float):
        return float, Field(default=threshold.default, gt=0, le=10**9)
    return int, Field(default=threshold.default, ge=threshold.least, le=threshold.most)


_ALL = (*progress.THRESHOLDS, *(each for p in PATTERNS.values() for each in p.thresholds))

if TYPE_CHECKING:

    class Thresholds(BaseModel): ...

else:
    Thresholds = create_model(
        "Thresholds",
        __config__=ConfigDict(frozen=True, extra="forbid"),
        **{threshold.name: _field(threshold) for threshold in _ALL},
    )
