"""What the worker asks of an issue tracker."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from repacket.errors import Unavailable
from repacket_packets.issue import Issue, IssueRef
from repacket_packets.plan import LabelChange

# The values of `authorAssociation` that usually come with write access.
WRITER_ASSOCIATIONS = frozenset({"OWNER", "MEMBER", "COLLABORATOR"})


@dataclass(frozen=True, slots=True)
class Unknown:
    """An issue that could not be read in full. It is never taken for a closed one."""

    reason: str  # a sentence that names the issue or its file
    permanent: bool  # asking again will not help until somebody changes something


class OutOfWrites(Unavailable):
    """Our own limit is used up, and nothing was sent. The next write fits in `retry_after`."""


class WriteLimits(BaseModel):
    """The defaults are GitHub's limits on requests that create content."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    per_minute: PositiveInt = 80
    per_hour: PositiveInt = 500
    min_interval: float | None = Field(None, ge=0, le=10)  # seconds from one write to the next

    @property
    def pace(self) -> float:
        """GitHub asks for a second. Whoever allows more a minute than it does is not slowed."""
        if self.min_interval is not None:
            return self.min_interval
        return 1 if self.per_minute <= 80 else 60 / self.per_minute


@dataclass(frozen=True, slots=True)
class RepoAccess:
    name: str  # the current one, after any rename
    can_write: bool | None  # None: only a write would tell
    labels: frozenset[str]
    remaining: int | None = None  # GraphQL points left this hour; None where there is no limit
    note: str = ""  # why `can_write` is not True


class Tracker(Protocol):
    """Writes raise Refused if they can never succeed, and Unavailable if they may later."""

    @property
    def requests(self) -> int:
        """HTTP requests sent so far."""

    def fetch(self, refs: Collection[IssueRef]) -> dict[IssueRef, Issue | Unknown]:
        """Fresh state with the latest comments, keyed by the ref that was asked for.

        `trusted` may be a guess: call `complete` before acting on it.
        """

    def updated_since(self, repo: str, since: datetime, at_most: int) -> set[int] | None:
        """The numbers of the issues and pull requests updated since then, and of what those close.

        None if that cannot be told in full, or not much more cheaply than by reading `at_most`.
        """

    def complete(self, issue: Issue) -> Issue:
        """The issue with its whole thread, and with `trusted` verified.

        `older_comments` is set if any part is still unread, or any commenter unverified.
        """

    def put_comment(self, issue: Issue, body: str, comment_id: str | None) -> str:
        """Edit that comment, or else another of ours, or else create one. Return its id.

        A comment that holds a person's words is never edited.
        """

    def delete_comment(self, issue: Issue, comment_id: str) -> None:
        """Delete a comment of ours, unless it is already gone."""

    def change_labels(self, issue: Issue, change: LabelChange) -> None:
        """Add and remove these labels, in any letter case, and touch no other."""

    def count_writes(self, times: Iterable[float]) -> None:
        """Count the writes of earlier runs, as epoch seconds, towards the limits."""

    def inspect(self, repo: str) -> RepoAccess:
        """What we may do in a repository. Raises BadInput if it cannot be seen."""

    def close(self) -> None: ...


def trusts_nobody(login: str) -> bool:
    """The default of a tracker's `trusts`, which says who counts as having write access."""
    return False


def is_owner(login: str, repo: str) -> bool:
    return login.casefold() == repo.partition("/")[0].casefold()
