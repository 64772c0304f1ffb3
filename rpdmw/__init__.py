"""Keep a text classifier right when its input is attacked or mangled."""

import importlib
from typing import TYPE_CHECKING, Any

from rpdmw import telemetry
from rpdmw.errors import Error as Error

telemetry.turn_off()  # here, since a plugin or the user's next line may import such a library

if TYPE_CHECKING:
    from rpdmw.defense import Defense as Defense
    from rpdmw.defense import Prediction as Prediction
    from rpdmw.defense import Settings as Settings
    from rpdmw.defense.config import load_defense as load_defense
    from rpdmw.evaluation.attack import attack as attack
    from rpdmw.evaluation.audit import audit as audit
    from rpdmw.hooks import hookimpl as hookimpl
    from rpdmw.integrations import defend as defend
    from rpdmw.models import export_model as export_model
    from rpdmw.models import load_model as load_model
    from rpdmw.models.remote import RemoteModel as RemoteModel
    from rpdmw.perturb import CharacterTable as CharacterTable
    from rpdmw.perturb import Perturber as Perturber
    from rpdmw.perturb import Repairer as Repairer
    from rpdmw.perturb import WordTable as WordTable
    from rpdmw.perturb import repair as repair
    from rpdmw.perturb import split_sentences as split_sentences
    from rpdmw.plugins import check_plugin as check_plugin
    from rpdmw.serving.middleware import RepairMiddleware as RepairMiddleware
    from rpdmw.training import generate as generate
    from rpdmw.training import train as train

# Loaded on first use, so that importing rpdmw costs nothing.
_EXPORTS = {
    "rpdmw.defense": ("Defense", "Prediction", "Settings"),
    "rpdmw.defense.config": ("load_defense",),
    "rpdmw.evaluation.attack": ("attack",),
    "rpdmw.evaluation.audit": ("audit",),
    "rpdmw.hooks": ("hookimpl",),
    "rpdmw.integrations": ("defend",),
    "rpdmw.models": ("export_model", "load_model"),
    "rpdmw.models.remote": ("RemoteModel",),
    "rpdmw.perturb": (
        "CharacterTable",
        "Perturber",
        "Repairer",
        "WordTable",
        "repair",
        "split_sentences",
    ),
    "rpdmw.plugins": ("check_plugin",),
    "rpdmw.serving.middleware": ("RepairMiddleware",),
    "rpdmw.training": ("generate", "train"),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
_PACKAGES = ("defense", "models", "plugins", "training")  # whose names the manual gives in full


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f"rpdmw.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'rpdmw' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return ["Error", *_HOMES]
