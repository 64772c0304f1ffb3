"""`Defense`: a model, a method and a secret."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rpdmw.defense import methods
from rpdmw.defense.results import Explanation, Prediction, Repair, Vote
from rpdmw.defense.smooth import Certificate, Smooth
from rpdmw.defense.toolkit import Toolkit, Verdict
from rpdmw.errors import Error
from rpdmw.hooks import Registered, Registry, call_plugin, plugin_error
from rpdmw.limits import checked_fraction, checked_texts
from rpdmw.models import Classifier, load_model
from rpdmw.perturb import Perturber, Repairer
from rpdmw.perturb.perturber import DEFAULT_PERTURBATIONS, Weights
from rpdmw.perturb.protection import Protected
from rpdmw.perturb.readings import Readings
from rpdmw.perturb.repairer import DEFAULT_REPAIRS
from rpdmw.perturb.secret import Seed
from rpdmw.perturb.word_files import Dictionary, Synonyms

# A long input is worked through in parts of this size, which bounds the memory for variants.
PART_TEXTS = 1024
PART_CHARACTERS = 500_000
_KEEP: Any = object()


class Defense:
    """Classifies texts through a defence method. Safe across threads; pickles with its secret.

    An answer depends only on the settings, the secret and that text.
    """

    def __init__(
        self,
        model: Any = "sentiment",
        method: Any = "shield",
        seed: Seed = None,
        device: str = "auto",
        *,
        labels: Sequence[Any] | None = None,
        precision: str = "auto",
        abstain_below: float | None = None,
        perturbations: Any = DEFAULT_PERTURBATIONS,
        weights: Weights | None = None,
        repairs: Any = DEFAULT_REPAIRS,
        protect: Protected = (),
        dictionary: Dictionary | None = None,
        synonyms: Synonyms | None = None,
    ) -> None:
        # Settings are checked first, since loading the model may take long.
        self._method = _method_entry(method)
        self.abstain_below = _checked_threshold(abstain_below)
        perturber = Perturber(
            perturbations,
            seed,
            weights=weights,
            protect=protect,
            dictionary=dictionary,
            synonyms=synonyms,
        )
        repairer = Repairer(repairs, protect=perturber.protection.terms)
        perturber.protection = repairer.protection  # with what the repair steps protect
        perturber.language.user_words |= repairer.language.user_words
        if not perturber.is_default:
            perturber.compile()
        classifier = load_model(model, labels=labels, device=device, precision=precision)
        language = perturber.language.with_model_words(classifier.vocabulary())
        plain, bold = repairer.adapted(language, False), repairer.adapted(language, True)
        readings = Readings(language, perturber.protection)
        self._toolkit = Toolkit(classifier, perturber, plain, bold, readings)

    @property
    def model(self) -> Classifier:
        return self._toolkit.model

    @property
    def labels(self) -> tuple[str, ...]:
        return self.model.labels

    @property
    def method(self) -> str:
        return self._method.name

    def replace(
        self, *, method: Any = _KEEP, seed: Seed = _KEEP, abstain_below: float | None = _KEEP
    ) -> "Defense":
        """A defence with other settings on the same loaded model. `seed=None` draws a secret."""
        other = copy.copy(self)
        if method is not _KEEP:
            other._method = _method_entry(method)
        if seed is not _KEEP:
            other._toolkit = replace(
                self._toolkit, perturber=self._toolkit.perturber.reseeded(seed)
            )
        if abstain_below is not _KEEP:
            other.abstain_below = _checked_threshold(abstain_below)
        return other

    def predict(self, texts: Iterable[str]) -> list[Prediction]:
        return [
            self._prediction(verdict)
            for part in _parts(checked_texts(texts))
            for verdict in self._verdicts(part)
        ]

    async def apredict(self, texts: Iterable[str]) -> list[Prediction]:
        """`predict` on a worker thread, so that the event loop goes on."""
        import asyncio

        return await asyncio.to_thread(self.predict, texts)

    def explain(self, text: str) -> Explanation:
        """The prediction, with what was repaired and each variant's vote.

        The variants show the secret's draws, so keep them from anyone who may attack.
        """
        [verdict] = self._verdicts(checked_texts([text]))
        repaired = text if verdict.repaired is None else verdict.repaired
        votes = [
            Vote(variant, self.labels[row.argmax()], float(row.max()))
            for variant, row in zip(verdict.variants, verdict.probabilities, strict=True)
        ]
        return Explanation(
            self._prediction(verdict), repaired, self._repairs(text, repaired), votes
        )

    def _repairs(self, text: str, repaired: str) -> list[Repair]:
        repairers = self._toolkit.repairer, self._toolkit.bold_repairer
        used = next((one for one in repairers if one.repair([text]) == [repaired]), None)
        # A plugin's method may have repaired the text in a way of its own.
        changes = used.changes(text) if used else [(0, len(text), repaired)] * (text != repaired)
        return [Repair(start, end, text[start:end], after) for start, end, after in changes]

    def certify(self, texts: Iterable[str], samples: int = 1000) -> list[Certificate]:
        """For each text, `predict`'s label and the word edits that provably cannot change it."""
        smooth, batch = self._method.value, checked_texts(texts)
        if not isinstance(smooth, Smooth):
            raise Error(
                f"The method {self.method!r} has no certificate, and one for another method would "
                "say nothing about its answers. Predict and certify with method='smooth'."
            )
        return [
            smooth.certify(self._toolkit, text, prediction.label, samples)
            for text, prediction in zip(batch, self.predict(batch), strict=True)
        ]

    def _verdicts(self, texts: list[str]) -> list[Verdict]:
        verdicts = call_plugin(self._method, self._method.value, self._toolkit, texts)
        if not (
            isinstance(verdicts, list)
            and len(verdicts) == len(texts)
            and all(
                isinstance(verdict, Verdict)
                and sum(verdict.votes) > 0
                and np.shape(verdict.probabilities) == (len(verdict.votes), len(self.labels))
                for verdict in verdicts
            )
        ):
            raise plugin_error(
                self._method, "must return a list with a scored Verdict for each text."
            )
        return verdicts

    def _prediction(self, verdict: Verdict) -> Prediction:
        labels, cast = self.labels, sum(verdict.votes)
        probabilities = np.asarray(verdict.probabilities)
        scores = verdict.mean_probabilities().tolist()
        votes = [0] * len(labels)
        for choice, count in zip(probabilities.argmax(1).tolist(), verdict.votes, strict=True):
            votes[choice] += count
        ranks: list[Any] = list(zip(votes, scores, strict=True)) if verdict.by_majority else scores
        winner = ranks.index(max(ranks))
        agreement = votes[winner] / cast
        return Prediction(
            label=labels[winner],
            score=scores[winner],
            scores=dict(zip(labels, scores, strict=True)),
            votes=dict(zip(labels, votes, strict=True)),
            calls=len(verdict.votes),
            agreement=agreement,
            repairs=verdict.repairs,
            abstained=verdict.abstain or agreement < (self.abstain_below or 0),
        )

    def __repr__(self) -> str:
        return f"Defense(method={self.method!r}, labels={self.labels!r})"


def _method_entry(method: Any) -> Registered:
    entry = Registry("methods", methods).resolve(method)
    if not callable(entry.value) or isinstance(entry.value, type):
        raise Error(
            f"A method is a name such as 'shield', or an object such as Rpd(), not {method!r}."
        )
    return entry


def _checked_threshold(abstain_below: float | None) -> float | None:
    return None if abstain_below is None else checked_fraction("abstain_below", abstain_below)


def _parts(texts: list[str]) -> Iterator[list[str]]:
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text)
        if size >= PART_CHARACTERS or end - start == PART_TEXTS or end == len(texts):
            yield texts[start:end]
            start, size = end, 0
