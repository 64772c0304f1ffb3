"""The one shape that the supported architectures share, and its forward pass."""

from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Rows = TypeVar("Rows")


@dataclass(eq=False)
class Dense:
    weight: Floats  # inputs x outputs
    bias: Floats


@dataclass
class Norm:
    gain: Floats
    bias: Floats
    epsilon: float


@dataclass
class Attention:
    """`_fast/kernels/attention.pyx` describes the fields."""

    heads: int
    scale: float
    reach: int | None = None
    turns: Floats | None = None
    offset_keys: Floats | None = None
    offset_queries: Floats | None = None


@dataclass
class Layer:
    query: Dense
    key_value: Dense
    attention: Attention
    mix: Dense
    attention_norm: Norm
    up: Dense
    down: Dense
    output_norm: Norm
    gate: Dense | None = None


@dataclass
class Convolution:
    """Over each embedding and its two neighbours. It joins the first layer's output."""

    dense: Dense
    activation: str
    norm: Norm


@dataclass
class Encoder:
    words: Floats
    positions: Floats | None
    norm: Norm
    layers: list[Layer]
    pooler: Dense
    pooler_activation: str
    classifier: Dense
    pooler_norm: Norm | None = None
    convolution: Convolution | None = None
    pools_mean: bool = False  # or else the head reads each text's first token
    norms_stream: bool = True  # or else the norms stand beside the residual stream


class Operations(Protocol[Rows]):
    """What a back end supplies. Each records a step, and returns a handle to its matrix."""

    def embed(self, words: Floats, positions: Floats | None) -> Rows: ...

    def norm(self, rows: Rows, norm: Norm) -> Rows: ...

    def linear(
        self,
        rows: Rows,
        dense: Dense,
        activation: str | None = None,
        times: Rows | None = None,
        plus: Rows | None = None,
    ) -> Rows: ...

    def attend(self, rows: Rows, layer: Layer, only_firsts: bool) -> Rows: ...

    def neighbours(self, rows: Rows) -> Rows: ...

    def firsts(self, rows: Rows) -> Rows: ...

    def means(self, rows: Rows) -> Rows: ...


def forward(ops: Operations[Rows], model: Encoder) -> Rows:
    """The logits of each text."""
    rows = stream = embedded = ops.norm(ops.embed(model.words, model.positions), model.norm)
    for layer in model.layers:
        only_firsts = layer is model.layers[-1] and not (model.pools_mean or model.convolution)
        attended = ops.attend(rows, layer, only_firsts)
        stream = ops.linear(attended, layer.mix, plus=ops.firsts(stream) if only_firsts else stream)
        rows = ops.norm(stream, layer.attention_norm)
        gate = ops.linear(rows, layer.gate) if layer.gate else None
        wide = ops.linear(rows, layer.up, "gelu", times=gate)
        stream = ops.linear(wide, layer.down, plus=rows if model.norms_stream else stream)
        rows = ops.norm(stream, layer.output_norm)
        if layer is model.layers[0] and (own := model.convolution):
            rows = ops.linear(ops.neighbours(embedded), own.dense, own.activation, plus=rows)
            rows = ops.norm(rows, own.norm)
        stream = rows if model.norms_stream else stream
    if not only_firsts:
        rows = ops.means(rows) if model.pools_mean else ops.firsts(rows)
    rows = ops.linear(rows, model.pooler, model.pooler_activation)
    rows = ops.norm(rows, model.pooler_norm) if model.pooler_norm else rows
    return ops.linear(rows, model.classifier)


def side_by_side(*layers: Dense) -> Dense:
    """One linear layer whose output is that of each of `layers` in turn."""
    return Dense(np.hstack([own.weight for own in layers]), np.hstack([own.bias for own in layers]))
