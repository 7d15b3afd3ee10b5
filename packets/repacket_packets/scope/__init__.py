"""What acceptance criteria demand: a finding, a change, both, or nothing that can be told."""

from repacket_packets.scope.bans import forbids_code_change
from repacket_packets.scope.judge import ScopeVerdict, judge_scope
from repacket_packets.scope.roles import ScopeModel

# Reviews are keyed on this, so it changes whenever the rules or the shipped weights do.
VERSION = "4"

__all__ = ["VERSION", "ScopeModel", "ScopeVerdict", "forbids_code_change", "judge_scope"]
