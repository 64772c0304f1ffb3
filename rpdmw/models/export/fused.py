"""Exports a supported architecture straight from its weights, with no torch."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from rpdmw.errors import Error
from rpdmw.models.encoder import forward
from rpdmw.models.export import checkpoint
from rpdmw.models.export.architectures import read_encoder
from rpdmw.models.export.builder import Builder, WeightFile
from rpdmw.models.export.calibration import add_int8
from rpdmw.models.export.graphs import CpuGraph, CudaGraph
from rpdmw.models.export.quantize import fits_kernels
from rpdmw.models.huggingface import config_labels, has_independent_labels, max_tokens
from rpdmw.models.onnx_folder import TOKENIZER, WEIGHTS, graph_file
from rpdmw.models.tokenizer import Windower

STEPS = 3


def export(
    source: Path,
    weight_files: list[Path],
    config: Mapping[str, Any],
    draft: Path,
    step_done: Callable[[], object],
) -> dict[str, Any]:
    settings = checkpoint.read_settings(source / "tokenizer_config.json")
    tokenizer = checkpoint.read_tokenizer(source, config["model_type"], settings)
    limit = max_tokens(config, settings.get("model_max_length"))
    windower = Windower(tokenizer, limit)
    (draft / TOKENIZER).write_text(tokenizer.to_str(), encoding="utf-8")
    encoder = read_encoder(weight_files, config, limit)
    if max(tokenizer.get_vocab().values()) >= len(encoder.words):
        raise Error(f"The tokenizer in {source} has more tokens than the model has embeddings.")
    if (outputs := len(encoder.classifier.bias)) != len(config_labels(config)):
        raise Error(f"The model in {source} has {outputs} outputs, but not as many labels.")
    step_done()

    weights = WeightFile(draft / WEIGHTS)
    exact = CpuGraph(Builder(weights))
    logits = forward(exact, encoder)
    exact.builder.save(graph_file(draft, "cpu", "fp32"), {"logits": logits})
    for precision in ("fp16", "fp32"):
        cuda = CudaGraph(Builder(weights), half=precision == "fp16")
        widened = cuda.widened(forward(cuda, encoder))
        cuda.builder.save(graph_file(draft, "cuda", precision), {"logits": widened})
    step_done()

    found = {"max_tokens": limit}
    if fits_kernels(encoder):
        multi_label = has_independent_labels(config)
        found |= add_int8(draft, weights, encoder, exact, logits, windower, multi_label)
    step_done()
    return found
