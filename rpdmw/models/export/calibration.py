"""Rounds a model with the help of some varied texts, and measures on them what that costs."""

from functools import partial
from pathlib import Path
from typing import Any

from rpdmw._fast import kernels
from rpdmw.models import rounding
from rpdmw.models.encoder import Dense, Encoder, Floats
from rpdmw.models.export.builder import WeightFile
from rpdmw.models.export.graphs import CpuGraph
from rpdmw.models.export.quantize import write_int8
from rpdmw.models.onnx_folder import INT8, WEIGHTS
from rpdmw.models.runners import pack
from rpdmw.models.session import cpu_session
from rpdmw.models.tokenizer import Ids, Windower
from rpdmw.models.transformer import Logits

# In a stream that no norm resets, a few tokens grow huge, and rounding can change which. That
# moves a text in 40 by many mean errors, too seldom for the measure to be sure of meeting one.
UNSTEADY_ERRORS = 6


def add_int8(
    draft: Path,
    weights: WeightFile,
    encoder: Encoder,
    graph: CpuGraph,
    logits: str,
    windower: Windower,
    multi_label: bool,
) -> dict[str, Any]:
    """Writes the int8 form, and returns its settings: none, unless this CPU can run it."""
    windows = rounding.varied_windows(windower)
    exact, samples = _probe(graph, logits, windows, draft / "probe.onnx")
    write_int8(draft / INT8, weights, encoder, samples)
    if not (usable := kernels.usable()):
        return {}
    from rpdmw.models.int8 import Int8Runner, read_encoder

    run = Int8Runner(read_encoder(draft / INT8, draft / WEIGHTS), exact.shape[1], usable[0])
    cost = rounding.measure(run, partial(run, fine=True), windows, exact, multi_label)
    if cost is None:
        return {}
    close_call = max(cost.close_call, 0 if encoder.norms_stream else UNSTEADY_ERRORS * cost.error)
    return {
        "int8_error": cost.error / kernels.NOISE[usable[0]],
        "int8_close_call": close_call / kernels.NOISE[usable[0]],
        "int8_is_safe": cost.is_safe,
    }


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
