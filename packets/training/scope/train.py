"""Rebuilds the shipped weights: python -m packets.training.scope.train"""

import json
import logging
import random
from dataclasses import asdict

import click
import numpy as np
import torch

from packets.training.scope import corpus
from packets.training.scope.adapter import fit_adapter
from packets.training.scope.calibrate import calibrate
from packets.training.scope.linear import fit_ngrams
from repacket.scope_model.checkpoint import Checkpoint
from repacket.scope_model.encoder import Encoder, is_latin
from repacket.scope_model.ngrams import Ngrams
from repacket.scope_model.pretrained import Pretrained
from repacket.scope_model.reader import ADAPTER, CALIBRATION, NGRAMS

EPOCHS = 4


@click.command()
@click.option("--keep-adapter", is_flag=True, help="Refit only the n-grams and the calibration.")
def main(keep_adapter: bool) -> None:
    """Train and calibrate the scope model."""
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    random.seed(0)
    torch.manual_seed(0)
    checkpoint = Checkpoint(Pretrained.from_hub().obtain())
    singles, written = corpus.single_criteria(), corpus.written_cases()

    if not keep_adapter:
        latin = [item for item in singles if is_latin(item[0])]
        epochs = (
            corpus.drawn_cases(latin) + written + [random.sample(c, len(c)) for c in written]
            for _ in range(EPOCHS)
        )
        np.savez_compressed(ADAPTER, **fit_adapter(checkpoint, epochs))
    criteria = singles + [item for case in written for item in case]
    np.savez_compressed(NGRAMS, weights=fit_ngrams(criteria))

    ngrams, encoder = Ngrams(NGRAMS), Encoder(checkpoint, ADAPTER)
    cases = corpus.judged_cases("calibration")
    alone = calibrate([(ngrams.logits(case), 0.0, scope) for case, scope in cases])
    both = calibrate(
        [
            (ngrams.logits(case), encoder.logits(case), scope)
            for case, scope in cases
            if is_latin(" ".join(case))
        ]
    )
    blends = json.dumps({"alone": asdict(alone), "both": asdict(both)}, indent=2)
    CALIBRATION.write_text(f"{blends}\n")
    click.echo(blends)


if __name__ == "__main__":
    main()
