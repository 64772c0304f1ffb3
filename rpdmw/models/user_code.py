"""`sklearn:FILE` and `python:module:attribute`. Both run code, and naming one is the consent."""

import importlib
import sys
from importlib.machinery import PathFinder
from operator import attrgetter
from pathlib import Path
from typing import Any

from rpdmw.errors import Error, import_extra
from rpdmw.hooks import describe

PREFIXES = ("sklearn", "python")


def open_estimator(name: str) -> Any:
    """A file of joblib's, pickle's or skops'. Its own classes may lie beside it."""
    path = Path(name)
    if not path.is_file():
        raise Error(f"There is no file at {name}.")
    import_extra("sklearn", "sklearn")
    is_skops = path.suffix.lower() == ".skops"
    library = import_extra("skops.io" if is_skops else "joblib", "sklearn")
    _search_last(path.parent)
    _search_last(Path.cwd())
    try:
        trust = {"trusted": library.get_untrusted_types(file=path)} if is_skops else {}
        estimator = library.load(path, **trust)
    except Exception as error:
        hint = " Move what it needs from __main__ to a module." * ("__main__" in str(error))
        raise Error(
            f"{library.__name__} cannot open {name}: {describe(error).rstrip('.')}.{hint}"
        ) from error
    if not hasattr(estimator, "get_params"):
        raise Error(f"{name} holds a {type(estimator).__name__}, not a scikit-learn pipeline.")
    return estimator


def import_object(name: str) -> Any:
    """`name` is `module:attribute`. The module may have a folder before it, and `.py` after."""
    place, _, attribute = name.rpartition(":")
    folder, module = _folder_and_module(place)
    if not all(part.isidentifier() for part in attribute.split(".")) or not module:
        raise Error("Name an object as python:module:attribute, such as python:scoring:model.")
    wanted = PathFinder.find_spec(module.partition(".")[0], [str(folder)])
    sys.path.insert(0, str(folder))
    try:
        imported = importlib.import_module(module)
    except Exception as error:
        raise Error(f"Cannot import {module} from {folder}: {describe(error)}") from error
    finally:
        sys.path.remove(str(folder))
    if wanted:
        _search_last(folder)
        found = getattr(sys.modules[wanted.name], "__file__", None) or ""
        if wanted.origin and Path(found).resolve() != Path(wanted.origin).resolve():
            raise Error(f"Another module is imported as {wanted.name}. Rename {wanted.origin}.")
    try:
        return attrgetter(attribute)(imported)
    except AttributeError:
        raise Error(f"The module {module} has no attribute {attribute!r}.") from None


def anchored(model: str, folder: Path) -> str:
    """A model's name with its path taken from `folder`, so that it means the same anywhere."""
    prefix, _, rest = model.partition(":")
    if prefix not in PREFIXES or not rest:
        return model
    rest = str(Path(rest).expanduser()) if rest.startswith("~/") else rest
    return f"{prefix}:{folder.absolute() / rest}"


def _folder_and_module(place: str) -> tuple[Path, str]:
    path = Path(place)
    return path.parent.absolute(), path.name.removesuffix(".py")


def _search_last(folder: Path) -> None:
    """Last, so that no file there takes the place of a library that is imported later."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
