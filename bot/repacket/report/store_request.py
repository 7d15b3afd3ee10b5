"""What we ask of a reporter when no session store is within reach."""

from collections.abc import Sequence

from repacket.evidence.sessions.findings import safe_id
from repacket.evidence.sessions.formats import FORMATS
from repacket.report.text import quote
from repacket_packets.context import Evidence

_MOST_NAMED = 5


def store_request(sessions: Sequence[str], *, looked: bool) -> Evidence:
    """Evidence with no lines: it adds nothing to a packet, and says nothing of the session."""
    summary = (
        "The named sessions were not found in a store that repacket could read"
        if looked
        else "No session store was read"
    )
    flags = "".join(f" --session {safe_id(name)}" for name in sessions[:_MOST_NAMED])
    agents = ", ".join(each.title for each in FORMATS.values())
    markdown = (
        f"{summary}, so this says nothing about the session itself. To add its record, run this "
        "where the agent ran, and paste the output here. It holds only ids, counts, times, and the "
        f"names of tools, models and the project's folder. It finds the stores of {agents}.\n\n"
        + quote(f"repacket stall{flags} --json", "block")
    )
    return Evidence(source="reporter", summary=summary, markdown=markdown)
