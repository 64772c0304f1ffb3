"""Models named `NAME:rest`, which the loader registered as NAME opens."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from rpdmw.hooks import BUILT_IN, Register, Registered, Registry, call_plugin, hookimpl
from rpdmw.models.adapters import FunctionClassifier, Wrapper
from rpdmw.models.classifier import Classifier, Probabilities

PREFIX = re.compile(r"\w[\w.-]+:")  # two letters at least, unlike a Windows drive


@dataclass(frozen=True)
class ModelRequest:
    name: str  # what follows the colon
    labels: tuple[str, ...] | None
    device: str
    precision: str
    multi_label: bool = False


@dataclass(frozen=True)
class PluginClassifier(Wrapper):
    """A plugin's model, whose answers are checked and whose failures name the plugin."""

    entry: Registered
    model: Classifier
    labels: tuple[str, ...]

    def probabilities(self, texts: Sequence[str], *, whole: bool = True) -> Probabilities:
        scores = partial(self.model.probabilities, whole=whole)
        checked = FunctionClassifier(scores, self.labels, self.multi_label)
        return call_plugin(self.entry, checked.probabilities, texts)

    def vocabulary(self) -> frozenset[str]:
        return call_plugin(self.entry, self.model.vocabulary)


def _remote(scheme: str, request: ModelRequest) -> Classifier:
    from rpdmw.models.remote import RemoteModel

    return RemoteModel(f"{scheme}:{request.name}", request.labels, multi_label=request.multi_label)


@hookimpl
def rpdmw_register_loaders(register: Register) -> None:
    for scheme in ("http", "https"):
        register(scheme, partial(_remote, scheme))


def names_a_loader(model: object) -> bool:
    if not isinstance(model, str):
        return False
    return bool(PREFIX.match(model)) and not os.path.isdir(model)  # noqa: PTH112 (never raises)


def load(request: ModelRequest, adapt: Callable[..., Classifier]) -> Any:
    """`adapt` is `load_model`, so a loader may return whatever that takes."""
    prefix, _, rest = request.name.partition(":")
    entry = Registry("loaders", sys.modules[__name__]).find(prefix)
    model = call_plugin(entry, entry.value, replace(request, name=rest))
    if entry.plugin == BUILT_IN:
        return model
    if isinstance(model, str | os.PathLike):
        adapt = partial(adapt, device=request.device, precision=request.precision)
    classifier = call_plugin(
        entry, partial(adapt, model, labels=request.labels, multi_label=request.multi_label)
    )
    return PluginClassifier(replace(entry, value=None), classifier, tuple(classifier.labels))
