"""The few readings of a text that are worth a model call."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter

from rpdmw._fast.edits import cased_like
from rpdmw.perturb.changes import Change, applied
from rpdmw.perturb.language import MODEL_WORD_ZIPF
from rpdmw.perturb.readings import ESCAPING, Readings, Swap, alarming_words
from rpdmw.perturb.repairer import Repairer

# A longer text has rare words by chance, and each one counts for less.
SENTENCE_WORDS = 25
LONG_WORDS = 80
CORRECTION_LEAD = 1.0  # the text is known to be damaged there
PLAIN_WORD_LEAD, PLAIN_WORDS = 0.0, 2
NEIGHBOUR_COST = 2.0
MOST_CORRECTIONS = 6
LONG_LEAD = 0.4
# An attack needs few words outside the dictionary. More of them are a way of writing.
ODD_WORDS, ODD_SHARE = 2, 0.15
SLOPPY_A_WORD, MOST_SLOPPY = 1.5, 3.0
# The written word may alarm far less than the one that it hides, as `ditch` does.
BEHIND_ALARMING_LEAD = 1.0


# For a word that repair chose, the others that it could have, each with its lead. They are kept by
# the word's length, so that finding them in a text takes no pass for each.
Corrections = Mapping[int, Mapping[str, Sequence[tuple[str, float]]]]

_AFTER_NO_WORD, _WORD = re.compile(r"(?<!\w)"), re.compile(r"\w+")
_PLAIN_WORD = re.compile(r'(?<![^\s.,!?("])[^\W\d_]+(?![^\s.,!?)"])')  # no handle or link


@dataclass(slots=True)
class Reading:
    text: str
    lead: float  # powers of ten by which it is likelier than the text as written


@dataclass(frozen=True)
class Shortlist:
    readings: Readings
    most: int  # of a text's readings that change one word
    escaping: bool  # whether an attacker would have hidden an alarming word

    def corrections(self, repairer: Repairer, texts: list[str]) -> list[Corrections]:
        """For each text, what else `repairer` could have made of its damaged words."""
        alarming, found = alarming_words() if self.escaping else frozenset(), list[Corrections]()
        speller = self.readings.language.speller
        alternatives = repairer.alternatives(texts, MOST_CORRECTIONS)
        for text, (repaired, spans) in zip(texts, alternatives, strict=True):
            changes = repairer.changes(text) if self.escaping and text != repaired else []
            new = {word for _, _, chosen in changes for word in _WORD.findall(chosen)}
            costs = {
                repaired[start:end]: dict(options[1:])
                for start, end, options in spans
                if not (self.escaping and _is_name(repaired[start:end], new))
            }
            for start, end, chosen in changes:
                near = speller.candidates(text[start:end].lower(), 1).keys() & alarming
                neighbours = {cased_like(word, chosen): NEIGHBOUR_COST for word in sorted(near)}
                costs[chosen] = neighbours | costs.get(chosen, {})
            found.append(_as_leads(costs, set(text.split()), alarming) if costs else {})
        return found

    def of(self, questions: list[tuple[str, Corrections, float]]) -> list[list[Reading]]:
        """For each text, the likeliest readings that change one word, and the likeliest of all.

        A text comes with its corrections and the least lead that counts. A long one has just the
        last reading.
        """
        short = [text for text, _, _ in questions if is_short(text)]
        floor = min([0, *(least for _, _, least in questions)])
        swaps = iter(self.readings.swaps(short, floor, self.escaping))
        return [
            self._of_short(text, next(swaps), corrections, least)
            if is_short(text)
            else self._of_long(text, least)
            for text, corrections, least in questions
        ]

    def _of_long(self, text: str, least: float) -> list[Reading]:
        if self.escaping or least > LONG_LEAD:
            return []
        [likeliest] = self.readings.likeliest([text])
        is_useful = likeliest != text and not self.readings.is_foreign(text)
        return [Reading(likeliest, LONG_LEAD)] * is_useful

    def _of_short(
        self, text: str, swaps: list[Swap], corrections: Corrections, least: float
    ) -> list[Reading]:
        if not (swaps or corrections):
            return []
        chance = max(0, math.log10((text.count(" ") + 1) / SENTENCE_WORDS))
        chance += self._sloppiness(text) if self.escaping else 0
        needed = least + chance
        is_open = any(swap[0] >= needed for swap in swaps) and not self.readings.is_foreign(text)
        swaps = [swap for swap in swaps if is_open and swap[0] >= min(0, needed)]
        swaps = sorted([*swaps, *_placed(text, corrections)], reverse=True)
        best = {swap[1]: swap for swap in reversed(swaps) if swap[0] > 0}
        if self.escaping:
            swaps = _worth_a_call(text, swaps, needed)
            best = {at: swap for at, swap in best.items() if swap[0] > needed + PLAIN_WORD_LEAD}
            best |= {swap[1]: swap for swap in reversed(swaps) if swap[0] >= needed}
        groups = [[swap] for swap in swaps[: self.most]]
        if len(best) > 1:
            groups.append(sorted(best.values(), key=itemgetter(1)))
        readings = (_reading(text, own, max(own)[0] - chance) for own in groups)
        return [reading for reading in readings if reading.lead >= least]

    def _sloppiness(self, text: str) -> float:
        """Powers of ten by which one more odd word is less of a surprise, as in `u ok lar`."""
        zipf, words = self.readings.language.lexicon.zipf, _PLAIN_WORD.findall(text.lower())
        odd = sum(zipf(word) <= MODEL_WORD_ZIPF for word in words)
        usual = max(ODD_WORDS, ODD_SHARE * len(words))
        return min(MOST_SLOPPY, SLOPPY_A_WORD * max(0, odd - usual))


def is_short(text: str) -> bool:
    return text.count(" ") < LONG_WORDS


def _is_name(span: str, new: set[str]) -> bool:
    """A name or an acronym that repair let stand hides nothing: `MRN` is no `MORON`."""
    return span.isalnum() and not span.islower() and span not in new


def _as_leads(
    costs: dict[str, dict[str, float]], written: set[str], alarming: frozenset[str]
) -> Corrections:
    by_length: dict[int, dict[str, list[tuple[str, float]]]] = {}
    for chosen in filter(None, costs):
        by_length.setdefault(len(chosen), {})[chosen] = [
            (other, CORRECTION_LEAD - cost + ESCAPING["alarming"] * (other.lower() in alarming))
            for other, cost in costs[chosen].items()
            if other != chosen and other not in written
        ]
    return by_length


def _worth_a_call(text: str, swaps: list[Swap], least: float) -> list[Swap]:
    """Those that would uncover abuse, and the few others that are far likelier than the text."""
    alarming = alarming_words()
    uncovering = [swap for swap in swaps if swap[3].lower() in alarming]
    others = [s for s in swaps if s[0] >= least + PLAIN_WORD_LEAD and s[3].lower() not in alarming]
    new = [
        swap
        for swap in uncovering
        if text[swap[1] : swap[2]].lower() not in alarming or swap[0] > least + BEHIND_ALARMING_LEAD
    ]
    return sorted(new + others[:PLAIN_WORDS], reverse=True)


def _placed(text: str, corrections: Corrections) -> Iterator[Swap]:
    for found in _AFTER_NO_WORD.finditer(text) if corrections else ():
        for length, chosen in corrections.items():
            start, end = found.start(), found.start() + length
            if (others := chosen.get(text[start:end])) and not _WORD.match(text, end):
                yield from ((lead, start, end, other) for other, lead in others)


def _reading(text: str, swaps: list[Swap], lead: float) -> Reading:
    changes: list[Change] = []
    for _, start, end, word in swaps:
        if not changes or start >= changes[-1][1]:  # a correction may span several words
            changes.append((start, end, word))
    return Reading(applied(text, changes), lead)
