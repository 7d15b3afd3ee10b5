"""One fleet's conventions. The defaults are those of the `repo-task/v1` queue."""

from pydantic import BaseModel, ConfigDict


class Policy(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    allowed_repos: tuple[str, ...] | None = None  # None allows any
    renamed_repos: dict[str, str] = {
        "developing-today/opencode": "developing-today-forks/opencode",
        "developing-today/openchamber": "developing-today-forks/openchamber",
    }

    def canonical(self, repo: str) -> str:
        """One spelling for all the names of a repository; for comparing only."""
        renames = {old.lower(): new for old, new in self.renamed_repos.items()}
        return renames.get(repo.lower(), repo).lower()

    def allows(self, repo: str) -> bool:
        allowed = self.allowed_repos
        return allowed is None or self.canonical(repo) in map(self.canonical, allowed)
