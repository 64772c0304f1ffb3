"""Labelled texts, and their split into training and validation."""

import hashlib
import random
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rpdmw.errors import Error
from rpdmw.evaluation.labels import NOT_FLAGGED, match_labels
from rpdmw.limits import checked_texts
from rpdmw.tables import label_key, label_name, label_names


@dataclass(frozen=True)
class Example:
    text: str
    label: str
    source: str  # shared by a text, its copies and its variants
    variants: list[str] = field(default_factory=list)

    def with_variants(self) -> str:
        return "\n".join([self.text, *self.variants])


def digest(text: str) -> str:
    """Names a text wherever it stands, which a row number does not."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


def checked_examples(
    texts: Iterable[str],
    labels: Iterable[object],
    sources: Iterable[str | None] | None = None,
    multi_label: bool = False,
) -> list[Example]:
    """Labels that differ only in case get the spelling seen first."""
    batch, given = checked_texts(texts), list(labels)
    origins = [None] * len(batch) if sources is None else list(sources)
    if not batch or not len(batch) == len(given) == len(origins):
        raise Error(f"Expected texts with a label each, not {len(batch)} and {len(given)}.")
    spellings: dict[str, str] = {}
    examples = []
    for position, (text, label, source) in enumerate(zip(batch, given, origins, strict=True)):
        if is_several(label) and not multi_label:
            raise Error(f"Expected one label at position {position}, not {label!r}.")
        name = _joined(label) if multi_label else label_name(label)
        if not name or (not isinstance(label, str) and name in ("None", "nan", "<NA>")):
            raise Error(f"The label at position {position} is missing.")
        name = spellings.setdefault(name.casefold(), name)
        examples.append(Example(text, name, str(source or digest(text))))
    return examples


def is_several(label: object) -> bool:
    return isinstance(label, list | tuple | set | frozenset | np.ndarray)


def _joined(label: Any) -> str:
    """Several labels, or none, as `label_matcher` writes them."""
    parts = label_names(label)
    # A one-hot row names no label. Joined by `|`, 0 and 1 are names that were already checked.
    if len(parts) > 1 and set(parts) <= {"0", "1"} and "|" not in str(label):
        raise Error(f"Expected the names of a row's labels, not {parts}.")
    names = sorted(filter(None, parts), key=str.casefold)
    return "|".join(names) or NOT_FLAGGED


def label_set(examples: Iterable[Example]) -> tuple[str, ...]:
    labels = tuple(sorted({example.label for example in examples}))
    if len(labels) < 2:
        raise Error(f"Every row has the label {labels[0]!r}. This needs at least two classes.")
    return labels


def new_labels(
    given: Iterable[str], renames: Mapping[str, str] | None, multi_label: bool
) -> tuple[str, ...]:
    """The labels that a model needs for rows with the `given` ones.

    A word such as `benign` says that a multi-label row has none, unless it stands beside another.
    """
    renamed = {label_key(old): new for old, new in (renames or {}).items()}
    rows = [
        [renamed.get(label_key(name), name) for name in (row.split("|") if multi_label else [row])]
        for row in given
    ]
    kept = [row for row in rows if not (multi_label and all(map(_means_no_label, row)))]
    names = sorted({name for row in kept for name in row} - {NOT_FLAGGED if multi_label else ""})
    return tuple({label_key(name): name for name in names}.values())


def _means_no_label(name: str) -> bool:
    try:
        return match_labels([name], [NOT_FLAGGED], multi_label=True) == [NOT_FLAGGED]
    except Error:
        return False


def members(given: Iterable[str], labels: Sequence[str]) -> NDArray[np.bool_]:
    """For the label of each row, which of `labels` it is or lists."""
    named = ([label] if label in labels else label.split("|") for label in given)
    return np.array([[label in names for label in labels] for names in named], bool)


def relabelled(
    examples: Sequence[Example],
    labels: Sequence[str],
    renames: Mapping[str, str] | None = None,
    multi_label: bool = False,
) -> list[Example]:
    """The examples with their labels spelled as a model's `labels` are."""
    names = match_labels((example.label for example in examples), labels, renames, multi_label)
    return [
        Example(example.text, name, example.source, example.variants)
        for example, name in zip(examples, names, strict=True)
    ]


def attach_variants(examples: Sequence[Example], rows: Iterable[Mapping[str, Any]]) -> None:
    """Give each generated row to its source, so that the two stay on one side of the split."""
    by_digest = {digest(example.text): example for example in examples}
    for number, row in enumerate(rows, 1):
        source = by_digest.get(row.get("source_digest", ""))
        if source is None:
            raise Error(
                f"Adversarial row {number} was not made from a training row, so it could leak a "
                "test set. Make the file with `rpdmw generate` from the same input."
            )
        if _joined(row.get("label", source.label)).casefold() != _joined(source.label).casefold():
            raise Error(
                f"Adversarial row {number} has the label {row['label']!r}, but its source has "
                f"{source.label!r}. A variant must keep its source's label."
            )
        source.variants.extend(checked_texts([row.get("text")], number - 1))  # type: ignore[list-item]


def split(
    examples: Sequence[Example], share: float, seed: int
) -> tuple[list[Example], list[Example]]:
    """Hold out `share` of each class's sources, rounded down, so every class is trained on."""
    labels_of: dict[str, set[str]] = defaultdict(set)
    for example in examples:
        labels_of[example.source].add(example.label)
    strata: dict[frozenset[str], list[str]] = defaultdict(list)
    for source, labels in labels_of.items():
        strata[frozenset(labels)].append(source)
    draw = random.Random(seed)
    held = {s for group in strata.values() for s in draw.sample(group, int(share * len(group)))}
    return [e for e in examples if e.source not in held], [e for e in examples if e.source in held]
