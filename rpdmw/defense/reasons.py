"""Why an answer came: the words that drove it, and what a variant changed."""

from itertools import compress, pairwise
from typing import TypeAlias

import numpy as np
import regex
from numpy.typing import NDArray

from rpdmw.defense.decision import Decision
from rpdmw.defense.places import Places
from rpdmw.defense.results import Reason, Repair, Vote
from rpdmw.defense.toolkit import Toolkit, Verdict
from rpdmw.limits import checked_count
from rpdmw.models.classifier import Probabilities, log_odds, logs
from rpdmw.perturb.changes import WORD, aligned

Word: TypeAlias = "regex.Match[str]"

_PASSAGE_WORDS = 48
_PASSAGES = 3
_NEIGHBOURS = 8  # on each side, by which a word is found in the text
_LEAST_SHARE = 0.1  # of the strongest word's weight


def changes_between(before: str, after: str, offset: int = 0) -> list[Repair]:
    """The words that differ, placed as if `before` began at `offset`. Spacing is no change."""
    pairs = (
        Repair(offset + start, offset + end, before[start:end], after[slice(*span)])
        for (start, end), span in aligned(before, after)
    )
    return [pair for pair in pairs if pair.before != pair.after]


def votes_of(decision: Decision, text: str, verdict: Verdict, places: Places) -> list[Vote]:
    scores, labels = np.asarray(verdict.probabilities), decision.labels
    columns = scores, decision.deciders(scores), decision.flags(scores)
    return [
        Vote(
            variant,
            labels[winner],
            float(row[winner]),
            count,
            list(compress(labels, flags)),
            changes_between(text[start:end], variant, start),
            start,
            end,
        )
        for variant, count, row, winner, flags in zip(
            verdict.variants, verdict.votes, *columns, strict=True
        )
        for start, end in [places.whole if variant == text else places.of_variant(variant)]
    ]


def _leads(scores: Probabilities, at: int, multi_label: bool) -> NDArray[np.float64]:
    """A label's log odds. Its rivals' scores still move where its own has rounded to 1."""
    if multi_label:
        return log_odds(scores[:, at])
    return logs(scores[:, at]) - logs(np.delete(scores, at, 1).sum(1))


def driving_words(
    toolkit: Toolkit, text: str, verdict: Verdict, places: Places, label: str, most: int
) -> list[Reason]:
    """The words whose absence most lowers the label's lead, in the variant that carried it.

    A long text is first cut into passages, and only those that speak most for the label are
    searched, so the cost is one more reading of it and a bounded rest.
    """
    decision, final = toolkit.decision, verdict.final_scores()[None]
    position = decision.deciders(final)[0] if decision.multi_label else decision.labels.index(label)

    def lead_of(texts: list[str]) -> NDArray[np.float64]:
        return _leads(toolkit.score(texts), position, decision.multi_label)

    scores = np.asarray(verdict.probabilities)
    agrees = (decision.deciders(scores) == position) & (
        decision.flags(scores).any(1) == decision.flags(final).any()
    )
    # The writer's own words explain best, where they give this answer.
    is_own = np.array([variant in (text, verdict.repaired) for variant in verdict.variants])
    read = verdict.variants[int((scores[:, position] + 4 * agrees + 2 * is_own).argmax())]
    words = list(WORD.finditer(read))
    passages = [words[at : at + _PASSAGE_WORDS] for at in range(0, len(words), _PASSAGE_WORDS)]
    if not (checked_count("words", most, 0, 1000) and passages):
        return []
    starts = [0, *(passage[0].start() for passage in passages[1:]), len(read)]
    alone = lead_of([read[start:end] for start, end in pairwise(starts)])
    weights: dict[str, tuple[float, Word]] = {}
    for at in np.argsort(-alone, kind="stable")[:_PASSAGES]:
        uses: dict[str, list[Word]] = {}
        for word in passages[at]:
            uses.setdefault(word[0].casefold(), []).append(word)
        without = [_without(read, starts[at], starts[at + 1], own) for own in uses.values()]
        for (key, own), loss in zip(uses.items(), alone[at] - lead_of(without), strict=True):
            if loss > weights.get(key, (0,))[0]:
                weights[key] = (float(loss), own[0])
    ranked = sorted(weights.values(), key=lambda pair: -pair[0])[:most]

    def place(word: Word) -> tuple[int, int]:
        if read == text:
            return word.span()
        at = words.index(word)
        near = words[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS + 1]
        return places.of_word([own[0] for own in near], near.index(word))

    return [
        Reason(word[0], *place(word), weight)
        for weight, word in ranked
        if weight >= _LEAST_SHARE * ranked[0][0]
    ]


def _without(text: str, start: int, end: int, words: list[Word]) -> str:
    edges = [start, *(edge for word in words for edge in word.span()), end]
    return "".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
