"""Finds a Hugging Face checkpoint, and reads its settings and tokenizer without transformers."""

import json
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, implementations, processors

from rpdmw.errors import Error, import_extra
from rpdmw.models.folder import MANIFEST
from rpdmw.models.huggingface import backend_tokenizer

# Neither pickles nor code.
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

    repository, _, revision = name.partition("@")
    try:
        found = snapshot_download(repository, revision=revision or None, allow_patterns=DOWNLOADS)
    except Exception as error:  # the hub passes on those of its HTTP client, which may change
        cause = " ".join(str(error).split())[:200]
        raise Error(
            f"The model {name!r} is not a folder, nor `sentiment`, "
            f"and Hugging Face did not supply it: {cause}"
        ) from error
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
    if (folder / "model.safetensors").is_file():
        return [folder / "model.safetensors"]
    shards = read_settings(folder / "model.safetensors.index.json").get("weight_map", {})
    if not shards:
        raise Error(
            f"{folder} has no model.safetensors, and rpdmw loads no pickled weights. If you trust "
            "them, load the model with transformers, then call save_pretrained or pass a pipeline."
        )
    return [folder / Path(name).name for name in sorted(set(shards.values()))]


def read_tokenizer(folder: Path, model_type: str, settings: dict[str, Any]) -> Tokenizer:
    """The tokenizer of a BERT-family model, which older checkpoints store as plain lists."""
    family = (settings.get("tokenizer_class") or model_type).lower()
    family = family.removesuffix("fast").removesuffix("tokenizer")
    if not any((folder / name).exists() for name in ("tokenizer.json", "vocab.txt", "vocab.json")):
        raise Error(f"{folder} has no tokenizer. Save it there with tokenizer.save_pretrained.")
    is_plain = not read_settings(folder / "added_tokens.json")
    try:
        if (folder / "tokenizer.json").exists():
            return Tokenizer.from_file(str(folder / "tokenizer.json"))
        if is_plain and family in ("bert", "distilbert"):
            return _wordpiece(folder, settings)
        if is_plain and family == "roberta":
            return _byte_pairs(folder, settings)
    except Exception as error:  # tokenizers raises plain Exception
        raise Error(f"The tokenizer in {folder} is damaged: {error}") from error
    return backend_tokenizer(
        import_extra("transformers", "train").AutoTokenizer.from_pretrained(
            folder, trust_remote_code=False
        )
    )


def _wordpiece(folder: Path, settings: dict[str, Any]) -> Tokenizer:
    tokenizer = implementations.BertWordPieceTokenizer(
        str(folder / "vocab.txt"),
        lowercase=settings.get("do_lower_case", True),
        strip_accents=settings.get("strip_accents"),
        handle_chinese_chars=settings.get("tokenize_chinese_chars", True),
    )
    return Tokenizer.from_str(tokenizer.to_str())


def _byte_pairs(folder: Path, settings: dict[str, Any]) -> Tokenizer:
    pairs = implementations.ByteLevelBPETokenizer(
        str(folder / "vocab.json"),
        str(folder / "merges.txt"),
        add_prefix_space=settings.get("add_prefix_space", False),
    )
    tokenizer = Tokenizer.from_str(pairs.to_str())
    tokenizer.add_special_tokens(["<s>", "</s>", "<pad>", "<unk>", "<mask>"])
    end, start = ((token, tokenizer.get_vocab()[token]) for token in ("</s>", "<s>"))
    tokenizer.post_processor = processors.RobertaProcessing(end, start)
    return tokenizer
