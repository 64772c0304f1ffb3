"""Exports any other architecture by tracing it with torch."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rpdmw._fast.text import Texts
from rpdmw.errors import Error, import_extra
from rpdmw.models.huggingface import backend_tokenizer, max_tokens
from rpdmw.models.onnx_folder import TOKENIZER, graph_file
from rpdmw.models.runners import one_by_one
from rpdmw.models.session import cpu_session
from rpdmw.models.tokenizer import Windower

EXAMPLE = "A short text to trace."
# Other lengths than the example's, since tracing can freeze a length by mistake.
CHECKS = ["Fine", "The plot drags, but the two leads are a joy to watch. " * 12]
ADVICE = "Pass it as a transformers pipeline instead."


def export(source: Path, config: Mapping[str, Any], draft: Path) -> dict[str, Any]:
    torch = import_extra("torch", "train")
    import_extra("onnxscript", "train")
    model, tokenizer = _load(source)
    limit = max_tokens(config, tokenizer.model_max_length)
    backend = backend_tokenizer(tokenizer)
    windower = Windower(backend, limit)
    (draft / TOKENIZER).write_text(backend.to_str(), encoding="utf-8")
    graph = graph_file(draft, "any", "fp32")
    _trace(model, torch.tensor([backend.encode(EXAMPLE).ids]), limit, graph)

    windows, _ = windower.windows(Texts(CHECKS), whole=False)
    exported = one_by_one(cpu_session(graph, prepack=False), windows)
    inputs = [tokenizer(t, truncation=True, max_length=limit, return_tensors="pt") for t in CHECKS]
    with torch.inference_mode():
        expected = torch.cat([model(**batch).logits for batch in inputs]).numpy()
    if not np.allclose(exported, expected, rtol=1e-3, atol=1e-3):
        raise Error(f"The export of {source} does not match the model's own logits. {ADVICE}")
    return {"max_tokens": limit}


def _load(source: Path) -> tuple[Any, Any]:
    transformers = import_extra("transformers", "train")
    try:
        model, report = transformers.AutoModelForSequenceClassification.from_pretrained(
            source,
            dtype="float32",
            attn_implementation="eager",
            weights_only=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    except Exception as error:  # each architecture and file format has its own
        raise Error(f"transformers cannot load {source}: {str(error)[:300]}") from error
    if missing := report["missing_keys"]:  # transformers would fill them in at random
        raise Error(f"{source} is not a whole sequence classifier: it lacks {min(missing)!r}.")
    return model.eval(), tokenizer


def _trace(model: Any, example: Any, limit: int, graph: Path) -> None:
    import torch

    class IdsToLogits(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, ids: torch.Tensor) -> torch.Tensor:
            return self.model(input_ids=ids, attention_mask=torch.ones_like(ids)).logits

    model.config.use_cache = False
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                IdsToLogits().eval(),
                (example,),
                graph,
                input_names=["ids"],
                dynamic_shapes=({1: torch.export.Dim("tokens", max=limit)},),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise Error(f"torch cannot export a {type(model).__name__}: {cause} {ADVICE}") from error
