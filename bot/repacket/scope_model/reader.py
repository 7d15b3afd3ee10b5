"""The two models as one reader: n-grams first, and the encoder for what they leave in doubt."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import orjson

from repacket.errors import Unavailable
from repacket.scope_model.checkpoint import Array, Checkpoint
from repacket.scope_model.encoder import Encoder, is_latin
from repacket.scope_model.ngrams import Ngrams
from repacket.scope_model.pretrained import REPOSITORY, Pretrained
from repacket_packets.scope.roles import Reading, Role, scope_odds

log = logging.getLogger(__name__)

WEIGHTS = Path(__file__).parent / "weights"
ADAPTER = WEIGHTS / "adapter.npz"
NGRAMS = WEIGHTS / "ngrams.npz"
CALIBRATION = WEIGHTS / "calibration.json"

# From this probability up, the n-grams are not worth a second opinion.
SURE = 0.995


@dataclass(frozen=True, slots=True)
class Blend:
    """How far each model is believed, as fitted on the calibration cases."""

    ngrams: float
    encoder: float
    max_risk: float

    def reading(self, ngrams: Array, encoder: Array | float = 0.0) -> Reading:
        logits = self.ngrams * ngrams + self.encoder * encoder
        fits = np.exp(logits - logits.max(axis=1, keepdims=True)).tolist()
        return Reading([dict(zip(Role, fit, strict=True)) for fit in fits], self.max_risk)


class Reader:
    def __init__(self, pretrained: Pretrained) -> None:
        self._pretrained = pretrained
        self.lacks_encoder = False
        self._ngrams = Ngrams(NGRAMS)
        blends = orjson.loads(CALIBRATION.read_bytes())
        self._alone, self._both = Blend(**blends["alone"]), Blend(**blends["both"])

    def read(self, criteria: Sequence[str]) -> Reading:
        logits = self._ngrams.logits(criteria)
        reading = self._alone.reading(logits)
        if not needs_encoder(criteria, reading) or self.encoder is None:
            return reading
        return self._both.reading(logits, self.encoder.logits(criteria))

    @cached_property
    def encoder(self) -> Encoder | None:
        try:
            return Encoder(Checkpoint(self._pretrained.obtain()), ADAPTER)
        except (Unavailable, OSError) as error:
            self.lacks_encoder = True
            log.warning(
                "Scope is judged without %s, so more criteria will be unclear: %s. To use it, let "
                "repacket download it, or set REPACKET_SCOPE_MODEL_DIR to a folder with its "
                "model.safetensors and tokenizer.json.",
                REPOSITORY,
                error,
            )
            return None


def needs_encoder(criteria: Sequence[str], by_ngrams: Reading) -> bool:
    return is_latin(" ".join(criteria)) and max(scope_odds(by_ngrams.fits).values()) < SURE
