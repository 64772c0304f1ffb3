"""Everything that can serve as a model, behind the one `Classifier` protocol."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from rpdmw.errors import Error, unknown
from rpdmw.models import adapters, loaders
from rpdmw.models.cache import cached_export, locate
from rpdmw.models.classifier import Classifier, is_multi_label
from rpdmw.models.estimator import EstimatorClassifier
from rpdmw.models.folder import damaged, is_model_folder, read_manifest

__all__ = ["Classifier", "export_model", "load_model"]

PRECISIONS = ("auto", "int8", "fp16", "fp32")


def load_model(
    model: Any,
    *,
    labels: Sequence[Any] | None = None,
    multi_label: bool = False,
    device: str = "auto",
    precision: str = "auto",
) -> Classifier:
    """Open a name, folder, URL, pipeline or function. `labels` names its columns, in order."""
    if precision not in PRECISIONS:
        raise unknown("precision", precision, PRECISIONS)
    kind, colon, index = str(device).partition(":")
    if device not in ("auto", "cpu") and not (kind == "cuda" and (not colon or index.isdecimal())):
        raise unknown("device", device, ["auto", "cpu", "cuda", "cuda:N"])
    names = None if labels is None else adapters.checked_labels(labels)
    if loaders.names_a_loader(model):
        request = loaders.ModelRequest(model, names, device, precision, multi_label)
        classifier = loaders.load(request)
    elif isinstance(model, str | os.PathLike):
        classifier = _open(locate(model), device, precision)
    elif hasattr(model, "tokenizer") and hasattr(model, "postprocess"):
        from rpdmw.models import pipelines

        classifier = pipelines.load(model, device, precision, _open)
    else:
        classifier = _adapt(model, names, multi_label)
        if kind == "cuda" and getattr(classifier, "device", None) != "cuda":
            raise Error(f"rpdmw cannot move a {type(model).__name__} to CUDA. Leave device out.")
    if multi_label and not is_multi_label(classifier):
        raise Error(
            "This model gives one label a text, so leave multi_label out. "
            "A Hugging Face model says which it is by problem_type, in its config.json."
        )
    if names is None or names == classifier.labels:
        return classifier
    return adapters.RenamedClassifier(classifier, names)


def export_model(
    model: str | os.PathLike[str], output: str | os.PathLike[str], force: bool = False
) -> Path:
    """Write a Hugging Face classifier as a model folder that needs no network and no torch."""
    from rpdmw.models.export import export_source

    export_source(locate(model), Path(output), force)
    return Path(output)


def _open(source: str | Path, device: str, precision: str) -> Any:
    if isinstance(source, Path) and is_model_folder(source):
        folder, manifest = source, read_manifest(source)
    else:
        folder, manifest = cached_export(source)
    if manifest.kind == "cnn":
        from rpdmw.models import cnn

        return cnn.load(folder, manifest, device)
    if manifest.kind not in ("fused", "generic"):
        raise Error(f"{folder} holds an unknown kind of model, {manifest.kind!r}. Upgrade rpdmw.")
    from rpdmw.models import onnx_folder

    reopen = partial(_open, source, device, precision)
    try:
        return onnx_folder.load(folder, manifest, device, precision, reopen)
    except (KeyError, OverflowError, TypeError, ValueError) as error:
        raise damaged(folder, f"its files do not fit together ({error!r})") from error


def _adapt(model: Any, labels: tuple[str, ...] | None, multi_label: bool) -> Classifier:
    if isinstance(model, Classifier):
        return model
    if hasattr(model, "fit") and hasattr(model, "get_params"):
        return EstimatorClassifier(model)
    if not callable(model):
        raise Error(
            "A model is a name, a folder, a transformers or scikit-learn pipeline, or a function "
            f"from texts to probabilities, not {type(model).__name__}."
        )
    if labels is None:
        raise Error("A function needs labels= (--labels), the names of its columns in order.")
    return adapters.FunctionClassifier(model, labels, multi_label)
