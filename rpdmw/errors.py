"""The one exception that users can cause, and the messages that many places share."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class Error(Exception):
    """A problem with the input, the settings or the environment. The message names the cause."""


class Crash(Error):
    """An exception in a plugin or in the user's own model, which is its `__cause__`."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> Error:
    """The error for a name that is not one of `choices`, with the nearest one suggested."""
    valid = sorted(choices)
    near = difflib.get_close_matches(str(name), valid, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    return Error(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(valid)}.")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that only an extra installs, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise Error(
            f"This needs {module}, which failed to import ({error}). "
            f'In the rpdmw checkout, run: pip install ".[{extra}]"'
        ) from error
