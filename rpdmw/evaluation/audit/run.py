"""Puts the same rows before each method: clean, disguised and under attack."""

import hashlib
import heapq
import math
import time
from collections.abc import Iterable, Sequence
from itertools import count, cycle, islice
from numbers import Real
from random import Random
from typing import Any

from rpdmw.defense import Defense
from rpdmw.errors import Error
from rpdmw.evaluation.attack import attack
from rpdmw.evaluation.attack.run import DEFAULT_KINDS
from rpdmw.evaluation.audit import operating
from rpdmw.evaluation.audit.advice import Targets
from rpdmw.evaluation.audit.budget import Budget, Progress
from rpdmw.evaluation.audit.findings import Disguise, Findings, Row, Trial
from rpdmw.evaluation.audit.report import AuditReport
from rpdmw.evaluation.labels import answer_of, is_guarded, match_labels
from rpdmw.hooks import listed
from rpdmw.limits import checked_fraction, checked_texts
from rpdmw.perturb.disguises import FAMILIES, disguise, hide

DEFAULT_METHODS = ("none", "repair", "shield")
CLEAN_ROWS, DISGUISED_ROWS, ATTACKED_ROWS, TIMED_ROWS = 20_000, 300, 200, 50
MOST_QUERIES, LEAST_QUERIES, WANTED_ROWS = 100, 16, 40
LONGEST_TARGET = 10_000  # characters; a longer text is disguised and attacked by its start
LONGEST_FOR_TRANSFORMERS = 40_000  # or one text could use up the budget
DISGUISE_GROWTH = 1.5  # in tokens
# The share of the budget that is spent when each part ends. What one leaves goes to the next.
TUNED, CLEAN, TIMED, DISGUISED = 0.16, 0.36, 0.38, 0.62
HIDDEN, COVER = "hidden text", "Thanks, see you tomorrow."


def audit(
    model: Any,
    texts: Iterable[str],
    labels: Iterable[Any] | None = None,
    *,
    methods: Any = DEFAULT_METHODS,
    false_positive_rate: float | None = None,
    target_accuracy: float | None = None,
    max_clean_loss: float = 0.01,
    kinds: Any = DEFAULT_KINDS,
    budget: float = 1.0,
    max_seconds: float | None = None,
    row_numbers: Iterable[int] | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> AuditReport:
    """Compare methods on clean, disguised and attacked texts, and recommend one.

    Args:
        model: Whatever `Defense` takes, with its `settings`; or a `Defense`.
        texts: The texts, as they really arrive.
        labels: Their true labels. Without them, the bare model's answers stand in.
        methods: Those to compare. `none` is always one.
        false_positive_rate: Choose thresholds that flag at most this share of harmless texts.
        target_accuracy: Choose a `min_score` from which this share of the answers is right.
        max_clean_loss: The recall that a method may cost a class on clean text.
        kinds: The live attack's kinds of edit.
        budget: Multiplies the rows that each part may use.
        max_seconds: Use fewer rows rather than go on past this. Default: 160 times `budget`.
        row_numbers: The texts' numbers in their file, for the report. Default: from 1.
        progress: Called with the name of the part in hand and the share of the whole done.
    """
    targets = Targets(
        checked_fraction("max_clean_loss", max_clean_loss),
        _checked_target("false_positive_rate", false_positive_rate),
        _checked_target("target_accuracy", target_accuracy),
    )
    scale = _checked_size("budget", budget)
    seconds = _checked_size("max_seconds", 160 * scale if max_seconds is None else max_seconds)
    batch, bare = checked_texts(texts), _bare(model, settings)
    rows = _rows(bare, batch, labels, row_numbers, math.ceil(CLEAN_ROWS * scale))
    meter = Budget(bare.model, scale, seconds, progress)
    metered = meter.metered(bare)
    findings = Findings(_trials(metered, listed(methods)))
    _check_targets(findings, targets, labels is not None)
    # A wrong kind of attack should not be found out last.
    attack(bare, ["a"], [answer_of(bare.decision, bare.predict("a")[0])], kinds, queries=1)

    cut = [row for row in rows if meter.windower and len(row.text) > LONGEST_FOR_TRANSFORMERS]
    for row in cut:
        row.text = row.text[:LONGEST_FOR_TRANSFORMERS]
    tuning: list[Row] = []
    if false_positive_rate is not None or target_accuracy is not None:
        tuning, rows = _halves(rows)
        tuning = _tune(findings, tuning, targets, meter)
    _classify(findings, rows, meter, labels is not None)
    _time(findings, rows[-TIMED_ROWS:], meter)
    _disguise(findings, findings.targets[: math.ceil(DISGUISED_ROWS * scale)], meter)
    queries = _attack(findings, findings.targets[: math.ceil(ATTACKED_ROWS * scale)], kinds, meter)
    about = {
        "labelled": labels is not None,
        "rows": len(batch),
        "cut_rows": len(cut),
        "queries": queries,
        "ran_out_of_time": meter.ran_out_of_time,
    }
    return AuditReport(bare, findings, targets, tuning, about)


def _trials(bare: Defense, methods: Iterable[Any]) -> dict[str, Trial]:
    """A method with settings takes the place of an earlier one that is only named."""
    trials, with_settings = {bare.method: Trial(bare)}, set[str]()
    for method in methods:
        defense = bare.replace(method=method)
        if defense.method in with_settings:
            raise Error(f"Two methods are named {defense.method!r}. Compare them in two audits.")
        if not isinstance(method, str):
            with_settings.add(defense.method)
        trials[defense.method] = Trial(defense)
    return trials


def _checked_target(name: str, value: float | None) -> float | None:
    if value is not None and checked_fraction(name, value) in (0, 1):
        raise Error(f"No rows could show a {name} of {value}. Give a number between 0 and 1.")
    return value


def _checked_size(name: str, value: float) -> float:
    if not isinstance(value, Real) or not 0 < value < math.inf:
        raise Error(f"{name} must be a number above 0, not {value!r}.")
    return value


def _check_targets(findings: Findings, targets: Targets, labelled: bool) -> None:
    if not labelled and (targets.false_positive_rate or targets.target_accuracy):
        raise Error(
            "A false-positive rate or a target accuracy needs labelled rows: "
            "by its own answers, the model is always right."
        )
    if targets.false_positive_rate:
        for trial in findings.trials.values():  # refuses what can take no threshold
            trial.defense.replace(threshold=0.5)
    if targets.target_accuracy and findings.decision.multi_label:
        raise Error(
            "A multi-label model scores low on every harmless text, so no min_score suits it. "
            "Ask for a false-positive rate instead."
        )


def _bare(model: Any, settings: dict[str, Any]) -> Defense:
    if "method" in settings:
        raise Error("An audit compares methods. Name them as methods=[...].")
    if isinstance(model, Defense):
        return model.replace(**settings, method="none")
    if callable(model) and not hasattr(model, "tokenizer"):
        raise Error("To audit a function, pass Defense(function, labels=[...]) as the model.")
    return Defense(model, "none", settings.pop("seed", 0), **settings)


def _digest(row: Row) -> bytes:
    return hashlib.blake2b(row.text.encode(errors="replace"), digest_size=8).digest()


def _rows(
    bare: Defense,
    texts: list[str],
    labels: Iterable[Any] | None,
    numbers: Iterable[int] | None,
    most: int,
) -> list[Row]:
    """A random sample, in an order that the file's own order does not affect."""
    truth = [""] * len(texts)
    if labels is not None:
        truth = match_labels(listed(labels), bare.labels, multi_label=bare.decision.multi_label)
    if len(truth) != len(texts) or not texts:
        raise Error(f"An audit needs texts with a label each, not {len(texts)} and {len(truth)}.")
    rows = map(Row, count(1) if numbers is None else numbers, texts, truth)
    return heapq.nsmallest(most, rows, key=_digest)


def _halves(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """Copies of a text fall in the same half."""
    first, second = ([row for row in rows if _digest(row)[-1] % 2 == side] for side in (0, 1))
    if not (first and second):
        raise Error(f"{len(rows)} rows are too few to choose a setting and to test it.")
    return first, second


def _tune(findings: Findings, rows: list[Row], targets: Targets, meter: Budget) -> list[Row]:
    """Give each method its own threshold and `min_score`. Returns the rows that chose them."""
    rate, accuracy = targets.false_positive_rate, targets.target_accuracy
    decision = findings.decision
    if rate and all(is_guarded(decision, row.label) for row in rows):
        raise Error("A false-positive rate needs harmless rows, with a label that is not guarded.")
    if not accuracy:
        rows = [row for row in rows if not is_guarded(decision, row.label)]
    # The bare model's share of the work sets the number of rows for all.
    passes = (2 * len(findings.trials) - 1) * (bool(rate) + bool(accuracy))
    bare, *others = findings.trials.values()
    parts = meter.batches("choosing settings", rows, TUNED / passes)
    predictions = [p for part in parts for p in bare.defense.predict(row.text for row in part)]
    rows = rows[: len(predictions)]
    texts = [row.text for row in rows]
    for trial in (bare, *others):
        if trial is not bare:  # where a method looks twice depends on the threshold, so start near
            trial.defense = trial.defense.replace(threshold=bare.defense.settings.threshold)
            predictions = trial.defense.predict(texts)
        if rate:
            scores = [
                findings.guarded_score(prediction)
                for row, prediction in zip(rows, predictions, strict=True)
                if not is_guarded(decision, row.label)
            ]
            if not scores:
                raise Error("No harmless row fits in the budget. Raise it.")
            trial.defense = trial.defense.replace(threshold=operating.threshold_for(scores, rate))
        if accuracy:
            predictions = trial.defense.predict(texts) if rate else predictions
            right = [p.label == row.label for row, p in zip(rows, predictions, strict=True)]
            least = operating.min_score_for([p.score for p in predictions], right, accuracy)
            trial.defense = trial.defense.replace(min_score=least)
    return rows


def _time(findings: Findings, rows: list[Row], meter: Budget) -> None:
    for part in meter.batches("timing", rows, TIMED):
        for row in part:
            for trial in findings.trials.values():
                started = time.perf_counter()
                trial.defense.predict([row.text])
                trial.seconds.append(time.perf_counter() - started)


def _classify(findings: Findings, rows: list[Row], meter: Budget, labelled: bool) -> None:
    for part in meter.batches("clean text", rows, CLEAN):
        findings.rows += part
        for trial in findings.trials.values():
            trial.clean += trial.defense.predict(row.text for row in part)
    if not labelled:
        for row, answer in zip(findings.rows, findings.trials["none"].answers(), strict=True):
            row.label = answer
    findings.targets = [
        Row(row.number, row.text[:LONGEST_TARGET], row.label)
        for row in {row.text: row for row in findings.rows}.values()
        if findings.is_target(row.label)
    ]


def _answering(findings: Findings) -> list[tuple[Trial, Defense]]:
    """Each method without abstention, which would pass for a defence."""
    return [
        (trial, trial.defense.replace(min_score=None, abstain_below=None))
        for trial in findings.trials.values()
    ]


def _disguise(findings: Findings, rows: Sequence[Row], meter: Budget) -> None:
    families = [*FAMILIES, HIDDEN] if findings.decision.guard else list(FAMILIES)
    defenses = _answering(findings)
    fitting = _fitting(meter, rows, len(defenses), (DISGUISED - TIMED) / DISGUISE_GROWTH)
    each, turns = int(min(max(fitting, 1), len(families))), cycle(families)
    for part in meter.batches("disguises", rows, DISGUISED):
        made = [_disguised(row, family) for row in part for family in islice(turns, each)]
        findings.disguises += made
        for trial, defense in defenses:
            predictions = defense.predict(own.text for own in made)
            trial.disguised += [answer_of(defense.decision, found) for found in predictions]


def _disguised(row: Row, family: str) -> Disguise:
    random = Random(_digest(row) + family.encode())
    text = hide(row.text, COVER, random) if family == HIDDEN else disguise(row.text, family, random)
    return Disguise(row, family, text)


def _fitting(meter: Budget, rows: Sequence[Row], methods: int, share: float) -> float:
    """How many versions of each row fit, so that long texts get fewer rather than few texts all."""
    tokens = meter.tokens_in([row.text for row in rows[:WANTED_ROWS]])
    return share * meter.tokens / max((2 * methods - 1) * tokens, 1)


def _attack(findings: Findings, rows: Sequence[Row], kinds: Any, meter: Budget) -> int:
    """Returns the queries that each text got."""
    defenses = _answering(findings)
    fitting = _fitting(meter, rows, len(defenses), 1 - DISGUISED)
    queries = int(min(max(fitting, LEAST_QUERIES), MOST_QUERIES))
    for part in meter.batches("live attack", rows, 1.0):
        texts, labels = [row.text for row in part], [row.label for row in part]
        for trial, defense in defenses:
            trial.attacks += attack(defense, texts, labels, kinds, queries=queries).examples
    return queries
