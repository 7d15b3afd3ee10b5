"""Trains, quantises and calibrates the offline reader: `python -m packets.training.train`."""

import argparse
import logging
from pathlib import Path

import torch

from packets.training.corpus import DATA, load
from packets.training.export import export
from packets.training.fit import fit
from packets.training.network import Network, small_vocabulary

WEIGHTS = Path(__file__).parents[1] / "repacket_packets" / "reader" / "weights"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passes", type=int, default=6, help="over the text; 0 only exports")
    parser.add_argument("--also", type=Path, nargs="*", default=[], help="folders like data/")
    parser.add_argument("--start-from", type=Path, help="a checkpoint of an earlier run")
    parser.add_argument("--pace", type=float, default=1.0, help="scales the learning rate")
    parser.add_argument("--checkpoint", type=Path, default=Path(".cache/reader.pt"))
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s", force=True)
    logging.getLogger("packets").setLevel(logging.INFO)
    torch.manual_seed(0)

    training, calibration = load([DATA, *options.also])
    tokenizer, pieces = small_vocabulary(example.text for example in training)
    network = Network(pieces).eval()
    if options.start_from:
        network.load_state_dict(network.state_dict() | torch.load(options.start_from))
    if options.passes:
        options.checkpoint.parent.mkdir(exist_ok=True)
        fit(network, tokenizer, training, options.passes, options.pace, options.checkpoint)
    export(network, tokenizer, calibration, options.out)


if __name__ == "__main__":
    main()
