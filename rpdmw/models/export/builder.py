"""Writes ONNX graphs whose large constants lie, once each, in a file that they share."""

import hashlib
import itertools
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

OPSETS = {"": 17, "com.microsoft": 1}
INLINE_BYTES = 1024
ALIGNMENT = 64

Operand = str | NDArray[Any] | np.generic


class WeightFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._offsets: dict[bytes, int] = {}
        self._placed: dict[int, tuple[weakref.ref[NDArray[Any]], int]] = {}

    def place(self, array: NDArray[Any]) -> int:
        """Where the array's bytes start in the file."""
        known, offset = self._placed.get(id(array), (None, 0))
        if known and known() is array:  # each graph asks for the same arrays
            return offset
        data = np.ascontiguousarray(array).data
        digest = hashlib.sha256(data).digest()
        if digest not in self._offsets:
            with self._path.open("ab") as file:
                file.write(bytes(-file.tell() % ALIGNMENT))
                self._offsets[digest] = file.tell()
                file.write(data)
        self._placed[id(array)] = weakref.ref(array), self._offsets[digest]
        return self._offsets[digest]

    def tensor(self, name: str, array: NDArray[Any]) -> onnx.TensorProto:
        if array.nbytes <= INLINE_BYTES:
            return numpy_helper.from_array(array, name)
        place = {"location": self._path.name, "offset": self.place(array), "length": array.nbytes}
        return onnx.TensorProto(
            name=name,
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            data_location=onnx.TensorProto.EXTERNAL,
            external_data=[{"key": key, "value": str(value)} for key, value in place.items()],
        )


class Builder:
    """Collects nodes. An operand is the name of a value, or an array to store as a constant."""

    def __init__(self, weights: WeightFile) -> None:
        self._weights = weights
        self._names = (f"v{number}" for number in itertools.count())
        self._inputs: list[onnx.ValueInfoProto] = []
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def input(self, name: str, element: int, *shape: str | int) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def op(self, kind: str, *operands: Operand, **attributes: Any) -> str:
        """Add a node such as "Add" or "com.microsoft.Gelu", and name its output."""
        return self.ops(1, kind, *operands, **attributes)[0]

    def ops(self, count: int, kind: str, *operands: Operand, **attributes: Any) -> list[str]:
        """Add a node with `count` outputs."""
        domain, _, kind = kind.rpartition(".")
        inputs = [self._named(operand) for operand in operands]
        outputs = list(itertools.islice(self._names, count))
        self._nodes.append(helper.make_node(kind, inputs, outputs, domain=domain, **attributes))
        return outputs

    @contextmanager
    def subgraph(self) -> Iterator[list[onnx.NodeProto]]:
        """Sends the nodes added inside the block to the list that it yields."""
        outer, self._nodes = self._nodes, []
        yield self._nodes
        self._nodes = outer

    def save(self, path: Path, outputs: Mapping[str, str]) -> None:
        """`outputs` maps each public name to a float matrix."""
        renames = [helper.make_node("Identity", [outputs[name]], [name]) for name in outputs]
        results: Sequence[onnx.ValueInfoProto] = [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs
        ]
        graph = helper.make_graph(
            self._nodes + renames, path.stem, self._inputs, results, self._constants
        )
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)

    def _named(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        name = next(self._names)
        self._constants.append(self._weights.tensor(name, np.asarray(operand)))
        return name
