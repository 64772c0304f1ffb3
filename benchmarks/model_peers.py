"""The ways a user could run the sentiment model without rpdmw, from texts to probabilities."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
import onnxruntime
import torch
import transformers
from numpy.typing import NDArray

from rpdmw._fast.threads import usable_cores
from rpdmw.models.cache import ALIASES, cache_folder
from rpdmw.models.classifier import Probabilities, softmax

MODEL = ALIASES["sentiment"]
LABELS = ("NEGATIVE", "POSITIVE")

Peer = Callable[[Sequence[str]], Probabilities]
Forward = Callable[[NDArray[np.int64], NDArray[np.int64]], NDArray[np.float32]]


def pipeline_peer(device: str = "cpu") -> Peer:
    """The transformers pipeline as it comes, one text a call."""
    pipeline = transformers.pipeline("text-classification", MODEL, device=device)

    def classify(texts: Sequence[str]) -> Probabilities:
        answers = (pipeline(text, top_k=None, truncation=True) for text in texts)
        scores = ({entry["label"]: entry["score"] for entry in answer} for answer in answers)
        return np.array([[row[label] for label in LABELS] for row in scores], np.float32)

    return classify


def torch_peer(
    dtype: str = "bfloat16", batch_tokens: int = 1024, workers: int = 1, device: str = "cpu"
) -> Peer:
    """Length-sorted batches. With several `workers`, each takes whole batches on its own cores."""
    model = _torch_model(dtype, device)

    def forward(ids: NDArray[np.int64], mask: NDArray[np.int64]) -> NDArray[np.float32]:
        with torch.inference_mode():
            inputs = (torch.from_numpy(array).to(device) for array in (ids, mask))
            return model(*inputs).logits.float().cpu().numpy()

    def classify(texts: Sequence[str]) -> Probabilities:
        threads = torch.get_num_threads()
        torch.set_num_threads(usable_cores() // workers)
        try:
            return _in_sorted_batches(forward, texts, batch_tokens, workers)
        finally:
            torch.set_num_threads(threads)

    return classify


def stock_onnx_peer(batch_tokens: int = 1024, workers: int = 1, device: str = "cpu") -> Peer:
    """What `torch.onnx.export` writes, with all of ONNX Runtime's optimisations."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores() // workers
    # Idle threads that spin would slow whichever runner is timed next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    provider = "CPUExecutionProvider" if device == "cpu" else "CUDAExecutionProvider"
    session = onnxruntime.InferenceSession(_stock_export(), options, [provider])

    def forward(ids: NDArray[np.int64], mask: NDArray[np.int64]) -> NDArray[np.float32]:
        return session.run(None, {"input_ids": ids, "attention_mask": mask})[0]

    return lambda texts: _in_sorted_batches(forward, texts, batch_tokens, workers)


def token_ids(texts: Sequence[str]) -> list[list[int]]:
    return _tokenizer()(list(texts), truncation=True)["input_ids"]


def _in_sorted_batches(
    forward: Forward, texts: Sequence[str], batch_tokens: int, workers: int
) -> Probabilities:
    ids = token_ids(texts)
    order = sorted(range(len(ids)), key=lambda position: -len(ids[position]))

    def batches() -> Iterator[list[list[int]]]:
        start = 0
        while start < len(order):
            size = max(1, batch_tokens // len(ids[order[start]]))
            yield [ids[position] for position in order[start : start + size]]
            start += size

    def run(batch: list[list[int]]) -> NDArray[np.float32]:
        mask = np.arange(len(batch[0])) < np.array([len(row) for row in batch])[:, None]
        padded = np.zeros(mask.shape, np.int64)
        padded[mask] = np.concatenate(batch)
        return forward(padded, mask.astype(np.int64))

    logits = list((_pool(workers).map if workers > 1 else map)(run, batches()))
    return softmax(np.concatenate(logits))[np.argsort(order)]


@cache
def _pool(workers: int) -> ThreadPoolExecutor:
    # It lives on, because oneDNN keeps the kernels that it compiles by thread.
    threads = (usable_cores() // workers,)
    return ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=threads)


@cache
def _tokenizer() -> Any:
    return transformers.AutoTokenizer.from_pretrained(MODEL)


@cache
def _torch_model(dtype: str, device: str) -> Any:
    model = transformers.AutoModelForSequenceClassification.from_pretrained(MODEL, dtype=dtype)
    return model.to(device).eval()


def _stock_export() -> str:
    path = cache_folder() / "benchmarks" / "stock.onnx"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        example = _tokenizer()(["A fine film.", "Bad."], padding=True, return_tensors="pt")
        names = ["input_ids", "attention_mask"]
        shape = {0: torch.export.Dim("batch"), 1: torch.export.Dim("tokens", max=512)}
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                _torch_model("float32", "cpu"),
                tuple(example[name] for name in names),
                input_names=names,
                dynamic_shapes=(shape, shape),
                verbose=False,
            )
        program.save(path.with_suffix(".partial.onnx"), external_data=False)
        path.with_suffix(".partial.onnx").rename(path)
    return str(path)
