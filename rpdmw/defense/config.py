"""A defence described in a TOML file. Its keys are the arguments of `Defense`."""

import dataclasses
import re
import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from rpdmw.defense import methods
from rpdmw.defense.defense import Defense
from rpdmw.defense.settings import NUMBER, TOML_TYPES, Settings
from rpdmw.errors import Error, unknown
from rpdmw.hooks import OWN_CODE, Registered, Registry, call_plugin, listed
from rpdmw.models.cache import ALIASES
from rpdmw.models.user_code import anchored

KEYS = TOML_TYPES | {"protect_patterns": (list, str)}
TYPE_NAMES = {
    str: "a string",
    int: "a whole number",
    float: "a decimal number",
    bool: "true or false",
    list: "a list",
    dict: "a table",
}


def load_defense(path: str | PathLike[str], **overrides: Any) -> Defense:
    """The defence that a TOML file describes. `overrides` take the place of its keys."""
    return Defense(**read_config(path) | overrides)


def read_config(path: str | PathLike[str]) -> dict[str, Any]:
    """A file's settings as arguments for `Defense`, with every key and name checked."""
    try:
        document = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        return _settings(document, Path(path).absolute().parent)
    except OSError as error:
        raise Error(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise Error(f"{path} is not UTF-8 text ({error}). Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Error(f"{path} is not valid TOML: {error}.") from error
    except Error as error:
        raise Error(f"{path}: {error}") from error


def _settings(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    if not settings:
        raise Error("It holds no settings.")
    _check("key", settings, KEYS)
    if isinstance(settings.get("method"), dict):
        settings["method"] = _method(**settings["method"])
    if patterns := settings.pop("protect_patterns", ()):
        settings["protect"] = [*listed(settings.get("protect", ())), *map(_regex, listed(patterns))]
    for key in ("dictionary", "synonyms"):
        if isinstance(settings.get(key), str):
            settings[key] = _beside(folder, settings[key])
    if (model := settings.get("model")) and model not in ALIASES:
        path, settings["model"] = _beside(folder, model), anchored(model, folder)
        if model[0] in ".~" or (":" not in model and path.is_dir()):
            settings["model"] = str(path)
    for entry in Settings(**settings).entries():
        if entry.plugin == OWN_CODE:  # a file can only name them
            raise Error(f"{entry.value!r} is no name. Choose from `rpdmw plugins`.")
    return settings


def _beside(folder: Path, name: str) -> Path:
    return Path(name).expanduser() if name.startswith("~/") else folder / name


def _check(kind: str, values: Mapping[str, Any], types: Mapping[str, tuple[type, ...]]) -> None:
    for key, value in values.items():
        if key not in types:
            misplaced = f" Move {key} above the first [table]." if key in KEYS else ""
            raise Error(f"{unknown(kind, key, types)}{misplaced}")
        if types[key] and type(value) not in types[key]:
            # Without the value, which may be the secret.
            raise Error(f"{key} must be {' or '.join(map(TYPE_NAMES.__getitem__, types[key]))}.")


def _method(name: Any = "shield", **changes: Any) -> Registered:
    entry = Registry("methods", methods).find(name)
    if not changes:
        return entry
    fields = dataclasses.fields(entry.value) if dataclasses.is_dataclass(entry.value) else ()
    if not fields:
        raise Error(f"The method {name!r} has no settings, but got {', '.join(changes)}.")
    defaults = {field.name: getattr(entry.value, field.name) for field in fields if field.init}
    _check(f"setting of {name}", changes, {key: _like(value) for key, value in defaults.items()})
    value = call_plugin(entry, lambda: dataclasses.replace(entry.value, **changes))
    return dataclasses.replace(entry, value=value)


def _like(default: object) -> tuple[type, ...]:
    """The TOML types that can stand for a default; none if it gives no clue."""
    if isinstance(default, float):
        return NUMBER
    return (type(default),) if type(default) in TYPE_NAMES else ()


def _regex(pattern: Any) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, TypeError) as error:
        raise Error(
            f"{pattern!r} in protect_patterns is no regular expression: {error}."
        ) from error
