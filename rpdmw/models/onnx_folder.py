"""Opens an exported transformer with the graph that suits the device and precision."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from tokenizers import Tokenizer

from rpdmw._fast import avx512
from rpdmw.errors import Error
from rpdmw.models.folder import Manifest
from rpdmw.models.runners import OneByOneRunner, PackedRunner
from rpdmw.models.session import CUDA, open_session, wants_cuda
from rpdmw.models.tokenizer import Windower
from rpdmw.models.transformer import TransformerClassifier

TOKENIZER = "tokenizer.json"
WEIGHTS = "weights.bin"
INT8 = "int8.json"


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
            raise Error(f"Only BERT-family models have {precision}; this one runs in fp32.")
        session = open_session(graph_file(folder, "any", "fp32"), device)
        place = "cuda" if CUDA in session.get_providers() else "cpu"
        return classifier(place, "fp32", run=OneByOneRunner(session))

    if precision == "int8" and device.startswith("cuda"):
        raise Error('int8 runs on the CPU only. On CUDA, choose "fp16" or "fp32".')
    if precision != "int8" and wants_cuda(device):
        from rpdmw.models.cuda import open_runner

        chosen = "fp16" if precision == "auto" else precision
        if runner := open_runner(graph_file(folder, "cuda", chosen), device, len(manifest.labels)):
            return classifier("cuda", chosen, run=runner)
    if precision == "fp16":
        raise Error('fp16 runs on CUDA only. On the CPU, choose "int8" or "fp32".')

    exact = graph_file(folder, "cpu", "fp32")
    has_int8 = INT8 in manifest.files and avx512.is_available()
    if precision == "int8" and not has_int8:
        raise Error(
            "int8 needs an x86 CPU with AVX-512 VNNI, and a model whose layers are multiples of "
            f'{avx512.COLUMNS} wide. Choose "fp32".'
        )
    is_default = has_int8 and manifest.settings["int8_is_safe"]
    if precision == "fp32" or (precision == "auto" and not is_default):
        return classifier("cpu", "fp32", run=PackedRunner(exact))
    from rpdmw.models.int8 import Int8Runner

    fast = Int8Runner(folder / INT8, folder / WEIGHTS)
    return classifier("cpu", "int8", run=fast, run_exactly=PackedRunner(exact, seldom=True))
