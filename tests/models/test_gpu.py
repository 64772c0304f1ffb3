"""Starting and sharing CUDA, against a stand-in for ONNX Runtime's GPU build."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
from onnxruntime import OrtValue

from rpdmw import Error
from rpdmw.models import cuda, gpu, load_model, session

GRAPH = Path(__file__).with_name("data") / "format-1" / "cuda-fp32.onnx"
TEXT = np.ones(9, np.int32)


@pytest.fixture
def driver(monkeypatch):
    """Notes each session's options, and each call with its thread. Logits are zeros."""
    state = SimpleNamespace(options=[], calls=[], has_libraries=True, spoils_captures=False)

    class Session:
        def __init__(self, graph, options=None, providers=None, **_):
            state.options.append(providers[0][1])
            self.note("open")

        def note(self, call, feed=None):
            state.calls.append(SimpleNamespace(call=call, feed=feed, thread=threading.get_ident()))

        def get_providers(self):
            return [gpu.CUDA] * state.has_libraries + ["CPUExecutionProvider"]

        def disable_fallback(self):
            pass

        def run(self, names, feed, options=None):
            self.note("run", feed)
            return [np.zeros((len(feed["firsts"]), 2), np.float32)]

        def io_binding(self):
            self.note("capture")
            return SimpleNamespace(bind_ortvalue_input=slice, bind_ortvalue_output=slice)

        def run_with_iobinding(self, binding, options):
            self.note("replay")
            if state.spoils_captures:
                raise RuntimeError("CUDA failure 901")

    on_cpu = SimpleNamespace(
        ortvalue_from_numpy=lambda array, *_: OrtValue.ortvalue_from_numpy(array),
        ortvalue_from_shape_and_type=lambda shape, dtype, *_: OrtValue.ortvalue_from_numpy(
            np.zeros(shape, dtype)
        ),
    )
    monkeypatch.setattr(cuda, "OrtValue", on_cpu)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [gpu.CUDA])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(session, "InferenceSession", Session)
    return state


def test_a_cpu_build_over_the_gpu_build_is_named(monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    monkeypatch.setattr(gpu, "_gpu_build", lambda: None)
    with pytest.raises(Error, match='"gpu" extra'):
        gpu.wants_cuda("cuda")
    monkeypatch.setattr(gpu, "_gpu_build", lambda: "1.26.0")
    with pytest.raises(Error, match=r"--no-deps onnxruntime-gpu==1\.26\.0"):
        gpu.wants_cuda("cuda")
    with pytest.warns(UserWarning, match="Using the CPU.*installed over"):
        assert not gpu.wants_cuda("auto")


def test_missing_libraries_are_named(driver, monkeypatch, capsys):
    driver.has_libraries = False
    monkeypatch.setattr(onnxruntime, "cuda_version", "13.0")
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("Failed to load libcublas"))
    with pytest.raises(Error, match=r"Failed to load libcublas.*CUDA 13 and driver 580"):
        session.cuda_session(GRAPH, "cuda")
    with pytest.warns(UserWarning, match="Using the CPU.*libcublas"):
        assert session.cuda_session(GRAPH, "auto") is None
    assert not capsys.readouterr().out


@pytest.mark.parametrize(("version", "strict"), [("1.22.0", 1), ("1.26.1", 1), ("1.27.0", None)])
def test_arithmetic_is_what_its_name_says(driver, monkeypatch, version, strict):
    monkeypatch.setattr(onnxruntime, "__version__", version)
    session.cuda_session(GRAPH, "cuda:1")
    options = driver.options[-1]
    assert (options["device_id"], options["use_tf32"]) == (1, 0)
    assert options.get("enable_skip_layer_norm_strict_mode") == strict


def test_models_on_many_threads_share_one_and_capture_nothing_while_they_serve(driver):
    runners = [cuda.open_runner(GRAPH, "cuda", 2, "fp32") for _ in range(2)]
    other = session.open_session(GRAPH, "cuda")
    loading = len(driver.calls)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda n: runners[n % 2]([TEXT] * n), range(1, 60)))
    other.run(None, {"firsts": [0]})
    assert [len(answer) for answer in answers] == list(range(1, 60))
    assert len({call.thread for call in driver.calls}) == 1
    assert {call.call for call in driver.calls[loading:]} == {"replay", "run"}


def test_a_spoilt_capture_leaves_a_model_that_works(driver):
    driver.spoils_captures = True
    assert cuda.open_runner(GRAPH, "cuda", 2, "fp32")([TEXT]).shape == (1, 2)
    assert driver.options[-1]["enable_cuda_graph"] == 0


def test_attention_scores_of_a_launch_are_capped(driver):
    cuda.open_runner(GRAPH, "cuda", 2, "fp32")([np.ones(n, np.int32) for n in [20, 512, 2000] * 40])
    grids = [call.feed["token_offsets"].shape for call in driver.calls if call.feed]
    assert sum(texts for texts, _ in grids) == 120
    assert max(texts * longest**2 for texts, longest in grids) <= 1 << 22


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_is_told_why_it_has_no_gpu(driver):
    runner = cuda.open_runner(GRAPH, "cuda", 2, "fp32")

    def work():
        with pytest.raises(Error, match="--preload"):
            runner([TEXT])

    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(30)
    assert child.exitcode == 0


@pytest.mark.parametrize(("error", "expected"), [(0.01, "fp16"), (30, "fp32"), (np.nan, "fp32")])
def test_fp16_is_the_default_only_where_it_agrees_with_fp32(monkeypatch, texts, error, expected):
    on_cpu = load_model(GRAPH.parent, device="cpu", precision="fp32")

    def open_runner(graph, device, labels, precision, replays):
        shift = np.float32([error if precision == "fp16" else 0, *[0] * (labels - 1)])
        return lambda windows: on_cpu.run(windows) + shift

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [gpu.CUDA])
    monkeypatch.setattr(cuda, "open_runner", open_runner)
    model = load_model(GRAPH.parent)
    assert (model.device, model.precision) == ("cuda", expected)
    assert (0.02 < model.close_call <= 0.101) == (expected == "fp16")
    assert model.probabilities(texts) == pytest.approx(on_cpu.probabilities(texts), abs=0.01)
    if np.isnan(error):
        with pytest.raises(Error, match="overflows"):
            load_model(GRAPH.parent, precision="fp16")
