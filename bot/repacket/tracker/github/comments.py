"""Keeping one comment of ours on an issue."""

from collections.abc import Iterable
from contextlib import suppress

from repacket.errors import Refused, Unavailable
from repacket.tracker.authorship import is_repackets
from repacket.tracker.base import OutOfWrites
from repacket.tracker.github import documents
from repacket.tracker.github.client import GitHubClient, NotFound
from repacket.tracker.github.reader import IssueReader
from repacket_packets.issue import Comment, Issue


class CommentWriter:
    def __init__(self, client: GitHubClient, reader: IssueReader) -> None:
        self._client = client
        self._reader = reader
        self._in_doubt: set[str] = set()  # issues where a post failed, but may have arrived

    def put(self, issue: Issue, body: str, comment_id: str | None) -> str:
        taken_over = any(c.id == comment_id and not is_repackets(c.body) for c in issue.comments)
        known = [comment_id] if comment_id and not taken_over else []
        for candidate in dict.fromkeys(known + _ours(issue.comments)):
            if self._client.with_retries(self._edit, issue, candidate, body):
                return candidate
        return self._client.with_retries(self._create, issue, body)

    def delete(self, comment_id: str) -> None:
        with suppress(NotFound):
            self._client.with_retries(
                self._client.query, documents.DELETE_COMMENT, {"id": comment_id}
            )

    def _edit(self, issue: Issue, comment_id: str, body: str) -> bool:
        """False if the comment is gone, or may be another account's and is closed to us."""
        try:
            self._client.query(documents.EDIT_COMMENT, {"id": comment_id, "body": body})
        except NotFound:
            return False
        except Refused:
            if comment_id in _ours(issue.comments):
                raise
            return False
        return True

    def _create(self, issue: Issue, body: str) -> str:
        """One attempt. It looks first wherever a comment of ours could be hiding."""
        if issue.older_comments or issue.node_id in self._in_doubt:
            thread, _ = self._reader.thread(issue)
            if ours := next((comment for comment in thread if comment.ours), None):
                if ours.body != body:
                    self._client.query(documents.EDIT_COMMENT, {"id": ours.id, "body": body})
                self._in_doubt.discard(issue.node_id)
                return ours.id
        try:
            data = self._client.query(documents.ADD_COMMENT, {"id": issue.node_id, "body": body})
            if not (edge := (data["addComment"] or {}).get("commentEdge")) or not edge["node"]:
                raise Unavailable(f"GitHub did not say whether it took the comment on {issue.ref}.")
        except Unavailable as error:
            if not isinstance(error, OutOfWrites):
                self._in_doubt.add(issue.node_id)
            raise
        self._in_doubt.discard(issue.node_id)
        return str(edge["node"]["id"])


def _ours(comments: Iterable[Comment]) -> list[str]:
    return [comment.id for comment in comments if comment.ours]
