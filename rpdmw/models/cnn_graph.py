"""The folded CNN as an ONNX graph: from word ids, padded with 0, to probabilities."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from rpdmw._fast.pooling import REPEATS

STORED_TYPES = {onnx.TensorProto.FLOAT, onnx.TensorProto.INT32}


class Weights(NamedTuple):
    """The graph's constants, under these names."""

    table: NDArray[np.float32]  # a row a word, laid out as rpdmw._fast.pooling says
    widths: NDArray[np.int32]
    bias: NDArray[np.float32]
    output: NDArray[np.float32]
    output_bias: NDArray[np.float32]
    # The linear path, if there is one, as `rpdmw._fast.pooling.weigh` takes it.
    linear: NDArray[np.float32] | None = None
    norms: NDArray[np.float32] | None = None

    def check(self, words: int, labels: int) -> None:
        widths, features = self.widths, self.bias.size
        if widths.dtype != np.int32 or widths.ndim != 1 or min(widths) < 1 or not features:
            raise ValueError("its convolutions have no valid widths")
        filters, spare = divmod(features, len(widths))
        shapes = [(words + 1, filters * widths.sum()), (features,), (labels, features), (labels,)]
        arrays = [self.table, self.bias, self.output, self.output_bias]
        if linear := [array for array in (self.linear, self.norms) if array is not None]:
            arrays += linear
            shapes += [(words + 1, labels), (words + 1,)]
        if spare or [(a.shape, a.dtype) for a in arrays] != [(s, np.float32) for s in shapes]:
            raise ValueError("its graph does not fit its vocabulary and labels")


def padded(
    ids: NDArray[np.int32], starts: NDArray[Any], lengths: NDArray[Any]
) -> NDArray[np.int64]:
    batch = np.zeros((len(lengths), max(lengths.max(), 1)), np.int64)
    for row, start, length in zip(batch, starts, lengths, strict=True):
        row[:length] = ids[start : start + length]
    return batch


def write_graph(weights: Weights, path: Path, multi_label: bool) -> None:
    nodes: list[onnx.NodeProto] = []

    def op(kind: str, *inputs: str | list[int], name: str = "", **attributes: Any) -> str:
        names = [x if isinstance(x, str) else op("Constant", value_ints=x) for x in inputs]
        nodes.append(helper.make_node(kind, names, [name or f"v{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    widths = weights.widths.tolist()
    filters, margin = len(weights.bias) // len(widths), max(widths)
    rows = op("Gather", "table", op("Pad", "ids", [0, margin, 0, margin]))
    maxima, column = [], 0
    for width in widths:
        terms = []
        for place in range(width):
            terms.append(
                op("Slice", rows, [place, column], [place - width, column + filters], [1, 2])
            )
            column += filters
        maxima.append(op("ReduceMax", op("Sum", *terms), axes=[1], keepdims=0))
    features = op("Relu", op("Add", op("Concat", *maxima, axis=1), "bias"))
    logits = op("Gemm", features, "output", "output_bias", transB=1)
    if weights.linear is not None:
        known = op("Cast", op("Sign", "ids"), to=onnx.TensorProto.FLOAT)
        shape = op("Concat", op("Shape", "ids", end=1), [len(weights.linear)], axis=0)
        zeros = op("ConstantOfShape", shape)
        counts = op("ScatterElements", zeros, "ids", known, axis=1, reduction="add")
        less, more = (op("Constant", value_float=number) for number in REPEATS)
        shares = op("Div", op("Relu", op("Sub", counts, less)), op("Add", counts, more))
        squares = op("MatMul", op("Mul", shares, shares), op("Unsqueeze", "norms", [1]))
        length = op("Sqrt", op("Add", squares, op("Gather", "norms", [0])))
        logits = op("Add", logits, op("Div", op("MatMul", shares, "linear"), length))
    op("Sigmoid" if multi_label else "Softmax", logits, name="probabilities")
    graph = helper.make_graph(
        nodes,
        "cnn",
        [helper.make_tensor_value_info("ids", onnx.TensorProto.INT64, ["texts", "words"])],
        [helper.make_tensor_value_info("probabilities", onnx.TensorProto.FLOAT, ["texts", None])],
        [
            numpy_helper.from_array(a, name)
            for name, a in weights._asdict().items()
            if a is not None
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, path)


def read_graph(path: Path) -> Weights:
    try:
        constants = onnx.load(path, load_external_data=False).graph.initializer
    except DecodeError as error:
        raise ValueError(f"{path.name} is not an ONNX graph") from error
    if any(constant.data_location or constant.external_data for constant in constants):
        raise ValueError(f"{path.name} points to other files")
    if not {constant.data_type for constant in constants} <= STORED_TYPES:
        raise ValueError(f"{path.name} holds numbers of an unexpected type")
    return Weights(**{constant.name: numpy_helper.to_array(constant) for constant in constants})
