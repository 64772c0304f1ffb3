"""Exports a supported architecture straight from its weights, with no torch."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from rpdmw._fast import kernels
from rpdmw.errors import Error
from rpdmw.models import rounding
from rpdmw.models.encoder import Dense, Floats, forward
from rpdmw.models.export.architectures import read_encoder
from rpdmw.models.export.builder import Builder, WeightFile
from rpdmw.models.export.checkpoint import read_settings
from rpdmw.models.export.graphs import CpuGraph, CudaGraph
from rpdmw.models.export.quantize import fits_kernels, write_int8
from rpdmw.models.export.tokenizer_files import read_tokenizer
from rpdmw.models.huggingface import config_labels, has_independent_labels, max_tokens
from rpdmw.models.onnx_folder import INT8, TOKENIZER, WEIGHTS, graph_file
from rpdmw.models.runners import pack
from rpdmw.models.session import cpu_session
from rpdmw.models.tokenizer import Ids, Windower
from rpdmw.models.transformer import Logits

# In a stream that no norm resets, a few tokens grow huge, and rounding can change which. That
# moves a text in 40 by many mean errors, too seldom for the measure to be sure of meeting one.
UNSTEADY_ERRORS = 6


def export(source: Path, config: Mapping[str, Any], draft: Path) -> dict[str, Any]:
    """Fills `draft`, and returns the settings for its manifest."""
    settings = read_settings(source / "tokenizer_config.json")
    tokenizer = read_tokenizer(source, config, settings)
    limit = max_tokens(config, settings.get("model_max_length"))
    windower = Windower(tokenizer, limit)
    (draft / TOKENIZER).write_text(tokenizer.to_str(), encoding="utf-8")
    encoder = read_encoder(source, config, limit)
    if max(tokenizer.get_vocab().values()) >= len(encoder.words):
        raise Error(f"The tokenizer in {source} has more tokens than the model has embeddings.")
    if (outputs := len(encoder.classifier.bias)) != len(config_labels(config)):
        raise Error(f"The model in {source} has {outputs} outputs, but not as many labels.")

    weights = WeightFile(draft / WEIGHTS)
    graph = CpuGraph(Builder(weights))
    logits = forward(graph, encoder)
    graph.builder.save(graph_file(draft, "cpu", "fp32"), {"logits": logits})
    for precision in ("fp16", "fp32"):
        cuda = CudaGraph(Builder(weights), half=precision == "fp16")
        widened = cuda.widened(forward(cuda, encoder))
        cuda.builder.save(graph_file(draft, "cuda", precision), {"logits": widened})
    if not fits_kernels(encoder):
        return {"max_tokens": limit}

    windows = rounding.varied_windows(windower)
    exact, samples = _probe(graph, logits, windows, draft / "probe.onnx")
    write_int8(draft / INT8, weights, encoder, samples)
    cost = _int8_cost(draft, windows, exact, has_independent_labels(config), encoder.norms_stream)
    return {"max_tokens": limit, **cost}


def _probe(
    graph: CpuGraph, logits: str, windows: list[Ids], path: Path
) -> tuple[Logits, dict[Dense, Floats]]:
    """The logits in fp32, and what each linear layer received."""
    outputs = {f"{name}-out": name for name in (logits, *graph.received.values())}
    graph.builder.save(path, outputs)
    values = cpu_session(path, prepack=False).run(None, pack(windows))
    path.unlink()
    found = dict(zip(outputs.values(), values, strict=True))
    return found[logits], {dense: found[name] for dense, name in graph.received.items()}


def _int8_cost(
    draft: Path, windows: list[Ids], exact: Logits, multi_label: bool, is_steady: bool
) -> dict[str, Any]:
    """What rounding does to the answers; nothing, unless this CPU can run the kernels."""
    if not (usable := kernels.usable()):
        return {}
    from rpdmw.models.int8 import Int8Runner, read_index

    run = Int8Runner(read_index(draft / INT8, draft / WEIGHTS), exact.shape[1], usable[0])
    if not (cost := rounding.measure(run, partial(run, fine=True), windows, exact, multi_label)):
        return {}
    close_call = max(cost.close_call, 0 if is_steady else UNSTEADY_ERRORS * cost.error)
    return {
        "int8_error": cost.error / kernels.NOISE[usable[0]],
        "int8_close_call": close_call / kernels.NOISE[usable[0]],
        "int8_is_safe": cost.is_safe,
    }
