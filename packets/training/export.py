"""Writes the trained network as the package ships it: quantised, with calibrated heads."""

import hashlib
import json
import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from sentencepiece import SentencePieceProcessor as Tokenizer
from torch import Tensor, nn

from packets.training.corpus import HEADS, Example
from packets.training.fit import OFFSETS
from packets.training.network import Network
from repacket_packets.reader.encoder import Encoder, Logits, odds
from repacket_packets.reader.windows import opening

log = logging.getLogger(__name__)

_BLOCK = 128  # weights that share a scale


class ByteEmbedding(nn.Module):
    """An embedding table with one byte for each value, and a scale for each row."""

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.register_buffer("scales", table.abs().amax(1, keepdim=True) / 127)
        self.register_buffer("values", (table / self.scales).round().to(torch.int8))

    def forward(self, tokens: Tensor) -> Tensor:
        return self.values[tokens].float() * self.scales[tokens]


def export(
    network: Network, tokenizer: Tokenizer, calibration: Sequence[Example], folder: Path
) -> None:
    folder.mkdir(exist_ok=True)
    network.words = ByteEmbedding(network.words.weight)
    network.fixed_tables = [table.detach().contiguous() for table in network.tables()]
    onnx.save(_quantised(network.eval()), folder / "reader.onnx")
    (folder / "tokenizer.model").write_bytes(tokenizer.serialized_model_proto())

    encoder = Encoder(folder)
    logits = encoder.logits([opening(example.text, tokenizer) for example in calibration])
    heads = {head: _calibrated(head, calibration, logits) for head in HEADS}
    digest = hashlib.sha256(json.dumps(heads).encode())
    for name in ("reader.onnx", "tokenizer.model"):
        digest.update((folder / name).read_bytes())
    manifest = {"sha256": digest.hexdigest(), "heads": heads}
    (folder / "heads.json").write_text(json.dumps(manifest, indent=1) + "\n")


def _quantised(network: Network) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "whole.onnx"
        torch.onnx.export(
            network,
            (torch.ones(2, 9, dtype=torch.int64),),
            path,
            input_names=["tokens"],
            output_names=["logits"],
            dynamic_axes={"tokens": {0: "batch", 1: "length"}, "logits": {0: "batch"}},
            opset_version=21,
            dynamo=False,
        )
        model = onnx.load(path)
    _store_in_bytes(model.graph)
    for node in list(model.graph.node):
        node.doc_string = ""  # it would hold the paths of the machine that trained it
        if node.op_type == "Constant" and len(node.attribute[0].t.dims) > 2:
            _halve(node, model.graph)
    return model


def _store_in_bytes(graph: onnx.GraphProto) -> None:
    """Store each weight of a matrix in one byte; it is widened as the model loads.

    The arithmetic stays in floating point. In 8 bits it magnifies the rounding differences
    between processors, until a text's odds differ by several points from machine to machine.
    """
    matrices = {node.input[1] for node in graph.node if node.op_type == "MatMul"}
    for stored in [each for each in graph.initializer if each.name in matrices]:
        name, matrix = stored.name, onnx.numpy_helper.to_array(stored)
        blocks = matrix.reshape(-1, _BLOCK, matrix.shape[1])
        scales = np.take_along_axis(blocks, np.abs(blocks).argmax(1, keepdims=True), 1) / -128
        values = (blocks / np.where(scales, scales, 1)).round().clip(-128, 127).astype(np.int8)
        parts = [f"{name}/bytes", f"{name}/scales"]
        stored.CopyFrom(onnx.numpy_helper.from_array(values.reshape(matrix.shape), parts[0]))
        graph.initializer.append(onnx.numpy_helper.from_array(scales[:, 0], parts[1]))
        widen = onnx.helper.make_node("DequantizeLinear", parts, [name], axis=0, block_size=_BLOCK)
        graph.node.insert(0, widen)


def _halve(constant: onnx.NodeProto, graph: onnx.GraphProto) -> None:
    """Store a table of distances in half precision; it is widened as the model loads."""
    name, values = constant.output[0], onnx.numpy_helper.to_array(constant.attribute[0].t)
    graph.initializer.append(
        onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}/half")
    )
    constant.CopyFrom(
        onnx.helper.make_node("Cast", [f"{name}/half"], [name], to=onnx.TensorProto.FLOAT)
    )


def _calibrated(
    head: str, examples: Sequence[Example], logits: Sequence[Logits]
) -> dict[str, object]:
    """The head's columns, and the temperature under which the held-back labels are likeliest."""
    columns = {label: OFFSETS[head] + place for place, label in enumerate(HEADS[head])}
    read = zip(examples, logits, strict=True)
    cases = [(row, example.labels) for example, row in read if example.question == head]

    def chances(temperature: float) -> list[float]:
        found = ((odds([row], columns, temperature), labels) for row, labels in cases)
        return [sum(given[label] for label in labels) for given, labels in found]

    best = max((step / 20 for step in range(10, 61)), key=lambda t: np.log(chances(t)).sum())
    right = sum(chance > 0.5 for chance in chances(best))
    log.info("%s: %d of %d held back are right; temperature %.2f", head, right, len(cases), best)
    return {"columns": columns, "temperature": best}
