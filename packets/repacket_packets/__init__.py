"""Packet rules with no I/O: models, scope, defects, repair and the label plan.

The names in `__all__` are the public ones. They load on first use, so that importing one light
module of this package does not import them all.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from repacket_packets.models import Packet
    from repacket_packets.offline import check_packet
    from repacket_packets.plan import Defect, Plan
    from repacket_packets.policy import Policy
    from repacket_packets.scope import judge_scope
    from repacket_packets.validator import fleet_errors

__all__ = ["Defect", "Packet", "Plan", "Policy", "check_packet", "fleet_errors", "judge_scope"]

_HOMES = {
    "Defect": "plan",
    "Packet": "models",
    "Plan": "plan",
    "Policy": "policy",
    "check_packet": "offline",
    "fleet_errors": "validator",
    "judge_scope": "scope",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
