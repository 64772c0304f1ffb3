"""Exports a Hugging Face model on first use, and finds that export ever after."""

import hashlib
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rpdmw.errors import Error
from rpdmw.models.folder import Manifest, read_manifest
from rpdmw.models.user_code import PREFIXES

ALIASES = {"sentiment": "distilbert/distilbert-base-uncased-finetuned-sst-2-english"}
EXPORTER = 4  # raise it when the exported graphs change, so that caches are rebuilt

_IN_MEMORY, _KEPT_IN_MEMORY = "in+memory-", 8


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
    def export(folder: Path) -> None:
        from rpdmw.models.export import export_source

        export_source(source, folder)

    return _cached(f"{Path(source).name[:40]}-{_digest(str(source))}", _file_stamps(source), export)


def cached_weights(digest: str, export: Callable[[Path], None]) -> Path:
    """The export of a model in memory. Training makes many, so only the latest few are kept."""
    folder, _ = _cached(f"{_IN_MEMORY}{digest}", None, export)
    with suppress(OSError):  # the cache may be read-only, or another process may be tidying it
        os.utime(folder.parent)
        kept = sorted(cache_folder().glob(f"{_IN_MEMORY}*"), key=lambda path: path.stat().st_mtime)
        for stale in kept[:-_KEPT_IN_MEMORY]:
            shutil.rmtree(stale)
    return folder


def _cached(name: str, version: object, export: Callable[[Path], None]) -> tuple[Path, Manifest]:
    folder = cache_folder() / name / _digest(EXPORTER, version)
    with suppress(Error):
        return folder, read_manifest(folder)

    from filelock import FileLock

    try:
        # It holds copies of private models, so only a folder that the user named may be shared.
        mode = 0o777 if os.environ.get("RPDMW_CACHE") else 0o700
        cache_folder().mkdir(mode, parents=True, exist_ok=True)
        with FileLock(cache_folder() / f".{name}.lock"):
            with suppress(Error):  # another process may have done it while this one waited
                return folder, read_manifest(folder)
            # What is left here is outdated, damaged, or from an export that was killed.
            shutil.rmtree(folder.parent, ignore_errors=True)
            export(folder)
            return folder, read_manifest(folder)
    except OSError as error:
        raise Error(f"Cannot write the model cache: {error}. Set RPDMW_CACHE.") from error


def _file_stamps(source: str | Path) -> list[tuple[str, int, int]]:
    """Changes when a local model is saved again."""
    files = sorted(source.iterdir()) if isinstance(source, Path) else []
    return [(f.name, f.stat().st_size, f.stat().st_ctime_ns) for f in files if f.is_file()]


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]
