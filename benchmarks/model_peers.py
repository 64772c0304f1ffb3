"""The ways a user could run a Hugging Face classifier without rpdmw, from texts to probabilities.

Install OpenVINO without its telemetry:
pip install --no-deps openvino nncf ctranslate2 pydot tabulate
"""

import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from rpdmw._fast.threads import usable_cores
from rpdmw.models.cache import ALIASES, cache_folder
from rpdmw.models.classifier import Probabilities, sigmoid, softmax
from rpdmw.models.huggingface import has_independent_labels

Peer = Callable[[Sequence[str]], Probabilities]
Grid = NDArray[np.int64]
Forward = Callable[[Grid, Grid], NDArray[np.float32]]  # from ids and their mask to logits
INPUTS = ("input_ids", "attention_mask")
MOST_TOKENS = 512
# What follows the first token's state, where CTranslate2 has the architecture.
HEADS = {
    "bert": lambda own, first: own.classifier(own.bert.pooler(first)),
    "roberta": lambda own, first: own.classifier(first),
    "distilbert": lambda own, first: own.classifier(own.pre_classifier(first[:, 0]).relu()),
}


class Peers:
    """Conversions are made once, and kept in rpdmw's cache. `sample` calibrates static int8."""

    def __init__(self, model: str, device: str = "cpu", sample: Sequence[str] = ()) -> None:
        self.source, self.device, self.sample = ALIASES.get(model, model), device, sample
        self.config = transformers.AutoConfig.from_pretrained(self.source)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(self.source)
        self.folder = cache_folder() / "benchmarks" / Path(self.source).name
        self.folder.mkdir(parents=True, exist_ok=True)
        self._forward = cache(self._forward)
        self._torch_model = cache(self._torch_model)

    def has(self, name: str) -> bool:
        return not name.startswith("CTranslate2") or self.config.model_type in HEADS

    def peer(self, name: str, batch_tokens: int = 256, workers: int = 1) -> Peer:
        """`name` is such as "OpenVINO bf16". Each worker takes whole, length-sorted batches."""
        forward = self._forward(*name.split(), workers)

        def run(batch: list[list[int]]) -> NDArray[np.float32]:
            mask = np.arange(len(batch[0])) < np.array([len(row) for row in batch])[:, None]
            padded = np.full(mask.shape, self.tokenizer.pad_token_id, np.int64)
            padded[mask] = np.concatenate(batch)
            return forward(padded, mask.astype(np.int64))

        def classify(texts: Sequence[str]) -> Probabilities:
            ids = self.token_ids(texts)
            order = sorted(range(len(ids)), key=lambda position: -len(ids[position]))
            batches, start = [], 0
            while start < len(order):
                size = max(1, batch_tokens // len(ids[order[start]]))
                batches.append([ids[position] for position in order[start : start + size]])
                start += size
            logits = np.concatenate([*(_pool(workers).map if workers > 1 else map)(run, batches)])
            scores = sigmoid if has_independent_labels(self.config.to_dict()) else softmax
            return scores(logits)[np.argsort(order)]

        return classify

    def token_ids(self, texts: Sequence[str]) -> list[list[int]]:
        return self.tokenizer(list(texts), truncation=True, max_length=MOST_TOKENS)["input_ids"]

    def _forward(self, library: str, precision: str, workers: int) -> Forward:
        with warnings.catch_warnings(action="ignore"):
            return getattr(self, f"_{library.lower()}")(precision, workers)

    def _torch(self, precision: str, workers: int) -> Forward:
        model = self._torch_model(precision.replace("bf", "bfloat").replace("fp", "float"))

        def forward(ids: Grid, mask: Grid) -> NDArray[np.float32]:
            if torch.get_num_threads() != usable_cores() // workers:
                torch.set_num_threads(usable_cores() // workers)
            with torch.inference_mode():
                inputs = (torch.from_numpy(array).to(self.device) for array in (ids, mask))
                return model(*inputs).logits.float().cpu().numpy()

        return forward

    def _onnx(self, precision: str, workers: int) -> Forward:
        import onnxruntime
        from onnxruntime.quantization import quantize_dynamic

        stock, path = self.folder / "fp32.onnx", self.folder / f"{precision}.onnx"
        if not stock.exists():
            axes = {name: {0: "batch", 1: "tokens"} for name in INPUTS}
            options = {"input_names": list(INPUTS), "dynamic_axes": axes, "dynamo": False}
            torch.onnx.export(self._traceable, self._example, stock, **options)
        if not path.exists():
            quantize_dynamic(stock, path, op_types_to_quantize=["MatMul"], per_channel=True)
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = usable_cores() // workers
        # Idle threads that spin would slow whichever runner is timed next.
        settings.add_session_config_entry("session.force_spinning_stop", "1")
        provider = "CPUExecutionProvider" if self.device == "cpu" else "CUDAExecutionProvider"
        session = onnxruntime.InferenceSession(path, settings, [provider])
        return lambda *inputs: session.run(None, dict(zip(INPUTS, inputs, strict=True)))[0]

    def _openvino(self, precision: str, workers: int) -> Forward:
        import openvino

        plain = self.folder / "plain.xml"
        path = self.folder / "int8.xml" if precision == "int8" else plain
        if not plain.exists():
            shapes = [[-1, -1]] * 2
            model = openvino.convert_model(
                self._traceable, example_input=self._example, input=shapes
            )
            openvino.save_model(model, plain, compress_to_fp16=False)
        if not path.exists():
            import nncf

            feeds = [
                (np.array([ids]), np.ones((1, len(ids)), int))
                for ids in self.token_ids(self.sample)
            ]
            options = {"model_type": nncf.ModelType.TRANSFORMER, "subset_size": len(feeds)}
            model = nncf.quantize(openvino.Core().read_model(plain), nncf.Dataset(feeds), **options)
            openvino.save_model(model, path)
        settings = {"NUM_STREAMS": workers, "INFERENCE_NUM_THREADS": usable_cores()}
        settings |= {"INFERENCE_PRECISION_HINT": "f32"} if precision == "fp32" else {}
        # Pinning would outlast the call on this thread, and hold the next runner to one core.
        compiled = openvino.compile_model(path, "CPU", settings | {"ENABLE_CPU_PINNING": False})
        idle = [compiled.create_infer_request() for _ in range(workers)]

        def forward(ids: Grid, mask: Grid) -> NDArray[np.float32]:
            request = idle.pop()
            logits = request.infer([ids, mask])[0]
            idle.append(request)
            return logits

        return forward

    def _ctranslate2(self, precision: str, workers: int) -> Forward:
        import ctranslate2

        path, model = self.folder / "ctranslate2", self._torch_model("float32")
        if not path.exists():
            converter = ctranslate2.converters.TransformersConverter(self.source)
            converter.convert(str(path), quantization=precision)
        threads = {"inter_threads": workers, "intra_threads": usable_cores() // workers}
        encoder = ctranslate2.Encoder(str(path), compute_type=precision, **threads)

        def forward(ids: Grid, mask: Grid) -> NDArray[np.float32]:
            rows = [row[:length].tolist() for row, length in zip(ids, mask.sum(1), strict=True)]
            first = np.array(encoder.forward_batch(rows).last_hidden_state)[:, :1]
            with torch.inference_mode():
                return HEADS[self.config.model_type](model, torch.from_numpy(first)).numpy()

        return forward

    def _torch_model(self, dtype: str) -> Any:
        load = transformers.AutoModelForSequenceClassification.from_pretrained
        return load(self.source, dtype=dtype).to(self.device).eval()

    @cached_property
    def _example(self) -> tuple[torch.Tensor, ...]:
        batch = self.tokenizer(["A fine film. " * 40, "Bad."], padding=True, return_tensors="pt")
        return tuple(batch[name].to(self.device) for name in INPUTS)

    @cached_property
    def _traceable(self) -> torch.nn.Module:
        return _Logits(self._torch_model("float32")).eval()


class _Logits(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids=input_ids, attention_mask=attention_mask).logits


@cache
def _pool(workers: int) -> ThreadPoolExecutor:
    # It lives on, because oneDNN keeps the kernels that it compiles by thread.
    return ThreadPoolExecutor(workers)
