"""`Defense`: a model, a method and a decision rule."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from rpdmw.batches import batched
from rpdmw.cancellation import in_thread
from rpdmw.defense import reasons
from rpdmw.defense.decision import Decision
from rpdmw.defense.hearing import add_hidden
from rpdmw.defense.methods import bare
from rpdmw.defense.places import Places
from rpdmw.defense.results import Explanation, Prediction, Repair, predictions_of
from rpdmw.defense.settings import PART_OF, Settings, Words, settings_of
from rpdmw.defense.smooth import Certificate, Smooth
from rpdmw.defense.toolkit import Toolkit, Verdict
from rpdmw.errors import Error
from rpdmw.hooks import call_plugin, plugin_error
from rpdmw.limits import checked_texts
from rpdmw.models import Classifier, load_model
from rpdmw.models.classifier import with_margins
from rpdmw.perturb import Perturber, Repairer
from rpdmw.perturb.hidden import hidden_texts
from rpdmw.perturb.readings import Readings
from rpdmw.perturb.secret import Seed

# A long input is worked through in parts of this size, which bounds the memory for variants.
PART_TEXTS = 1024
PART_CHARACTERS = 500_000


class Defense:
    """Classifies texts through a defence method. Safe across threads; pickles with its secret.

    The arguments are those of `Settings`. An answer depends only on them and on its own text.
    """

    def __init__(
        self,
        model: Any = "sentiment",
        method: Any = "shield",
        seed: Seed = None,
        device: str = "auto",
        **settings: Any,
    ) -> None:
        given = {"model": model, "method": method, "seed": seed, "device": device}
        self._build(settings_of(given | settings))

    @classmethod
    def from_settings(cls, settings: Settings) -> "Defense":
        defense = cls.__new__(cls)
        defense._build(settings)
        return defense

    def _build(self, settings: Settings, model: Classifier | None = None) -> None:
        # Word files and plugins are checked first, since loading the model may take long.
        words = settings.words()
        perturber = words.perturber()
        if not perturber.is_default:
            perturber.compile()
        if model is None:
            options = {
                name: getattr(settings, name) for name in PART_OF if PART_OF[name] == "model"
            }
            model = load_model(**options)
        self._use(settings, _toolkit(model, perturber, words.knowing(model.vocabulary())))

    def _use(self, settings: Settings, toolkit: Toolkit) -> None:
        decision = Decision.of(toolkit.model, settings.guard, settings.threshold)
        if isinstance(settings.method.value, Smooth) and decision.thresholds:
            raise Error(
                "The method 'smooth' proves which one label wins a vote, so it takes neither "
                "a threshold nor a multi-label model. Choose another method."
            )
        self.settings = settings
        model = with_margins(toolkit.model, decision.margins)
        self._toolkit = replace(toolkit, model=model, decision=decision)

    @property
    def model(self) -> Classifier:
        return self._toolkit.model

    @property
    def labels(self) -> tuple[str, ...]:
        return self.model.labels

    @property
    def method(self) -> str:
        return self.settings.method.name

    @property
    def decision(self) -> Decision:
        return self._toolkit.decision

    @property
    def guard(self) -> tuple[str, ...]:
        """The guarded labels, in the model's order."""
        return self.decision.guard

    @property
    def thresholds(self) -> dict[str, float]:
        """Each guarded label's threshold; empty where the highest score decides."""
        return dict(self.decision.thresholds)

    @property
    def repairer(self) -> Repairer:
        """The plain repairer, which knows the model's words."""
        return self._toolkit.repairer

    @property
    def perturber(self) -> Perturber:
        """It holds the secret, so show others only the variants of a `reseeded` copy."""
        return self._toolkit.perturber

    def replace(self, **changes: Any) -> "Defense":
        """A defence with other settings. It shares the loaded model, unless they are about that.

        `seed=None` draws a new secret.
        """
        other, settings = copy.copy(self), self.settings.replace(**changes)
        parts = {PART_OF[name] for name in changes}
        if parts <= {"vote"}:
            perturber = self.perturber.reseeded(settings.seed)
            other._use(settings, replace(self._toolkit, perturber=perturber))
        else:
            other._build(settings, None if "model" in parts else self.model)
        return other

    def predict(self, texts: Iterable[str]) -> list[Prediction]:
        """A prediction for each text."""
        parts = batched(checked_texts(texts), count=PART_TEXTS, size=PART_CHARACTERS)
        return [found for part in parts for found in self._predictions(self._verdicts(part))]

    async def apredict(self, texts: Iterable[str]) -> list[Prediction]:
        """`predict` on a worker thread, so that the event loop goes on."""
        return await in_thread(self.predict, texts)

    def explain(self, text: str, words: int = 5) -> Explanation:
        """The prediction, with up to `words` words that drove it, the repairs and each vote.

        The variants show the secret's draws, so keep them from anyone who may attack.
        """
        [verdict] = self._verdicts(checked_texts([text]))
        [prediction] = self._predictions([verdict])
        repaired = text if verdict.repaired is None else verdict.repaired
        repairs = self._repairs(text, repaired)
        places = Places(text, repaired, repairs, hides=bool(verdict.hidden))
        found = reasons.driving_words(self._toolkit, text, verdict, places, prediction.label, words)
        votes = reasons.votes_of(self.decision, text, verdict, places)
        return Explanation(prediction, repaired, repairs, votes, found)

    def _repairs(self, text: str, repaired: str) -> list[Repair]:
        repairers = self._toolkit.repairer, self._toolkit.bold_repairer
        used = next((one for one in repairers if one.repair([text]) == [repaired]), None)
        # A plugin's method may have repaired the text in a way of its own.
        changes = used.changes(text) if used else [(0, len(text), repaired)] * (text != repaired)
        return [Repair(start, end, text[start:end], after) for start, end, after in changes]

    def certify(self, texts: Iterable[str], samples: int = 1000) -> list[Certificate]:
        """For each text, `predict`'s label and the word edits that provably cannot change it."""
        smooth, batch = self.settings.method.value, checked_texts(texts)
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
        verdicts, hidden = self._run_method(texts), hidden_texts(texts)
        if any(hidden):
            for verdict, found in zip(verdicts, hidden, strict=True):
                verdict.hidden = found
            # The bare model is a baseline, and a certificate is about the words that were sent.
            method = self.settings.method.value
            if method is not bare and not isinstance(method, Smooth) and self._toolkit.watch:
                owners = [verdict for verdict in verdicts for _ in verdict.hidden]
                decoded = self._run_method([text for found in hidden for text in found])
                add_hidden(self._toolkit.watch, owners, decoded)
        return verdicts

    def _run_method(self, texts: list[str]) -> list[Verdict]:
        method = self.settings.method
        verdicts = call_plugin(method, method.value, self._toolkit, texts)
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
            raise plugin_error(method, "must return a list with a scored Verdict for each text.")
        return verdicts

    def _predictions(self, verdicts: list[Verdict]) -> list[Prediction]:
        given = self.settings
        return predictions_of(verdicts, self.decision, given.min_score, given.abstain_below)

    def __getstate__(self) -> dict[str, Any]:
        # The loaded model knows how to travel, which the object that it was made from may not.
        is_named = isinstance(self.settings.model, str)
        settings = self.settings if is_named else self.settings.replace(model=self.model)
        return vars(self) | {"settings": settings}

    def __repr__(self) -> str:
        return f"Defense(method={self.method!r}, labels={self.labels!r})"


def _toolkit(model: Classifier, perturber: Perturber, words: Words) -> Toolkit:
    readings = Readings(words.language, perturber.protection)
    unset = Decision.of(model, None, None)
    return Toolkit(model, unset, perturber, words.repairer(), words.repairer(bold=True), readings)
