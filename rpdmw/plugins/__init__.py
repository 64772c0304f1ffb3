"""For plugin authors: the types that hooks deal in, and tools to start and check a plugin.

Every installed plugin is imported whenever a defence is built, so names load on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rpdmw._fast.editor import Site as Site
    from rpdmw.evaluation.attack.kinds import Target as Target
    from rpdmw.hooks import Register as Register
    from rpdmw.models.loaders import ModelRequest as ModelRequest
    from rpdmw.perturb.repairs.step import Suspect as Suspect
    from rpdmw.perturb.repairs.step import WholeText as WholeText
    from rpdmw.plugins.checks import check_plugin as check_plugin

_HOMES = {
    "ModelRequest": "rpdmw.models.loaders",
    "Register": "rpdmw.hooks",
    "Site": "rpdmw._fast.editor",
    "Suspect": "rpdmw.perturb.repairs.step",
    "Target": "rpdmw.evaluation.attack.kinds",
    "WholeText": "rpdmw.perturb.repairs.step",
    "check_plugin": "rpdmw.plugins.checks",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
