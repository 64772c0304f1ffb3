"""Matching a file's labels to a model's."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import compress
from typing import TYPE_CHECKING

from rpdmw.defense.decision import Decision, is_harmless_name
from rpdmw.errors import Error
from rpdmw.tables import label_key, label_name, label_names

if TYPE_CHECKING:
    from rpdmw.defense import Prediction

# A multi-label model has no label for a harmless text, so files name it in their own words.
FLAGGED, NOT_FLAGGED = "flagged", "none"
_HARMFUL = (FLAGGED, "1", "true", "yes")
_HARMLESS = ("", "0", "false", "no", "neutral")
_BITS = {"0": False, "false": False, "1": True, "true": True}


def label_matcher(
    labels: Sequence[str], renames: Mapping[str, str] | None = None, multi_label: bool = False
) -> Callable[[str, object], str]:
    """A function from a row's place and label to that label as the model spells it.

    Case is ignored, and `renames` applies first. A number is a position in `labels`, from 0,
    unless the model has numbers as labels itself.

    For a multi-label model a row may name several labels, which come back joined by `|`. A word
    such as `benign`, or 0, gives `NOT_FLAGGED`, and 1 gives `FLAGGED`. A 0 or 1 for each of
    `labels` says which of them the row has.
    """
    known = {label_key(label): label for label in labels}
    if multi_label:
        known = dict.fromkeys(_HARMLESS, NOT_FLAGGED) | dict.fromkeys(_HARMFUL, FLAGGED) | known
    elif not any(key.lstrip("-").isdigit() for key in known):
        known |= {str(index): label for index, label in enumerate(labels)}
    renamed = {label_key(old): new for old, new in (renames or {}).items()}
    exact = set(labels)

    def match(place: str, label: object) -> str:
        name = renamed.get(label_key(label), label_name(label))
        if name in exact:
            return name
        if label_key(name) in known:
            return known[label_key(name)]
        if multi_label and is_harmless_name(name):
            return NOT_FLAGGED
        harmless = f", or ={NOT_FLAGGED} for a harmless row" * multi_label
        raise Error(
            f"{place}: the label {name!r} is none of the model's: {', '.join(labels)}. "
            f"Say which it means, as in --label-map='{label_name(label)}={labels[0]}'{harmless}."
        )

    def match_several(place: str, label: object) -> str:
        if label_key(label) in known.keys() | renamed.keys():
            return match(place, label)
        parts = label_names(label)
        bits = [_BITS.get(part.casefold()) for part in parts]
        # What this function joined holds names, which may be 0 and 1.
        if len(bits) == len(labels) > 1 and None not in bits and "|" not in str(label):
            return "|".join(compress(labels, bits)) or NOT_FLAGGED
        names = (match(place, part) for part in parts)
        return "|".join(name for name in names if name != NOT_FLAGGED) or NOT_FLAGGED

    return match_several if multi_label else match


def match_labels(
    given: Iterable[object],
    labels: Sequence[str],
    renames: Mapping[str, str] | None = None,
    multi_label: bool = False,
) -> list[str]:
    match = label_matcher(labels, renames, multi_label)
    return [match(f"Row {number}", label) for number, label in enumerate(given, 1)]


def answer_of(decision: Decision, prediction: "Prediction") -> str:
    """A prediction, written as `label_matcher` writes a row's label."""
    if decision.multi_label:
        return "|".join(prediction.flagged) or NOT_FLAGGED
    return prediction.label


def class_of(decision: Decision, answer: str) -> str:
    """The class that a row's label, or an answer, is scored as."""
    if decision.multi_label:
        return FLAGGED if is_guarded(decision, answer) else NOT_FLAGGED
    return answer


def is_guarded(decision: Decision, answer: str) -> bool:
    """Whether a row's label, or an answer, holds a guarded label."""
    if not decision.multi_label:
        return answer in decision.guard
    return any(name == FLAGGED or name in decision.guard for name in answer.split("|"))
