"""A transformers pipeline as a classifier: exported where that is exact, else run by torch."""

import hashlib
import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from rpdmw.errors import Error, import_extra
from rpdmw.models import cache, huggingface
from rpdmw.models.gpu import wants_cuda

Opener = Callable[[Path, str, str], Any]  # of a model folder, on a device, in a precision
_PROBLEMS = {"softmax": "single_label_classification", "sigmoid": "multi_label_classification"}


def score_function(options: dict[str, Any]) -> str | None:
    """The name of the `function_to_apply` among a pipeline's options."""
    function = options.get("function_to_apply")
    return function and getattr(function, "value", function).lower()


def load(pipeline: Any, device: str, precision: str, open_folder: Opener) -> Any:
    """With "auto", the model runs where the pipeline has it."""
    if not isinstance(pipeline, import_extra("transformers", "train").TextClassificationPipeline):
        raise Error(f"Expected a text-classification pipeline, not {type(pipeline).__name__}.")
    changes = {}
    # Where transformers keeps the options that were given to `pipeline(...)`.
    if problem := _PROBLEMS.get(score_function(pipeline._postprocess_params) or ""):
        changes["problem_type"] = problem
    return _open(pipeline.model.eval(), pipeline.tokenizer, changes, device, precision, open_folder)


def _open(
    model: Any, tokenizer: Any, changes: Any, device: str, precision: str, open_folder: Opener
) -> Any:
    config = model.config.to_dict() | changes
    place = str(model.device) if device == "auto" else device
    is_in_place = place in (str(model.device), model.device.type)
    # Without ONNX Runtime's GPU build, a model on a GPU is faster where it is.
    can_run = place == "cpu" or (place.startswith("cuda") and wants_cuda("auto"))
    # A pickle holds the weights, since another machine has another cache.
    reopen = partial(_open, model, tokenizer, changes, device, precision, open_folder)
    if _is_stock(model) and (can_run or not is_in_place or precision != "auto"):
        try:
            save = partial(_save, model, tokenizer, changes)
            folder = cache.cached_weights(_digest(model, tokenizer, config), save)
            classifier = open_folder(folder, place, precision)
            classifier.reopen = reopen
            return classifier
        except Error:
            if not is_in_place or precision not in ("auto", "fp32"):
                raise
    classifier = huggingface.from_torch(model, tokenizer, config, reopen)
    if not is_in_place or precision not in ("auto", classifier.precision):
        raise Error(
            f"Only torch can run this {type(model).__name__}, as it is: in "
            f"{classifier.precision} on {model.device}. Leave device and precision out."
        )
    return classifier


def _is_stock(model: Any) -> bool:
    """Whether the weights say it all. Own code, hooks, adapters and quantised layers do not."""
    return all(
        type(part).__module__.startswith(("torch.nn.modules.", "transformers."))
        and not type(part).__module__.startswith("transformers.integrations")
        and "forward" not in vars(part)
        and all(
            getattr(hook, "__module__", "").startswith("transformers.")
            for hook in (*part._forward_hooks.values(), *part._forward_pre_hooks.values())
        )
        for part in model.modules()
    ) and not any(weight.is_meta for weight in model.parameters())


def _digest(model: Any, tokenizer: Any, config: dict[str, Any]) -> str:
    """Of the weights in memory, which may no longer be those that were loaded."""
    torch = import_extra("torch", "train")
    words = huggingface.backend_tokenizer(tokenizer)
    words.no_padding()  # transformers sets these two anew on every call
    words.no_truncation()
    described = [config, words.to_str(), tokenizer.model_max_length]
    digest = hashlib.sha256(json.dumps(described, default=str).encode())
    for weight in model.state_dict().values():
        digest.update(weight.cpu().reshape(-1).view(torch.uint8).numpy())
    return digest.hexdigest()[:24]


def _save(model: Any, tokenizer: Any, changes: dict[str, Any], output: Path) -> None:
    from rpdmw.models.export import export_source

    with tempfile.TemporaryDirectory(prefix="rpdmw-") as scratch:
        folder = Path(scratch, "pipeline")
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        config = folder / "config.json"
        config.write_text(json.dumps(json.loads(config.read_bytes()) | changes), encoding="utf-8")
        export_source(folder, output)
