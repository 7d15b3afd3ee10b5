import base64
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import pytest

from repacket.errors import BadInput, Refused, Unavailable
from repacket.evidence.code.clones import cached_clone
from tests.support.git_repo import GitRepo
from tests.support.loopback import Handler, Server

TOKEN = "ghs_notarealtoken"
BASIC = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()


@pytest.fixture
def origin(tmp_path):
    repo = GitRepo(tmp_path / "server/acme/app")
    repo.commit({"a.py": "one\n"})
    return repo


@pytest.fixture
def clone(origin, tmp_path):
    return partial(cached_clone, tmp_path / "cache", (tmp_path / "server").as_uri(), token=None)


class GitBackend(Handler):
    """Hands each request to `git http-backend`, as a web server would."""

    def answer(self):
        state = self.server.double
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        state.asked.set()
        state.open.wait()
        if self.headers["Authorization"] != f"Basic {BASIC}":
            return self.reply(401, b"")
        path, _, query = self.path.partition("?")
        request = {
            "GIT_PROJECT_ROOT": state.root,
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], input=body, env=os.environ | request, capture_output=True
        )
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ") for line in head.decode().splitlines())
        return self.reply(200, content, headers)

    do_GET = do_POST = answer


@pytest.fixture
def server(origin, tmp_path):
    """Git over HTTP on loopback, behind a token. It stalls while `open` is clear."""
    state = SimpleNamespace(root=str(tmp_path / "server"))
    state.asked, state.open = threading.Event(), threading.Event()
    state.open.set()
    httpd = Server(state, GitBackend)
    state.url = httpd.url
    yield state
    state.open.set()
    httpd.stop()


def test_a_refresh_follows_new_commits_and_a_new_default_branch(origin, clone):
    assert clone("acme/app").resolve("HEAD") == origin.git("rev-parse", "HEAD")
    origin.git("branch", "--move", "trunk")
    newer = origin.commit({"a.py": "two\n"})

    refreshed = clone("acme/app")

    assert refreshed.resolve(refreshed.default_ref()) == newer


def test_bots_share_one_clone(origin, clone):
    with ThreadPoolExecutor(4) as pool:
        made = list(pool.map(clone, ["acme/app"] * 4))

    assert {(one.path, one.resolve("HEAD")) for one in made} == {
        (made[0].path, origin.git("rev-parse", "HEAD"))
    }


def test_the_lock_of_a_killed_fetch_is_cleared(origin, clone):
    (clone("acme/app").path / "refs/heads/main.lock").touch()
    newer = origin.commit({"a.py": "two\n"})

    assert clone("acme/app").resolve("HEAD") == newer


def test_a_bot_killed_while_cloning_does_not_stop_the_next(origin, server, tmp_path):
    server.open.clear()
    script = (
        "import sys, pathlib; from repacket.evidence.code.clones import cached_clone; "
        "cached_clone(pathlib.Path(sys.argv[1]), sys.argv[2], 'acme/app', None)"
    )
    with subprocess.Popen([sys.executable, "-c", script, tmp_path / "cache", server.url]) as bot:
        assert server.asked.wait(30)
        os.kill(bot.pid, signal.SIGKILL)
    server.open.set()

    made = cached_clone(tmp_path / "cache", server.url, "acme/app", TOKEN)

    assert made.resolve("HEAD") == origin.git("rev-parse", "HEAD")


def test_the_token_is_sent_but_never_stored(server, tmp_path):
    for _ in ("clone", "refresh"):
        made = cached_clone(tmp_path / "cache", server.url, "acme/app", TOKEN)

    stored = b"".join(file.read_bytes() for file in made.path.rglob("*") if file.is_file())
    assert TOKEN.encode() not in stored
    assert BASIC.encode() not in stored


def test_a_wrong_token_is_refused_without_a_prompt_or_the_token(server, tmp_path):
    with pytest.raises(Refused, match="that the token may read") as refusal:
        cached_clone(tmp_path / "cache", server.url, "acme/app", "ghs_wrong")

    assert "ghs_wrong" not in str(refusal.value)


def test_a_stalled_server_times_out(server, tmp_path):
    server.open.clear()

    with pytest.raises(Unavailable, match="took over"):
        cached_clone(tmp_path / "cache", server.url, "acme/app", TOKEN, seconds=0.3)


def test_a_history_that_is_late_leaves_todays_code(origin, clone, tmp_path, monkeypatch):
    head = origin.commit({"a.py": "two\n"})
    hook = tmp_path / "slow-after-the-first-pack"
    hook.write_text('#!/bin/sh\nmkdir "$0.sent" || sleep 60\nexec "$@"\n')
    hook.chmod(0o700)
    (tmp_path / "config").write_text(f"[uploadpack]\npackObjectsHook = {hook}\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))

    made = clone("acme/app", seconds=2)
    assert (made.resolve("HEAD"), made.is_shallow()) == (head, True)

    monkeypatch.delenv("GIT_CONFIG_GLOBAL")
    assert not clone("acme/app").is_shallow()


@pytest.mark.parametrize("name", ["../app", "acme/..", "--upload-pack=x/y", "acme", "a/b/c"])
def test_what_is_not_a_name_is_refused(clone, name):
    with pytest.raises(BadInput, match="owner/name"):
        clone(name)


def test_a_missing_repository_is_named(clone):
    with pytest.raises(Refused, match="acme/other"):
        clone("acme/other")
