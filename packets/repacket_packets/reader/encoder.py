"""Runs the shipped network on ONNX Runtime: windows of tokens in, each head's odds out."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor as Tokenizer

from repacket_packets.reader.windows import END, PAD, START, Window

Logits = NDArray[np.float32]

_BATCH_TOKENS = 512
_MOST_PADDING = 4  # tokens; more costs more than a batch saves
_REMEMBERED = 20_000  # windows


class Encoder:
    def __init__(self, folder: Path) -> None:
        options = onnxruntime.SessionOptions()
        # A worker is idle between texts, and must not burn a core while it waits.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # Weights are widened once, and no 8-bit arithmetic makes the odds depend on the processor.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        options.log_severity_level = 3
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(
            folder / "reader.onnx", options, providers=["CPUExecutionProvider"]
        )
        self.tokenizer = Tokenizer(model_file=str(folder / "tokenizer.model"))
        self._known: dict[tuple[int, ...], Logits] = {}
        self._lock = threading.Lock()

    def logits(self, windows: Sequence[Window]) -> list[Logits]:
        """Those of all heads, side by side, so that a second question costs no second pass."""
        with self._lock:
            if len(self._known) > _REMEMBERED:
                self._known.clear()
            new = sorted({window.tokens for window in windows} - self._known.keys(), key=len)
            for batch in _batches(new):
                longest = len(batch[-1])
                rows = [[START, *row, END, *[PAD] * (longest - len(row))] for row in batch]
                [found] = self._session.run(None, {"tokens": np.array(rows, np.int64)})
                self._known.update(zip(batch, found, strict=True))
            return [self._known[window.tokens] for window in windows]


def odds(
    logits: Sequence[Logits], columns: Mapping[str, int], temperature: float
) -> dict[str, float]:
    """The probability of each of one head's answers, over these windows together."""
    scores = np.mean(logits, axis=0)[list(columns.values())] / temperature
    weights = np.exp(scores - scores.max())
    return dict(zip(columns, map(float, weights / weights.sum()), strict=True))


def _batches(by_length: Sequence[tuple[int, ...]]) -> Iterator[list[tuple[int, ...]]]:
    batch: list[tuple[int, ...]] = []
    for tokens in by_length:
        is_full = (len(batch) + 1) * len(tokens) > _BATCH_TOKENS
        if batch and (is_full or len(tokens) - len(batch[0]) > _MOST_PADDING):
            yield batch
            batch = []
        batch.append(tokens)
    if batch:
        yield batch
