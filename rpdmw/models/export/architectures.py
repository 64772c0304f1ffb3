"""Reads the checkpoint of each supported architecture as an `Encoder`."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from rpdmw._fast.kernels import SPARE_OFFSETS
from rpdmw.errors import Error
from rpdmw.models.encoder import (
    Attention,
    Convolution,
    Dense,
    Encoder,
    Floats,
    Layer,
    Norm,
    side_by_side,
)
from rpdmw.models.export.checkpoint import read_tensors
from rpdmw.models.huggingface import first_position

Config = Mapping[str, Any]

# Each of these must be absent, or have this value.
ASSUMED = {
    "activation": "gelu",
    "hidden_act": "gelu",
    "hidden_activation": "gelu",
    "pooler_hidden_act": "gelu",
    "classifier_activation": "gelu",
    "position_embedding_type": "absolute",
    "is_decoder": False,
    "conv_groups": 1,
    "rope_scaling": None,
}
BERT_LAYER = (
    "attention.self.query attention.self.key attention.self.value attention.output.dense "
    "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm"
)
DISTILBERT_LAYER = (
    "attention.q_lin attention.k_lin attention.v_lin attention.out_lin "
    "sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm"
)
DEBERTA_LAYER = BERT_LAYER.replace(" ", "_proj ", 3)


class Checkpoint:
    """A model's settings and tensors. `limit` is the most tokens that it will be given."""

    def __init__(self, folder: Path, config: Config, limit: int) -> None:
        self.config, self.limit = config, limit
        self.tensors = {
            name.replace(".gamma", ".weight").replace(".beta", ".bias"): tensor
            for name, tensor in read_tensors(folder).items()
        }

    def weight(self, name: str) -> Floats:
        return self.tensors[f"{name}.weight"].astype(np.float32, copy=False)

    def bias(self, name: str, present: bool) -> Floats:
        if not present:
            return np.zeros(len(self.tensors[f"{name}.weight"]), np.float32)
        return self.tensors[f"{name}.bias"].astype(np.float32, copy=False)

    def dense(self, name: str, biased: bool = True) -> Dense:
        return Dense(self.weight(name).T, self.bias(name, biased))

    def norm(self, name: str, epsilon: float, biased: bool = True) -> Norm:
        return Norm(self.weight(name), self.bias(name, biased), epsilon)


def is_supported(config: Config) -> bool:
    """Whether an `Encoder` computes exactly this model."""
    ropes = (config.get("rope_parameters") or {}).values()
    return (
        config.get("model_type") in READERS
        and all(config.get(name, value) == value for name, value in ASSUMED.items())
        and config.get("conv_kernel_size", 0) in (0, 3)
        and config.get("conv_act", "tanh") in ("tanh", "gelu")
        and config.get("embedding_size") in (None, config.get("hidden_size"))
        and all(
            isinstance(own, dict) and own.get("rope_type", "default") == "default" for own in ropes
        )
    )


def read_encoder(source: Path, config: Config, limit: int) -> Encoder:
    try:
        return READERS[config["model_type"]](Checkpoint(source, config, limit))
    except KeyError as error:
        raise Error(f"{source} is not a whole sequence classifier: it lacks {error}.") from error


def _bert(stored: Checkpoint) -> Encoder:
    body = _body(stored, "bert", BERT_LAYER)
    return Encoder(*body, stored.dense("bert.pooler.dense"), "tanh", stored.dense("classifier"))


def _roberta(stored: Checkpoint) -> Encoder:
    head = stored.dense("classifier.dense"), "tanh", stored.dense("classifier.out_proj")
    return Encoder(*_body(stored, "roberta", BERT_LAYER), *head)


def _distilbert(stored: Checkpoint) -> Encoder:
    body = _body(stored, "distilbert", DISTILBERT_LAYER, stack="transformer")
    return Encoder(*body, stored.dense("pre_classifier"), "relu", stored.dense("classifier"))


def _body(
    stored: Checkpoint, name: str, parts: str, stack: str = "encoder", epsilon: float = 1e-12
) -> tuple[Floats, Floats | None, Norm, list[Layer]]:
    """The embeddings and layers of BERT and its kin."""
    config, epsilon = stored.config, stored.config.get("layer_norm_eps", epsilon)
    words = stored.weight(f"{name}.embeddings.word_embeddings")
    positions = np.zeros((stored.limit, words.shape[1]), np.float32)
    if config.get("position_biased_input", True):
        table = stored.weight(f"{name}.embeddings.position_embeddings")
        positions = table[first_position(config) :]
    if config.get("type_vocab_size", name in ("bert", "roberta")) and name != "distilbert":
        positions = positions + stored.weight(f"{name}.embeddings.token_type_embeddings")[0]
    heads = config.get("n_heads") or config["num_attention_heads"]
    layers = []
    for index in range(config.get("n_layers") or config["num_hidden_layers"]):
        query, key, value, mix, first_norm, up, down, second_norm = (
            f"{name}.{stack}.layer.{index}.{part}" for part in parts.split()
        )
        layer = Layer(
            query=stored.dense(query),
            key_value=side_by_side(stored.dense(key), stored.dense(value)),
            attention=Attention(heads, (len(stored.weight(query)) // heads) ** -0.5),
            mix=stored.dense(mix),
            attention_norm=stored.norm(first_norm, epsilon),
            up=stored.dense(up),
            down=stored.dense(down),
            output_norm=stored.norm(second_norm, epsilon),
        )
        layers.append(layer)
    norm = stored.norm(f"{name}.embeddings.LayerNorm", epsilon)
    return words, positions if positions.any() else None, norm, layers


def _deberta(stored: Checkpoint) -> Encoder:
    """Its keys and queries for each relative position depend on no text, so they are tabled."""
    config = stored.config
    words, positions, norm, layers = _body(stored, "deberta", DEBERTA_LAYER, epsilon=1e-7)
    terms = [term for term in ("c2p", "p2c") if term in str(config.get("pos_att_type")).lower()]
    for layer in layers:
        layer.attention.scale /= (1 + len(terms)) ** 0.5
    if terms and config.get("relative_attention"):
        table = stored.weight("deberta.encoder.rel_embeddings")
        if "layer_norm" in config.get("norm_rel_ebd", "").lower():
            own = stored.norm("deberta.encoder.LayerNorm", norm.epsilon)
            deviation = np.sqrt(table.var(axis=1, keepdims=True) + own.epsilon)
            table = (table - table.mean(axis=1, keepdims=True)) / deviation * own.gain + own.bias
        offsets = np.arange(-stored.limit - SPARE_OFFSETS, stored.limit + SPARE_OFFSETS)

        def tabled(index: int, term: str, kind: str, offsets: Any) -> Floats:
            shape = (layers[index].attention.heads, -1, len(offsets))
            if term not in terms:
                return np.zeros((len(layers[index].query.bias), len(offsets)), "f4").reshape(shape)
            kind = kind if config.get("share_att_key") else f"pos_{kind}"
            dense = stored.dense(f"deberta.encoder.layer.{index}.attention.self.{kind}_proj")
            rows = np.clip(_buckets(offsets, config) + len(table) // 2, 0, len(table) - 1)
            return (table @ dense.weight + dense.bias)[rows].T.reshape(shape)

        for index, layer in enumerate(layers):
            layer.attention.offset_keys = tabled(index, "c2p", "key", -offsets)
            layer.attention.offset_queries = tabled(index, "p2c", "query", offsets)
    head = stored.dense("pooler.dense"), "gelu", stored.dense("classifier")
    encoder = Encoder(words, positions, norm, layers, *head)
    if config.get("conv_kernel_size"):
        name = "deberta.encoder.conv"
        weight = stored.weight(f"{name}.conv").T  # by neighbour, input and output
        dense = Dense(weight.reshape(-1, weight.shape[2]), stored.bias(f"{name}.conv", True))
        after = stored.norm(f"{name}.LayerNorm", norm.epsilon)
        encoder.convolution = Convolution(dense, config.get("conv_act", "tanh"), after)
    return encoder


def _buckets(offsets: Any, config: Config) -> Any:
    """Near offsets have a bucket each, and far ones share theirs on a logarithmic scale."""
    near = config.get("position_buckets", -1) // 2
    if near <= 0:
        return offsets
    farthest = max(config.get("max_relative_positions", 0), 0) or config["max_position_embeddings"]
    sizes = np.maximum(np.abs(offsets), near).astype(np.float32)
    far = np.ceil(np.log(sizes / near) / np.log(np.float32((farthest - 1) / near)) * (near - 1))
    return np.where(sizes > near, (far + near) * np.sign(offsets), offsets).astype(int)


def _modernbert(stored: Checkpoint) -> Encoder:
    config, depth = stored.config, stored.config["num_hidden_layers"]
    heads = config["num_attention_heads"]
    size = config["hidden_size"] // heads
    period = config.get("global_attn_every_n_layers", 3)
    kinds = config.get("layer_types") or [
        "sliding_attention" if index % period else "full_attention" for index in range(depth)
    ]

    def norm(name: str) -> Norm:
        return stored.norm(name, config.get("norm_eps", 1e-5), config.get("norm_bias", False))

    def split(name: str, switch: str, share: int) -> list[Dense]:
        whole = stored.dense(name, config.get(switch, False))
        cut = len(whole.bias) // share
        return [Dense(whole.weight[:, own], whole.bias[own]) for own in np.s_[:cut, cut:]]

    @cache
    def attention(kind: str) -> Attention:
        local = kind == "sliding_attention"
        base = config.get(*(("local_rope_theta", 1e4) if local else ("global_rope_theta", 16e4)))
        base = (config.get("rope_parameters") or {}).get(kind, {}).get("rope_theta", base)
        speeds = 1 / np.float32(base) ** (np.arange(0, size, 2, dtype=np.float32) / size)
        angles = np.arange(stored.limit, dtype=np.float32)[:, None] * speeds
        reach = config.get("local_attention", 128) // 2 if local else None
        return Attention(heads, size**-0.5, reach, np.hstack([np.cos(angles), np.sin(angles)]))

    layers = []
    for index in range(depth):
        name = f"model.layers.{index}"
        # The norm that comes before the next layer ends this one.
        following = f"model.layers.{index + 1}.attn_norm"
        up, gate = split(f"{name}.mlp.Wi", "mlp_bias", 2)
        query, key_value = split(f"{name}.attn.Wqkv", "attention_bias", 3)
        layer = Layer(
            query=query,
            key_value=key_value,
            attention=attention(kinds[index]),
            mix=stored.dense(f"{name}.attn.Wo", config.get("attention_bias", False)),
            attention_norm=norm(f"{name}.mlp_norm"),
            up=up,
            gate=gate,
            down=stored.dense(f"{name}.mlp.Wo", config.get("mlp_bias", False)),
            output_norm=norm(following if index + 1 < depth else "model.final_norm"),
        )
        layers.append(layer)
    return Encoder(
        words=stored.weight("model.embeddings.tok_embeddings"),
        positions=None,
        norm=norm("model.embeddings.norm"),
        layers=layers,
        pooler=stored.dense("head.dense", config.get("classifier_bias", False)),
        pooler_activation="gelu",
        pooler_norm=norm("head.norm"),
        classifier=stored.dense("classifier"),
        pools_mean=config.get("classifier_pooling") == "mean",
        norms_stream=False,
    )


READERS: dict[str, Callable[[Checkpoint], Encoder]] = {
    "bert": _bert,
    "deberta-v2": _deberta,
    "distilbert": _distilbert,
    "modernbert": _modernbert,
    "roberta": _roberta,
    "xlm-roberta": _roberta,
}
