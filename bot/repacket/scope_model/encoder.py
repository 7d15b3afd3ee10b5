"""RoBERTa with our low-rank adapter and head, run in numpy."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from repacket.scope_model.checkpoint import FIRST_POSITION, HEADS, LAYERS, START, Array, Checkpoint

# Criteria are read together, as each explains its neighbours, up to the length seen in training.
CASE_TOKENS = 112


def is_latin(text: str) -> bool:
    """The encoder learned from English, and makes nothing of other scripts."""
    letters = [letter for letter in text if letter.isalpha()]
    return 4 * sum(letter > "\u024f" for letter in letters) <= len(letters)


class Encoder:
    def __init__(self, checkpoint: Checkpoint, adapter: Path) -> None:
        self._tokens, self._tensor = checkpoint.tokens, checkpoint.tensor
        with np.load(adapter) as arrays:
            self._adapter: dict[str, Array] = {
                name: arrays[name].astype(np.float32) for name in arrays
            }

    def logits(self, criteria: Sequence[str]) -> Array:
        """A row for each criterion and a column for each role."""
        pooled = []
        for group in _groups([self._tokens(text) for text in criteria]):
            states = self._encode([START, *(token for tokens in group for token in tokens)])
            ends = np.cumsum([len(tokens) for tokens in group])
            pooled += [part.mean(axis=0) for part in np.split(states[1:], ends[:-1])]
        weight, bias = self._adapter["head.weight"], self._adapter["head.bias"]
        logits: Array = np.array(pooled) @ weight.T + bias
        return logits

    def _encode(self, ids: list[int]) -> Array:
        states = self._tensor("embeddings.token_type_embeddings.weight", 0) + np.array(
            [
                self._tensor("embeddings.word_embeddings.weight", id_)
                + self._tensor("embeddings.position_embeddings.weight", position)
                for position, id_ in enumerate(ids, FIRST_POSITION)
            ]
        )
        states = self._norm("embeddings", states)
        for number in range(LAYERS):
            layer = f"encoder.layer.{number}"
            attended = self._attend(f"{layer}.attention.self", states)
            states = self._add(f"{layer}.attention.output", attended, states)
            widened = _gelu(self._linear(f"{layer}.intermediate.dense", states))
            states = self._add(f"{layer}.output", widened, states)
        return states

    def _attend(self, name: str, states: Array) -> Array:
        query, key, value = (
            self._linear(f"{name}.{part}", states).reshape(len(states), HEADS, -1).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed: Array = shares / shares.sum(axis=-1, keepdims=True) @ value
        return mixed.swapaxes(0, 1).reshape(states.shape)

    def _add(self, name: str, update: Array, states: Array) -> Array:
        return self._norm(name, states + self._linear(f"{name}.dense", update))

    def _linear(self, name: str, states: Array) -> Array:
        learned = states @ self._adapter[f"{name}.down"].T @ self._adapter[f"{name}.up"].T
        return (
            (self._tensor(f"{name}.weight") @ states.T).T + self._tensor(f"{name}.bias") + learned
        )

    def _norm(self, name: str, states: Array) -> Array:
        centred = states - states.mean(axis=-1, keepdims=True)
        scaled: Array = centred / np.sqrt(centred.var(axis=-1, keepdims=True) + 1e-5)
        gain, bias = (self._tensor(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        return scaled * gain + bias


def _gelu(states: Array) -> Array:
    curve: Array = np.tanh(0.7978846 * states * (1 + 0.044715 * states * states))
    return 0.5 * states * (1 + curve)


def _groups(criteria: list[list[int]]) -> Iterator[list[list[int]]]:
    group: list[list[int]] = []
    for tokens in criteria:
        if group and sum(map(len, group)) + len(tokens) >= CASE_TOKENS:
            yield group
            group = []
        group.append(tokens)
    yield group
