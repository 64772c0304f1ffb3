"""A Hugging Face classifier as a learner."""

import math
import tempfile
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from tokenizers import Encoding
from torch import Tensor

from rpdmw.errors import Error, import_extra
from rpdmw.evaluation.history import write_history
from rpdmw.evaluation.labels import FLAGGED, match_labels
from rpdmw.models import export_model, folder
from rpdmw.models.classifier import Classifier, Probabilities, sigmoid, softmax
from rpdmw.models.export import checkpoint
from rpdmw.models.huggingface import backend_tokenizer, config_labels, max_tokens
from rpdmw.models.tokenizer import Windower
from rpdmw.training import holding
from rpdmw.training.aims import Scores, from_labels, with_own_scores
from rpdmw.training.calibration import mean_rise, sharpness_on
from rpdmw.training.corpus import Example
from rpdmw.training.loop import Adversary, Epoch, Loss, mixed_precision, step_random
from rpdmw.training.settings import Settings
from rpdmw.training.word_attack import Vectors, WordAttack

BATCH_CHARACTERS = 8_000
STEPS = 300
UNFUSED_TOKENS = 512  # the memory of unfused attention grows with their square


class TransformerLearner:
    """Keeps the model's own labels if the data's are among them. A base model gets a new head."""

    learning_rate = 5e-5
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
        self.own_share, self.attacks_in_step = 0.0, False
        self.own_loss: Loss | None = None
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
        # On a CPU, the backward pass of fused attention takes a third of a step.
        if device.type == "cpu" and self.max_tokens <= UNFUSED_TOKENS:
            self.module.set_attn_implementation("eager")
        # Words outside the training rows would not move with the rest.
        self.module.get_input_embeddings().requires_grad_(False)
        # The variants are noise enough, and on a CPU dropout takes a large part of each step.
        for layer in self.module.modules():
            if isinstance(layer, torch.nn.Dropout):
                layer.p = 0.0

    def epochs(self, steps_an_epoch: int) -> int:
        return min(max(math.ceil(STEPS / steps_an_epoch), 2), 10)

    def padded_lengths(self, texts: Sequence[str]) -> list[int]:
        lengths = np.empty(len(texts), int)
        for rows in _batches(texts):
            lengths[rows] = self.encode([texts[row] for row in rows]).attention_mask.sum(1).tolist()
        return lengths.tolist()

    def aims(self, examples: Sequence[Example]) -> Scores:
        if not self.has_head or (self.settings.distil == 0 and not self.multi_label):
            self._aims = from_labels(examples, self.labels)
            return self._aims
        own = self.classifier().probabilities([example.text for example in examples])
        self._aims, self.own_share = with_own_scores(
            examples, self.labels, self.multi_label, own, self.settings.distil
        )
        if self.own_share and self.attacks_in_step:
            self.own_loss, self.learning_rate = holding.Holding(self), holding.LEARNING_RATE
        return self._aims

    def encode(self, texts: Sequence[str]) -> Any:
        return self.tokenizer(
            list(map(_valid, texts)),
            padding=True,
            truncation=True,
            max_length=self.max_tokens,
            return_tensors="pt",
        ).to(self.device)

    def logits(self, texts: Sequence[str], variants: Sequence[str], aims: Tensor) -> Tensor:
        if not self.attacks_in_step:
            return self.module(**self.encode([*texts, *variants])).logits
        clean, fresh = self._attack(texts, aims[: len(texts)], step_random())
        return torch.cat([clean, self.module(**self.encode([*variants, *fresh])).logits])

    def _attack(self, texts: Sequence[str], aims: Tensor, draw: Random) -> tuple[Tensor, list[str]]:
        """The logits of the texts, and from the same pass a variant of each."""
        output, rows = self.slopes(texts, self.encode(texts), aims)
        attacks = [self.words.attack(*row, draw) for row in rows]
        return output.logits, [self.words.written(attack, draw) for attack in attacks]

    def slopes(
        self, texts: Sequence[str], batch: Any, aims: Tensor
    ) -> tuple[Any, list[tuple[str, Encoding, Vectors]]]:
        """The model's output, and for each text how its tokens' embeddings would do harm."""
        table = self.module.get_input_embeddings()
        shape = *batch.input_ids.shape, table.weight.shape[1]
        nudges = torch.zeros(shape, device=self.device, requires_grad=True)
        with table.register_forward_hook(lambda _, __, e: e + nudges if e.shape == shape else e):
            output = self.module(**batch, output_hidden_states=True)
        with torch.autocast(self.device.type, enabled=False):
            harm = -(self.leads(output.logits.float(), aims) * self.are_targets(aims)).sum()
            [slopes] = torch.autograd.grad(harm, nudges, retain_graph=True, materialize_grads=True)
        rows = zip(map(_valid, texts), batch.encodings, slopes.cpu().numpy(), strict=True)
        return output, list(rows)

    def are_targets(self, aims: Tensor) -> Tensor:
        """Nobody attacks a text that has none of a multi-label model's labels."""
        return aims.amax(1) >= 0.5 * self.multi_label

    def leads(self, logits: Tensor, aims: Tensor) -> Tensor:
        """How far each row is from a wrong answer, in log odds."""
        if self.multi_label:
            return logits.amax(1) * torch.where(self.are_targets(aims), 1, -1)
        right = aims.argmax(1, keepdim=True)
        return logits.gather(1, right)[:, 0] - logits.scatter(1, right, -math.inf).logsumexp(1)

    @cached_property
    def words(self) -> WordAttack:
        embeddings = self.module.get_input_embeddings().weight.detach().cpu().numpy()
        tokenizer = backend_tokenizer(self.tokenizer)
        return WordAttack(tokenizer, embeddings, self.vocabulary(), self.settings.disguises)

    def adversary(self, examples: Sequence[Example]) -> Adversary:
        self.attacks_in_step = True
        return self._held_out_variants

    def _held_out_variants(
        self, model: Classifier, examples: Sequence[Example], seed: int
    ) -> list[str]:
        texts, draw = [example.text for example in examples], Random(seed)
        aims = from_labels(examples, self.labels)
        aims[[example.label == FLAGGED for example in examples]] += self.multi_label
        variants: dict[int, str] = {}
        for rows in _batches(texts):
            with mixed_precision(self.device):
                own = torch.from_numpy(aims[rows]).to(self.device)
                _, fresh = self._attack([texts[row] for row in rows], own, draw)
            variants.update(zip(rows, fresh, strict=True))
        return [variants[row] for row in range(len(texts))]

    def classifier(self) -> "TransformerLearner":
        self.module.eval()
        return self

    def probabilities(self, texts: Sequence[str], *, whole: bool = True) -> Probabilities:
        result = np.empty((len(texts), len(self.labels)), np.float32)
        with torch.no_grad(), mixed_precision(self.device):
            for rows in _batches(texts):
                logits = self.module(**self.encode([texts[row] for row in rows])).logits
                result[rows] = logits.float().cpu().numpy()
        return sigmoid(result) if self.multi_label else softmax(result)

    def vocabulary(self) -> frozenset[str]:
        return Windower(backend_tokenizer(self.tokenizer), self.max_tokens).whole_words

    def finish(self, training: Sequence[Example], held_out: Sequence[Example]) -> None:
        *_, head = (layer for layer in self.module.modules() if isinstance(layer, torch.nn.Linear))
        is_head, rows = head.out_features == len(self.labels), held_out or training
        model, aims = self.classifier(), self._aims[-len(rows) :]
        if isinstance(self.own_loss, holding.Holding):
            self.own_loss.settle(self.settings.hold * self.own_share)
            if is_head and head.bias is not None:
                scores = model.probabilities([example.text for example in rows])
                rise = mean_rise(aims, scores, self.multi_label)
                head.bias.data -= torch.from_numpy(rise).to(head.bias)
        elif is_head and not self.own_share:  # a user's thresholds rest on distilled scores
            factor = sharpness_on(model, held_out, aims, self.multi_label)
            for weight in head.parameters():
                weight.data *= factor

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


def _valid(text: str) -> str:
    """Tokenizers refuse lone surrogates."""
    return text.encode(errors="replace").decode()


def _batches(texts: Sequence[str]) -> Iterator[list[int]]:
    """Rows of similar length."""
    waiting = sorted(range(len(texts)), key=lambda row: -len(texts[row]))
    while waiting:
        count = 1 + BATCH_CHARACTERS // (len(texts[waiting[0]]) + 16)
        yield waiting[:count]
        waiting = waiting[count:]
