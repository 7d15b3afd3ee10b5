"""Fine-tunes the network on the labelled text."""

import logging
import random
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path

import torch
from sentencepiece import SentencePieceProcessor as Tokenizer
from torch import Tensor

from packets.training.corpus import HEADS, Example, one_pass
from packets.training.network import Network
from repacket_packets.reader.windows import END, START, opening

log = logging.getLogger(__name__)

OFFSETS = dict(zip(HEADS, accumulate(map(len, HEADS.values()), initial=0), strict=False))

_FROZEN_LAYERS = 2
_RATE, _HEAD_RATE, _RATE_BY_DEPTH = 1e-4, 1e-3, 0.9
_BATCH_TOKENS, _BATCH_EXAMPLES = 1_100, 32
_SMOOTHING = 0.02

Batch = list[tuple[Example, list[int]]]


def batches(examples: Sequence[Example], tokenizer: Tokenizer) -> Iterator[Batch]:
    """Examples of like length go together, so that little is padding."""
    encoded = [(each, [START, *opening(each.text, tokenizer).tokens, END]) for each in examples]
    batch: Batch = []
    for each, tokens in sorted(encoded, key=lambda pair: len(pair[1])):
        if len(batch) == _BATCH_EXAMPLES or (len(batch) + 1) * len(tokens) > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append((each, tokens))
    yield batch


def padded(batch: Batch) -> Tensor:
    rows = [torch.tensor(tokens) for _, tokens in batch]
    return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)


def loss(logits: Tensor, example: Example) -> Tensor:
    total = torch.zeros(())
    for head, labels, weight in example.targets():
        chances = logits[OFFSETS[head] :][: len(HEADS[head])].log_softmax(0)
        right = chances[[HEADS[head].index(label) for label in labels]].logsumexp(0)
        total = total - weight * (right + _SMOOTHING * chances.mean())
    return total


def fit(
    network: Network,
    tokenizer: Tokenizer,
    examples: Sequence[Example],
    passes: int,
    pace: float,
    keep: Path,
) -> None:
    """The network is saved to `keep` as it goes, so that a stopped run is not lost."""
    chance = random.Random(len(examples))
    steps: list[Batch] = []
    for _ in range(passes):
        drawn = one_pass(examples, chance)
        chance.shuffle(drawn)
        made = list(batches(drawn, tokenizer))
        steps += chance.sample(made, len(made))
    if not network.centre.any():
        with torch.no_grad():
            sample = torch.cat([network.pooled(padded(batch))[:, 0] for batch in steps[:12]])
        network.centre, network.spread = sample.mean(0), 2 * sample.std(0)
    optimiser = _optimiser(network)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: pace * min((step + 1) / 60, 1, 1.5 * (1 - step / len(steps)))
    )
    network.train()
    network.layers[:_FROZEN_LAYERS].eval()
    recent = []
    for number, batch in enumerate(steps, 1):
        rows = zip(network(padded(batch)), batch, strict=True)
        total = sum(loss(logits, example) for logits, (example, _) in rows)
        (total / (_BATCH_EXAMPLES * len(batch)) ** 0.5).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        recent.append(total.item() / len(batch))
        if number % 50 == 0 or number == len(steps):
            log.info("step %d of %d: loss %.3f", number, len(steps), sum(recent) / len(recent))
            recent.clear()
            learnt = {k: v for k, v in network.state_dict().items() if not k.startswith("words")}
            torch.save(learnt, keep)
    network.eval()


def _optimiser(network: Network) -> torch.optim.Optimizer:
    for frozen in (network.norm, network.layers[:_FROZEN_LAYERS]):
        frozen.requires_grad_(False)
    from_the_top = reversed(network.layers[_FROZEN_LAYERS:])
    groups = [
        {"params": list(layer.parameters()), "lr": _RATE * _RATE_BY_DEPTH**depth}
        for depth, layer in enumerate(from_the_top)
    ]
    heads = [*network.focus.parameters(), *network.heads.parameters()]
    return torch.optim.AdamW([*groups, {"params": heads, "lr": _HEAD_RATE}], fused=True)
