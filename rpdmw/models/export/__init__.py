"""Turns a Hugging Face sequence classifier into a model folder."""

import shutil
import sys
from pathlib import Path

from rpdmw.errors import Error
from rpdmw.models import folder as folders
from rpdmw.models.export import architectures, checkpoint, fused, generic
from rpdmw.models.huggingface import config_labels, has_independent_labels


def export_source(source: str | Path, output: Path, force: bool = False) -> None:
    """`source` is a folder as a path, or a Hugging Face id as a string."""
    folders.check_output(output, force)
    if isinstance(source, Path) and folders.is_model_folder(source):
        return _copy(source, output, force)
    origin = source if isinstance(source, Path) else checkpoint.download(source)
    config = checkpoint.read_config(origin)
    try:
        labels = config_labels(config)
    except Error as error:
        raise Error(f"Cannot use {source}. {error}") from None
    checkpoint.weight_files(origin)  # or transformers would word their absence
    kind = "fused" if architectures.is_supported(config) else "generic"
    print(f"Exporting {Path(source).name} for rpdmw.", file=sys.stderr)
    with folders.writing(output, force) as draft:
        settings = (fused if kind == "fused" else generic).export(origin, config, draft)
        settings["multi_label"] = has_independent_labels(config)
        folders.write_manifest(draft, kind, labels, settings)


def _copy(source: Path, output: Path, force: bool) -> None:
    with folders.writing(output, force) as draft:
        for name in (*folders.read_manifest(source).files, folders.MANIFEST):
            shutil.copyfile(source / name, draft / name)
