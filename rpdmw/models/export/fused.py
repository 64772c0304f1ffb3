"""Exports a BERT-family model straight from its weights, with no torch."""

import hashlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from rpdmw._fast.text import Texts
from rpdmw.errors import Error
from rpdmw.models.export import checkpoint
from rpdmw.models.export.builder import Builder, WeightFile
from rpdmw.models.export.cpu_graph import CpuGraph
from rpdmw.models.export.cuda_graph import CudaGraph
from rpdmw.models.export.encoder import Floats, read_encoder
from rpdmw.models.export.quantize import fits_kernels, write_int8
from rpdmw.models.huggingface import config_labels, max_tokens
from rpdmw.models.onnx_folder import INT8, TOKENIZER, WEIGHTS, graph_file
from rpdmw.models.runners import pack
from rpdmw.models.session import cpu_session
from rpdmw.models.tokenizer import Windower, sample_texts

STEPS = 4
# The SHA-256 of weights whose int8 form passed `python -m benchmarks.model_speed gate`.
INT8_IS_SAFE = {"7c3919835e442510166d267fe7cbe847e0c51cd26d9ba07b89a57b952b49b8aa"}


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
    encoder = read_encoder(weight_files, config)
    if max(tokenizer.get_vocab().values()) >= len(encoder.words):
        raise Error(f"The tokenizer in {source} has more tokens than the model has embeddings.")
    if (outputs := len(encoder.classifier.bias)) != len(config_labels(config)):
        raise Error(f"The model in {source} has {outputs} outputs, but not as many labels.")
    step_done()

    weights = WeightFile(draft / WEIGHTS)
    exact = CpuGraph(Builder(weights), encoder)
    exact.builder.save(graph_file(draft, "cpu", "fp32"), {"logits": exact.logits()})
    step_done()

    if fits_kernels(encoder):
        write_int8(draft / INT8, weights, encoder, _sample_inputs(exact, windower, draft))
    step_done()

    for precision in ("fp16", "fp32"):
        cuda = CudaGraph(Builder(weights), encoder, half=precision == "fp16")
        cuda.builder.save(graph_file(draft, "cuda", precision), {"logits": cuda.logits()})
    step_done()

    with weight_files[0].open("rb") as file:
        fingerprint = hashlib.file_digest(file, "sha256").hexdigest()
    return {"max_tokens": limit, "int8_is_safe": fingerprint in INT8_IS_SAFE}


def _sample_inputs(graph: CpuGraph, windower: Windower, draft: Path) -> list[Floats]:
    """What the linear layers receive on a page of varied text."""
    windows, _ = windower.windows(Texts(sample_texts()), whole=True)
    probe = draft / "probe.onnx"
    graph.builder.save(probe, {f"input{i}": name for i, name in enumerate(graph.sampled)})
    samples = cpu_session(probe, threads=1, prepack=False).run(None, pack(windows))
    probe.unlink()
    return [sample.reshape(-1, sample.shape[-1]) for sample in samples]
