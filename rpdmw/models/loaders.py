"""Models named `NAME:rest`, which the loader registered as NAME opens."""

import os
import re
import sys
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from rpdmw.errors import Error
from rpdmw.hooks import BUILT_IN, OWN_CODE, Register, Registered, Registry, call_plugin, hookimpl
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
    turn: AbstractContextManager[Any]

    def probabilities(self, texts: Sequence[str], *, whole: bool = True) -> Probabilities:
        entry = Registered(self.request.name, None, OWN_CODE)
        scores = partial(self.model.probabilities, whole=whole)
        # A server answers by an error's type, and may send its words, so they must gain no path.
        with self.turn:
            return call_plugin(entry, scores, texts, unchanged=(Error, MemoryError))

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.request, self.margins)


def _reopen(request: ModelRequest, margins: Margins | None) -> Classifier:
    return with_margins(load(request), margins) if margins else load(request)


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
    is_prefixed = isinstance(model, str) and PREFIX.match(model)
    return bool(is_prefixed) and not os.path.isdir(str(model))  # noqa: PTH112 (never raises)


def load(request: ModelRequest) -> Any:
    """A loader may return whatever `load_model` takes."""
    from rpdmw.models import load_model

    request = replace(request, name=user_code.anchored(request.name, Path()))
    prefix, _, rest = request.name.partition(":")
    entry = Registry("loaders", sys.modules[__name__]).find(prefix)
    model = call_plugin(entry, entry.value, replace(request, name=rest))
    adapt = partial(load_model, model, labels=request.labels, multi_label=request.multi_label)
    placed = partial(adapt, device=request.device, precision=request.precision)
    if prefix in user_code.PREFIXES:
        own_labels = getattr(model, "labels", None) if callable(model) else None
        classifier = placed(labels=request.labels or own_labels)
        # The server has several threads, and a function that keeps state would mix up their texts.
        turn = threading.Lock() if type(classifier) is FunctionClassifier else nullcontext()
        return NamedClassifier(request, classifier, tuple(classifier.labels), turn)
    if entry.plugin == BUILT_IN:
        return model
    # A plugin that returns an object has heeded the device itself.
    classifier = call_plugin(entry, placed if isinstance(model, str | os.PathLike) else adapt)
    return PluginClassifier(replace(entry, value=None), classifier, tuple(classifier.labels))
