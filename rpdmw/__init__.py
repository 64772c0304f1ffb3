"""Keep a text classifier right when its input is attacked or mangled."""

import importlib
from typing import TYPE_CHECKING, Any

from rpdmw.errors import Error

if TYPE_CHECKING:
    pass

# Loaded on first use, so that importing rpdmw costs nothing.
_HOMES: dict[str, str] = {}

__all__ = ["Error"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rpdmw' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return __all__
