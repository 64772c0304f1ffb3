"""Model folders: the manifest, its checks, and writing that never leaves half a folder."""

import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rpdmw.atomic import atomic_folder
from rpdmw.errors import Error

MANIFEST = "rpdmw.json"
FORMAT = 2


@dataclass(frozen=True)
class Manifest:
    kind: str
    labels: tuple[str, ...]
    settings: dict[str, Any]  # whatever this kind of model needs
    files: dict[str, int]  # the CRC-32 of each file

    def checksum(self) -> int:
        return zlib.crc32(json.dumps(asdict(self), sort_keys=True).encode())


def is_model_folder(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def read_manifest(folder: Path) -> Manifest:
    """The manifest of a folder whose files all match it."""
    try:
        stored = json.loads((folder / MANIFEST).read_bytes())
        if stored["format"] > FORMAT:
            raise Error(
                f"The model folder {folder} has format {stored['format']}, and this rpdmw "
                f"reads up to format {FORMAT}. Upgrade rpdmw."
            )
        manifest = Manifest(
            stored["kind"], tuple(stored["labels"]), stored["settings"], stored["files"]
        )
        if manifest.checksum() != stored["checksum"]:
            raise damaged(folder, f"{MANIFEST} does not match its checksum")
        for name, expected in manifest.files.items():
            if Path(name).name != name or not (folder / name).is_file():
                raise damaged(folder, f"{name} is missing")
            if file_checksum(folder / name) != expected:
                raise damaged(folder, f"{name} does not match its checksum")
    except OSError as error:
        raise Error(f"Cannot read the model folder {folder}: {error}") from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise damaged(folder, f"{MANIFEST} is not a manifest ({error!r})") from error
    return manifest


def damaged(folder: Path, cause: str) -> Error:
    return Error(f"The model folder {folder} is damaged: {cause}. Export or train it again.")


def write_manifest(
    folder: Path, kind: str, labels: Sequence[str], settings: Mapping[str, Any]
) -> None:
    """Describe the files now in `folder`. Call it last."""
    names = sorted(path.name for path in folder.iterdir() if path.name != MANIFEST)
    files = {name: file_checksum(folder / name) for name in names}
    # The checksum must cover the settings as they will be read back.
    manifest = Manifest(kind, tuple(labels), json.loads(json.dumps(dict(settings))), files)
    stored = {"format": FORMAT, **asdict(manifest), "checksum": manifest.checksum()}
    (folder / MANIFEST).write_text(json.dumps(stored, indent=1) + "\n", encoding="utf-8")


def file_checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 18):
            checksum = zlib.crc32(block, checksum)
    return checksum


def check_output(output: Path, force: bool) -> list[str]:
    """The files of the model that writing `output` would replace. That takes `force`."""
    if not is_model_folder(output):
        if output.exists() and (not output.is_dir() or any(output.iterdir())):
            raise Error(f"{output} exists and is not a model folder. Choose a new or empty folder.")
        return []
    if not force:
        raise Error(f"{output} already holds a model. Pass --force to replace it.")
    try:
        return [MANIFEST, *json.loads((output / MANIFEST).read_bytes())["files"]]
    except (ValueError, KeyError, TypeError):
        return [MANIFEST]


@contextmanager
def writing(output: Path, force: bool = False) -> Iterator[Path]:
    """Yields an empty folder that becomes `output` if the block ends well."""
    manifest = None
    try:
        with atomic_folder(output, lambda: check_output(output, force)) as draft:
            yield draft
            manifest = (draft / MANIFEST).read_bytes()
    except Error:
        # Another process may have just written the same model there.
        if not (
            manifest and is_model_folder(output) and (output / MANIFEST).read_bytes() == manifest
        ):
            raise
