"""The words and phrases that pull a model toward each label."""

from collections.abc import Sequence

import numpy as np

from rpdmw._fast.vocabulary import Vocabulary
from rpdmw.evaluation.labels import NOT_FLAGGED
from rpdmw.models.classifier import Classifier, Probabilities, softmax
from rpdmw.perturb.slurs import slurs
from rpdmw.training.corpus import Example
from rpdmw.training.counts import common_phrases, common_words, word_counts

SUSPECTS = 50  # for each label and length of phrase
CUES = 24
KEYWORDS = 40
# A phrase that starts or ends with one of these reads as a fragment.
GLUE = {"the", "and", "with", "for", "are", "was", "were", "from", "that", "this", "but", "not"}


class WithNoLabel:
    """A multi-label model with a score for having no label, so that edits can pull toward it."""

    def __init__(self, model: Classifier) -> None:
        self.model, self.vocabulary = model, model.vocabulary
        self.labels = (*model.labels, NOT_FLAGGED)

    def probabilities(self, texts: Sequence[str], *, whole: bool = True) -> Probabilities:
        scores = self.model.probabilities(texts, whole=whole)
        return np.c_[scores, 1 - scores.max(1)]


def log_scores(model: Classifier, texts: Sequence[str]) -> Probabilities:
    return np.log(model.probabilities(texts).clip(1e-30))


def _reads_well(phrase: str) -> bool:
    words = phrase.split()
    edges = words[0], words[-1]
    if not slurs().isdisjoint(words):
        return False
    return all(map(str.isalpha, words)) and all(
        word not in GLUE and (len(word) > 2 or not word.isascii()) for word in edges
    )


class Suspects:
    """The phrases that are typical of one label. Asking a model about all would be slow."""

    def __init__(self, examples: Sequence[Example], labels: Sequence[str]) -> None:
        found: list[str] = []
        self.scarce = False
        safe = set(common_words(examples, labels)[0])
        for length in (1, 2, 3):
            phrases, counts, _ = common_phrases(examples, labels, length)
            purity = counts / counts.sum(1, keepdims=True)
            readable = np.array(
                [_reads_well(p) and safe.issuperset(p.split()) for p in phrases], bool
            )[:, None]
            for scores in (counts * purity**3 * readable).T:
                found += [phrases[i] for i in np.argsort(-scores)[:SUSPECTS] if scores[i]]
            if length == 1:
                self.scarce = bool(((purity > 0.5).sum(0) < SUSPECTS).any())
        self.phrases = list(dict.fromkeys(found))


class Cues:
    """`phrases[label]` share no word, so each excites other features. Strongest come first."""

    def __init__(self, model: Classifier, suspects: Suspects) -> None:
        known = sorted(filter(_reads_well, model.vocabulary())) if suspects.scarce else []
        phrases = list(dict.fromkeys([*suspects.phrases, *known, ""]))
        logs = log_scores(model, phrases)
        pull = logs - logs[-1]
        pull -= pull.mean(1, keepdims=True)
        self.phrases: dict[str, list[str]] = {label: [] for label in model.labels}
        self.keywords: dict[str, set[str]] = {label: set() for label in model.labels}
        used: dict[str, set[str]] = {label: set() for label in model.labels}
        toward = pull.argmax(1)
        for row in np.argsort(-pull.max(1)[:-1], kind="stable"):
            label, words = model.labels[toward[row]], phrases[row].split()
            if len(words) == 1 and len(self.keywords[label]) < KEYWORDS:
                self.keywords[label].update(words)
            if len(self.phrases[label]) < CUES and used[label].isdisjoint(words):
                self.phrases[label].append(phrases[row])
                used[label].update(words)


class NaiveBayes:
    """Stands in for the model under attack when there is none yet."""

    def __init__(self, examples: Sequence[Example], labels: Sequence[str]) -> None:
        words, counts = common_words(examples, labels)
        self.labels, self._words = tuple(labels), Vocabulary(words)
        smoothed = counts + 0.1
        self._logs = np.vstack([np.zeros(len(labels)), np.log(smoothed / smoothed.sum(0))])

    def probabilities(self, texts: Sequence[str], *, whole: bool = True) -> Probabilities:
        bags = word_counts(self._words, texts)
        # Damped, or long texts would all score exactly 1 and 0.
        return softmax(bags.sign() @ self._logs / np.sqrt(bags.sum(1) + 1)[:, None])

    def vocabulary(self) -> frozenset[str]:
        return frozenset(self._words.words)
