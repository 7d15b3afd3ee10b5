"""A cached clone of each repository, for a bot that has no checkout."""

import base64
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from repacket.errors import BadInput, Refused, Unavailable
from repacket.evidence.code.git import Repository, decode, git_environment

TIMEOUT = 900  # seconds for a clone, and to wait for another bot's

_REPO = re.compile(r"\w[\w.-]*/(?!\.+$)[\w.-]+", re.ASCII)
_DENIED = re.compile(
    r"not found|not appear to be a git repo|Authentication failed|could not read|error: 40[134]"
)


def cached_clone(cache_dir: Path, server_url: str, repo: str, token: str | None) -> Repository:
    """Clone `repo`, or bring its clone up to date. Its HEAD is the server's default branch."""
    if not _REPO.fullmatch(repo):
        raise BadInput(f"{repo!r} is not a repository's owner/name.")
    server = urlsplit(server_url)
    if server.scheme not in ("https", "http", "file") or "@" in server.netloc:
        raise BadInput("The server's address must be an https:// URL with no user or password.")
    url = f"{server_url.rstrip('/')}/{repo}"
    host = re.sub(r"[^\w.-]", "_", server.netloc + server.path.rstrip("/"))[-100:]
    clone = cache_dir.absolute() / f"_{host}" / f"{repo.lower()}.git"
    try:
        clone.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(clone.with_suffix(".lock"), timeout=TIMEOUT):
            (_refresh if clone.exists() else _create)(clone, _Remote(url, token))
    except Timeout:
        raise Unavailable(f"Another bot has been fetching {repo} for {TIMEOUT} s.") from None
    except OSError as error:
        raise BadInput(f"Cannot keep a clone of {repo} in {cache_dir}: {error}") from None
    return Repository(clone)


class _Remote:
    def __init__(self, url: str, token: str | None) -> None:
        self.url = url
        self._basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        self._token = token

    def git(self, *args: str) -> str:
        """Run a git command that talks to the server."""
        with subprocess.Popen(
            ["git", *args],
            env=self._environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # no terminal to prompt on, and one group to end
        ) as git:
            try:
                output, errors = git.communicate(timeout=TIMEOUT)
            except subprocess.TimeoutExpired:
                raise Unavailable(f"Fetching {self.url} took over {TIMEOUT} s.") from None
            finally:
                if git.poll() is None:
                    os.killpg(git.pid, signal.SIGKILL)
        if not git.returncode:
            return decode(output)
        cause = " ".join(decode(errors).split())
        if self._token:
            cause = cause.replace(self._token, "***").replace(self._basic, "***")
        if _DENIED.search(cause):
            raise Refused(
                f"Cannot fetch {self.url}: {cause} "
                "Check the name, and that the token may read the repository's contents."
            )
        raise Unavailable(f"Cannot fetch {self.url}: {cause}")

    def _environment(self) -> Mapping[str, str]:
        settings = [
            ("gc.autoDetach", "false"),  # repack under our lock
            ("http.lowSpeedLimit", "1"),
            ("http.lowSpeedTime", "120"),
        ]
        if self._token:
            header = f"http.{self.url}.extraHeader"
            authorization = f"Authorization: Basic {self._basic}"
            settings += [("credential.helper", ""), (header, ""), (header, authorization)]
        env = {k: v for k, v in git_environment().items() if not k.startswith("GIT_TRACE")}
        first = int(env.get("GIT_CONFIG_COUNT") or 0)
        for index, (key, value) in enumerate(settings, first):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        count = str(first + len(settings))
        return env | {"GIT_CONFIG_COUNT": count, "GIT_ASKPASS": "", "GCM_INTERACTIVE": "never"}


def _create(clone: Path, remote: _Remote) -> None:
    """The clone gets its name only when it is whole."""
    # A killed bot's git may still be writing to its own folder, so each attempt has a new one.
    for abandoned in clone.parent.glob(f"{clone.name}+*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    partial = clone.with_name(f"{clone.name}+{os.urandom(6).hex()}")
    remote.git("clone", "--quiet", "--bare", "--template=", "--", remote.url, str(partial))
    partial.rename(clone)


def _refresh(clone: Path, remote: _Remote) -> None:
    for stale in (*clone.glob("*.lock"), *clone.glob("refs/**/*.lock")):
        stale.unlink(missing_ok=True)  # left by a fetch that was killed
    here = f"--git-dir={clone}"
    refs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
    remote.git(here, "fetch", "--quiet", "--prune", "--", remote.url, *refs)
    listing = remote.git(here, "ls-remote", "--symref", "--", remote.url, "HEAD")
    if head := re.match(r"ref: (refs/heads/\S+)", listing):
        Repository(clone).run("symbolic-ref", "HEAD", head[1])
