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
from rpdmw.models.export.int8_graph import Int8Graph
from rpdmw.models.huggingface import config_labels, max_tokens
from rpdmw.models.onnx_folder import TOKENIZER, graph_file
from rpdmw.models.runners import pack
from rpdmw.models.session import cpu_session
from rpdmw.models.tokenizer import Windower

STEPS = 4
# The SHA-256 of weights whose int8 graph passed `python -m benchmarks.model_speed gate`.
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

    weights = WeightFile(draft / "weights.bin")
    exact = CpuGraph(Builder(weights), encoder)
    exact.builder.save(graph_file(draft, "cpu", "fp32"), {"logits": exact.logits()})
    step_done()

    fast = Int8Graph(Builder(weights), encoder, _sample_inputs(exact, windower, draft))
    fast.builder.save(graph_file(draft, "cpu", "int8"), {"logits": fast.logits()})
    step_done()

    for precision in ("fp16", "fp32"):
        cuda = CudaGraph(Builder(weights), encoder, half=precision == "fp16")
        cuda.builder.save(graph_file(draft, "cuda", precision), {"logits": cuda.logits()})
    step_done()

    with weight_files[0].open("rb") as file:
        fingerprint = hashlib.file_digest(file, "sha256").hexdigest()
    return {"max_tokens": limit, "int8_is_safe": fingerprint in INT8_IS_SAFE}


def _sample_inputs(graph: CpuGraph, windower: Windower, draft: Path) -> list[Floats]:
    """What each linear layer receives on a page of varied text."""
    lines = Path(__file__).with_name("data").joinpath("calibration.txt").read_text("utf-8")
    windows, _ = windower.windows(Texts(lines.splitlines()), whole=True)
    probe = draft / "probe.onnx"
    graph.builder.save(probe, {f"input{i}": name for i, name in enumerate(graph.linear_inputs)})
    samples = cpu_session(probe, threads=1, prepack=False).run(None, pack(windows))
    probe.unlink()
    return [sample[0] for sample in samples]
