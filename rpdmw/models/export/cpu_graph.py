"""The BERT-family graph for CPUs. It takes the tokens of all texts in one row, with no padding."""

import numpy as np
from onnx import TensorProto, helper

from rpdmw.models.export.builder import Builder
from rpdmw.models.export.encoder import Affine, Encoder, Layer, side_by_side

TOKENS = np.array([1])  # hidden states have the shape (1, tokens, width)


class CpuGraph:
    def __init__(self, builder: Builder, encoder: Encoder) -> None:
        self.builder = builder
        self.op = builder.op
        self.encoder = encoder
        self.ids = builder.input("ids", TensorProto.INT32, "tokens")
        self.positions = builder.input("positions", TensorProto.INT32, "tokens")
        # Text i has the tokens from bounds[i] up to bounds[i + 1].
        self.bounds = builder.input("bounds", TensorProto.INT32, "texts_and_one")
        self.firsts = self.op("Slice", self.bounds, np.array([0]), np.array([-1]))
        self.count = self.op("Size", self.firsts)
        self.sampled: list[str] = []  # the values that `write_int8` wants samples of

    def logits(self) -> str:
        op, encoder = self.op, self.encoder
        words = op("Gather", encoder.words, self.ids)
        positions = op("Gather", encoder.positions, self.positions)
        hidden = op("Unsqueeze", self.add_norm(words, positions, encoder.norm), np.array([0]))
        for layer in encoder.layers[:-1]:
            self.sampled.append(hidden)
            projected = self.linear(hidden, side_by_side(layer.query, layer.key, layer.value))
            hidden = self.after_attention(hidden, self.attend(projected), layer)
        # The head reads only each text's first token, so the last layer computes no other.
        layer = encoder.layers[-1]
        self.sampled.append(hidden)
        projected = self.linear(hidden, side_by_side(layer.key, layer.value))
        hidden = op("Gather", hidden, self.firsts, axis=1)
        attended = self.attend(projected, self.linear(hidden, layer.query))
        hidden = op("Squeeze", self.after_attention(hidden, attended, layer), np.array([0]))
        self.sampled.append(hidden)
        pooled = op(encoder.pooler_activation, op("Gemm", hidden, *encoder.pooler))
        return op("Gemm", pooled, *encoder.classifier)

    def after_attention(self, hidden: str, attended: str, layer: Layer) -> str:
        hidden = self.add_norm(hidden, self.linear(attended, layer.mix), layer.attention_norm)
        self.sampled += [attended, hidden]
        wide = self.op("com.microsoft.Gelu", self.linear(hidden, layer.up))
        return self.add_norm(hidden, self.linear(wide, layer.down), layer.output_norm)

    def linear(self, hidden: str, layer: Affine) -> str:
        return self.op("Add", self.op("MatMul", hidden, layer.weight), layer.bias)

    def add_norm(self, left: str, right: str, norm: Affine) -> str:
        total = self.op("Add", left, right)
        return self.op("LayerNormalization", total, *norm, epsilon=self.encoder.epsilon)

    def attend(self, projected: str, first_queries: str | None = None) -> str:
        """Attention, a text at a time: even its rounding is then the same in any batch."""
        op, builder = self.op, self.builder
        with builder.subgraph() as nodes:
            this = op("Reshape", "text", np.array([1]))
            following = op("Add", this, np.array([1]))
            start, end = (op("Gather", self.bounds, index) for index in (this, following))
            own = op("Slice", projected, start, end, TOKENS.astype(np.int32))
            queries = [op("Gather", first_queries, this, axis=1)] if first_queries else []
            parts = queries + builder.ops(3 - len(queries), "Split", own, axis=2)
            attended = op("com.microsoft.MultiHeadAttention", *parts, num_heads=self.encoder.heads)
            results, go_on = op("SequenceInsert", "done", attended), op("Identity", "go")
        scalar, sequence = helper.make_tensor_value_info, helper.make_tensor_sequence_value_info
        body = helper.make_graph(
            nodes,
            "attention",
            [
                scalar("text", TensorProto.INT64, []),
                scalar("go", TensorProto.BOOL, []),
                sequence("done", TensorProto.FLOAT, None),
            ],
            [scalar(go_on, TensorProto.BOOL, []), sequence(results, TensorProto.FLOAT, None)],
        )
        each = op("Loop", self.count, "", op("SequenceEmpty"), body=body)
        return op("ConcatFromSequence", each, axis=1)
