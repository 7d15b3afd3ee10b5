"""Which code may be read for an issue: that of its own repository, and no other's."""

from repacket.errors import RepacketError
from repacket.evidence.code.clones import cached_clone
from repacket.evidence.code.git import Repository
from repacket.evidence.code.reader import CodeReader
from repacket.results import Notice
from repacket.settings import Settings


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

    def refresh(self) -> None:
        """Look for new commits, and try failed clones again."""
        self._opened.clear()

    def reader(self, repo: str) -> CodeReader | None:
        name = self._settings.policy.canonical(repo)
        if name not in self._opened:
            self._opened[name] = None
            try:
                if repository := self._repository(repo):
                    cache = self._settings.home / "leads"
                    self._opened[name] = CodeReader(repository, repository.default_ref(), cache)
            except RepacketError as error:
                self.notices.append(Notice(f"No code of {repo} was read. {error}"))
        return self._opened[name]

    def _repository(self, repo: str) -> Repository | None:
        if self._checkout and self._is_checkout_of(self._checkout, repo):
            return self._checkout
        if self._settings.clone and self._settings.policy.allows(repo):
            return cached_clone(self._settings.home / "clones", self.server_url, repo, self._token)
        if self._checkout:
            self.notices.append(
                Notice(f"No code of {repo} was read: --checkout is not a clone of it.")
            )
        return None

    def _is_checkout_of(self, checkout: Repository, repo: str) -> bool:
        policy = self._settings.policy
        # Only the first: a fork's checkout has its upstream as a remote, and not its code.
        owners = checkout.remotes()[:1] or policy.allowed_repos
        if owners is None:  # a rehearsal, which posts nothing
            return True
        return {policy.canonical(owner) for owner in owners} == {policy.canonical(repo)}
