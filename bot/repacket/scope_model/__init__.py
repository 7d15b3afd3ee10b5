"""The offline model that reads criteria whose wording is not plain."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from repacket.scope_model.pretrained import Pretrained
from repacket_packets.scope import ScopeModel
from repacket_packets.scope.roles import Reading

if TYPE_CHECKING:
    from repacket.scope_model.reader import Reader

__all__ = ["load_scope_model"]

_FULL = "roberta-base+ngrams"
_SHIPPED = "ngrams"


class _LazyModel:
    def __init__(self, pretrained: Pretrained) -> None:
        self.name = _FULL if pretrained.expected() else _SHIPPED
        self._pretrained = pretrained
        self._reader: Reader | None = None
        self._lock = threading.Lock()  # one load, and one tensor in memory, at a time
        self._remembered = lru_cache(maxsize=256)(self._read)

    def read(self, criteria: Sequence[str]) -> Reading:
        return self._remembered(tuple(criteria))

    def _read(self, criteria: tuple[str, ...]) -> Reading:
        from repacket.scope_model.reader import Reader

        with self._lock:
            self._reader = self._reader or Reader(self._pretrained)
            reading = self._reader.read(criteria)
            if self._reader.lacks_encoder:
                self.name = _SHIPPED
            return reading


def load_scope_model(home: Path, folder: Path | None = None) -> ScopeModel:
    """Returns at once: nothing is read or fetched until some criteria need it.

    The pretrained encoder comes from `folder`, else from `home`/scope-model if that exists, else
    from Hugging Face by way of its cache. If it cannot be had, the model warns once, goes on with
    its shipped part, and changes its `name` to say so.
    """
    if folder is None and (home / "scope-model").is_dir():
        folder = home / "scope-model"
    return _LazyModel(Pretrained.in_folder(folder) if folder else Pretrained.from_hub())
