"""Follows stores as their agents write them, and tells each stall and each recovery once."""

import time
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from threading import Event
from typing import Literal

import watchfiles

from repacket.errors import BadInput
from repacket.evidence.sessions.events import Wanted
from repacket.evidence.sessions.examine import URL, NoSessions, Scan, store_path
from repacket.evidence.sessions.family import Member, in_families
from repacket.evidence.sessions.files import TextStore, is_database
from repacket.evidence.sessions.findings import EARLIEST, millis, safe_id
from repacket.evidence.sessions.formats import FORMATS
from repacket.evidence.sessions.formats.sqlite import open_database
from repacket.evidence.sessions.places import DATABASE_SUFFIXES, Folder, files_under
from repacket.evidence.sessions.reports import SessionReport
from repacket.evidence.sessions.thresholds import Thresholds

_TICK_MS = 250
_SURE_AFTER_MS = 500  # an agent ends one turn a moment before it starts the next
_SERVER_POLL_MS, _NEW_PLACES_MS, _DAY_MS = 1000, 1000, 86_400_000
_OPEN_TRANSCRIPTS = 500  # the least recently written of any more is read anew if it grows
_SESSION_COLUMNS = {k: v for each in FORMATS.values() for k, v in each.session_columns.items()}


@dataclass(frozen=True)
class Change:
    event: Literal["stalled", "recovered"]
    report: SessionReport


@dataclass
class _Source:
    """A file or a server, and the sessions last read from it."""

    where: Path | str
    folder: Folder | None = None
    members: dict[str, Member] = field(default_factory=dict)
    stamp: object = None
    last_rows: dict[str, int] = field(default_factory=dict)
    read_at: int = 0


class Watch:
    def __init__(
        self,
        stores: Sequence[str | Folder],
        *,
        sessions: Collection[str] = (),
        now: datetime,
        thresholds: Thresholds,
        warn: Callable[[str], None],
    ) -> None:
        """`now` is the time at the start, and runs on from there."""
        self.reports: dict[str, SessionReport] = {}
        self._named, self._thresholds, self._warn = set(map(safe_id, sessions)), thresholds, warn
        self._skew = millis(now) - round(time.time() * 1000)
        self._folders: list[Folder] = []
        self._sources: dict[Path | str, _Source] = {}
        self._polled: list[_Source] = []  # databases, servers, and files named one by one
        self._transcripts: dict[Path, TextStore] = {}
        self._told: dict[str, SessionReport] = {}  # as last seen stalled
        self._suspects: dict[str, int] = {}  # when each was first seen stalled
        self._warned: set[str] = set()
        self._spans = _spans(thresholds)
        self._due: dict[Path | str, int] = {}  # when time alone may change a verdict
        self._unfolded, self._folded_at, self._parents_at_work = False, 0, False
        for store in stores:
            self._add_store(store)

    def _add_store(self, store: str | Folder) -> None:
        where = store if isinstance(store, Folder) or URL.match(store) else store_path(store)
        if isinstance(where, Folder):
            self._folders.append(where)
        elif isinstance(where, Path) and where.is_dir():
            self._folders.append(Folder(where.resolve()))
        elif isinstance(where, Path) and not where.exists():
            raise BadInput(f"{store}: No such file or directory")
        else:
            self._polled.append(self._sources.setdefault(where, _Source(where)))

    def changes(self, stop: Event) -> Iterator[list[Change]]:
        """What has changed, a few times a second. The first list has the stalls there already."""
        first = True
        for written in self._written(stop):
            scan = Scan(Wanted(), self._thresholds, round(time.time() * 1000) + self._skew)
            for path, folder in written:
                self._note(scan, path, folder)
            for source in self._polled:
                self._poll(scan, source)
            self._recheck(scan)
            for failure in scan.failures:
                if failure not in self._warned:
                    self._warned.add(failure)
                    self._warn(failure)
            yield self._news(scan.now, sure_after=0 if first else _SURE_AFTER_MS)
            first = False

    def _written(self, stop: Event) -> Iterator[list[tuple[Path, Folder]]]:
        """For each tick, the files of the folders that were written to. At first that is all."""
        known: list[Path] = []
        while not stop.is_set():
            places, looked = self._places(), time.monotonic()
            with closing(_events([path for path in places if path.is_dir()], stop)) as ticks:
                # Listening starts before listing, so that no write falls between the two.
                for paths in ticks:
                    paths.update(each for each in places if each not in known)
                    yield self._in_folders(paths) if paths else []
                    known = places
                    if time.monotonic() - looked > _NEW_PLACES_MS / 1000:
                        looked = time.monotonic()
                        if self._places() != places:
                            known = []
                            break

    def _places(self) -> list[Path]:
        return [place for folder in self._folders for place in folder.places()]

    def _in_folders(self, paths: Iterable[Path]) -> list[tuple[Path, Folder]]:
        files = {file for path in paths for file in files_under(path)}
        found = {
            file: folder
            for folder in self._folders
            for file in files
            if file.is_relative_to(folder.root) and folder.holds(file)
        }
        return sorted(found.items(), key=lambda pair: _stamp(pair[0]))

    def _note(self, scan: Scan, path: Path, folder: Folder) -> None:
        if path not in self._sources:
            source = self._sources[path] = _Source(path, folder)
            if path.name.lower().endswith(DATABASE_SUFFIXES):
                self._polled.append(source)
        self._poll(scan, self._sources[path])

    def _poll(self, scan: Scan, source: _Source) -> None:
        if isinstance(source.where, str):
            if scan.now - source.read_at >= _SERVER_POLL_MS:
                self._read(scan, source)
        elif (stamp := (_stamp(source.where), _stamp(f"{source.where}-wal"))) != source.stamp:
            source.stamp = stamp
            self._read(scan, source)

    def _recheck(self, scan: Scan) -> None:
        """A silence writes nothing, so the sessions at work are judged again as time passes."""
        for where in [where for where, due in self._due.items() if due <= scan.now]:
            self._read(scan, self._sources[where])
        # A parent counts as at work for a while after its child's last record.
        if scan.now - self._folded_at >= self._spans[0] and self._parents_at_work:
            self._unfolded = True

    def _read(self, scan: Scan, source: _Source) -> None:
        where, before = source.where, [member.report for member in source.members.values()]
        if isinstance(where, str):
            self._read_server(scan, source, where)
        elif not where.exists():
            source.members, source.last_rows = {}, {}
            self._transcripts.pop(where, None)
        else:
            with scan.guard(where, source.folder):
                if where not in self._transcripts and where.is_file() and is_database(where):
                    self._read_database(scan, source, where)
                else:
                    self._read_transcript(scan, source, where)
        source.read_at = scan.now
        reports = [member.report for member in source.members.values()]
        self._unfolded |= reports != before
        self._due.pop(where, None)
        if at_work := [millis(r.latest) for r in reports if r.state == "working"]:
            ends = (at + span for at in at_work for span in self._spans if at + span > scan.now)
            self._due[where] = min([scan.now + self._spans[0], *ends])

    def _read_transcript(self, scan: Scan, source: _Source, path: Path) -> None:
        store = self._transcripts.pop(path, None) or TextStore(path)
        if path.stat().st_size:  # its agent has only just made it
            source.members = _by_id([scan.judged(store.read(), path.name)])
        self._transcripts[path] = store
        if len(self._transcripts) > _OPEN_TRANSCRIPTS:
            del self._transcripts[next(iter(self._transcripts))]

    def _read_database(self, scan: Scan, source: _Source, path: Path) -> None:
        """Rows change in place, so a session that has new rows, or is open, is read whole."""
        last_rows = dict(source.last_rows)
        with open_database(path) as database:
            changed = database.grown(_SESSION_COLUMNS, last_rows) | _open(source, scan.now)
        if changed or not source.last_rows:
            scan.wanted = Wanted(changed if source.last_rows else ())
            with suppress(NoSessions):
                source.members |= _by_id(scan.database(path))
        source.last_rows = last_rows

    def _read_server(self, scan: Scan, source: _Source, url: str) -> None:
        scan.wanted = Wanted(since=max(0, source.read_at - self._skew - 5 * _SERVER_POLL_MS))
        found = _by_id(scan.store(url))
        if others := _open(source, scan.now) - found.keys():
            scan.wanted = Wanted(others)
            found |= _by_id(scan.store(url))
        source.members |= found

    def _fold(self, now: int) -> None:
        members = (each for source in self._sources.values() for each in source.members.values())
        reports = [each.report for each in in_families(members, self._thresholds, now)]
        parents = {report.parent for report in reports}
        self._parents_at_work = any(r.state == "working" and r.session in parents for r in reports)
        self.reports = {
            r.session: r for r in reports if not self._named or r.session in self._named
        }
        self._unfolded, self._folded_at = False, now

    def _news(self, now: int, *, sure_after: int) -> list[Change]:
        if not (self._unfolded or self._suspects):
            return []
        if self._unfolded:
            self._fold(now)
        news, suspects, self._suspects = [], self._suspects, {}
        for id, report in self.reports.items():
            told = self._told.get(id)
            if report.stalled and not (told and _is_same_stall(told, report)):
                if now - (first_seen := suspects.get(id, now)) < sure_after:
                    self._suspects[id] = first_seen
                    continue
                news.append(Change("stalled", report))
            if report.stalled:
                self._told[id] = report
            elif told and _got_on(told, report):
                news.append(Change("recovered", report))
                del self._told[id]
        return sorted(news, key=lambda change: change.report.latest, reverse=True)


def _events(folders: list[Path], stop: Event) -> Generator[set[Path], None, None]:
    try:
        for changes in watchfiles.watch(
            *folders,
            watch_filter=None,
            debounce=_TICK_MS,
            rust_timeout=_TICK_MS,
            yield_on_timeout=True,
            stop_event=stop,
            ignore_permission_denied=True,
        ):
            yield {Path(name) for _, name in changes}
    except (OSError, RuntimeError) as error:
        remedy = "Set WATCHFILES_FORCE_POLLING=1 to poll them instead."
        raise BadInput(f"The stores' folders cannot be watched ({error}). {remedy}") from None


def _stamp(path: Path | str) -> tuple[int, int]:
    try:
        status = Path(path).stat()
    except OSError:
        return 0, 0
    return status.st_mtime_ns, status.st_size


def _spans(thresholds: Thresholds) -> list[int]:
    """The times that the patterns wait for, in milliseconds, the shortest first."""
    units = {"seconds": 1000, "minutes": 60_000}
    return sorted(round(v * unit) for k, v in thresholds if (unit := units.get(k.split("_")[-1])))


def _by_id(batches: Iterable[list[Member]]) -> dict[str, Member]:
    return {member.report.session: member for batch in batches for member in batch}


def _open(source: _Source, now: int) -> set[str]:
    return {
        id
        for id, member in source.members.items()
        if member.turn_open and now - millis(member.report.latest) < _DAY_MS
    }


def _is_same_stall(told: SessionReport, report: SessionReport) -> bool:
    """Between two looks a session can get out of one stall and into another."""
    began_later = (report.stalled_since or EARLIEST) > told.latest
    return not (began_later and report.last_progress_at != told.last_progress_at)


def _got_on(told: SessionReport, report: SessionReport) -> bool:
    """Trying something new is no recovery until something comes of it."""
    moved = report.last_progress_at != told.last_progress_at
    return report.state in ("healthy", "recovered") or (report.state == "working" and moved)
