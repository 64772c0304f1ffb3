"""Runs the searches of many texts side by side, so that the model gets large batches."""

from collections.abc import Callable, Iterable
from itertools import islice
from statistics import fmean
from typing import Any

from rpdmw.defense import Defense
from rpdmw.errors import Error
from rpdmw.evaluation.attack import kinds as built_ins
from rpdmw.evaluation.attack.report import AttackReport, Example
from rpdmw.evaluation.attack.settings import Settings
from rpdmw.evaluation.attack.victim import Victim, margin_of
from rpdmw.evaluation.labels import answer_of, match_labels
from rpdmw.hooks import Registry, listed
from rpdmw.limits import MAX_TEXT_CHARACTERS, checked_count, checked_fraction, checked_texts
from rpdmw.perturb.language import Language
from rpdmw.perturb.secret import Seed, make_secret
from rpdmw.perturb.word_files import Synonyms

DEFAULT_KINDS = ("synonym", "typo")
TEXTS_AT_ONCE = 32
MOST_QUERIES = 100_000
MOST_SECRETS = 100
# Every query of a text is remembered, so length times queries bounds the memory.
MOST_QUERIED_CHARACTERS = 200_000_000


def attack(
    defense: Defense,
    texts: Iterable[str],
    labels: Iterable[Any],
    kinds: Any = DEFAULT_KINDS,
    *,
    queries: int = 500,
    edit_share: float = 0.1,
    least_edits: int = 2,
    scores: bool = True,
    secrets: int = 1,
    seed: Seed = 0,
    synonyms: Synonyms | None = None,
    progress: Callable[[Example], object] | None = None,
) -> AttackReport:
    """Search for edits that make `defense` wrong. Any query that comes back wrong is a success.

    Where labels are guarded, it attacks only the texts that have one, and must escape them all.
    With `scores=False` the search sees labels only. With `secrets` above 1 it is guided by the
    mean over the target and copies under other secrets; only the target's answers count.
    """
    if not isinstance(defense, Defense):
        raise Error("attack takes a Defense. For a bare model, pass Defense(model, method='none').")
    decision, batch = defense.decision, checked_texts(texts)
    truth = match_labels(listed(labels), defense.labels, multi_label=decision.multi_label)
    if len(batch) != len(truth) or not batch:
        raise Error(f"An attack needs texts with a label each, not {len(batch)} and {len(truth)}.")
    registry = Registry("attacks", built_ins)
    settings = Settings(
        [registry.resolve(kind) for kind in listed(kinds)],
        checked_count("queries", queries, 1, MOST_QUERIES),
        checked_fraction("edit_share", edit_share),
        checked_count("least_edits", least_edits, 1, MAX_TEXT_CHARACTERS),
        scores,
        make_secret(seed),
        Language(synonyms=synonyms, language=defense.settings.language),
        decision,
    )
    if not settings.kinds:
        raise Error("Name at least one kind of attack, such as 'typo'.")
    if (size := max(map(len, batch)) * queries) > MOST_QUERIED_CHARACTERS:
        raise Error(
            f"The longest text times {queries} queries is {size:,} characters; the limit is "
            f"{MOST_QUERIED_CHARACTERS:,}. Allow fewer queries."
        )
    copies = [
        defense.replace(seed=settings.secret + bytes([number]))
        for number in range(1, checked_count("secrets", secrets, 1, MOST_SECRETS))
    ]
    width = max(1, min(TEXTS_AT_ONCE, MOST_QUERIED_CHARACTERS // max(size, 1)))
    waiting = enumerate(Victim(*row, settings) for row in zip(batch, truth, strict=True))
    active: dict[int, Victim] = {}
    done: dict[int, Example] = {}
    while len(done) < len(batch):
        active.update(islice(waiting, width - len(active)))
        _ask([defense, *copies], list(active.values()))
        for row in [row for row, victim in active.items() if not victim.questions]:
            done[row] = active.pop(row).example()
            if progress:
                progress(done[row])
    return AttackReport([done[row] for row in range(len(batch))])


def _ask(defenses: list[Defense], victims: list[Victim]) -> None:
    questions = [victim.questions for victim in victims]
    texts = [text for own in questions for text in own]
    answers = zip(*(defense.predict(texts) for defense in defenses), strict=True)
    decision = defenses[0].decision
    for victim, own in zip(victims, questions, strict=True):
        victim.learn(
            [
                (
                    answer_of(decision, predictions[0]),
                    fmean(margin_of(decision, p, victim.label) for p in predictions),
                )
                for predictions in islice(answers, len(own))
            ]
        )
