"""A repository's objects, read through git's plumbing. The work tree is never opened."""

import os
import re
import subprocess
import tempfile
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from repacket.errors import BadInput, Unavailable

TIMEOUT = 120  # seconds for one git command
KEPT_BYTES = 48_000_000  # of the files that were read, as the next issue reads many of them again

# These would point git at another repository than the one that we name (a hook sets them).
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_DIFF_OPTS")
_SETTINGS = {
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
_OPTIONS = ("-c", "core.fsmonitor=false", "-c", "core.quotePath=false")
_REMOTE = re.compile(
    r"(?:(?:https?|ssh|git|git\+ssh)://[^/]+/|[^/:]+:(?!//)/?)(?:.*/)?([\w.-]+/[\w.-]+?)(?:\.git)?/?"
)


class Blob(NamedTuple):
    id: str
    size: int


def git_environment() -> Mapping[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _REDIRECTS} | _SETTINGS


def decode(data: bytes) -> str:
    return data.decode("utf-8", "replace")


class Repository:
    """A checkout, any directory inside one, or a bare clone."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._files: dict[str, dict[str, Blob]] = {}
        self._kept: dict[str, bytes] = {}
        self._room = KEPT_BYTES
        if up := self.run("rev-parse", "--show-cdup").strip():
            self.path = (path / decode(up)).resolve()

    def resolve(self, ref: str) -> str:
        """The full id of the commit that `ref` names."""
        if commit := self.find_commit(ref):
            return commit
        raise BadInput(f"{self.path} has no commit {ref!r}. Check the name, or fetch it.")

    def find_commit(self, ref: str) -> str | None:
        return self.find_commits([ref]).get(ref)

    def find_commits(self, refs: Iterable[str]) -> dict[str, str]:
        """The full id of each ref that names a commit. On stdin, none can pass for an option."""
        if not (refs := [ref for ref in refs if ref and ref.isprintable()]):
            return {}
        questions = "".join(f"{ref}^{{commit}}\n" for ref in refs).encode()
        answers = self.run("cat-file", "--batch-check=%(objectname)", stdin=questions, allow=(128,))
        pairs = zip(refs, decode(answers).splitlines(), strict=False)
        return {ref: answer for ref, answer in pairs if answer.isalnum()}

    def refs(self) -> set[str]:
        return set(decode(self.run("for-each-ref", "--format=%(refname)")).split())

    def default_ref(self) -> str:
        """The ref that stands for today's main: a link to an unpushed commit would be dead."""
        return "origin/HEAD" if self.find_commit("refs/remotes/origin/HEAD") else "HEAD"

    def remotes(self) -> list[str]:
        """The owner/name of each remote, origin first."""
        listing = decode(self.run("config", "-z", "--get-regexp", r"^remote\..*\.url$", allow=(1,)))
        urls = [entry.partition("\n")[::2] for entry in listing.split("\0")]
        urls.sort(key=lambda entry: entry[0] != "remote.origin.url")
        return list(dict.fromkeys(found[1] for _, url in urls if (found := _REMOTE.fullmatch(url))))

    def is_shallow(self) -> bool:
        return self.run("rev-parse", "--is-shallow-repository").strip() == b"true"

    def timeline(self, tip: str, count: int) -> list[tuple[int, str]]:
        """The time and id of a branch's own last commits, newest first. A merge is one commit."""
        listing = self.run("rev-list", f"-{count}", "--first-parent", "--timestamp", tip, "--")
        rows = map(str.split, decode(listing).splitlines())
        return [(int(time), commit) for time, commit in rows]

    def last_commit_with(self, tip: str, path: str) -> str | None:
        """The last commit that held a file which `tip` lacks."""
        removal = decode(self.run("rev-list", "-1", "--first-parent", tip, "--", path)).strip()
        return self.find_commit(f"{removal}~") if removal else None

    def files(self, commit: str) -> dict[str, Blob]:
        """The regular files of a commit: no links and no submodules."""
        if commit not in self._files:
            listing = decode(self.run("ls-tree", "-r", "-l", "-z", "--end-of-options", commit))
            files = {}
            for entry in listing.split("\0"):
                if entry.startswith("100"):
                    about, _, path = entry.partition("\t")
                    _, _, blob, size = about.split()
                    if size.isdigit():  # a partial clone may lack the blob
                        files[path] = Blob(blob, int(size))
            self._files = {commit: files}
        return self._files[commit]

    def blobs(self, ids: Iterable[str]) -> Iterator[bytes]:
        """The content of each blob, in order, from one git process at most."""
        wanted = [(blob, self._kept.get(blob)) for blob in ids]
        with closing(self._read(blob for blob, kept in wanted if kept is None)) as contents:
            for blob, kept in wanted:
                yield self._keep(blob, next(contents)) if kept is None else kept

    def _keep(self, blob: str, content: bytes) -> bytes:
        if len(content) <= self._room and blob not in self._kept:
            self._kept[blob] = content
            self._room -= len(content)
        return content

    def _read(self, ids: Iterable[str]) -> Generator[bytes, None, None]:
        # A file, not a pipe: git would stop reading ids while we had not read its answers.
        with tempfile.TemporaryFile() as wanted:
            wanted.writelines(f"{blob}\n".encode() for blob in ids)
            wanted.seek(0)
            with self._stream("cat-file", "--batch", "--buffer", stdin=wanted.fileno()) as git:
                assert git.stdout
                while header := git.stdout.readline().split():
                    if not header[-1].isdigit():
                        raise Unavailable(f"{self.path} lacks the object {decode(header[0])}.")
                    content = git.stdout.read(int(header[-1]))
                    if not git.stdout.read(1):
                        break
                    yield content
        raise Unavailable(f"git could not read the objects of {self.path}.")  # it ended too soon

    def head_of(self, blob: str, size: int) -> bytes | None:
        """At most `size` bytes of a blob, however large it is; None if the clone lacks it."""
        if (kept := self._kept.get(blob)) is not None:
            return kept[:size]
        with self._stream("cat-file", "blob", blob) as git:
            assert git.stdout
            data = git.stdout.read(size)
            return None if len(data) < size and git.wait() else data

    def grep(
        self,
        commit: str,
        words: Sequence[str],
        *,
        under: Sequence[str] = (),
        ignore_case: bool = False,
    ) -> list[str]:
        """The text files that hold any of the fixed strings."""
        patterns = "".join(f"{word}\n" for word in words if word and "\n" not in word)
        if not patterns:
            return []
        found = self.run(
            *("grep", "-F", "-I", "-l", "-z", "--no-color", "--no-recurse-submodules", "-f", "-"),
            *(["-i"] if ignore_case else []),
            *(self.resolve(commit), "--", *under),
            stdin=patterns.encode("utf-8", "replace"),
            allow=(1,),
        )
        return [name.partition(":")[2] for name in decode(found).split("\0") if name]

    def run(self, *args: str, stdin: bytes = b"", allow: Sequence[int] = ()) -> bytes:
        """Git's output. An exit code in `allow` is an answer, not a failure."""
        try:
            done = subprocess.run(
                self._command(*args),
                env=git_environment(),
                input=stdin,
                capture_output=True,
                timeout=TIMEOUT,
            )
        except FileNotFoundError:
            raise BadInput("git is not on the PATH. Install it to read code.") from None
        except subprocess.TimeoutExpired:
            raise Unavailable(f"git {args[0]} took over {TIMEOUT} s in {self.path}.") from None
        if done.returncode and done.returncode not in allow:
            raise BadInput(f"git cannot read {self.path}: {decode(done.stderr).strip()}")
        return done.stdout

    def _stream(self, *args: str, stdin: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            self._command(*args),
            env=git_environment(),
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def _command(self, *args: str) -> list[str]:
        return ["git", "-C", str(self.path), *_OPTIONS, *args]
