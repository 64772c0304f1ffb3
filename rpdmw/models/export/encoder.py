"""Reads BERT, DistilBERT and RoBERTa checkpoints into the one shape that they share."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rpdmw.errors import Error
from rpdmw.models.export.checkpoint import read_tensors
from rpdmw.models.huggingface import first_position

Floats = NDArray[np.float32]


class Affine(NamedTuple):
    """A linear layer, with a weight of shape (inputs, outputs), or a normalisation's gains."""

    weight: Floats
    bias: Floats


class Layer(NamedTuple):
    query: Affine
    key: Affine
    value: Affine
    mix: Affine
    attention_norm: Affine
    up: Affine
    down: Affine
    output_norm: Affine


@dataclass(frozen=True)
class Encoder:
    words: Floats
    positions: Floats
    norm: Affine
    layers: list[Layer]
    heads: int
    epsilon: float
    pooler: Affine
    pooler_activation: str
    classifier: Affine


class Naming(NamedTuple):
    """What a family calls the parts of an `Encoder`."""

    body: str
    stack: str
    layer: str
    pooler: str
    pooler_activation: str
    classifier: str


_BERT_LAYER = (
    "attention.self.query attention.self.key attention.self.value attention.output.dense "
    "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm"
)
_DISTILBERT_LAYER = (
    "attention.q_lin attention.k_lin attention.v_lin attention.out_lin "
    "sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm"
)
_ROBERTA = Naming(
    "roberta", "encoder", _BERT_LAYER, "classifier.dense", "Tanh", "classifier.out_proj"
)
FAMILIES = {
    "bert": Naming("bert", "encoder", _BERT_LAYER, "bert.pooler.dense", "Tanh", "classifier"),
    "distilbert": Naming(
        "distilbert", "transformer", _DISTILBERT_LAYER, "pre_classifier", "Relu", "classifier"
    ),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
}


def is_supported(config: Mapping[str, Any]) -> bool:
    """Whether the fused graph computes exactly this model."""
    activation = "activation" if config.get("model_type") == "distilbert" else "hidden_act"
    return (
        config.get("model_type") in FAMILIES
        and config.get(activation, "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
    )


def read_encoder(weight_files: list[Path], config: Mapping[str, Any]) -> Encoder:
    source = weight_files[0].parent
    try:
        tensors = {
            name.replace(".gamma", ".weight").replace(".beta", ".bias"): tensor
            for name, tensor in read_tensors(weight_files).items()
        }
        return _assemble(tensors, config)
    except KeyError as error:
        raise Error(f"{source} is not a whole sequence classifier: it lacks {error}.") from error


def _assemble(tensors: Mapping[str, NDArray[Any]], config: Mapping[str, Any]) -> Encoder:
    def floats(name: str) -> Floats:
        return tensors[name].astype(np.float32, copy=False)

    def affine(name: str) -> Affine:
        return Affine(floats(f"{name}.weight").T, floats(f"{name}.bias"))

    naming = FAMILIES[config["model_type"]]
    embeddings = f"{naming.body}.embeddings"
    positions = floats(f"{embeddings}.position_embeddings.weight")[first_position(config) :]
    if naming.body == "distilbert":
        depth, heads = config["n_layers"], config["n_heads"]
    else:
        depth, heads = config["num_hidden_layers"], config["num_attention_heads"]
        positions = positions + floats(f"{embeddings}.token_type_embeddings.weight")[0]
    stack = f"{naming.body}.{naming.stack}.layer"
    return Encoder(
        words=floats(f"{embeddings}.word_embeddings.weight"),
        positions=positions,
        norm=affine(f"{embeddings}.LayerNorm"),
        layers=[
            Layer(*(affine(f"{stack}.{index}.{part}") for part in naming.layer.split()))
            for index in range(depth)
        ],
        heads=heads,
        epsilon=config.get("layer_norm_eps", 1e-12),
        pooler=affine(naming.pooler),
        pooler_activation=naming.pooler_activation,
        classifier=affine(naming.classifier),
    )


def side_by_side(*layers: Affine) -> Affine:
    """One linear layer whose output is that of each of `layers` in turn."""
    weights, biases = zip(*layers, strict=True)
    return Affine(np.hstack(weights), np.hstack(biases))
