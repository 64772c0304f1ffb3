"""The CUDA graph's arithmetic on a CPU, and (`pytest tests/models/test_cuda.py`) on any GPU."""

import math
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from rpdmw._fast.text import Texts
from rpdmw.models import cuda, load_model
from rpdmw.models.classifier import softmax
from rpdmw.models.gpu import CUDA

HAS_CUDA = CUDA in onnxruntime.get_available_providers()
needs_gpu = pytest.mark.skipif(not HAS_CUDA, reason="needs a GPU and the gpu extra")


class PackedAttention(OpRun):
    op_domain = "com.microsoft"

    def _run(self, hidden, weight, bias, token_offsets, bounds, num_heads, scale):
        """By way of the padded grid, so that `token_offsets` is checked too."""
        cells = token_offsets.ravel()[: len(hidden)]
        grid = np.zeros((token_offsets.size, len(bias)), np.float32)
        grid[cells] = hidden @ weight + bias
        query, key, value = grid.reshape(*token_offsets.shape, 3, num_heads, -1).transpose(
            2, 0, 3, 1, 4
        )
        scores = query @ key.swapaxes(2, 3) * scale
        is_real = np.arange(token_offsets.shape[1]) < np.diff(bounds)[:, None]
        scores = np.where(is_real[:, None, None], scores, -np.inf)
        shares = softmax(scores.reshape(-1, scores.shape[-1])).reshape(scores.shape)
        attended = (shares @ value).swapaxes(1, 2).reshape(len(grid), -1)
        return (attended[cells].astype(hidden.dtype),)


class MultiHeadAttention(OpRun):
    op_domain = "com.microsoft"

    def _run(self, query, key, value, _bias, _mask, bias, num_heads, scale):
        query, key, value = (
            own.reshape(*own.shape[:2], num_heads, -1).swapaxes(1, 2) for own in (query, key, value)
        )
        scores = query.astype(np.float32) @ key.swapaxes(2, 3) * scale + bias
        shares = softmax(scores.reshape(-1, scores.shape[-1])).reshape(scores.shape)
        attended = (shares @ value).swapaxes(1, 2)
        return (attended.reshape(*attended.shape[:2], -1).astype(query.dtype),)


class BiasGelu(OpRun):
    op_domain = "com.microsoft"

    def _run(self, hidden, bias):
        total = hidden.astype(np.float32) + bias
        return ((total * (1 + np.vectorize(math.erf)(total / 2**0.5)) / 2).astype(hidden.dtype),)


class ReferenceSession:
    """Stands in for a CUDA session. Like a captured graph, it replays on the first buffers."""

    def __init__(self, graph):
        operators = [PackedAttention, MultiHeadAttention, BiasGelu]
        self.evaluator = ReferenceEvaluator(onnx.load(graph), new_ops=operators)
        self.captured = {}

    def run(self, names, inputs, options):
        assert options.get_run_config_entry("gpu_graph_id") == "-1"
        return self.evaluator.run(names, inputs)

    def io_binding(self):
        values = {}
        bind = values.__setitem__
        return SimpleNamespace(values=values, bind_ortvalue_input=bind, bind_ortvalue_output=bind)

    def run_with_iobinding(self, binding, options):
        graph_id = options.get_run_config_entry("gpu_graph_id")
        values = self.captured.setdefault(graph_id, binding.values)
        inputs = {name: values[name].numpy() for name in self.evaluator.input_names}
        values["logits"].update_inplace(self.evaluator.run(None, inputs)[0])


@pytest.mark.parametrize("architecture", ["distilbert", "roberta", "deberta-v2", "modernbert"])
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-5), ("fp16", 2e-2)])
def test_arithmetic_on_reference_operators(
    architecture, precision, tolerance, exported, texts, monkeypatch
):
    monkeypatch.setattr(cuda, "LAUNCH_TOKENS", 300)
    monkeypatch.setattr(cuda, "LAUNCH_AREA", 200)
    model = load_model(exported(architecture), device="cpu", precision="fp32")
    windows, _ = model.windower.windows(Texts(texts), whole=False)
    session = ReferenceSession(exported(architecture) / f"cuda-{precision}.onnx")
    runner = cuda.CudaRunner(session, "cpu", 0, labels=3)
    for batch in (windows[:1], windows[1:2], windows, windows[::-1] * 6):
        assert runner(batch) == pytest.approx(model.run(batch), abs=tolerance)
    assert len(session.captured) == 2


def test_graph_fits_the_schemas_of_onnx_runtime(exported):
    """With no CUDA, a graph that passes every other check fails only for want of its kernel."""
    with pytest.raises(Exception, match=r"NOT_IMPLEMENTED.*PackedAttention"):
        onnxruntime.InferenceSession(
            exported("bert") / "cuda-fp16.onnx", providers=["CPUExecutionProvider"]
        )


@given(st.lists(st.integers(1, 512), min_size=1, max_size=4))
def test_fillers_make_exactly_the_captured_shape(lengths):
    windows = [np.ones(length, np.int32) for length in lengths]
    shape = cuda.bucket(windows)
    assert shape or sum(lengths) > 2040
    if shape:
        inputs = cuda.filled_feed(windows, *shape)
        assert (len(inputs["ids"]), len(inputs["firsts"])) == shape
        sizes = np.diff(inputs["bounds"])
        assert sizes[: len(lengths)].tolist() == lengths
        assert 1 <= sizes.min() <= sizes.max() <= inputs["token_offsets"].shape[1]


@needs_gpu
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 5e-3), ("fp16", 2e-2)])
@pytest.mark.parametrize("architecture", ["roberta", "deberta-v2", "modernbert", "sentiment"])
def test_gpu_matches_the_cpu(architecture, precision, tolerance, exported, texts):
    source = architecture if architecture == "sentiment" else exported(architecture)
    expected = load_model(source, device="cpu", precision="fp32").probabilities(texts)
    model = load_model(source, device="cuda", precision=precision)
    assert model.device == "cuda"
    for _ in range(4):  # to warm up, to capture and to replay
        alone = np.concatenate([model.probabilities([text]) for text in texts])
        assert alone == pytest.approx(expected, abs=tolerance)
        assert model.probabilities(texts * 400)[-len(texts) :] == pytest.approx(
            expected, abs=tolerance
        )
