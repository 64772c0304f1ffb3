"""Exports a Hugging Face model on first use, and finds that export ever after."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

from rpdmw.errors import Error
from rpdmw.models.folder import Manifest, read_manifest
from rpdmw.models.user_code import PREFIXES

ALIASES = {"sentiment": "distilbert/distilbert-base-uncased-finetuned-sst-2-english"}
EXPORTER = 2  # raise it when the exported graphs change, so that caches are rebuilt


def cache_folder() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.environ.get("RPDMW_CACHE") or Path(caches, "rpdmw")).expanduser()


def locate(model: str | os.PathLike[str]) -> str | Path:
    """A folder as an absolute path, or a Hugging Face id as a string."""
    if isinstance(model, str) and model in ALIASES:
        return ALIASES[model]
    path, name = Path(os.path.expanduser(model)), os.fspath(model)  # noqa: PTH111 (never raises)
    if name and os.path.isdir(path):  # noqa: PTH112 (never raises)
        return path.resolve()
    looks_local = not isinstance(model, str) or path.is_absolute() or name[:1] in ("", ".")
    if name.startswith(tuple(f"{prefix}:" for prefix in PREFIXES)):
        raise Error(f"This takes a Hugging Face model or a model folder, which {name} is not.")
    if os.path.isfile(path):  # noqa: PTH113
        raise Error(
            f"There is no model folder at {name!r}, but a file. If it is a scikit-learn model that "
            f"you trust, name it sklearn:{name}. Opening it runs the code in it."
        )
    if looks_local:
        raise Error(f"There is no model folder at {name!r}.")
    return name


def cached_export(source: str | Path) -> tuple[Path, Manifest]:
    name = f"{Path(source).name[:40]}-{_digest(str(source))}"
    folder = cache_folder() / name / _digest(EXPORTER, _file_stamps(source))
    with suppress(Error):
        return folder, read_manifest(folder)

    from filelock import FileLock

    from rpdmw.models.export import export_source

    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        with FileLock(cache_folder() / f".{name}.lock"):
            with suppress(Error):  # another process may have done it while this one waited
                return folder, read_manifest(folder)
            # What is left here is outdated, damaged, or from an export that was killed.
            shutil.rmtree(folder.parent, ignore_errors=True)
            export_source(source, folder)
            return folder, read_manifest(folder)
    except OSError as error:
        raise Error(f"Cannot write the model cache: {error}. Set RPDMW_CACHE.") from error


def _file_stamps(source: str | Path) -> list[tuple[str, int, int]]:
    """Changes when a local model is saved again."""
    files = sorted(source.iterdir()) if isinstance(source, Path) else []
    return [(f.name, f.stat().st_size, f.stat().st_ctime_ns) for f in files if f.is_file()]


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]
