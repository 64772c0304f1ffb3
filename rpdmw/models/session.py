"""ONNX Runtime sessions, on the CPU or a GPU."""

import ctypes
import os
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import onnxruntime
from onnxruntime import InferenceSession

from rpdmw._fast.threads import usable_cores
from rpdmw.errors import Error
from rpdmw.models import gpu
from rpdmw.models.gpu import CUDA, wants_cuda

_OPEN: weakref.WeakSet[InferenceSession] = weakref.WeakSet()


def _never_close_inherited() -> None:
    """Closing a session waits for its threads, which a forked child does not have."""
    for session in _OPEN:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))
    _OPEN.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_never_close_inherited)


class CpuSession:
    """A forked child opens it again to have threads, unless the graph's file has changed."""

    def __init__(self, graph: Path, start: Callable[[], InferenceSession], threads: int) -> None:
        self._graph, self._start, self._threads = graph, start, threads
        self._stamp = _stamp(graph)
        self._session, self._owner = start(), os.getpid()

    def run(self, outputs: list[str] | None, feed: dict[str, Any]) -> list[Any]:
        if self._threads > 1 and self._owner != os.getpid():
            self._owner = os.getpid()
            with suppress(OSError):
                if _stamp(self._graph) == self._stamp:
                    self._session = self._start()
        return self._session.run(outputs, feed)


class GpuSession:
    """Runs a session from `cuda_session` on the GPU's thread."""

    def __init__(self, session: InferenceSession) -> None:
        self._session = session

    def run(self, outputs: list[str] | None, feed: dict[str, Any]) -> list[Any]:
        return gpu.submit(self._session.run, outputs, feed).result()


Session = CpuSession | GpuSession


def open_session(graph: Path, device: str = "cpu") -> Session:
    """A session for a graph that suits either device. Only "auto" may settle for the CPU."""
    session = cuda_session(graph, device)
    return GpuSession(session) if session else cpu_session(graph)


def cpu_session(graph: Path, *, threads: int | None = None, prepack: bool = True) -> CpuSession:
    """Without `prepack` the weights stay on disk until used, and products run slower."""
    count = threads or usable_cores()

    def start() -> InferenceSession:
        # On a CPU, the fused SkipLayerNormalization is several times slower than its two parts.
        unwanted = ["SkipLayerNormFusion"]
        return _start(graph, "CPUExecutionProvider", count, prepack, disabled_optimizers=unwanted)

    try:
        return CpuSession(graph, start, count)
    except Exception as error:  # ONNX Runtime's exceptions share no other base
        raise Error(f"Cannot load the graph {graph}: {error}") from error


def cuda_session(graph: Path, device: str, *, capture: bool = False) -> InferenceSession | None:
    """A session for `gpu.submit`, or None if `device` allows the CPU and no GPU works."""
    if not wants_cuda(device):
        return None
    provider = {
        "device_id": gpu.cuda_index(device),
        "enable_cuda_graph": int(capture),
        "use_tf32": 0,  # or fp32 products would keep only fp16's digits
    }
    if tuple(map(int, onnxruntime.__version__.split(".")[:2])) < (1, 27):
        provider["enable_skip_layer_norm_strict_mode"] = 1  # or it overflows in fp16, to zeros

    def start() -> InferenceSession:
        gpu.check_libraries(device)
        session = _start(graph, (CUDA, provider), 1, True, enable_fallback=False)
        session.disable_fallback()  # older releases ignore the argument, and move to the CPU
        if CUDA not in session.get_providers():
            raise Error(f"it did not take the graph {graph}")
        return session

    try:
        return gpu.submit(start).result()
    except Exception as error:
        gpu.give_up(device, str(error).rstrip("."))
        return None


def _start(
    graph: Path, provider: Any, threads: int, prepack: bool, **extras: Any
) -> InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Every batch has its own shape, so a plan for each would only grow.
    options.enable_mem_pattern = False
    # Threads that spin while they wait double the time when another process holds a core.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.disable_prepacking", str(int(not prepack)))
    # For Windows's own tracing, and for a program that imported ONNX Runtime before rpdmw.
    if os.environ.get("ORT_DISABLE_TELEMETRY") != "0":
        onnxruntime.disable_telemetry_events()
    session = InferenceSession(graph, options, [provider], **extras)
    _OPEN.add(session)
    return session


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_ino, status.st_ctime_ns
