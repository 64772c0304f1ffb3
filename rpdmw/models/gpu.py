"""Whether CUDA can be used, why not, and the one thread that uses it."""

import io
import os
import warnings
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import redirect_stdout
from functools import cache
from importlib import metadata
from typing import Any, TypeVar

import onnxruntime
from onnxruntime.datasets import get_example

from rpdmw.errors import Error

Result = TypeVar("Result")

CUDA = "CUDAExecutionProvider"
_DRIVERS = {"12": 525, "13": 580}  # the oldest that each CUDA runs on


@cache
def _thread() -> tuple[int, ThreadPoolExecutor]:
    return os.getpid(), ThreadPoolExecutor(1, "rpdmw-cuda")


def submit(work: Callable[..., Result], *arguments: Any) -> Future[Result]:
    """Queue `work` for the thread that makes every CUDA call of every model.

    ONNX Runtime keeps captured graphs by thread, and a call from any other thread of the process
    spoils a capture.
    """
    owner, thread = _thread()
    if owner != os.getpid():
        raise Error(
            "CUDA does not survive a fork, and this process was forked after it had started. "
            "Load the model in each worker: drop gunicorn's --preload, or start them with spawn."
        )
    return thread.submit(work, *arguments)


def cuda_index(device: str) -> int:
    return int(device.partition(":")[2] or 0)


def wants_cuda(device: str) -> bool:
    """Whether to try CUDA. A request for it that this ONNX Runtime cannot meet is an error."""
    if device == "cpu":
        return False
    if CUDA in onnxruntime.get_available_providers():
        return True
    if version := _gpu_build():
        give_up(
            device,
            "ONNX Runtime's CPU build was installed over its GPU build. Run: "
            f"pip install --force-reinstall --no-deps onnxruntime-gpu=={version}",
        )
    elif device != "auto":
        give_up(device, 'this ONNX Runtime has none. Install the "gpu" extra, as the manual says')
    return False


def give_up(device: str, cause: object) -> None:
    """Only "auto" may settle for the CPU, and it says so."""
    if device != "auto":
        raise Error(f'CUDA did not start: {cause}. Use device="cpu" to do without.')
    warnings.warn(f"Using the CPU, since CUDA did not start: {cause}.", stacklevel=2)


def check_libraries(device: str) -> None:
    """Without them a session moves to the CPU, and then blames a kernel that only CUDA has."""
    providers = [(CUDA, {"device_id": cuda_index(device)})]
    try:
        with redirect_stdout(io.StringIO()) as complaints:  # stdout may carry JSON
            onnxruntime.preload_dlls()
            probe = onnxruntime.InferenceSession(
                get_example("sigmoid.onnx"), providers=providers, enable_fallback=False
            )
        if CUDA in probe.get_providers():
            return
        lines = [line for line in complaints.getvalue().splitlines() if line[:1].isalpha()]
        cause = lines[0] if lines else "its libraries did not load"
    except RuntimeError as error:
        cause = str(error).strip()
    major = str(getattr(onnxruntime, "cuda_version", "")).partition(".")[0]
    needs = f"CUDA {major} and driver {_DRIVERS[major]} or later" if major in _DRIVERS else "CUDA"
    raise Error(f"{cause}. ONNX Runtime {onnxruntime.__version__} needs an NVIDIA GPU, {needs}")


def _gpu_build() -> str | None:
    try:
        return metadata.version("onnxruntime-gpu")
    except metadata.PackageNotFoundError:
        return None
