"""A cached clone of each repository, for a bot that has no checkout."""

import base64
import math
import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from repacket.errors import BadInput, Refused, Unavailable
from repacket.evidence.code.git import Repository, decode, git_environment
from repacket_packets.values import is_repo

TIMEOUT = 300  # seconds for a clone, with the wait for another bot's

_DENIED = re.compile(
    r"not found|not appear to be a git repo|Authentication failed|could not read|error: 40[134]"
)


def cached_clone(
    cache_dir: Path, server_url: str, repo: str, token: str | None, seconds: float = math.inf
) -> Repository:
    """Clone `repo`, or bring its clone up to date. Its HEAD is the server's default branch.

    Today's code comes first. If the history does not come within `seconds`, the clone is shallow.
    """
    if not is_repo(repo):
        raise BadInput(f"{repo!r} is not a repository's owner/name.")
    server = urlsplit(server_url)
    if server.scheme not in ("https", "http", "file") or "@" in server.netloc:
        raise BadInput("The server's address must be an https:// URL with no user or password.")
    seconds = max(min(seconds, TIMEOUT), 0)
    url = f"{server_url.rstrip('/')}/{repo}"
    host = re.sub(r"[^\w.-]", "_", server.netloc + server.path.rstrip("/"))[-100:]
    clone = cache_dir.absolute() / f"_{host}" / f"{repo.lower()}.git"
    try:
        clone.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        remote = _Remote(url, token, seconds)
        with FileLock(clone.with_suffix(".lock"), timeout=seconds):
            (_refresh if clone.exists() else _create)(clone, remote)
            if Repository(clone).is_shallow():
                with suppress(Unavailable):
                    _fetch(clone, remote, "--unshallow")
    except Timeout:
        raise Unavailable(f"Another bot has been fetching {repo} for {seconds:.0f} s.") from None
    except OSError as error:
        raise BadInput(f"Cannot keep a clone of {repo} in {cache_dir}: {error}") from None
    return Repository(clone)


class _Remote:
    def __init__(self, url: str, token: str | None, seconds: float) -> None:
        self.url = url
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds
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
                output, errors = git.communicate(timeout=self._deadline - time.monotonic())
            except subprocess.TimeoutExpired:
                raise Unavailable(
                    f"Fetching {self.url} took over the {self._seconds:.0f} s that this run had "
                    "for it. Give a --checkout, or a longer --time-budget."
                ) from None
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
    options = ("--quiet", "--bare", "--depth=1", "--template=")
    remote.git("clone", *options, "--", remote.url, str(partial))
    partial.rename(clone)


def _refresh(clone: Path, remote: _Remote) -> None:
    _fetch(clone, remote, *(["--depth=1"] if Repository(clone).is_shallow() else []))
    listing = remote.git(f"--git-dir={clone}", "ls-remote", "--symref", "--", remote.url, "HEAD")
    if head := re.match(r"ref: (refs/heads/\S+)", listing):
        Repository(clone).run("symbolic-ref", "HEAD", head[1])


def _fetch(clone: Path, remote: _Remote, *options: str) -> None:
    for pattern in ("*.lock", "refs/**/*.lock", "objects/pack/tmp_*"):
        for stale in clone.glob(pattern):
            stale.unlink(missing_ok=True)  # left by a fetch that was killed
    refs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
    remote.git(
        f"--git-dir={clone}", "fetch", "--quiet", "--prune", *options, "--", remote.url, *refs
    )
