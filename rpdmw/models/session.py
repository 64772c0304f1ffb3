"""ONNX Runtime sessions, and the device that they run on."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

import onnxruntime

from rpdmw._fast.threads import usable_cores
from rpdmw.errors import Error

CUDA = "CUDAExecutionProvider"
_CUDA_ADVICE = (
    'It needs an NVIDIA GPU and the "gpu" extra (see docs/models.md). Use device="cpu" without.'
)


def wants_cuda(device: str) -> bool:
    """Whether to try CUDA. A request for it that this ONNX Runtime cannot meet is an error."""
    available = CUDA in onnxruntime.get_available_providers()
    if device.startswith("cuda") and not available:
        raise Error(f"CUDA was asked for, but this ONNX Runtime has none. {_CUDA_ADVICE}")
    return available and device != "cpu"


def open_session(graph: Path, device: str = "cpu") -> onnxruntime.InferenceSession:
    """A session for a graph that suits either device. Only "auto" may settle for the CPU."""
    return cuda_session(graph, device) or cpu_session(graph)


def cpu_session(
    graph: Path, *, threads: int | None = None, prepack: bool = True
) -> onnxruntime.InferenceSession:
    """Without `prepack` the weights stay on disk until used, and products run slower."""
    options = _options(threads or usable_cores())
    options.add_session_config_entry("session.disable_prepacking", str(int(not prepack)))
    try:
        # On a CPU, the fused SkipLayerNormalization is several times slower than its two parts.
        return onnxruntime.InferenceSession(
            graph, options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
        )
    except Exception as error:  # ONNX Runtime's exceptions share no other base
        raise Error(f"Cannot load the graph {graph}: {error}") from error


def cuda_session(
    graph: Path, device: str, *, capture: bool = False
) -> onnxruntime.InferenceSession | None:
    """A session on the GPU, or None if `device` allows the CPU and no GPU works."""
    if not wants_cuda(device):
        return None
    with redirect_stdout(sys.stderr):  # it prints its complaints, and stdout may carry JSON
        onnxruntime.preload_dlls()
    provider = {"device_id": cuda_index(device), "enable_cuda_graph": int(capture)}
    try:
        session = onnxruntime.InferenceSession(
            graph, _options(1), [(CUDA, provider)], enable_fallback=False
        )
        if CUDA not in session.get_providers():
            raise RuntimeError("its libraries did not load")
    except Exception as error:
        if device == "auto":
            return None
        raise Error(f"CUDA did not start for {graph}: {error}. {_CUDA_ADVICE}") from error
    return session


def cuda_index(device: str) -> int:
    return int(device.partition(":")[2] or 0)


def _options(threads: int) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Every batch has its own shape, so a plan for each would only grow.
    options.enable_mem_pattern = False
    # Threads that spin while they wait double the time when another process holds a core.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options
