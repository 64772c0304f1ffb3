"""Opens an exported transformer with the graph that suits the device and precision."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from rpdmw._fast import kernels
from rpdmw.errors import Error, unknown
from rpdmw.models.folder import Manifest
from rpdmw.models.gpu import wants_cuda
from rpdmw.models.runners import PackedRunner, one_by_one
from rpdmw.models.session import GpuSession, open_session
from rpdmw.models.tokenizer import Windower
from rpdmw.models.transformer import Runner, TransformerClassifier

TOKENIZER = "tokenizer.json"
WEIGHTS = "weights.bin"
INT8 = "kernels.json"
FIRST_INT8 = "int8.json"
CAP = "RPDMW_MAX_ISA"
UNMEASURED_CLOSE_CALL = 1.0


def graph_file(folder: Path, device: str, precision: str) -> Path:
    return folder / f"{device}-{precision}.onnx"


def load(
    folder: Path,
    manifest: Manifest,
    device: str,
    precision: str,
    reopen: Callable[[], TransformerClassifier],
) -> TransformerClassifier:
    tokenizer = Tokenizer.from_buffer((folder / TOKENIZER).read_bytes())
    windower = Windower(tokenizer, manifest.settings["max_tokens"])
    classifier = partial(
        TransformerClassifier,
        manifest.labels,
        windower=windower,
        reopen=reopen,
        multi_label=bool(manifest.settings.get("multi_label")),
    )

    if manifest.kind == "generic":
        if precision not in ("auto", "fp32"):
            raise Error(f"This architecture has no {precision}: it runs in fp32.")
        session = open_session(graph_file(folder, "any", "fp32"), device)
        place = "cuda" if isinstance(session, GpuSession) else "cpu"
        return classifier(place, "fp32", run=partial(one_by_one, session))

    if precision == "int8" and device.startswith("cuda"):
        raise Error('int8 runs on the CPU only. On CUDA, choose "fp16" or "fp32".')
    on_gpu = precision != "int8" and wants_cuda(device)
    if on_gpu and (runners := _cuda_runners(folder, manifest, device, precision, windower)):
        return classifier("cuda", **runners)
    if precision == "fp16":
        raise Error('fp16 runs on CUDA only. On the CPU, choose "int8" or "fp32".')

    wanted = precision == "int8" or (precision == "auto" and manifest.settings.get("int8_is_safe"))
    if wanted and (runners := _int8_runners(folder, manifest)):
        return classifier("cpu", "int8", **runners)
    if precision == "int8":
        raise Error(
            "int8 needs Linux or macOS, a CPU with AVX2 or ARM's dot products, and a model that "
            f"this rpdmw exported, whose layers are multiples of {kernels.BLOCK} wide. "
            f'{CAP} must allow it too. Choose "fp32".'
        )
    return classifier("cpu", "fp32", run=PackedRunner(graph_file(folder, "cpu", "fp32")))


def instruction_set() -> str | None:
    """The fastest that the int8 kernels may use here."""
    names = [*kernels.INSTRUCTION_SETS, "none"]
    cap = os.environ.get(CAP, "").lower() or names[0]
    if cap not in names:
        raise unknown(CAP, cap, names)
    return next((name for name in kernels.usable() if name in names[names.index(cap) :]), None)


def _cuda_runners(
    folder: Path, manifest: Manifest, device: str, precision: str, windower: Windower
) -> dict[str, Any] | None:
    """fp16's error depends on the GPU and its kernels, so it is measured at each load."""
    from rpdmw.models import cuda, rounding

    def runner(precision: str, replays: bool = True) -> Runner | None:
        graph = graph_file(folder, "cuda", precision)
        return cuda.open_runner(graph, device, len(manifest.labels), precision, replays)

    if precision != "fp32":
        if not ((exact := runner("fp32", replays=False)) and (quick := runner("fp16"))):
            return None
        windows = rounding.varied_windows(windower)
        multi_label = bool(manifest.settings.get("multi_label"))
        cost = rounding.measure(quick, exact, windows, exact(windows), multi_label)
        if cost and (cost.is_safe or precision == "fp16"):
            second_pass = {"run_exactly": exact, "close_call": cost.close_call}
            return {"precision": "fp16", "run": quick, **second_pass}
        if precision == "fp16":
            raise Error('In fp16 this model overflows on this GPU. Choose "fp32".')
        del exact, quick
    return {"precision": "fp32", "run": run} if (run := runner("fp32")) else None


def _int8_runners(folder: Path, manifest: Manifest) -> dict[str, Any] | None:
    if not (chosen := instruction_set()):
        return None
    from rpdmw.models.format1 import read_first_index
    from rpdmw.models.int8 import Int8Runner, read_index

    labels = len(manifest.labels)
    if INT8 in manifest.files:
        run = Int8Runner(read_index(folder / INT8, folder / WEIGHTS), labels, chosen)
        again: Runner = partial(run, fine=True)
    elif FIRST_INT8 in manifest.files and chosen != "avx2":
        run = Int8Runner(read_first_index(folder / FIRST_INT8, folder / WEIGHTS), labels, chosen)
        again = PackedRunner(graph_file(folder, "cpu", "fp32"), seldom=True)
    else:
        return None
    close = manifest.settings.get("int8_close_call", UNMEASURED_CLOSE_CALL) * kernels.NOISE[chosen]
    return {"run": run, "run_exactly": again, "close_call": close}
