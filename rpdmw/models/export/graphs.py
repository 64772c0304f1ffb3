"""The forward pass's operations as ONNX nodes. The tokens of all texts lie in one run, unpadded."""

from collections.abc import Callable

import numpy as np
from onnx import TensorProto, helper

from rpdmw.models.encoder import Attention, Dense, Floats, Layer, Norm, side_by_side
from rpdmw.models.export.builder import Builder, Operand

# From rows of the shape (texts, longest, width), the positions up to the longest, and any mask
# of the shape (texts, longest) that is 1 for a real token.
ByText = Callable[[str, str, str | None], str]
UNSEEN = np.float32(-30_000)  # added to the score of a key that must not count; it fits fp16


def _ints(*values: int) -> Operand:
    return np.array(values, np.int64)


class Graph:
    """What the graphs for the CPU and for CUDA share."""

    def __init__(self, builder: Builder, half: bool = False) -> None:
        self.builder, self.op, self.half = builder, builder.op, half
        self.ids = builder.input("ids", TensorProto.INT32, "tokens")
        self.positions = builder.input("positions", TensorProto.INT32, "tokens")
        # Text i has the tokens from bounds[i] up to bounds[i + 1].
        self.bounds = builder.input("bounds", TensorProto.INT32, "texts_and_one")
        self.starts = self.op("Slice", self.bounds, _ints(0), _ints(-1))
        self.received: dict[Dense, str] = {}

    def by_text(self, work: ByText, rows: str, pooled: bool = False) -> str:
        """Runs `work` on each text. It gives a row for each token, or one if `pooled`."""
        raise NotImplementedError

    def floats(self, value: Operand) -> Operand:
        # A weight's cast is folded as the session starts, so the folder needs no second copy.
        return self.op("Cast", value, to=TensorProto.FLOAT16) if self.half else value

    def embed(self, words: Floats, positions: Floats | None) -> str:
        rows = self.op("Gather", self.floats(words), self.ids)
        if positions is None:
            return rows
        return self.op("Add", rows, self.op("Gather", self.floats(positions), self.positions))

    def norm(self, rows: str, norm: Norm) -> str:
        # Not SkipLayerNormalization, whose sums can overflow in fp16.
        arrays = map(self.floats, (norm.gain, norm.bias))
        return self.op("LayerNormalization", rows, *arrays, epsilon=norm.epsilon)

    def linear(
        self,
        rows: str,
        dense: Dense,
        activation: str | None = None,
        times: str | None = None,
        plus: str | None = None,
    ) -> str:
        op, self.received[dense] = self.op, rows
        rows = op("MatMul", rows, self.floats(dense.weight))
        if activation == "gelu":
            rows = op("com.microsoft.BiasGelu", rows, self.floats(dense.bias))
        else:
            rows = op("Add", rows, self.floats(dense.bias)) if dense.bias.any() else rows
            rows = op(activation.capitalize(), rows) if activation else rows
        rows = op("Mul", rows, times) if times else rows
        return op("Add", rows, plus) if plus else rows

    def neighbours(self, rows: str) -> str:
        def beside(rows: str, _: str, real: str | None) -> str:
            rows = self.op("Mul", rows, self.op("Unsqueeze", real, _ints(2))) if real else rows
            padded = self.op("Pad", rows, _ints(0, 1, 0, 0, 1, 0))
            before = self.op("Slice", padded, _ints(0), _ints(-2), _ints(1))
            after = self.op("Slice", padded, _ints(2), _ints(2**31), _ints(1))
            return self.op("Concat", before, rows, after, axis=2)

        return self.by_text(beside, rows)

    def firsts(self, rows: str) -> str:
        return self.op("Gather", rows, self.starts)

    def means(self, rows: str) -> str:
        def mean(rows: str, _: str, real: str | None) -> str:
            if real is None:
                return self.op("ReduceMean", rows, axes=[1])
            shares = self.op("Div", real, self.op("ReduceSum", real, _ints(1)))
            return self.op("MatMul", self.op("Unsqueeze", shares, _ints(1)), rows)

        return self.by_text(mean, rows, pooled=True)

    def attend(self, rows: str, layer: Layer, only_firsts: bool) -> str:
        self.received |= dict.fromkeys((layer.query, layer.key_value), rows)
        attended = self.attend_all(
            rows, side_by_side(layer.query, layer.key_value), layer.attention
        )
        return self.firsts(attended) if only_firsts else attended

    def attend_all(self, rows: str, projection: Dense, attention: Attention) -> str:
        op = self.op

        def work(projected: str, steps: str, real: str | None) -> str:
            query, key, value = self.builder.ops(3, "Split", projected, axis=2)
            if attention.turns is not None:
                turns = op(
                    "Gather", self.floats(attention.turns), self.clip(steps, attention.turns)
                )
                query, key = (self.turn(own, turns, attention.heads) for own in (query, key))
            bias = self.attention_bias(attention, query, key, steps, real)
            settings = {"num_heads": attention.heads, "scale": attention.scale}
            extras = ("", "", bias) if bias else ()
            return op("com.microsoft.MultiHeadAttention", query, key, value, *extras, **settings)

        projected = self.linear(rows, projection)
        del self.received[projection]
        return self.by_text(work, projected)

    def clip(self, places: str, table: Floats) -> str:
        """Padding may reach past the longest text that a table was made for."""
        return self.op("Clip", places, np.int64(0), np.int64(len(table) - 1))

    def turn(self, rows: str, turns: str, heads: int) -> str:
        op, halves = self.op, lambda rows: self.builder.ops(2, "Split", rows, axis=-1)
        cos, sin = halves(op("Unsqueeze", turns, _ints(1)))
        left, right = halves(op("Reshape", rows, _ints(0, 0, heads, -1)))
        turned = (
            op("Sub", op("Mul", left, cos), op("Mul", right, sin)),
            op("Add", op("Mul", right, cos), op("Mul", left, sin)),
        )
        return op("Reshape", op("Concat", *turned, axis=-1), _ints(0, 0, -1))

    def attention_bias(
        self, attention: Attention, query: str, key: str, steps: str, real: str | None
    ) -> str | None:
        """What is added to the scores, of a shape that spreads to (texts, heads, queries, keys)."""
        op, unseen, zero = self.op, self.floats(UNSEEN), self.floats(np.float32(0))
        if attention.reach is None and attention.offset_keys is None and real is None:
            return None
        down = op("Unsqueeze", steps, _ints(1))
        offsets = op("Sub", steps, down)
        reach = np.int64(2**31 if attention.reach is None else attention.reach)
        is_far = op("Greater", op("Abs", offsets), reach)
        bias = op("Unsqueeze", op("Where", is_far, unseen, zero), _ints(0, 1))
        if real:
            padding = op("Mul", op("Sub", self.floats(np.float32(1)), real), unseen)
            bias = op("Add", bias, op("Unsqueeze", padding, _ints(1, 2)))
        if attention.offset_keys is None or attention.offset_queries is None:
            return bias
        last = op("ReduceMax", steps)
        wanted = op("Concat", op("Sub", steps, last), op("Add", steps, np.int64(1)), axis=0)
        # Each row meets twice `longest` offsets, and `cells` picks that of each other token.
        row_size = op("Mul", op("Add", last, np.int64(1)), np.int64(2))
        cells = op("Add", op("Mul", down, row_size), op("Add", offsets, last))
        for rows, table, order in (
            (query, attention.offset_keys, cells),
            (key, attention.offset_queries, op("Transpose", cells)),
        ):
            places = self.clip(op("Add", wanted, np.int64(table.shape[2] // 2)), table.T)
            by_head = op("Reshape", rows, _ints(0, 0, attention.heads, -1))
            by_head = op("Transpose", by_head, perm=[0, 2, 1, 3])
            by_head = op("Mul", by_head, self.floats(np.float32(attention.scale)))
            met = op("MatMul", by_head, op("Gather", self.floats(table), places, axis=2))
            bias = op("Add", bias, op("Gather", op("Reshape", met, _ints(0, 0, -1)), order, axis=2))
        return bias


class CpuGraph(Graph):
    def by_text(self, work: ByText, rows: str, pooled: bool = False) -> str:
        """In a loop, so that even the rounding is the same in any batch."""
        op = self.op
        with self.builder.subgraph() as nodes:
            this = op("Reshape", "text", _ints(1))
            start, end = (op("Gather", self.bounds, at) for at in (this, op("Add", this, _ints(1))))
            own = op("Unsqueeze", op("Slice", rows, start, end), _ints(0))
            steps = op("Cast", op("Slice", self.positions, start, end), to=TensorProto.INT64)
            results = op("SequenceInsert", "done", op("Squeeze", work(own, steps, None), _ints(0)))
            go_on = op("Identity", "go")
        scalar, sequence = helper.make_tensor_value_info, helper.make_tensor_sequence_value_info
        inputs = [scalar("text", TensorProto.INT64, []), scalar("go", TensorProto.BOOL, [])]
        body = helper.make_graph(
            nodes,
            "text",
            [*inputs, sequence("done", TensorProto.FLOAT, None)],
            [scalar(go_on, TensorProto.BOOL, []), sequence(results, TensorProto.FLOAT, None)],
        )
        each = op("Loop", op("Size", self.starts), "", op("SequenceEmpty"), body=body)
        return op("ConcatFromSequence", each, axis=0)


class CudaGraph(Graph):
    """No node computes a shape, so each one runs on the GPU and a CUDA graph can capture them."""

    def __init__(self, builder: Builder, half: bool) -> None:
        super().__init__(builder, half)
        self.starts = builder.input("firsts", TensorProto.INT32, "texts")
        # The real cells of a padded grid, and then the rest.
        self.cells = builder.input("token_offsets", TensorProto.INT32, "texts", "longest")

    def widened(self, rows: str) -> str:
        return self.op("Cast", rows, to=TensorProto.FLOAT)

    def attend_all(self, rows: str, projection: Dense, attention: Attention) -> str:
        if attention.turns is not None or attention.offset_keys is not None:
            return super().attend_all(rows, projection, attention)
        arrays = map(self.floats, (projection.weight, projection.bias))
        return self.op(
            "com.microsoft.PackedAttention",
            *(rows, *arrays, self.cells, self.bounds),
            num_heads=attention.heads,
            scale=attention.scale,
        )

    def by_text(self, work: ByText, rows: str, pooled: bool = False) -> str:
        """On a padded grid, whose spare cells repeat each text's last token."""
        op = self.op
        steps = self.count(op("Gather", self.cells, np.int64(0)))
        starts, ends = (
            op("Unsqueeze", op("Cast", own, to=TensorProto.INT64), _ints(1))
            for own in (self.starts, op("Slice", self.bounds, _ints(1), _ints(2**31)))
        )
        tokens = op("Add", starts, steps)
        real = self.floats(op("Cast", op("Less", tokens, ends), to=TensorProto.FLOAT))
        grid = op("Gather", rows, op("Min", tokens, op("Sub", ends, np.int64(1))))
        result = op("Flatten", work(grid, steps, str(real)), axis=2)
        if pooled:
            return result
        cells = op("Gather", op("Reshape", self.cells, _ints(-1)), self.count(self.ids))
        return op("Gather", result, cells)

    def count(self, vector: str) -> str:
        """0, 1, 2 and so on, as long as `vector`."""
        zeros = self.op("Mul", self.op("Cast", vector, to=TensorProto.INT64), np.int64(0))
        return self.op("CumSum", self.op("Add", zeros, np.int64(1)), np.int64(0), exclusive=1)
