"""What a Hugging Face model says of itself, and a transformers pipeline as a classifier."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from rpdmw.batches import batched
from rpdmw.errors import Error, import_extra
from rpdmw.models.adapters import checked_labels
from rpdmw.models.tokenizer import Ids, Windower
from rpdmw.models.transformer import Logits, TransformerClassifier

BATCH_TOKENS = 4096
DEFAULT_MAX_TOKENS = 512
LONGEST_WINDOW = 8192  # attention's memory grows with the square of this


def config_labels(config: Mapping[str, Any]) -> tuple[str, ...]:
    """The labels of a sequence classifier. Other models are refused."""
    architectures = config.get("architectures") or []
    if architectures and not any("SequenceClassification" in name for name in architectures):
        raise Error(f"The model is a {architectures[0]}, not a sequence classifier.")
    count = config.get("num_labels", 2)
    names = config.get("id2label") or {index: f"LABEL_{index}" for index in range(count)}
    if len(names) < 2 or config.get("problem_type") == "regression":
        raise Error("rpdmw defends classifiers with two or more labels, not regression models.")
    return checked_labels([names[index] for index in sorted(names, key=int)])


def has_independent_labels(config: Mapping[str, Any]) -> bool:
    return config.get("problem_type") == "multi_label_classification"


def first_position(config: Mapping[str, Any]) -> int:
    """RoBERTa and its kin number positions from just past their padding id."""
    kin = ("roberta", "camembert", "mpnet", "longformer")
    is_kin = any(name in config.get("model_type", "") for name in kin)
    return config.get("pad_token_id", 1) + 1 if is_kin else 0


def max_tokens(config: Mapping[str, Any], tokenizer_limit: float | None) -> int:
    positions = config.get("max_position_embeddings") or config.get("n_positions") or 0
    # Libraries write "no limit" as a huge or a negative number.
    limits = (positions - first_position(config), tokenizer_limit or 0)
    stated = [int(limit) for limit in limits if 0 < limit < 1e9]
    return min(min(stated, default=DEFAULT_MAX_TOKENS), LONGEST_WINDOW)


def backend_tokenizer(tokenizer: Any) -> Tokenizer:
    """A private copy, since transformers changes the settings of its own on every call."""
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise Error(
            f"{type(tokenizer).__name__} is not built on Hugging Face tokenizers. "
            "Pass the model as a function from texts to probabilities, with labels=."
        )
    return Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())


def from_torch(
    model: Any, tokenizer: Any, config: Mapping[str, Any], reopen: Callable[[], Any]
) -> TransformerClassifier:
    """Runs a torch model where and as it is."""
    return TransformerClassifier(
        # A model fine-tuned in this process still lists the architecture that it started from.
        config_labels({**config, "architectures": None}),
        device=model.device.type,
        precision=str(model.dtype).replace("torch.float", "fp").replace("torch.bfloat", "bf"),
        windower=Windower(
            backend_tokenizer(tokenizer), max_tokens(config, tokenizer.model_max_length)
        ),
        run=partial(_torch_logits, model),
        reopen=reopen,
        multi_label=has_independent_labels(config),
    )


def _torch_logits(model: Any, windows: list[Ids]) -> Logits:
    torch = import_extra("torch", "train")
    by_length = defaultdict(list)
    for position, window in enumerate(windows):
        by_length[len(window)].append(position)
    # A decoder without a padding id refuses any batch of two.
    tokens = 1 if getattr(model.config, "pad_token_id", None) is None else BATCH_TOKENS
    logits = np.empty((len(windows), model.config.num_labels), np.float32)
    with torch.inference_mode():
        for positions in by_length.values():
            for rows in batched(positions, size=tokens, size_of=lambda row: len(windows[row])):
                ids = torch.as_tensor(np.stack([windows[row] for row in rows])).long()
                ids = ids.to(model.device)
                found = model(input_ids=ids, attention_mask=torch.ones_like(ids)).logits
                logits[rows] = found.float().cpu().numpy()
    return logits
