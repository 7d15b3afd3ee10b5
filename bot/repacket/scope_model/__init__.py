"""The offline model that reads criteria whose wording is not plain."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from repacket.scope_model.pretrained import Pretrained
from repacket_packets.scope.roles import Reading

if TYPE_CHECKING:
    from repacket.scope_model.reader import Reader

__all__ = ["OfflineModel", "load_scope_model"]

_FULL = "roberta-base+ngrams"
_SHIPPED = "ngrams"


class OfflineModel:
    def __init__(self, pretrained: Pretrained) -> None:
        self._pretrained = pretrained
        self._expects_encoder = pretrained.expected()
        self._reader: Reader | None = None
        self._lock = threading.Lock()  # one load, and one tensor in memory, at a time
        self._remembered = lru_cache(maxsize=256)(self._read)

    @property
    def name(self) -> str:
        return _FULL if self._expects_encoder and not self.degraded else _SHIPPED

    @property
    def degraded(self) -> bool:
        """The encoder was expected, and could not be had."""
        return self._expects_encoder and self._reader is not None and self._reader.lacks_encoder

    def read(self, criteria: Sequence[str]) -> Reading:
        return self._remembered(tuple(criteria))

    def has_encoder(self) -> bool:
        """Fetches and loads it to find out."""
        with self._lock:
            return self._loaded().encoder is not None

    def refresh(self) -> None:
        """Try once more for an encoder that could not be had."""
        if self.degraded:
            self._reader = None
            self._remembered.cache_clear()

    def _read(self, criteria: tuple[str, ...]) -> Reading:
        with self._lock:
            return self._loaded().read(criteria)

    def _loaded(self) -> "Reader":
        from repacket.scope_model.reader import Reader

        self._reader = self._reader or Reader(self._pretrained)
        return self._reader


def load_scope_model(home: Path, folder: Path | None = None) -> OfflineModel:
    """Returns at once: nothing is read or fetched until some criteria need it.

    If the pretrained encoder cannot be had, the model warns, and goes on with its shipped part.
    """
    return OfflineModel(Pretrained.locate(home, folder))
