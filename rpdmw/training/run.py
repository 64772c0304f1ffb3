"""`train`: from labelled texts to a model folder."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rpdmw._fast.threads import usable_cores
from rpdmw.errors import Error, import_extra, unknown
from rpdmw.models.cache import locate
from rpdmw.models.export.checkpoint import download, read_config
from rpdmw.models.folder import check_output, is_model_folder
from rpdmw.models.huggingface import has_independent_labels
from rpdmw.tables.formulas import unguard
from rpdmw.training import corpus
from rpdmw.training.counts import common_phrases
from rpdmw.training.settings import NAMES, Settings

if TYPE_CHECKING:
    import torch

    from rpdmw.training.loop import Epoch, Learner


@dataclass(frozen=True)
class Trained:
    folder: Path
    labels: tuple[str, ...]
    best: "Epoch"  # the epoch whose weights the folder holds
    history: list["Epoch"]


def train(
    texts: Iterable[str],
    labels: Iterable[object],
    output: str | Path,
    *,
    model: str | Path | None = None,
    plain: bool = False,
    multi_label: bool = False,
    adversarial: Iterable[Mapping[str, Any]] = (),
    sources: Iterable[str | None] | None = None,
    label_map: Mapping[str, str] | None = None,
    device: str = "auto",
    force: bool = False,
    on_epoch: Callable[["Epoch"], None] = lambda _: None,
    **settings: Any,
) -> Trained:
    """Train the CNN, or harden the Hugging Face classifier `model`, and write a model folder.

    Each epoch makes fresh adversarial examples unless `plain` is set, and `adversarial` adds rows
    from `generate`. Texts that share one of `sources` stay on one side of the validation split.
    A list of labels for each text implies `multi_label`.
    `settings` are the fields of `Settings`. The same call resumes a run that was cut short.
    """
    for name in settings.keys() - NAMES:
        raise unknown("setting", name, NAMES)
    chosen, output = Settings(**settings), Path(output)
    check_output(output, force)
    given = list(labels)
    multi_label = multi_label or any(map(corpus.is_several, given)) or is_multi_label(model)
    if model is None and (chosen.distil or chosen.disguises):
        raise Error("distil and disguises need a transformer. Name one as model.")
    examples = corpus.checked_examples(texts, given, sources, multi_label)
    corpus.attach_variants(examples, adversarial)
    names = corpus.label_set(examples)
    training, validation = corpus.split(examples, chosen.validation, chosen.seed)

    torch = import_extra("torch", "train")
    from rpdmw.training.checkpoint import Checkpoint
    from rpdmw.training.loop import Trainer, best_epoch, own_randomness

    changed = sorted(asdict(chosen).items() - asdict(Settings()).items())
    run = partial(_run_digest, examples, [changed, model, plain, label_map])
    target, chosen = output.resolve(), chosen.completed(plain)
    torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
    with own_randomness(place := _device(device)):
        torch.manual_seed(chosen.seed)
        learner = _learner(model, training, names, label_map, multi_label, chosen, place)
        training, validation = (
            corpus.relabelled(part, learner.labels, label_map, multi_label)
            for part in (training, validation)
        )
        checkpoint = Checkpoint(
            target.with_name(f"{target.name}.checkpoint"),
            run(str),
            partial(run, unguard),  # format 1 read a CSV cell without its formula's apostrophe
            None if model else partial(_first_rows, learner, training),
        )
        adversary = None if plain else learner.adversary(training)
        trainer = Trainer(learner, training, validation, chosen, adversary, checkpoint, on_epoch)
        history = trainer.fit()
    learner.save(output, history, force)
    checkpoint.path.unlink()
    return Trained(output, learner.labels, best_epoch(history), history)


def is_multi_label(model: str | Path | None) -> bool:
    return model is not None and has_independent_labels(read_config(trainable_folder(model)))


def trainable_folder(model: str | Path) -> Path:
    source = locate(model)
    origin = source if isinstance(source, Path) else download(source)
    if is_model_folder(origin):
        raise Error(f"{model} is exported, and cannot be trained. Name a Hugging Face model.")
    return origin


def _device(name: str) -> "torch.device":
    import torch

    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name not in (found := ["auto", "cpu", *(["cuda", *gpus] if gpus else [])]):
        raise Error(f"torch finds no device {name!r}. Choose from: {', '.join(found)}.")
    return torch.device(name)


def _learner(
    model: str | Path | None,
    training: list[corpus.Example],
    labels: tuple[str, ...],
    label_map: Mapping[str, str] | None,
    multi_label: bool,
    settings: Settings,
    device: "torch.device",
) -> "Learner":
    renamed = corpus.new_labels(labels, label_map, multi_label)
    if model is not None:
        from rpdmw.training.transformer import TransformerLearner

        return TransformerLearner(trainable_folder(model), renamed, multi_label, settings, device)
    from rpdmw.training.cnn import CnnLearner

    training = corpus.relabelled(training, renamed, label_map, multi_label)
    return CnnLearner.of(training, renamed, settings, device, multi_label)


def _run_digest(
    examples: list[corpus.Example], choices: list[Any], read: Callable[[str], str]
) -> str:
    digests = {corpus.digest(e.text): corpus.digest(read(e.text)) for e in examples}
    rows = [
        (read(e.text), e.label, digests.get(e.source, e.source), list(map(read, e.variants)))
        for e in examples
    ]
    return corpus.digest(json.dumps([rows, *choices], default=str))


def _first_rows(learner: "Learner", training: list[corpus.Example]) -> list[int]:
    """The row that a checkpoint of format 1, which kept every common word, has for each word."""
    words = common_phrases(training, learner.labels)[0]
    rows = {word: row for row, word in enumerate(words, 1)}
    return [0, *(rows.get(word, 0) for word in learner.words.words)]  # type: ignore[attr-defined]
