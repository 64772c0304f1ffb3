"""Finds a Hugging Face checkpoint, and reads its settings and weights without transformers."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (lets numpy hold the bfloat16 of some checkpoints)
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file

from rpdmw.errors import Error, import_extra
from rpdmw.models.folder import MANIFEST

SAFE_WEIGHTS = "model.safetensors"
PICKLED_WEIGHTS = "pytorch_model.bin"
# No code.
DOWNLOADS = [
    "config.json",
    "model*.safetensors*",
    "tokenizer*.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.*",
    "merges.txt",
    "*.model",
]


def download(name: str) -> Path:
    """`name` is a Hugging Face id, with `@revision` after it if wanted."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import tqdm

    shown: list[Any] = []

    class Bar(tqdm):
        """Of the hub's bars, which it leaves open, a terminal gets the first that counts bytes."""

        def __init__(self, *items: Any, **options: Any) -> None:
            is_shown = options.get("unit") == "B" and not shown
            super().__init__(*items, **options | {"disable": not is_shown or None, "leave": False})
            shown.extend([self] * is_shown)

    repository, _, revision = name.partition("@")
    fetch = partial(snapshot_download, repository, revision=revision or None, tqdm_class=Bar)
    try:
        found = fetch(allow_patterns=DOWNLOADS)
        if not any(Path(found).glob("model*.safetensors")):
            found = fetch(allow_patterns=[*DOWNLOADS, "pytorch_model*.bin*"])
    except Exception as error:  # the hub passes on those of its HTTP client, which may change
        cause = " ".join(str(error).split())[:200]
        raise Error(
            f"The model {name!r} is not a folder, nor `sentiment`, "
            f"and Hugging Face did not supply it: {cause}"
        ) from error
    finally:
        for bar in shown:
            bar.close()
    return Path(found)


def read_config(folder: Path) -> dict[str, Any]:
    if not (folder / "config.json").is_file():
        raise Error(f"{folder} is not a model folder: it has no {MANIFEST} and no config.json.")
    return read_settings(folder / "config.json")


def read_settings(path: Path) -> dict[str, Any]:
    """A JSON object; empty if there is no such file."""
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise Error(f"{path} is damaged: {error}") from error


def weight_files(folder: Path) -> list[Path]:
    for name in (SAFE_WEIGHTS, PICKLED_WEIGHTS):
        if (folder / name).is_file():
            return [folder / name]
        if shards := read_settings(folder / f"{name}.index.json").get("weight_map"):
            return [folder / Path(shard).name for shard in sorted(set(shards.values()))]
    raise Error(f"{folder} has no weights: neither {SAFE_WEIGHTS} nor {PICKLED_WEIGHTS}.")


def read_tensors(folder: Path) -> dict[str, NDArray[Any]]:
    tensors: dict[str, NDArray[Any]] = {}
    for path in weight_files(folder):
        try:
            tensors |= (load_file if path.suffix == ".safetensors" else _unpickled)(path)
        except (SafetensorError, OSError) as error:
            raise Error(f"The weights in {folder} are damaged: {error}") from error
    return tensors


def _unpickled(path: Path) -> dict[str, NDArray[Any]]:
    torch = import_extra("torch", "train")
    if torch.__version__ < "2.6":  # torch compares its version part by part
        raise Error(f"Before 2.6, torch may run code as it reads {path}. Upgrade torch.")
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        return {name: tensor.detach().float().numpy() for name, tensor in state.items()}
    except Exception as error:  # a broken pickle may raise anything
        raise Error(
            f"{path} is damaged, or holds more than weights, such as code, which rpdmw never runs."
        ) from error
