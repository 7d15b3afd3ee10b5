"""Who has write access.

An author's association cannot tell: it says MEMBER of a member who may only read, and hides
one whose membership is private.
"""

import time
from dataclasses import dataclass, replace
from urllib.parse import quote

from repacket.errors import Refused
from repacket.tracker.base import WRITER_ASSOCIATIONS, is_owner
from repacket.tracker.github.client import Client, Json, NotFound
from repacket_packets.issue import Issue

WRITER_ROLES = frozenset({"WRITE", "MAINTAIN", "ADMIN"})
MAX_LOOKUPS = 20  # for one issue, so that a crowded thread cannot use up the rate limit
REMEMBER_SECONDS = 300


@dataclass(frozen=True, slots=True)
class _Roster:
    writes: dict[str, bool]  # by login, in lower case
    whole: bool


_NO_ROSTER = _Roster({}, whole=False)


class Trust:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._rosters: dict[str, _Roster] = {}
        self._answers: dict[tuple[str, str], bool] = {}
        self._closed: set[str] = set()  # repositories that will not tell this token
        self._forget_at = 0.0

    def learn(self, repo: str, collaborators: Json | None) -> None:
        """Take a repository's list of collaborators, which is null if the token may not see it."""
        if not collaborators:
            self._rosters.pop(repo, None)
            return
        edges = collaborators["edges"] or [None]
        self._rosters[repo] = _Roster(
            {e["node"]["login"].lower(): e["permission"] in WRITER_ROLES for e in edges if e},
            whole=all(edges) and not collaborators["pageInfo"]["hasNextPage"],
        )

    def guess(self, repo: str, login: str, association: str) -> bool:
        listed = self._rosters.get(repo, _NO_ROSTER).writes.get(login.lower())
        return association in WRITER_ASSOCIATIONS if listed is None else listed

    def verify(self, issue: Issue) -> Issue:
        if time.monotonic() >= self._forget_at:
            self._answers, self._closed = {}, set()
            self._forget_at = time.monotonic() + REMEMBER_SECONDS
        repo = issue.ref.repo
        guesses = {issue.author: issue.trusted}
        for comment in reversed(issue.comments):
            guesses[comment.author] = guesses.get(comment.author, False) or comment.trusted
        verdicts = {login: self._known(repo, login, likely) for login, likely in guesses.items()}
        doubtful = [login for login, verdict in verdicts.items() if verdict is None]
        for login in sorted(doubtful, key=lambda login: not guesses[login])[:MAX_LOOKUPS]:
            verdicts[login] = self._look_up(repo, login)
        comments = tuple(replace(c, trusted=bool(verdicts[c.author])) for c in issue.comments)
        return replace(issue, trusted=bool(verdicts[issue.author]), comments=comments)

    def _known(self, repo: str, login: str, likely: bool) -> bool | None:
        if not login or login.endswith("[bot]"):
            return False
        if is_owner(login, repo):
            return True
        roster = self._rosters.get(repo, _NO_ROSTER)
        return roster.writes.get(login.lower(), False if roster.whole and not likely else None)

    def _look_up(self, repo: str, login: str) -> bool:
        if (repo, login) in self._answers or repo in self._closed:
            return self._answers.get((repo, login), False)
        path = f"/repos/{repo}/collaborators/{quote(login, safe='')}/permission"
        try:
            permission = self._client.patiently(self._client.rest, "GET", path)["permission"]
        except NotFound:
            permission = "none"
        except Refused:
            self._closed.add(repo)
            return False
        writes = self._answers[repo, login] = permission.upper() in WRITER_ROLES
        return writes
