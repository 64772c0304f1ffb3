"""A defended stand-in for a transformers text-classification pipeline."""

import hashlib
import itertools
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from rpdmw.defense import Defense, Prediction
from rpdmw.errors import Error
from rpdmw.models import export_model
from rpdmw.models.cache import EXPORTER, cache_folder
from rpdmw.models.folder import is_model_folder

_KEPT_EXPORTS = 8
_STREAM_TEXTS = 256
# These tune how transformers batches and cuts texts. rpdmw batches itself and reads all of a text.
_UNNEEDED = {"batch_size", "num_workers", "truncation", "padding", "max_length"}


def ranked(prediction: Prediction) -> list[dict[str, Any]]:
    """Hugging Face's list of labels and scores. The vote's winner leads, whatever its score."""
    if prediction.abstained:
        return [{"label": None, "score": prediction.score}]
    order = sorted(prediction.scores.items(), key=lambda s: (s[0] != prediction.label, -s[1]))
    return [{"label": label, "score": score} for label, score in order]


def _text(item: Any) -> Any:
    if not isinstance(item, dict):
        return item
    if item.keys() != {"text"}:
        raise Error(f"rpdmw defends single texts, not inputs with the keys {list(item)}.")
    return item["text"]


def _exported(pipeline: Any) -> Path:
    """A model folder of the weights in memory, which may no longer be those that were loaded."""
    with tempfile.TemporaryDirectory(prefix="rpdmw-") as saved:
        pipeline.model.save_pretrained(saved)
        pipeline.tokenizer.save_pretrained(saved)
        digest = hashlib.sha256(b"%d" % EXPORTER)
        for path in sorted(filter(Path.is_file, Path(saved).iterdir())):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        folder = cache_folder() / "pipelines" / digest.hexdigest()[:24]
        if not is_model_folder(folder):
            export_model(saved, folder, force=True)
    folder.touch()
    by_last_use = sorted(folder.parent.glob("[!.]*"), key=lambda path: path.stat().st_mtime)
    for stale in by_last_use[:-_KEPT_EXPORTS]:
        shutil.rmtree(stale, ignore_errors=True)
    return folder


class DefendedPipeline:
    """Called like the pipeline that it was made from, and answers in the same shapes."""

    def __init__(self, pipeline: Any, **options: Any) -> None:
        from transformers import TextClassificationPipeline

        from rpdmw.models.session import wants_cuda

        if not isinstance(pipeline, TextClassificationPipeline):
            raise Error(f"Expected a text-classification pipeline, not {type(pipeline).__name__}.")
        # A model on a GPU that ONNX Runtime cannot use is faster where it is.
        stays = pipeline.device.type != "cpu" and "device" not in options and not wants_cuda("auto")
        self.defense = Defense(pipeline if stays else _exported(pipeline), **options)
        # Where transformers keeps the options, such as top_k, that were given to `pipeline(...)`.
        self._defaults = dict(pipeline._postprocess_params)

    def __call__(self, inputs: Any, **options: Any) -> Any:
        settings = self._defaults | options
        function = settings.get("function_to_apply") or "softmax"
        if getattr(function, "value", function).lower() != "softmax":
            raise Error("A vote needs probabilities, so function_to_apply can only be softmax.")
        if unsupported := options.keys() - _UNNEEDED - {"top_k", "function_to_apply"}:
            raise Error(f"A defended pipeline does not take {', '.join(sorted(unsupported))}.")

        def answers(items: Iterable[Any]) -> list[Any]:
            lists = map(ranked, self.defense.predict([_text(item) for item in items]))
            return [r[: settings["top_k"]] if "top_k" in settings else r[0] for r in lists]

        def stream(items: Iterator[Any]) -> Iterator[Any]:
            while batch := list(itertools.islice(items, _STREAM_TEXTS)):
                yield from answers(batch)

        if isinstance(inputs, str | dict):
            (answer,) = answers([inputs])
            return [answer] if isinstance(inputs, str) and "top_k" not in options else answer
        if hasattr(inputs, "columns"):
            raise Error("Expected a column of texts, not a whole table.")
        # Generators and torch data sets are streamed; the latter only know their items by index.
        if isinstance(inputs, Iterator) or not isinstance(inputs, Iterable):
            return stream(iter(inputs))
        return answers(inputs)
