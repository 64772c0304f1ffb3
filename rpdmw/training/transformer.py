"""A Hugging Face classifier as a learner."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor

from rpdmw.errors import Error, import_extra
from rpdmw.evaluation.history import write_history
from rpdmw.evaluation.labels import match_labels
from rpdmw.models import export_model, folder
from rpdmw.models.classifier import Probabilities, sigmoid, softmax
from rpdmw.models.export import checkpoint
from rpdmw.models.huggingface import backend_tokenizer, config_labels, max_tokens
from rpdmw.models.tokenizer import Windower
from rpdmw.training.aims import Scores, from_labels, with_own_scores
from rpdmw.training.corpus import Example
from rpdmw.training.loop import Adversary, Epoch, mixed_precision
from rpdmw.training.settings import Settings
from rpdmw.training.word_attack import WordAttack

BATCH_CHARACTERS = 8_000
STEPS = 300


class TransformerLearner:
    """Keeps the model's own labels if the data's are among them. A base model gets a new head."""

    pads = True
    learning_rate = 2e-5
    weight_decay = 0.0
    label_smoothing = 0.0

    def __init__(
        self,
        origin: Path,
        labels: Sequence[str],
        multi_label: bool,
        settings: Settings,
        device: torch.device,
    ) -> None:
        transformers = import_extra("transformers", "train")
        config = checkpoint.read_config(origin)
        checkpoint.weight_files(origin)
        self.multi_label, self.settings, self.device = multi_label, settings, device
        architectures = config.get("architectures") or ()
        self.has_head = any("SequenceClassification" in name for name in architectures)
        self.labels = config_labels(config) if self.has_head else tuple(labels)
        match_labels(labels, self.labels, multi_label=multi_label)
        self.keeps_scores = False
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(
                origin, trust_remote_code=False
            )
            self.module = transformers.AutoModelForSequenceClassification.from_pretrained(
                origin,
                id2label=dict(enumerate(self.labels)),
                label2id={label: index for index, label in enumerate(self.labels)},
                dtype=torch.float32,
                trust_remote_code=False,
            ).to(device)
        except (OSError, ValueError, RuntimeError) as error:
            raise Error(f"Cannot load {origin} for training: {error}") from error
        if multi_label:
            self.module.config.problem_type = "multi_label_classification"
        if self.tokenizer.pad_token is None:
            self.tokenizer.pad_token = self.tokenizer.eos_token
            self.module.config.pad_token_id = self.tokenizer.pad_token_id
        limit = max_tokens(config, self.tokenizer.model_max_length)
        self.max_tokens = min(settings.max_tokens, limit)
        # Words outside the training rows would not move with the rest.
        self.module.get_input_embeddings().requires_grad_(False)
        # The variants are noise enough, and on a CPU dropout takes a large part of each step.
        for layer in self.module.modules():
            if isinstance(layer, torch.nn.Dropout):
                layer.p = 0.0

    def epochs(self, steps_an_epoch: int) -> int:
        return min(max(math.ceil(STEPS / steps_an_epoch), 2), 10)

    def aims(self, examples: Sequence[Example]) -> Scores:
        if not self.has_head or (self.settings.distil == 0 and not self.multi_label):
            return from_labels(examples, self.labels, self.multi_label)
        own = self.classifier().probabilities([example.text for example in examples])
        aims, share = with_own_scores(
            examples, self.labels, self.multi_label, own, self.settings.distil
        )
        self.keeps_scores = share > 0
        return aims

    def encode(self, texts: Sequence[str]) -> Any:
        valid = [text.encode(errors="replace").decode() for text in texts]
        return self.tokenizer(
            valid, padding=True, truncation=True, max_length=self.max_tokens, return_tensors="pt"
        ).to(self.device)

    def logits(
        self, texts: Sequence[str], variants: Sequence[str] = (), aims: Tensor | None = None
    ) -> Tensor:
        return self.module(**self.encode([*texts, *variants])).logits

    def classifier(self) -> "TransformerLearner":
        self.module.eval()
        return self

    def probabilities(self, texts: Sequence[str], *, whole: bool = True) -> Probabilities:
        result = np.empty((len(texts), len(self.labels)), np.float32)
        waiting = sorted(range(len(texts)), key=lambda row: -len(texts[row]))
        with torch.no_grad(), mixed_precision(self.device):
            while waiting:
                count = 1 + BATCH_CHARACTERS // (len(texts[waiting[0]]) + 16)
                rows, waiting = waiting[:count], waiting[count:]
                result[rows] = self.logits([texts[row] for row in rows]).float().cpu().numpy()
        return sigmoid(result) if self.multi_label else softmax(result)

    def vocabulary(self) -> frozenset[str]:
        return Windower(backend_tokenizer(self.tokenizer), self.max_tokens).whole_words

    def adversary(self, examples: Sequence[Example]) -> Adversary:
        encoder = backend_tokenizer(self.tokenizer)
        encoder.no_padding()

        def tokens(text: str) -> list[int]:
            return encoder.encode(
                text.encode(errors="replace").decode(), add_special_tokens=False
            ).ids

        embeddings = self.module.get_input_embeddings().weight.cpu().numpy()
        return WordAttack(examples, self, tokens, embeddings, self.settings.disguises)

    def finish(self, sharpness: float, examples: Sequence[Example]) -> None:
        *_, head = (layer for layer in self.module.modules() if isinstance(layer, torch.nn.Linear))
        # A user's thresholds rest on the scores that were distilled.
        if head.out_features == len(self.labels) and not self.keeps_scores:
            for weight in head.parameters():
                weight.data *= sharpness

    def save(self, output: Path, history: Sequence[Epoch], force: bool) -> None:
        with folder.writing(output, force) as draft:
            with tempfile.TemporaryDirectory(dir=draft.parent, prefix=draft.name) as scratch:
                try:
                    self.module.save_pretrained(Path(scratch, "torch"))
                except SafetensorError as error:  # how it reports a full disk
                    raise OSError(str(error)) from error
                self.tokenizer.save_pretrained(Path(scratch, "torch"))
                exported = export_model(Path(scratch, "torch"), Path(scratch, "onnx"))
                manifest = folder.read_manifest(exported)
                for name in manifest.files:
                    (exported / name).rename(draft / name)
            write_history(draft, history)
            folder.write_manifest(draft, manifest.kind, manifest.labels, manifest.settings)
