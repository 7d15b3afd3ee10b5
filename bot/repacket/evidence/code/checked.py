"""What a read of the code found."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from repacket.evidence.code.citations import Citation
from repacket_packets.text.provenance import Text

Status = Literal["unchecked", "intact", "moved", "changed", "gone", "ambiguous"]
Verdict = Literal["holds", "no_longer_holds", "unchecked"]


class Place(NamedTuple):
    path: str
    start: int | None = None
    end: int | None = None

    def __str__(self) -> str:
        if self.start is None:
            return self.path
        last = f"-{self.end}" if self.end and self.end != self.start else ""
        return f"{self.path}:{self.start}{last}"


class Commit(NamedTuple):
    id: str
    date: str
    subject: str


@dataclass(frozen=True, slots=True)
class CheckedCitation:
    citation: Citation
    written: Text  # the path and lines as their author wrote them
    status: Status = "unchecked"
    then: Place | None = None  # as much of the citation as git confirms, at `cited_at`
    file_now: str | None = None  # the path of that file at the target, through renames
    now: Place | None = None
    note: str = ""  # our own words, never the author's or the repository's
    cited_at: str | None = None  # the commit that it was followed from
    origin_missing: bool = False  # it was made at a commit that this clone lacks
    existed: bool = False  # the cited code was found at `cited_at`
    candidates: tuple[Place, ...] = ()  # of an ambiguous one
    commits: tuple[Commit, ...] = ()  # that touched the lines since, oldest first
    excerpt: str = ""  # the first lines of `now`, redacted


@dataclass(frozen=True, slots=True)
class CheckedClaim:
    text: Text
    verdict: Verdict = "unchecked"
    note: str = ""  # our own words
    matches: tuple[Place, ...] = ()  # the first few


@dataclass(frozen=True)
class Lead:
    """A place worth reading first. It is not a cause."""

    path: str
    start: int
    end: int
    why: str
    tests: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class CodeReading:
    commit: str | None  # None if there was no repository to read
    citations: tuple[CheckedCitation, ...] = ()
    claims: tuple[CheckedClaim, ...] = ()
    leads: tuple[Lead, ...] = ()
    leads_for: Text | None = None  # a lead's reason may repeat its words
    shallow: bool = False
