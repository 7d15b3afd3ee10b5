"""The stall patterns. A new one is a file here and a line in this list."""

from importlib import import_module

from repacket.evidence.sessions.patterns.base import StallPattern

# The more telling first: this is the order of a session's `patterns`.
_NAMES = (
    "id_order_inversion",
    "empty_completion_loop",
    "permission_deadlock",
    "doom_loop",
    "alternating_loop",
    "overflow_loop",
    "retry_cascade",
    "provider_failure",
    "empty_reasoning_loop",
    "output_length",
    "incomplete_stream",
    "orphan_ask",
    "no_terminal_event",
)
PATTERNS: dict[str, StallPattern] = {
    name: import_module(f"{__name__}.{name}").PATTERN for name in _NAMES
}
