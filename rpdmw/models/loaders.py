"""Models named `NAME:rest`, which the loader registered as NAME opens."""

import os
import re
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from rpdmw.hooks import BUILT_IN, Register, Registered, Registry, call_plugin, hookimpl
from rpdmw.models import user_code
from rpdmw.models.adapters import FunctionClassifier, Wrapper
from rpdmw.models.classifier import Classifier, Margins, Probabilities, with_margins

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


@dataclass(frozen=True)
class NamedClassifier(Wrapper):
    """The user's own object. Another process opens it by name, since it may not pickle."""

    request: ModelRequest
    model: Classifier
    labels: tuple[str, ...]
    margins: Margins | None = None

    def probabilities(self, texts: Sequence[str], *, whole: bool = True) -> Probabilities:
        return self.model.probabilities(texts, whole=whole)

    def vocabulary(self) -> Collection[str]:
        return self.model.vocabulary()

    def with_margins(self, margins: Margins) -> Self:
        return replace(self, model=with_margins(self.model, margins), margins=margins)

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.request, self.margins)


def _reopen(request: ModelRequest, margins: Margins | None) -> Classifier:
    from rpdmw.models import load_model

    model = load(request, load_model)
    return with_margins(model, margins) if margins else model


def _remote(scheme: str, request: ModelRequest) -> Classifier:
    from rpdmw.models.remote import RemoteModel

    return RemoteModel(f"{scheme}:{request.name}", request.labels, multi_label=request.multi_label)


@hookimpl
def rpdmw_register_loaders(register: Register) -> None:
    for scheme in ("http", "https"):
        register(scheme, partial(_remote, scheme))
    register("sklearn", lambda request: user_code.open_estimator(request.name))
    register("python", lambda request: user_code.import_object(request.name))


def names_a_loader(model: object) -> bool:
    if not isinstance(model, str):
        return False
    return bool(PREFIX.match(model)) and not os.path.isdir(model)  # noqa: PTH112 (never raises)


def load(request: ModelRequest, adapt: Callable[..., Classifier]) -> Any:
    """`adapt` is `load_model`, so a loader may return whatever that takes."""
    request = replace(request, name=user_code.anchored(request.name, Path()))
    prefix, _, rest = request.name.partition(":")
    entry = Registry("loaders", sys.modules[__name__]).find(prefix)
    model = call_plugin(entry, entry.value, replace(request, name=rest))
    is_users = prefix in user_code.PREFIXES
    if entry.plugin == BUILT_IN and not is_users:
        return model
    if is_users or isinstance(model, str | os.PathLike):
        adapt = partial(adapt, device=request.device, precision=request.precision)
    own_labels = getattr(model, "labels", None) if is_users and callable(model) else None
    labels = request.labels or own_labels
    classifier = call_plugin(
        entry, partial(adapt, model, labels=labels, multi_label=request.multi_label)
    )
    if is_users:
        return NamedClassifier(request, classifier, tuple(classifier.labels))
    return PluginClassifier(replace(entry, value=None), classifier, tuple(classifier.labels))
