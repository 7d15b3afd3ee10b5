"""Read: turn the text of a task and its issue into the facts that the rules see."""

from collections.abc import Sequence

from repacket.endpoint.reader import EndpointReader
from repacket.results import Notice
from repacket_packets.issue import Issue
from repacket_packets.reader.base import Reader
from repacket_packets.reading import read_ahead, read_facts
from repacket_packets.stall_text import is_stall

__all__ = ["begin_run", "notices", "read_ahead", "read_facts", "reports_stall"]


def reports_stall(issue: Issue | None) -> bool:
    return issue is not None and is_stall(issue.title, issue.body)


def begin_run(reader: Reader) -> None:
    """An endpoint's cap on requests is for each run."""
    if isinstance(reader, EndpointReader):
        reader.begin_run()


def notices(reader: Reader) -> Sequence[Notice]:
    return reader.notices() if isinstance(reader, EndpointReader) else ()
