"""The pretrained model's tokenizer and tensors."""

from math import prod
from pathlib import Path

import numpy as np
import orjson
from numpy.typing import NDArray
from tokenizers import Tokenizer

from repacket.scope_model.pretrained import TENSORS, TOKENIZER

Array = NDArray[np.float32]

START, END, MASK = 0, 2, 50264  # token ids
FIRST_POSITION = 2
LAYERS, HEADS, WIDTH = 12, 12, 768
_CRITERION_TOKENS = 400


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER)).compile()
        self._path = folder / TENSORS
        with self._path.open("rb") as file:
            size = int.from_bytes(file.read(8), "little")
            self._index = orjson.loads(file.read(size))
        self._data_start = 8 + size

    def tokens(self, text: str) -> list[int]:
        """A criterion's token ids, and the one that ends it."""
        encodable = text.encode(errors="replace").decode()  # JSON can hold half a surrogate pair
        encoding = self._tokenizer.encode(
            encodable, add_special_tokens=False, encode_special_tokens=True
        )
        return [*encoding.ids[:_CRITERION_TOKENS], END]

    def tensor(self, name: str, row: int | None = None) -> Array:
        # Read at each use, so that 500 MB of weights sit in the page cache, not in our memory.
        entry = self._index[f"roberta.{name}"]
        shape = entry["shape"] if row is None else entry["shape"][1:]
        count = prod(shape)
        offset = self._data_start + entry["data_offsets"][0] + 4 * count * (row or 0)
        return np.fromfile(self._path, np.float32, count, offset=offset).reshape(shape)
