"""Which code may be read for an issue: that of its own repository, and no other's."""

import math
import time

from repacket.errors import explain
from repacket.evidence.code.clones import cached_clone
from repacket.evidence.code.git import Repository
from repacket.evidence.code.reader import CodeReader
from repacket.results import Notice
from repacket.settings import Settings

_CLONE_SHARE = 1 / 3  # of a run's time budget, for all its clones together


class Checkouts:
    def __init__(self, settings: Settings, server_url: str, token: str | None) -> None:
        self.server_url = server_url
        self.notices: list[Notice] = []
        self._settings = settings
        self._token = token
        self._checkout = Repository(settings.checkout) if settings.checkout else None
        if self._checkout:
            self._checkout.resolve("HEAD")  # a wrong path stops the run before any claim
        self._opened: dict[str, CodeReader | None] = {}
        self._clone_seconds = 0.0  # spent since the last refresh

    def refresh(self) -> None:
        """Look for new commits, and try failed clones again."""
        self._opened.clear()
        self._clone_seconds = 0.0

    def reader(self, repo: str, seconds: float = math.inf) -> CodeReader | None:
        """None if there is no code to read. A clone takes `seconds` at most."""
        name = self._settings.policy.canonical(repo)
        if name not in self._opened:
            self._opened[name] = None
            try:
                if repository := self._repository(repo, seconds):
                    cache = self._settings.home / "leads"
                    self._opened[name] = CodeReader(repository, repository.default_ref(), cache)
            except Exception as error:  # evidence is optional
                self.notices.append(Notice(f"No code of {repo} was read. {explain(error)}"))
        return self._opened[name]

    def _repository(self, repo: str, seconds: float) -> Repository | None:
        if self._checkout and self._is_checkout_of(self._checkout, repo):
            return self._checkout
        if self._settings.may_clone and self._settings.policy.allows(repo):
            return self._clone(repo, seconds)
        if self._checkout:
            self.notices.append(
                Notice(f"No code of {repo} was read: --checkout is not a clone of it.")
            )
        elif self._settings.issues:
            how = "Give --checkout DIR, or set REPACKET_CLONE=true to let a rehearsal clone."
            self.notices.append(Notice(f"No code of {repo} was read. {how}"))
        return None

    def _clone(self, repo: str, seconds: float) -> Repository:
        share = _CLONE_SHARE * (self._settings.time_budget or math.inf) - self._clone_seconds
        started = time.monotonic()
        try:
            clones = self._settings.home / "clones"
            return cached_clone(clones, self.server_url, repo, self._token, min(seconds, share))
        finally:
            self._clone_seconds += time.monotonic() - started

    def _is_checkout_of(self, checkout: Repository, repo: str) -> bool:
        policy = self._settings.policy
        # Only the first: a fork's checkout has its upstream as a remote, and not its code.
        owners = checkout.remotes()[:1] or policy.allowed_repos
        if owners is None:  # a rehearsal, which posts nothing
            return True
        return {policy.canonical(owner) for owner in owners} == {policy.canonical(repo)}
