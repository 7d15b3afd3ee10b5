"""Naming repositories and issues, and finding the GitHub that they are on."""

import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from repacket.errors import BadInput
from repacket.evidence.code.git import Repository
from repacket.settings import Environment
from repacket_packets.issue import IssueRef
from repacket_packets.policy import Policy
from repacket_packets.values import REPO, is_repo

_REPO = rf"(?P<repo>{REPO})"
_NUMBER = r"(?P<number>[1-9]\d{0,8})"
_SHORT = re.compile(rf"(?:{_REPO}?#)?{_NUMBER}", re.ASCII)
_URL = re.compile(
    rf"(?:https?://)?(?:www\.)?(?P<host>[\w.:-]+)/{_REPO}/(?:issues|pull)/{_NUMBER}(?:[/?#].*)?",
    re.ASCII,
)


def repo_names(repo: str, policy: Policy) -> set[str]:
    """Every name that the policy knows this repository by."""
    names = {repo, *policy.renamed_repos, *policy.renamed_repos.values()}
    return {name for name in names if policy.canonical(name) == policy.canonical(repo)}


def server_url(environment: Environment) -> str:
    if environment.github_server_url:
        return environment.github_server_url.rstrip("/")
    api = (environment.github_api_url or "").rstrip("/")
    if api.endswith("/api/v3"):
        return api.removesuffix("/api/v3")
    if api.startswith("https://api."):
        return api.replace("://api.", "://", 1)
    return f"https://{environment.gh_host or 'github.com'}"


def api_url(environment: Environment) -> str:
    if environment.github_api_url:
        return environment.github_api_url.rstrip("/")
    server = server_url(environment)
    if _is_cloud(server):
        return server.replace("://", "://api.")
    return f"{server}/api/v3"


def github_token(environment: Environment) -> str | None:
    """From where `gh` would take it."""
    server = server_url(environment)
    enterprise = None if _is_cloud(server) else environment.gh_enterprise_token
    if token := enterprise or environment.github_token:
        return token.get_secret_value()
    if (gh := shutil.which("gh")) and (host := urlsplit(server).netloc):
        asked = subprocess.run(
            [gh, "auth", "token", "--hostname", host], capture_output=True, text=True
        )
        return asked.stdout.strip() or None
    return None


def _parse_issue(text: str, environment: Environment) -> tuple[str | None, int]:
    """The repository, if `text` names one, and the number."""
    found = _SHORT.fullmatch(text.strip()) or _URL.fullmatch(text.strip())
    if not found:
        raise BadInput(f"{text!r} names no issue. Give N, '#N', OWNER/REPO#N or the issue's URL.")
    host, ours = found.groupdict().get("host"), urlsplit(server_url(environment)).netloc
    if host and ours and host.lower() != ours.lower():
        raise BadInput(f"That issue is on {host}, and repacket is set up for {ours}. Set GH_HOST.")
    return found["repo"], int(found["number"])


def resolve_issue(
    text: str, repo: str | None, environment: Environment, checkout: Path | None
) -> IssueRef:
    named, number = _parse_issue(text, environment)
    repo = named or repo or own_repo(environment, checkout)
    if not repo:
        raise BadInput(
            f"Which repository is #{number} in? Give OWNER/REPO#{number} or --repo OWNER/REPO, "
            "or run this in a clone of it."
        )
    if not is_repo(repo):
        raise BadInput(f"{repo!r} is not a repository: expected OWNER/REPO.")
    return IssueRef(repo, number)


def own_repo(environment: Environment, checkout: Path | None) -> str | None:
    """The repository that we are run in: by the environment, or else by the git remote."""
    if named := environment.gh_repo or environment.github_repository:
        return "/".join(named.split("/")[-2:])
    with suppress(BadInput):
        return next(iter(Repository(checkout or Path()).remotes()), None)
    return None


def _is_cloud(server: str) -> bool:
    host = urlsplit(server).netloc
    return host == "github.com" or host.endswith(".ghe.com")
