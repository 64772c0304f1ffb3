"""The CPU graph with int8 products. Each token has its own scale, so batch mates cannot matter."""

from collections.abc import Iterable

import numpy as np

from rpdmw.models.export.builder import Builder
from rpdmw.models.export.cpu_graph import CpuGraph
from rpdmw.models.export.encoder import Affine, Encoder, Floats

GELU_MINIMUM = -0.17
GELU_ZERO = 16  # of 256 levels, few need to lie below zero
TINY = np.float32(1e-12)


class Int8Graph(CpuGraph):
    """`samples` holds some inputs of each linear layer. They only tune the rounding."""

    def __init__(self, builder: Builder, encoder: Encoder, samples: Iterable[Floats]) -> None:
        super().__init__(builder, encoder)
        self._samples = iter(samples)

    def linear(self, hidden: str, layer: Affine, after_gelu: bool = False) -> str:
        op, sample = self.op, next(self._samples)
        weight, bias = layer
        if after_gelu:
            zero = GELU_ZERO
            step = op("Mul", op("ReduceMax", hidden, axes=[2]), np.float32(1 / (255 - zero)))
            step = op("Max", step, np.float32(-GELU_MINIMUM / zero))
        else:
            # A few channels dwarf the rest. Centre them, and move part of their size to the
            # weights (SmoothQuant, Xiao et al. 2023).
            centre = sample.mean(axis=0)
            size = _channel_sizes(sample - centre, weight)
            hidden = op("Mul", op("Sub", hidden, centre), 1 / size)
            weight, bias = weight * size[:, None], bias + centre @ weight
            zero = 128
            peak = op("ReduceMax", op("Abs", hidden), axes=[2])
            step = op("Max", op("Mul", peak, np.float32(1 / 127)), TINY)
        steps = op("Reshape", step, np.array([-1]))
        zeros = op("Expand", np.uint8(zero), op("Shape", steps))
        levels = op("QuantizeLinear", hidden, steps, zeros, axis=1)
        weight_steps = np.maximum(np.abs(weight).max(axis=0) / 127, TINY)
        weight_levels = np.rint(weight / weight_steps).astype(np.int8)
        product = op(
            "com.microsoft.MatMulIntegerToFloat",
            *(levels, weight_levels, np.float32(1), weight_steps, np.uint8(zero), np.int8(0)),
        )
        return op("Add", op("Mul", product, step), bias)


def _channel_sizes(sample: Floats, weight: Floats) -> Floats:
    inputs = np.mean(sample**4, axis=0) ** 0.25
    weights = np.sqrt(np.mean(weight**2, axis=1))
    # A channel that happens to be quiet in the sample must not be blown up.
    inputs, weights = (np.maximum(size, np.median(size) / 2) + TINY for size in (inputs, weights))
    return np.sqrt(inputs / weights)
