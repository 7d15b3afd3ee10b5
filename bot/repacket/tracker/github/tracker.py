"""The tracker's operations, on GitHub."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from repacket.errors import Refused, Unavailable
from repacket.retry import RetryPolicy
from repacket.tracker.base import RepoAccess, Unknown, WriteLimits, trusts_nobody
from repacket.tracker.github import access, changes
from repacket.tracker.github.client import GitHubClient, NotFound
from repacket.tracker.github.comments import CommentWriter
from repacket.tracker.github.labels import LabelWriter
from repacket.tracker.github.reader import MAX_COMMENTS, IssueReader
from repacket.tracker.github.trust import Permissions
from repacket_packets.issue import Issue, IssueRef
from repacket_packets.plan import LabelChange


class GitHubTracker:
    """`labels` are the names that may be added; naming them saves a request when they are."""

    def __init__(
        self,
        token: str,
        api_url: str = "https://api.github.com",
        retry: RetryPolicy = RetryPolicy(),  # noqa: B008 (frozen)
        *,
        labels: Collection[str] = (),
        trusts: Callable[[str], bool] = trusts_nobody,
        write_limits: WriteLimits = WriteLimits(),  # noqa: B008 (frozen)
        timeout: float = 15,  # GitHub itself gives up after 10 s
    ) -> None:
        self._client = GitHubClient(token, api_url, retry, write_limits, timeout)
        self._labels = LabelWriter(self._client, labels)
        self._permissions = Permissions(self._client, trusts)
        self._reader = IssueReader(self._client, self._labels, self._permissions)
        self._comments = CommentWriter(self._client, self._reader)

    @property
    def requests(self) -> int:
        return self._client.requests

    def fetch(self, refs: Collection[IssueRef]) -> dict[IssueRef, Issue | Unknown]:
        return self._reader.fetch(refs)

    def updated_since(self, repo: str, since: datetime, at_most: int) -> set[int] | None:
        return changes.updated_since(self._client, repo, since, at_most)

    def complete(self, issue: Issue) -> Issue:
        if issue.older_comments and len(issue.comments) < MAX_COMMENTS:
            with self._explained(issue, "read the comments of"):
                comments, older = self._client.with_retries(self._reader.thread, issue)
            issue = replace(issue, comments=comments, older_comments=older)
        if issue.node_id in self._reader.with_hidden_pulls:
            issue = replace(issue, older_comments=True)  # one of them may be the fix, under way
        return self._permissions.verify(issue)

    def put_comment(self, issue: Issue, body: str, comment_id: str | None) -> str:
        body = body.encode(errors="replace").decode()  # half a surrogate pair cannot be sent
        with self._explained(issue, "comment on"):
            return self._comments.put(issue, body, comment_id)

    def delete_comment(self, issue: Issue, comment_id: str) -> None:
        with self._explained(issue, "delete a comment on"):
            self._comments.delete(comment_id)

    def change_labels(self, issue: Issue, change: LabelChange) -> None:
        with self._explained(issue, "change the labels of"):
            self._labels.change(issue, change)

    def count_writes(self, times: Iterable[float]) -> None:
        self._client.budget.count(times)

    def inspect(self, repo: str) -> RepoAccess:
        return access.inspect(self._client, repo)

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _explained(self, issue: Issue, verb: str) -> Iterator[None]:
        """Name the issue in a refusal, and do not give up on one that has only moved."""
        try:
            yield
        except NotFound as error:
            now = self.fetch([issue.ref])[issue.ref]
            if isinstance(now, Unknown):
                kind = Refused if now.permanent else Unavailable
                raise kind(f"Cannot {verb} {issue.ref}. {now.reason}") from None
            if now.ref != issue.ref:
                # Not written there: the caller decides which repositories it may write to.
                raise Unavailable(f"{issue.ref} has just moved to {now.ref}.") from None
            raise Refused(f"Cannot {verb} {issue.ref}. {error}") from None
        except Refused as error:
            raise Refused(f"Cannot {verb} {issue.ref}. {error}") from None
