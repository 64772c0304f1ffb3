"""Writes the TOML that `read_config` reads."""

import dataclasses
import os
import re
from pathlib import Path
from typing import Any

import tomli_w

from rpdmw.atomic import atomic_file
from rpdmw.defense import methods
from rpdmw.defense.settings import TOML_TYPES, Settings
from rpdmw.errors import Error
from rpdmw.hooks import Registered, Registry
from rpdmw.models.cache import ALIASES
from rpdmw.models.user_code import PREFIXES, anchored

HEADER = b"# Written by rpdmw audit, which replaces this file while this line stands.\n"


def write_config(path: str | os.PathLike[str], settings: Settings) -> None:
    """The model, the method and each setting that is not at its default, but never the seed."""
    folder, default = Path(path).absolute().parent, vars(Settings())
    given = {name: value for name, value in vars(settings).items() if value != default[name]}
    given.pop("seed")
    document = {"model": _model(settings.model, folder), "method": _method(settings.method)}
    for name, value in given.items():
        if name in ("dictionary", "synonyms") and isinstance(value, str | os.PathLike):
            value = _from(folder, Path(value).expanduser())
        document.setdefault(name, list(value) if isinstance(value, tuple) else value)
    if patterns := [term for term in document.get("protect", ()) if isinstance(term, re.Pattern)]:
        document["protect"] = [term for term in document["protect"] if term not in patterns]
        document["protect_patterns"] = list(map(_with_flags, patterns))
    for name, value in document.items():
        parts = value if isinstance(value, list) else ()
        if type(value) not in TOML_TYPES.get(name, (list,)) or any(map(_is_object, parts)):
            raise Error(
                f"{name} is a Python object, which TOML cannot hold. Give it by name"
                + ", as sklearn:FILE or python:module:attribute." * (name == "model")
            )
    with atomic_file(Path(path)) as file:
        file.write(HEADER)
        tomli_w.dump(document, file)


def _is_object(value: Any) -> bool:
    return not isinstance(value, str | int | float)


def _with_flags(pattern: re.Pattern[str]) -> str:
    letters = "".join(flag for flag in "aimsx" if pattern.flags & getattr(re, flag.upper()))
    return f"(?{letters}){pattern.pattern}" if letters else pattern.pattern


def _from(folder: Path, path: Path) -> str:
    """A path in the file's folder can move with it. Any other is absolute."""
    path = path.absolute()
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def _model(model: Any, folder: Path) -> Any:
    if not isinstance(model, str | os.PathLike) or model in ALIASES:
        return model
    prefix, _, rest = anchored(str(model), Path()).partition(":")
    if prefix in PREFIXES:
        return f"{prefix}:{_from(folder, Path(rest))}"
    if not os.path.isdir(path := os.path.expanduser(model)):  # noqa: PTH111, PTH112 (never raise)
        return model
    name = _from(folder, Path(path))
    return name if Path(name).is_absolute() else f"./{name}"


def _method(method: Registered) -> Any:
    plain = Registry("methods", methods).find(method.name).value
    if plain == method.value or not dataclasses.is_dataclass(plain):
        return method.name
    own = {field.name: getattr(method.value, field.name) for field in dataclasses.fields(plain)}
    return {"name": method.name} | {k: v for k, v in own.items() if v != getattr(plain, k)}
