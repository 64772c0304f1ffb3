"""The training curves that a trained model folder keeps: a JSON list with an object an epoch."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from rpdmw.models.folder import is_model_folder

HISTORY = "training.json"


def write_history(folder: Path, history: Sequence[Mapping[str, float]]) -> None:
    (folder / HISTORY).write_text(json.dumps(history, indent=1), encoding="utf-8")


def read_history(model: str) -> list[dict[str, float]]:
    """Empty for a model that rpdmw did not train."""
    path = Path(model) / HISTORY
    return json.loads(path.read_bytes()) if is_model_folder(path.parent) and path.exists() else []
