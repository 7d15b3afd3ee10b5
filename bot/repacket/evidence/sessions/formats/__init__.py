"""The formats of agents' stores. A new one is a file here and a line in this list."""

from importlib import import_module

from repacket.evidence.sessions.formats.base import Format

_NAMES = (
    "opencode",
    "claude",
    "codex",
    "pi",
    "gemini",
    "t3",
)
FORMATS: dict[str, Format] = {name: import_module(f"{__name__}.{name}").FORMAT for name in _NAMES}
