"""The network that is trained and exported: a pretrained encoder, and a head for each question."""

import json
import math
from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from sentencepiece import SentencePieceProcessor as Tokenizer
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from torch import Tensor, nn
from transformers import AutoModel

from packets.training.corpus import HEADS
from repacket_packets.reader.windows import WINDOW_TOKENS

BASE = "cross-encoder/nli-deberta-v3-xsmall"

_LAYERS = 9  # of 12; the last ones serve the base's own task, and only slow the learning of ours
_COMMON_PIECES = 30_000  # of the base's 128,000, which are ranked by frequency
_REACH = WINDOW_TOKENS + 1  # the farthest that one token can be from another


def small_vocabulary(texts: Iterable[str]) -> tuple[Tokenizer, list[int]]:
    """The base's tokenizer without its rare pieces, and the base's ids of those that stay."""
    vocabulary = json.loads(Path(hf_hub_download(BASE, "tokenizer.json")).read_bytes())["model"][
        "vocab"
    ]
    whole = _tokenizer(vocabulary)
    used = {token for tokens in whole.encode(list(texts)) for token in tokens}
    kept = [
        number
        for number, (piece, _) in enumerate(vocabulary)
        if number < _COMMON_PIECES or number in used or len(piece) == 1
    ]
    return _tokenizer([vocabulary[number] for number in kept]), kept


def _tokenizer(vocabulary: list[tuple[str, float]]) -> Tokenizer:
    """The vocabulary opens with three marks, the unknown token and the 256 bytes."""
    model, kinds = ModelProto(), ModelProto.SentencePiece
    opening = [*[kinds.CONTROL] * 3, kinds.UNKNOWN, *[kinds.BYTE] * 256]
    for (piece, score), kind in zip_longest(vocabulary, opening, fillvalue=kinds.NORMAL):
        model.pieces.add(piece=piece, score=score, type=kind)
    model.trainer_spec.byte_fallback = True
    return Tokenizer(model_proto=model.SerializeToString())


class Network(nn.Module):
    """Takes padded token ids, with 0 for padding, and gives the logits of all heads side by side.

    The base's own forward pass scores 512 distances whatever the length of the text. This one
    uses its layers, and scores only the distances that occur, which halves the work.
    """

    def __init__(self, pieces: list[int]) -> None:
        super().__init__()
        base = AutoModel.from_pretrained(BASE, attention_probs_dropout_prob=0.0)
        self.words = nn.Embedding.from_pretrained(base.embeddings.word_embeddings.weight[pieces])
        self.norm = base.embeddings.LayerNorm
        self.layers = base.encoder.layer[:_LAYERS]
        middle = base.config.position_buckets
        distances = base.encoder.get_rel_embedding()[middle - _REACH : middle + _REACH + 1]
        self.register_buffer("distances", distances.detach().clone())
        self.fixed_tables: list[Tensor] = []  # set once training is over
        self.attention_heads = base.config.num_attention_heads
        # The states of all texts lie close together, so the heads get them centred and scaled.
        self.register_buffer("centre", torch.zeros(base.config.hidden_size))
        self.register_buffer("spread", torch.ones(base.config.hidden_size))
        # Each question picks the tokens that it goes by.
        self.focus = nn.Linear(base.config.hidden_size, len(HEADS))
        nn.init.zeros_(self.focus.weight)
        self.heads = nn.ModuleList(
            nn.Linear(base.config.hidden_size, len(labels)) for labels in HEADS.values()
        )
        for head in self.heads:
            nn.init.zeros_(head.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        pooled = (self.pooled(tokens) - self.centre) / self.spread
        return torch.cat([head(pooled[:, n]) for n, head in enumerate(self.heads)], 1)

    def pooled(self, tokens: Tensor) -> Tensor:
        """For each text, one state for each head."""
        padding = (tokens == 0).float() * -1e4
        states = self.norm(self.words(tokens))
        for layer, table in zip(self.layers, self.fixed_tables or self.tables(), strict=True):
            mixed = self._attend(layer.attention.self, table, states, padding)
            states = layer.attention.output(mixed, states)
            states = layer.output(layer.intermediate(states), states)
        weights = (self.focus(states) + padding[:, :, None]).softmax(1)
        return weights.transpose(1, 2) @ states

    def tables(self) -> list[Tensor]:
        """For each layer, the keys and the queries of all distances, by attention head."""
        found = []
        for attention in (layer.attention.self for layer in self.layers):
            pair = attention.key_proj(self.distances.flip(0)), attention.query_proj(self.distances)
            by_head = torch.stack(pair).unflatten(2, (self.attention_heads, -1))
            found.append(by_head.permute(0, 2, 3, 1))
        return found

    def _attend(
        self, attention: nn.Module, table: Tensor, states: Tensor, padding: Tensor
    ) -> Tensor:
        batch, length, width = states.shape
        size = width // self.attention_heads

        def by_head(values: Tensor) -> Tensor:
            return values.reshape(values.shape[0], -1, self.attention_heads, size).transpose(1, 2)

        def shifted(scores: Tensor) -> Tensor:
            """From a score for each distance, to one for each other token."""
            flat = scores.reshape(batch, self.attention_heads, -1)
            rows = flat[:, :, length - 1 : length - 1 + length * (2 * length - 2)]
            return rows.reshape(batch, self.attention_heads, length, -1)[..., :length]

        query, key = by_head(attention.query_proj(states)), by_head(attention.key_proj(states))
        near = slice(_REACH + 1 - length, _REACH + length)
        scores = (
            query @ key.transpose(2, 3)
            + shifted(query @ table[0][..., near])
            + shifted(key @ table[1][..., near]).transpose(2, 3)
        )
        weights = (scores / math.sqrt(3 * size) + padding[:, None, None]).softmax(3)
        mixed = weights @ by_head(attention.value_proj(states))
        return mixed.transpose(1, 2).reshape(batch, length, width)
