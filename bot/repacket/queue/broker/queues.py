"""The names of the broker's queues. Asking costs a scan of its table, so they are remembered."""

import time
from collections.abc import Collection, Iterable

from repacket.errors import Refused
from repacket.queue.broker.client import BrokerClient
from repacket.queue.broker.journal import Journal
from repacket.queue.broker.memory import QueueNames

_KEY = "all"
_KEPT_SECONDS = 3600


class QueueList:
    """`expected` are the names that the settings give, which need not exist yet."""

    def __init__(self, client: BrokerClient, journal: Journal, expected: Iterable[str]) -> None:
        self._client = client
        self._journal = journal
        self._expected = set(expected)
        self._asked: QueueNames | None = None
        self._has_health = True

    def names(self) -> Collection[str | None]:
        """Each queue that may hold a task. None stands for all, where the broker names none."""
        known = self._known()
        return sorted(self._expected.union(known.names)) if known else [None]

    def add(self, names: Iterable[str]) -> None:
        self._expected.update(names)

    def remember(self) -> None:
        """Store the names for later runs, if they had to be asked for."""
        if (known := self._known()) and known is self._asked:
            self._journal.update(lambda _, edit: edit.queues.update({_KEY: known}))
            self._asked = None

    def _known(self) -> QueueNames | None:
        for known in (self._asked, self._journal.read().queues.get(_KEY)):
            if known and 0 <= time.time() - known.at < _KEPT_SECONDS:
                return known
        if self._has_health:
            try:
                names = [row["queue"] for row in self._client.ask("health")["rows"]]
                self._asked = QueueNames(names=names, at=time.time())
                return self._asked
            except Refused:
                self._has_health = False
        return None
