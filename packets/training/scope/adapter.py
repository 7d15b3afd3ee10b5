"""Fits low-rank updates to the frozen encoder, and a head that names each criterion's role."""

import logging
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from packets.training.scope.corpus import Labelled
from repacket.scope_model.checkpoint import (
    FIRST_POSITION,
    HEADS,
    LAYERS,
    MASK,
    START,
    WIDTH,
    Checkpoint,
)
from repacket.scope_model.encoder import CASE_TOKENS
from repacket_packets.scope.roles import Role

log = logging.getLogger(__name__)

RANK = 16
LEARNING_RATE = 8e-4
MASKED_SHARE = 0.06
BATCH_ROWS = 4

Case = list[tuple[list[int], Role]]  # each criterion's token ids, and its role
Row = list[Case]  # cases end to end: little padding, and one shape for the CPU's kernels

_ADAPTED = (
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)


class _Network:
    """The same sums as the product's encoder, in bfloat16 and with gradients."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._frozen = cache(lambda name: torch.from_numpy(checkpoint.tensor(name)).bfloat16())
        self.learned = {
            "head.weight": torch.randn(len(Role), WIDTH) * 0.02,
            "head.bias": torch.zeros(len(Role)),
        }
        for name in (f"encoder.layer.{n}.{part}" for n in range(LAYERS) for part in _ADAPTED):
            outputs, inputs = self._frozen(f"{name}.weight").shape
            self.learned[f"{name}.down"] = torch.randn(RANK, inputs) / inputs**0.5
            self.learned[f"{name}.up"] = torch.zeros(outputs, RANK)
        for tensor in self.learned.values():
            tensor.requires_grad_()

    def logits(self, rows: Sequence[Row]) -> Tensor:
        ids, positions, cases, criteria = _laid_out(rows)
        states = self._norm(
            "embeddings",
            self._frozen("embeddings.word_embeddings.weight")[ids]
            + self._frozen("embeddings.position_embeddings.weight")[positions + FIRST_POSITION]
            + self._frozen("embeddings.token_type_embeddings.weight")[0],
        )
        apart = (cases[:, None, :, None] != cases[:, None, None, :]).bfloat16() * -1e4
        for number in range(LAYERS):
            states = self._layer(f"encoder.layer.{number}", states, apart)
        members = (criteria.flatten() == torch.arange(criteria.max() + 1)[:, None]).float()
        pooled = members @ states.flatten(0, 1).float() / members.sum(1, keepdim=True)
        return functional.linear(
            functional.dropout(pooled, 0.1), self.learned["head.weight"], self.learned["head.bias"]
        )

    def _layer(self, name: str, states: Tensor, apart: Tensor) -> Tensor:
        query, key, value = (
            self._linear(f"{name}.{part}", states).unflatten(2, (HEADS, -1)).transpose(1, 2)
            for part in _ADAPTED[:3]
        )
        shares = (query @ key.mT / query.shape[-1] ** 0.5 + apart).softmax(-1)
        attended = (shares @ value).transpose(1, 2).flatten(2)
        states = self._add(f"{name}.attention.output", attended, states)
        widened = functional.gelu(self._linear(f"{name}.intermediate.dense", states))
        return self._add(f"{name}.output", widened, states)

    def _add(self, name: str, update: Tensor, states: Tensor) -> Tensor:
        return self._norm(name, states + self._linear(f"{name}.dense", update))

    def _linear(self, name: str, states: Tensor) -> Tensor:
        down, up = (self.learned[f"{name}.{part}"].bfloat16() for part in ("down", "up"))
        weight, bias = (self._frozen(f"{name}.{part}") for part in ("weight", "bias"))
        return functional.linear(states, weight, bias) + states @ down.T @ up.T

    def _norm(self, name: str, states: Tensor) -> Tensor:
        gain, bias = (self._frozen(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        return functional.layer_norm(states, (WIDTH,), gain, bias)


def fit_adapter(
    checkpoint: Checkpoint, epochs: Iterable[Sequence[Sequence[Labelled]]]
) -> dict[str, NDArray[np.float16]]:
    batches = []
    for epoch in epochs:
        cases = [[(_varied(checkpoint, text), role) for text, role in case] for case in epoch]
        random.shuffle(cases)
        batches += _batches(cases)
    network = _Network(checkpoint)
    learned = list(network.learned.values())
    optimiser = torch.optim.AdamW(learned, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser,
        LEARNING_RATE,
        len(batches),
        pct_start=0.08,
        anneal_strategy="linear",
        cycle_momentum=False,
    )
    seen: Counter[int] = Counter()
    for step, batch in enumerate(batches):
        wanted = [list(Role).index(role) for row in batch for case in row for _, role in case]
        seen.update(wanted)
        loss = functional.cross_entropy(
            network.logits(batch), torch.tensor(wanted), label_smoothing=0.02
        )
        loss.backward()
        torch.nn.utils.clip_grad_norm_(learned, 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        if step % 50 == 0:
            log.info("step %d of %d: loss %.2f", step, len(batches), loss.item())
    arrays = {name: tensor.detach().numpy() for name, tensor in network.learned.items()}
    # A fit must not depend on how common the role happens to be in our data.
    arrays["head.bias"] -= np.log([seen[number] for number in range(len(Role))])
    return {name: array.astype(np.float16) for name, array in arrays.items()}


def _varied(checkpoint: Checkpoint, text: str) -> list[int]:
    """Neither a full stop, nor the first letter's case, nor any one word decides the role."""
    if text[-1].isalnum() and random.random() < 0.25:
        text += "."
    if random.random() < 0.15:
        text = text[0].swapcase() + text[1:]
    *tokens, end = checkpoint.tokens(text)
    return [*(MASK if random.random() < MASKED_SHARE else token for token in tokens), end]


def _length(case: Case) -> int:
    return 1 + sum(len(tokens) for tokens, _ in case)


def _batches(cases: Iterable[Case]) -> list[list[Row]]:
    rows: list[Row] = []
    for case in cases:
        room = CASE_TOKENS - _length(case)
        row = next((row for row in rows[-6:] if sum(map(_length, row)) <= room), None)
        if row is not None:
            row.append(case)
        elif room >= 0:
            rows.append([case])
    return [rows[start : start + BATCH_ROWS] for start in range(0, len(rows), BATCH_ROWS)]


def _laid_out(rows: Sequence[Row]) -> tuple[Tensor, ...]:
    """For each place in each row: its token, its position in its case, its case, its criterion."""
    table = []
    criterion = 0
    for row in rows:
        places = []
        for number, case in enumerate(row):
            start = len(places)
            places.append((START, 0, number, -1))
            for tokens, _ in case:
                for token in tokens:
                    places.append((token, len(places) - start, number, criterion))
                criterion += 1
        table.append(places + [(START, 0, -1, -1)] * (CASE_TOKENS - len(places)))
    return torch.tensor(table).unbind(-1)
