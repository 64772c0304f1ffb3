"""Writes a DistilBERT masked language model as an ONNX graph, straight from its weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

# Seven bits, as eight can overflow the 16-bit sums of processors without VNNI.
LARGEST_WEIGHT = 63

HEADER = """
<ir_version: 8, opset_import: ["" : 17, "com.microsoft" : 1]>
masked (int64[1, n] ids, int64[1, n] positions, int64[1] at) => (float[1, 1, words] logits)
"""


class Graph:
    """Takes one text's tokens and the place of its mask. Scores only the `candidates` tokens."""

    def __init__(self, weights: Mapping[str, NDArray[Any]], config: Mapping[str, Any]) -> None:
        self.weights, self.config = weights, config
        self.lines: list[str] = []
        self.constants: list[onnx.TensorProto] = []

    def write(self, candidates: list[int]) -> bytes:
        words = self.weights["distilbert.embeddings.word_embeddings.weight"]
        places = self.weights["distilbert.embeddings.position_embeddings.weight"]
        embedded = self.op("Gather", words, "ids"), self.op("Gather", places, "positions")
        hidden = self.norm(self.op("Add", *embedded), "distilbert.embeddings.LayerNorm")
        depth = self.config["n_layers"]
        for number in range(depth):
            # The head reads only the mask, so the last layer computes no other token.
            asked = self.op("Gather <axis = 1>", hidden, "at") if number == depth - 1 else hidden
            hidden = self.layer(asked, hidden, f"distilbert.transformer.layer.{number}")
        hidden = self.op("com.microsoft.Gelu", self.linear(hidden, "vocab_transform"))
        projector = self.weights.get("vocab_projector.weight", words)[candidates]
        bias = self.weights["vocab_projector.bias"][candidates]
        logits = self.product(self.norm(hidden, "vocab_layer_norm"), projector, bias)
        body = "\n".join([*self.lines, f"logits = Identity({logits})"])
        model = onnx.parser.parse_model(f"{HEADER} {{ {body} }}")
        model.graph.initializer.extend(self.constants)
        return model.SerializeToString()

    def layer(self, asked: str, hidden: str, name: str) -> str:
        attended = self.op(
            f"com.microsoft.MultiHeadAttention <num_heads = {self.config['n_heads']:d}>",
            self.linear(asked, f"{name}.attention.q_lin"),
            self.linear(hidden, f"{name}.attention.k_lin"),
            self.linear(hidden, f"{name}.attention.v_lin"),
        )
        mixed = self.op("Add", asked, self.linear(attended, f"{name}.attention.out_lin"))
        hidden = self.norm(mixed, f"{name}.sa_layer_norm")
        wide = self.op("com.microsoft.Gelu", self.linear(hidden, f"{name}.ffn.lin1"))
        total = self.op("Add", hidden, self.linear(wide, f"{name}.ffn.lin2"))
        return self.norm(total, f"{name}.output_layer_norm")

    def linear(self, hidden: str, name: str) -> str:
        return self.product(hidden, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def product(self, hidden: str, weight: NDArray[Any], bias: NDArray[Any]) -> str:
        scales = np.maximum(np.abs(weight).max(axis=1), 1e-12) / LARGEST_WEIGHT
        small = np.rint(weight / scales[:, None]).astype(np.int8).T
        zeros = np.zeros(len(scales), np.int8)
        return self.op("com.microsoft.DynamicQuantizeMatMul", hidden, small, scales, zeros, bias)

    def norm(self, hidden: str, name: str) -> str:
        gains = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.op("LayerNormalization <epsilon = 1e-12>", hidden, *gains)

    def op(self, kind: str, *operands: str | NDArray[Any]) -> str:
        inputs = [o if isinstance(o, str) else self.constant(o) for o in operands]
        output = f"v{len(self.lines)}"
        self.lines.append(f"{output} = {kind} ({', '.join(inputs)})")
        return output

    def constant(self, array: NDArray[Any]) -> str:
        self.constants.append(onnx.numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name
