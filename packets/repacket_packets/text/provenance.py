"""Words travel with their source, so that each use can ask who wrote them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from repacket_packets.text.redact import redact


@dataclass(frozen=True, slots=True)
class Text:
    """Someone else's words. Unless it is said otherwise, they are a stranger's."""

    words: str
    author: str = ""
    trusted: bool = False  # the author has write access, or is among `policy.trusted_authors`
    written_at: datetime | None = None


class Computed(str):
    """Our own words, or what git or a store confirmed. Never wrap what someone wrote in this."""

    __slots__ = ()


class PacketLine(str):
    """A line for the next agent's prompt, which only trusted text and our own facts can make."""

    __slots__ = ()

    @classmethod
    def of(cls, *parts: Text | Computed) -> Self:
        for part in parts:
            if not (isinstance(part, Computed) or (isinstance(part, Text) and part.trusted)):
                raise TypeError("Only trusted text and computed facts may go into a packet.")
        return cls(redact("".join(p.words if isinstance(p, Text) else p for p in parts)))
