"""Finds out which of a thread's authors are trusted.

An author's association cannot tell: it says MEMBER of a member who may only read, and hides
one whose membership is private. The list of collaborators can leave out such a member too.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import quote

from repacket.errors import Refused
from repacket.tracker.base import WRITER_ASSOCIATIONS, is_owner
from repacket.tracker.github.client import GitHubClient, Json, NotFound
from repacket_packets.issue import Issue

WRITER_ROLES = frozenset({"WRITE", "MAINTAIN", "ADMIN"})
MAX_LOOKUPS = 50  # for one issue, so that a crowded thread cannot use up the rate limit
REMEMBER_SECONDS = 300


class Permissions:
    def __init__(self, client: GitHubClient, trusts: Callable[[str], bool]) -> None:
        self._client = client
        self._trusts = trusts
        self._listed: dict[str, dict[str, bool]] = {}  # by repository, then by lower-case login
        self._looked_up: dict[tuple[str, str], bool | None] = {}
        self._closed: set[str] = set()  # repositories that will not tell this token
        self._forget_at = 0.0

    def learn(self, repo: str, collaborators: Json | None) -> None:
        """Take a repository's list of collaborators, which is null if the token may not see it."""
        edges = filter(None, (collaborators or {}).get("edges") or ())
        self._listed[repo] = {
            edge["node"]["login"].lower(): edge["permission"] in WRITER_ROLES for edge in edges
        }

    def guess(self, repo: str, login: str, association: str) -> bool:
        """Whether the author is likely to be trusted. This sends no request."""
        known = self._known(repo, login)
        return association in WRITER_ASSOCIATIONS if known is None else known

    def verify(self, issue: Issue) -> Issue:
        """Return the issue with `trusted` verified.

        A commenter about whom GitHub does not tell may be a maintainer who objects, so their
        thread is marked as not read whole.
        """
        repo = issue.ref.repo
        likely = {issue.author: issue.trusted}
        for comment in reversed(issue.comments):
            likely[comment.author] = likely.get(comment.author, False) or comment.trusted
            if comment.untrusted_editor:
                likely.setdefault(comment.untrusted_editor, False)
        verdicts = {login: self._known(repo, login) for login in likely}
        doubtful = [login for login, verdict in verdicts.items() if verdict is None]
        for login in sorted(doubtful, key=lambda login: not likely[login])[:MAX_LOOKUPS]:
            verdicts[login] = self._look_up(repo, login)
        untold = any(verdicts[c.author] is None and not c.ours for c in issue.comments)
        return replace(
            issue,
            trusted=bool(verdicts[issue.author]),
            comments=tuple(
                replace(
                    c,
                    trusted=bool(verdicts[c.author]),
                    untrusted_editor="" if verdicts.get(c.untrusted_editor) else c.untrusted_editor,
                )
                for c in issue.comments
            ),
            older_comments=issue.older_comments or untold,
        )

    def _known(self, repo: str, login: str) -> bool | None:
        if not login:
            return False
        if self._trusts(login) or is_owner(login, repo):
            return True
        return False if login.endswith("[bot]") else self._listed.get(repo, {}).get(login.lower())

    def _look_up(self, repo: str, login: str) -> bool | None:
        if time.monotonic() >= self._forget_at:
            self._looked_up, self._closed = {}, set()
            self._forget_at = time.monotonic() + REMEMBER_SECONDS
        if (repo, login) not in self._looked_up and repo not in self._closed:
            self._looked_up[repo, login] = self._ask(repo, login)
        return self._looked_up.get((repo, login))

    def _ask(self, repo: str, login: str) -> bool | None:
        path = f"/repos/{repo}/collaborators/{quote(login, safe='')}/permission"
        try:
            reply = self._client.with_retries(self._client.rest, "GET", path)
        except NotFound as error:
            # A stranger gets a 200. Any other 404 may only mean that this token is not told.
            return False if "is not a user" in str(error) else None
        except Refused:
            self._closed.add(repo)
            return None
        return reply["permission"].upper() in WRITER_ROLES
