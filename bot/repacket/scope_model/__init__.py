"""The offline model that reads criteria whose wording is not plain."""

from collections.abc import Sequence
from pathlib import Path

from repacket_packets.scope import ScopeModel
from repacket_packets.scope.roles import Reading, Role


class _Abstaining:
    name = "none"

    def read(self, criteria: Sequence[str]) -> Reading:
        return Reading([dict.fromkeys(Role, 1.0)] * len(criteria), max_risk=0.000)


def load_scope_model(home: Path, folder: Path | None = None) -> ScopeModel:
    """No weights ship yet, so every case that is not plain is unclear."""
    return _Abstaining()
