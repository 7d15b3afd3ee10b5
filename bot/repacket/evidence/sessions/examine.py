"""From a store's name to a report on each of its sessions."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from repacket.errors import BadInput
from repacket.evidence.sessions.events import Session, Wanted
from repacket.evidence.sessions.family import one_each, with_children
from repacket.evidence.sessions.judge import judge
from repacket.evidence.sessions.names import safe_id
from repacket.evidence.sessions.readers import files, folder
from repacket.evidence.sessions.readers.records import MISSHAPEN, NotAStore, explained, millis
from repacket.evidence.sessions.reports import SessionReport
from repacket.evidence.sessions.thresholds import Thresholds

__all__ = ["SessionReport", "examine"]

log = logging.getLogger(__name__)

_URL = re.compile(r"(https?://)(?:[^/]*@)?([^?#]*)", re.IGNORECASE)
_MOST_FILES_NAMED = 10


def examine(
    store: str,
    *,
    sessions: Collection[str] = (),
    window: tuple[datetime, datetime] | None = None,
    now: datetime,
    thresholds: Thresholds,
) -> Iterator[SessionReport]:
    """Report on the `sessions` named, or else on those active in `window`, or else on all.

    `store` is a file, a folder or an opencode server's URL. What cannot be read raises BadInput,
    but only after all that can be read was yielded: keep the reports that came before it.
    """
    since = millis(window[0]) if window and not sessions else 0
    reading = _Reading(Wanted(frozenset(sessions), since), thresholds, millis(now))
    named = set(map(safe_id, sessions))
    for report in reading.store(store):
        if not (report.session in named if named else _is_active(report, window)):
            continue
        if report.damaged_records and report.state == "unknown":
            cause = f"too little of session {report.session} can be read: unknown schema, or damage"
            reading.failures.append(f"{report.store}: {cause}")
        else:
            yield report
    if reading.passed_over:
        names = ", ".join(_first_few([repr(name) for name in reading.passed_over]))
        log.warning("%s: passed over what holds no session: %s", store, names)
    if reading.failures:
        raise BadInput("\n".join(_first_few(reading.failures)))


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
class _Reading:
    wanted: Wanted
    thresholds: Thresholds
    now: int
    failures: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    stores: int = 0  # that were recognised and read to their end

    def store(self, store: str) -> Iterator[SessionReport]:
        if url := _URL.match(store):
            from repacket.evidence.sessions.readers import (
                opencode_server,  # httpx is slow to import
            )

            with self._guard(url[1] + url[2]):  # without any password
                for family in opencode_server.read(store, self.wanted):
                    yield from self._folded(self._judged(family, "opencode-server"))
            return
        with self._guard(store):
            path = Path(store).expanduser()
            if not store.strip():
                raise BadInput("a store's path is empty")
            if path.is_dir():
                yield from self._folder(path)
            elif not path.is_file() and path.exists():
                raise BadInput("not a regular file; save it to one first")
            elif files.is_database(path):
                yield from self._database(path)
            else:
                yield from self._folded(self._judged(files.read_text(path), path.name))

    def _database(self, path: Path) -> Iterator[SessionReport]:
        empty = True
        for family in files.read_database(path, self.wanted):
            empty = False
            try:
                yield from self._folded(self._judged(family, path.name))
            except MISSHAPEN as error:  # one odd session must not hide the rest
                self._fail(path, f"unknown schema in one session ({type(error).__name__})")
        if empty and not (self.wanted.sessions or self.wanted.since):
            raise NotAStore("the database holds no sessions, which is no evidence either way")

    def _folder(self, root: Path) -> Iterator[SessionReport]:
        texts: list[Path] = []
        for path in folder.candidates(root, lambda e: self._fail(e.filename, e.strerror)):
            if not path.name.lower().endswith(folder.DATABASE_SUFFIXES):
                texts.append(path)
                continue
            with self._guard(path, in_folder=True):
                yield from self._database(path)
        # A child's file stands apart from its parent's, so all are read before any is reported.
        reports = self._named(texts) if self.wanted.sessions else self._texts(texts)
        yield from self._folded(reports)
        if not (self.stores or self.failures or (texts and self.wanted.sessions)):
            raise BadInput("no session store in this folder")

    def _named(self, paths: list[Path]) -> list[SessionReport]:
        reports: list[SessionReport] = []
        unread, asked = dict.fromkeys(paths), set(self.wanted.sessions)
        ids, anywhere = set(asked), False
        while ids:
            chosen = [path for path in unread if folder.mentions(path, ids, anywhere=anywhere)]
            for path in chosen:
                del unread[path]
            reports += self._texts(chosen)
            ids = {report.session for report in reports if report.parent in asked} - asked
            asked |= ids
            if not ids and not anywhere:
                ids, anywhere = asked - {report.session for report in reports}, True
        return reports

    def _texts(self, paths: list[Path]) -> list[SessionReport]:
        reports: list[SessionReport] = []
        for path in paths:
            with self._guard(path, in_folder=True):
                if path.is_fifo():
                    raise NotAStore("not a regular file")
                reports += self._judged(files.read_text(path), path.name)
        return reports

    def _judged(self, found: Iterable[Session | SessionReport], name: str) -> list[SessionReport]:
        return [
            judge(each, name, self.thresholds, self.now) if isinstance(each, Session) else each
            for each in found
        ]

    def _folded(self, reports: list[SessionReport]) -> list[SessionReport]:
        return with_children(one_each(reports), self.thresholds, self.now)

    @contextmanager
    def _guard(self, where: object, *, in_folder: bool = False) -> Iterator[None]:
        try:
            with explained():
                yield
            self.stores += 1
        except NotAStore as error:
            if in_folder:
                self.passed_over.append(Path(str(where)).name)
            else:
                self._fail(where, error)
        except BadInput as error:
            self._fail(where, error)

    def _fail(self, where: object, cause: object) -> None:
        self.failures.append(f"{where}: {cause}")
