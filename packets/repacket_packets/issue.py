"""What is known of an issue or a pull request at one moment."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from repacket_packets.text.provenance import Text

State = Literal["open", "closed", "merged"]

# The second line of our comment; the first is the fleet's agent-note marker.
COMMENT_MARKER = "<!-- repacket:v1 -->"


class IssueRef(NamedTuple):
    repo: str
    number: int

    def __str__(self) -> str:
        return f"{self.repo}#{self.number}"


@dataclass(frozen=True, slots=True)
class Comment:
    id: str
    body: str
    author: str = ""
    trusted: bool = False  # the author has write access
    ours: bool = False  # carries our marker, and our account wrote it
    created_at: datetime | None = None
    untrusted_editor: str = ""  # who edited it last, if they are not known to be trusted

    @property
    def text(self) -> Text:
        return Text(self.body, self.author, self.trusted, self.created_at)


@dataclass(frozen=True, slots=True)
class ClosingPull:
    """A pull request that closes the issue when it merges. A mention is not one."""

    ref: IssueRef
    state: State
    merged_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Issue:
    ref: IssueRef  # where it is now, which differs from a packet's after a transfer or a rename
    title: str = ""
    body: str = ""
    state: State = "open"
    labels: frozenset[str] = frozenset()
    author: str = ""
    trusted: bool = False  # the author has write access
    created_at: datetime | None = None
    comments: tuple[Comment, ...] = ()  # oldest first
    older_comments: bool = False  # the thread has more, before those in `comments`
    closing_pulls: tuple[ClosingPull, ...] = ()
    is_pull: bool = False
    locked: bool = False
    node_id: str = ""
    reopened: bool = False

    @property
    def report(self) -> Text:
        return Text(self.body, self.author, self.trusted, self.created_at)

    @property
    def standing_pulls(self) -> tuple[ClosingPull, ...]:
        """The closing pull requests, less merged ones that a reopening showed were not enough."""
        if not self.reopened:
            return self.closing_pulls
        return tuple(pull for pull in self.closing_pulls if pull.state != "merged")
