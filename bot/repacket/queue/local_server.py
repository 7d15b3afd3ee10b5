"""A real Postgres server in a folder, for `--embedded` and the demo."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_fixed

from repacket.errors import BadInput
from repacket.queue.local_programs import find_programs

_NOBODY = 65534


class LocalServer:
    """Listens on loopback only, behind a password that is kept beside the data.

    Postgres refuses to run as root, so root runs it as `nobody`. That account cannot pass through
    a private home folder, and no folder's permissions are ours to change: it gets the folder as an
    open descriptor.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self._as_nobody = sys.platform == "linux" and os.geteuid() == 0

    @property
    def url(self) -> str:
        port = (self.folder / "data/postmaster.pid").read_text("utf-8").splitlines()[3]
        password = (self.folder / "password").read_text("utf-8")
        return f"postgresql://postgres:{password}@127.0.0.1:{port}/postgres"

    def start(self, *, port: int | None = None, durable: bool = True) -> None:
        """Create the database if need be, and start the server unless it is running."""
        if not (self.folder / "data").exists():
            self._create()
        if self._is_running():
            return
        options = f"-h 127.0.0.1 -p {port or _free_port()} -c unix_socket_directories="
        options += "" if durable else " -c fsync=off"
        # After a kill, Postgres refuses to start until the old server's children have noticed.
        retrying = Retrying(
            retry=retry_if_exception_type(BadInput),
            stop=stop_after_attempt(4),
            wait=wait_fixed(0.5),
            reraise=True,
        )
        log = ("-l", "{}/server.log")
        retrying(self._run, "pg_ctl", "start", "-w", "-D", "{}/data", *log, "-o", options)

    def stop(self, mode: str = "fast") -> None:
        self._run("pg_ctl", "stop", "-w", "-m", mode, "-D", "{}/data", check=False)

    def _is_running(self) -> bool:
        """Whether the server of the pid file is there. A file that names none is removed."""
        pid_file = self.folder / "data/postmaster.pid"
        if not pid_file.exists():
            return False
        # A full disk leaves the file empty, and after a reboot its number may be anyone's.
        with suppress(ValueError, psutil.NoSuchProcess, psutil.AccessDenied):
            process = psutil.Process(int(pid_file.read_bytes().partition(b"\n")[0]))
            if process.name().startswith("postgres") and self._is_in_our_data(process):
                return True
        pid_file.unlink(missing_ok=True)
        return False

    def _is_in_our_data(self, server: psutil.Process) -> bool:
        try:
            return Path(server.cwd()).samefile(self.folder / "data")
        except psutil.AccessDenied:
            return True  # when in doubt, a live server keeps its file

    def _create(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        password = self.folder / "password"
        password.write_text(secrets.token_hex(16), "utf-8")
        if self._as_nobody:
            for path in (self.folder, password):
                os.chown(path, _NOBODY, _NOBODY)
        # Built aside, so that an interrupted start leaves no half-made database.
        shutil.rmtree(self.folder / "new", ignore_errors=True)
        login = ("--username=postgres", "--pwfile={}/password", "--auth=scram-sha-256")
        self._run("initdb", "-D", "{}/new", *login, "--encoding=UTF8", "--locale=C", "--no-sync")
        (self.folder / "new").rename(self.folder / "data")

    def _run(self, program: str, *arguments: str, check: bool = True) -> int:
        with self._paths() as (programs, folder, descriptors), tempfile.TemporaryFile() as output:
            account = _NOBODY if self._as_nobody else None
            status = subprocess.run(
                [f"{programs}/{program}", *(part.replace("{}", folder) for part in arguments)],
                stdin=subprocess.DEVNULL,
                stdout=output,  # a pipe would be held open by the server
                stderr=output,
                cwd=self.folder.anchor,
                user=account,
                group=account,
                extra_groups=[] if self._as_nobody else None,
                pass_fds=descriptors,
                env={
                    name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ
                },
            ).returncode
            if check and status:
                output.seek(0)
                raise BadInput(
                    f"The embedded Postgres in {self.folder} did not start (its log is server.log "
                    f"there): {output.read().decode(errors='replace').strip()}"
                )
            return status

    @contextmanager
    def _paths(self) -> Iterator[tuple[str, str, list[int]]]:
        """The programs' folder and our own as the server must name them, and what it inherits."""
        version_file = self.folder / "data/PG_VERSION"
        major = version_file.read_text("utf-8").strip() if version_file.exists() else None
        programs = str(find_programs(major, for_anyone=self._as_nobody))
        if not self._as_nobody:
            yield programs, str(self.folder), []
            return
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            yield programs, f"/proc/self/fd/{descriptor}", [descriptor]
        finally:
            os.close(descriptor)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
