"""From a store's name to a report on each of its sessions."""

from collections.abc import Collection, Iterator
from datetime import datetime
from pathlib import Path

from repacket.errors import BadInput
from repacket.stores.events import Wanted
from repacket.stores.family import with_children
from repacket.stores.judge import judge
from repacket.stores.readers import opencode_db
from repacket.stores.readers.records import millis
from repacket.stores.readers.sqlite import open_database
from repacket.stores.reports import SessionReport
from repacket.stores.thresholds import Thresholds

__all__ = ["SessionReport", "examine"]


def examine(
    store: str,
    *,
    sessions: Collection[str] = (),
    window: tuple[datetime, datetime] | None = None,
    now: datetime,
    thresholds: Thresholds,
) -> Iterator[SessionReport]:
    path = Path(store).expanduser()
    try:
        with open_database(path) as database:
            if not opencode_db.recognises(database):
                raise BadInput("unknown schema")
            for family in opencode_db.read(database, Wanted(sessions)):
                reports = (judge(each, path.name, thresholds, millis(now)) for each in family)
                for report in with_children(reports, thresholds, now):
                    if sessions:
                        if report.session in sessions:
                            yield report
                    elif not window or (
                        report.first_at
                        and report.last_at
                        and report.first_at <= window[1]
                        and window[0] <= report.last_at
                    ):
                        yield report
    except BadInput as error:
        raise BadInput(f"{store}: {error}") from None
