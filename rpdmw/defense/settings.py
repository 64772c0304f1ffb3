"""`Settings`: the one description of a defence, from which every interface builds."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from rpdmw.defense import methods
from rpdmw.defense.decision import Threshold, checked_guard, checked_threshold
from rpdmw.errors import Error, unknown
from rpdmw.hooks import Registered, Registry, listed, with_defaults
from rpdmw.limits import checked_fraction
from rpdmw.models.adapters import checked_labels
from rpdmw.perturb import Perturber, Repairer, perturbations, repairs
from rpdmw.perturb.language import Language, checked_language
from rpdmw.perturb.perturber import DEFAULT_PERTURBATIONS, Weights
from rpdmw.perturb.protection import Protected
from rpdmw.perturb.repairer import DEFAULT_REPAIRS
from rpdmw.perturb.secret import Seed, make_secret
from rpdmw.perturb.word_files import Dictionary, Synonyms, declared_words

NUMBER = (int, float)


def _setting(part: str, *toml: type, default: Any = None, repr: bool = True) -> Any:
    """`part` is what a change must rebuild, and `toml` the types that a file may give."""
    return field(default=default, repr=repr, metadata={"part": part, "toml": toml})


@dataclass(frozen=True)
class Settings:
    """A defence's settings, checked when they are made. Each has one name everywhere.

    Attributes:
        model: A name, folder, URL, pipeline or function.
        labels: New names for the model's labels, in their order. A function needs them.
        multi_label: Says that a function's or a remote model's scores are independent.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        precision: `auto`, `int8`, `fp16` or `fp32`.
        method: A name, or an object such as `Rpd(k=3)`.
        seed: The secret behind the random draws. Without one, a secret is drawn here.
        guard: The labels that an attacker wants to escape. Default: all of a multi-label model's.
        threshold: The score that flags a guarded label: one number, or one for each.
        min_score: Abstain below this score.
        abstain_below: Abstain below this agreement.
        language: The texts' language, such as `de`.
        perturbations: Names, tables or functions that edit a word.
        weights: A number for each perturbation, as a list or by name.
        repairs: The repair steps, in order.
        protect: Words, phrases and compiled patterns that nothing may change.
        dictionary: A file or a list of more correct words.
        synonyms: A file or a mapping, in place of WordNet.
    """

    model: Any = _setting("model", str, default="sentiment")
    labels: Sequence[Any] | None = _setting("model", list)
    multi_label: bool = _setting("model", bool, default=False)
    device: str = _setting("model", str, default="auto")
    precision: str = _setting("model", str, default="auto")
    method: Any = _setting("vote", str, dict, default="shield")
    seed: Seed = _setting("vote", int, str, repr=False)
    guard: str | Sequence[Any] | None = _setting("vote", list, str)
    threshold: Threshold | None = _setting("vote", *NUMBER, dict, list)
    min_score: float | None = _setting("vote", *NUMBER)
    abstain_below: float | None = _setting("vote", *NUMBER)
    language: str | None = _setting("words", str)
    perturbations: Any = _setting("words", list, str, default=DEFAULT_PERTURBATIONS)
    weights: Weights | None = _setting("words", dict, list)
    repairs: Any = _setting("words", list, str, default=DEFAULT_REPAIRS)
    protect: Protected = _setting("words", list, str, default=())
    dictionary: Dictionary | None = _setting("words", str, list)
    synonyms: Synonyms | None = _setting("words", str, dict)

    def __post_init__(self) -> None:
        # Drawn here, so that every process that gets these settings shares it.
        seed = make_secret(None) if self.seed is None else self.seed
        make_secret(seed)
        checked_language(self.language)
        checked = {
            "seed": seed,
            "method": _method_entry(self.method),
            "labels": None if self.labels is None else checked_labels(self.labels),
            "guard": checked_guard(self.guard),
            "threshold": checked_threshold(self.threshold),
            "perturbations": with_defaults(self.perturbations, DEFAULT_PERTURBATIONS),
            "repairs": with_defaults(self.repairs, DEFAULT_REPAIRS),
            "protect": listed(self.protect),
        }
        for name in ("min_score", "abstain_below"):
            if (value := getattr(self, name)) is not None:
                checked[name] = checked_fraction(name, value)
        if hasattr(self.dictionary, "__next__"):  # a generator can be read only once
            checked["dictionary"] = listed(self.dictionary)
        vars(self).update(checked)

    def replace(self, **changes: Any) -> "Settings":
        """These settings with `changes`. `seed=None` draws a new secret."""
        return settings_of(vars(self) | changes)

    def entries(self) -> list[Registered]:
        """The perturbations and repair steps in use."""
        return [
            *map(Registry("perturbations", perturbations).resolve, self.perturbations),
            *map(Registry("repairs", repairs).resolve, self.repairs),
        ]

    def words(self) -> "Words":
        """Reads the word files, and gathers what the tables and functions in use bring along."""
        entries = self.entries()
        language = Language(self.dictionary, self.synonyms, language=self.language)
        declared = [term for e in entries for term in listed(getattr(e.value, "protect", ()))]
        protect = (*listed(self.protect), *declared)
        return Words(self, language.with_user_words(declared_words(entries)), protect)


@dataclass(frozen=True)
class Words:
    """The word lists of some settings, which their perturber and their repairers share."""

    settings: Settings
    language: Language
    protect: tuple[Any, ...]

    def knowing(self, vocabulary: Collection[str]) -> "Words":
        """With a model's own words, which repair leaves alone."""
        return Words(self.settings, self.language.with_model_words(vocabulary), self.protect)

    def perturber(self) -> Perturber:
        given = self.settings
        shared: dict[str, Any] = {"protect": self.protect, "language": self.language}
        return Perturber(given.perturbations, given.seed, weights=given.weights, **shared)

    def repairer(self, bold: bool = False) -> Repairer:
        steps = self.settings.repairs
        return Repairer(steps, protect=self.protect, language=self.language, bold=bold)


PART_OF = {setting.name: setting.metadata["part"] for setting in fields(Settings)}
TOML_TYPES = {setting.name: setting.metadata["toml"] for setting in fields(Settings)}


def settings_of(values: Mapping[str, Any]) -> Settings:
    """`Settings(**values)`, with the nearest name suggested for an unknown one."""
    for name in values.keys() - PART_OF.keys():
        raise unknown("setting", name, PART_OF)
    return Settings(**values)


def _method_entry(method: Any) -> Registered:
    entry = (
        method if isinstance(method, Registered) else Registry("methods", methods).resolve(method)
    )
    if not callable(entry.value) or isinstance(entry.value, type):
        raise Error(
            f"A method is a name such as 'shield', or an object such as Rpd(), not {method!r}."
        )
    return entry
