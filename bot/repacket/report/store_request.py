"""What we ask of a reporter when no session store is within reach."""

import shlex
from collections.abc import Sequence

from repacket.report.text import quote
from repacket_packets.context import Evidence

_USUAL_STORE = "~/.local/share/opencode/opencode.db"
_MOST_NAMED = 5


def store_request(sessions: Sequence[str], *, looked: bool) -> Evidence:
    """Evidence with no lines: it adds nothing to a packet, and says nothing of the session."""
    summary = (
        "The named sessions were not found in a store that repacket could read"
        if looked
        else "No session store was read"
    )
    flags = "".join(f" --session {shlex.quote(name)}" for name in sessions[:_MOST_NAMED])
    markdown = (
        f"{summary}, so this says nothing about the session itself. To add its record, run this "
        "where the agent ran, and paste the output here. It holds only ids, counts, times and tool "
        "names. For another agent, name its folder: `~/.claude/projects`, `~/.codex/sessions`, "
        "`~/.pi/agent/sessions` or `~/.t3/userdata`.\n\n"
        + quote(f"repacket stall {_USUAL_STORE}{flags} --json", "block")
    )
    return Evidence(source="reporter", summary=summary, markdown=markdown)
