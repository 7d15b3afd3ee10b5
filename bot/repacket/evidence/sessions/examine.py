"""From a store's name to a report on each of its sessions."""

import logging
import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from os.path import expanduser  # unlike Path's, it does not raise on an unknown user
from pathlib import Path

from repacket.errors import BadInput, RepacketError
from repacket.evidence.sessions.events import Session, Wanted
from repacket.evidence.sessions.family import Member, in_families
from repacket.evidence.sessions.files import TextStore, is_database, mentions
from repacket.evidence.sessions.findings import millis, safe_id
from repacket.evidence.sessions.formats import FORMATS
from repacket.evidence.sessions.formats.base import Family
from repacket.evidence.sessions.formats.records import Misshapen, NotAStore
from repacket.evidence.sessions.formats.sqlite import open_database
from repacket.evidence.sessions.places import DATABASE_SUFFIXES, Folder, is_ordinary
from repacket.evidence.sessions.reports import SessionReport
from repacket.evidence.sessions.thresholds import Thresholds
from repacket_packets.text.redact import redact

log = logging.getLogger(__name__)

URL = re.compile(r"(https?://)(?:[^/]*@)?([^?#]*)", re.IGNORECASE)
_MOST_FILES_NAMED = 10


class NoSessions(NotAStore):
    """The database is an agent's, and empty."""


class OwnFault(RepacketError):
    """Repacket failed while it read or judged a store that may well be sound."""

    exit_code = 2


def examine(
    store: str | Folder,
    *,
    sessions: Collection[str] = (),
    window: tuple[datetime, datetime] | None = None,
    now: datetime,
    thresholds: Thresholds,
    quick: bool = False,
) -> Iterator[SessionReport]:
    """Report on the `sessions` named, or else on those active in `window`, or else on all.

    `store` is a file, a folder or an opencode server's URL. What cannot be read raises BadInput,
    or OwnFault, but only after all that can be read was yielded: keep the reports that came.
    If `quick`, a session is sought only in files' names and first lines, where agents put its id.
    """
    since = millis(window[0]) if window and not sessions else 0
    scan = Scan(Wanted(frozenset(sessions), since), thresholds, millis(now), quick)
    named = set(map(safe_id, sessions))
    for family in scan.store(store):
        for member in in_families(family, thresholds, scan.now):
            report = member.report
            if not (report.session in named if named else _is_active(report, window)):
                continue
            if member.unreadable and not report.stalled:
                cause = "can be read: unknown schema, or damage"
                scan.fail(report.store, f"too little of session {report.session} {cause}")
            else:
                yield report
    if scan.passed_over:
        names = ", ".join(_first_few([repr(name) for name in scan.passed_over]))
        log.warning("%s", redact(f"{store}: passed over what holds no session: {names}"))
    if scan.failures:
        raise (OwnFault if scan.own_fault else BadInput)("\n".join(_first_few(scan.failures)))


def store_path(store: str) -> Path:
    if not store.strip():
        raise BadInput("a store's path is empty")
    return Path(expanduser(store))  # noqa: PTH111


def _first_few(files: list[str]) -> list[str]:
    more = len(files) - _MOST_FILES_NAMED
    return files[:_MOST_FILES_NAMED] + ([f"and {more} more"] if more > 0 else [])


def _is_active(report: SessionReport, window: tuple[datetime, datetime] | None) -> bool:
    if window is None:
        return True
    if report.first_at is None or report.last_at is None:
        return False
    start, end = map(millis, window)
    return millis(report.first_at) <= end and start <= millis(report.last_at)


@dataclass
class Scan:
    """One reading of stores. It gives their sessions in batches, each of whole families."""

    wanted: Wanted
    thresholds: Thresholds
    now: int
    quick: bool = False
    failures: list[str] = field(default_factory=list)
    own_fault: bool = False
    passed_over: list[str] = field(default_factory=list)
    stores: int = 0  # that were recognised and read to their end

    def store(self, store: str | Folder) -> Iterator[list[Member]]:
        if isinstance(store, Folder):
            yield from self._folder(store)
        elif url := URL.match(store):
            # Imported late, as httpx is slow to import.
            from repacket.evidence.sessions.formats import opencode_server

            with self.guard(url[1] + url[2]):  # without any password
                for family in opencode_server.read(store, self.wanted):
                    yield self.judged(family, "opencode-server")
        else:
            with self.guard(store):
                yield from self._path(store_path(store))

    def _path(self, path: Path) -> Iterator[list[Member]]:
        if path.is_dir():
            yield from self._folder(Folder(path))
        elif path.is_file() and is_database(path):
            yield from self.database(path)
        else:
            yield self.judged(TextStore(path).read(), path.name)

    def database(self, path: Path) -> Iterator[list[Member]]:
        empty = True
        for family in _families(path, self.wanted):
            empty, members = False, []
            try:
                members = self.judged(family, path.name)
            except Misshapen:  # one odd session must not hide the rest
                self.fail(path, "unknown schema in one session")
            yield members
        if empty and not (self.wanted.sessions or self.wanted.since):
            raise NoSessions("the database holds no sessions, which is no evidence either way")

    def _folder(self, folder: Folder) -> Iterator[list[Member]]:
        texts: list[Path] = []
        for path in folder.files(lambda error: self.fail(error.filename, error.strerror)):
            if not path.name.lower().endswith(DATABASE_SUFFIXES):
                texts.append(path)
                continue
            with self.guard(path, folder):
                yield from self.database(path)
        # A child's file stands apart from its parent's, so all are read before any is reported.
        yield self._named(texts, folder) if self.wanted.sessions else self._texts(texts, folder)
        if not (folder.stores or self.stores or self.failures or (texts and self.wanted.sessions)):
            raise BadInput("no session store in this folder")

    def _named(self, paths: list[Path], folder: Folder) -> list[Member]:
        members: list[Member] = []
        unread, asked = dict.fromkeys(paths), set(self.wanted.sessions)
        ids, anywhere = set(asked), False
        while ids:
            chosen = [path for path in unread if mentions(path, ids, anywhere=anywhere)]
            for path in chosen:
                del unread[path]
            members += self._texts(chosen, folder)
            reports = [member.report for member in members]
            ids = {report.session for report in reports if report.parent in asked} - asked
            asked |= ids
            if not (ids or anywhere or self.quick):
                ids, anywhere = asked - {report.session for report in reports}, True
        return members

    def _texts(self, paths: list[Path], folder: Folder) -> list[Member]:
        members: list[Member] = []
        for path in paths:
            with self.guard(path, folder):
                members += self.judged(TextStore(path).read(), path.name)
        return members

    def judged(self, found: Iterable[Session | SessionReport], name: str) -> list[Member]:
        return [Member.of(each, name, self.thresholds, self.now) for each in found]

    @contextmanager
    def guard(self, where: Path | str, folder: Folder | None = None) -> Iterator[None]:
        """Note what goes wrong, and whose fault it is. No message quotes the store."""
        try:
            with _explained():
                yield
            self.stores += 1
        except BadInput as error:
            if not folder:
                self.fail(where, error)
            elif not is_ordinary(Path(where)):
                if not isinstance(error, NotAStore):
                    self.fail(where, error)
                elif not folder.stores:
                    self.passed_over.append(Path(where).name)
        except Exception as error:  # one store must not hide the rest, even if the fault is ours
            log.debug("A fault while reading a store", exc_info=True)
            self.own_fault = True
            cause = f"a fault in repacket itself ({type(error).__name__}), not in the store"
            self.fail(where, f"not judged because of {cause}; please report it")

    def fail(self, where: object, cause: object) -> None:
        self.failures.append(f"{where}: {cause}")


def _families(path: Path, wanted: Wanted) -> Iterator[Family]:
    """Each must be used up before the next is taken."""
    with open_database(path) as database:
        for each in FORMATS.values():
            if each.read_database and (found := each.read_database(database, wanted)):
                yield from found
                return
    titles = " or ".join(each.title for each in FORMATS.values() if each.read_database)
    raise NotAStore(f"unknown schema: a SQLite database with no tables of {titles}")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(error.strerror or str(error)) from None
    except MemoryError:
        raise BadInput("there is not enough memory to read it") from None
    except Misshapen:
        raise BadInput("unknown schema: a record is not of the shape expected") from None
    except sqlite3.ProgrammingError:
        raise
    except sqlite3.Error as error:
        words = str(error).partition(" with text ")[0]
        if "locked" in words:
            raise BadInput("the database is locked by another program; try again") from None
        if "no such" in words:
            raise BadInput(f"unknown schema ({words})") from None
        raise BadInput(f"the database cannot be read ({words})") from None
