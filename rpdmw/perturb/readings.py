"""What a text may have said before an attacker swapped in synonyms and typos."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from operator import itemgetter

from rpdmw._fast.edits import cased_like
from rpdmw._fast.lexicon import WordPairs
from rpdmw._fast.reader import Reader, Sources
from rpdmw.perturb.frequencies import ENGLISH
from rpdmw.perturb.language import MODEL_WORD_ZIPF, Language
from rpdmw.perturb.protection import Protection
from rpdmw.perturb.repairer import Repairer
from rpdmw.perturb.shipped import shipped
from rpdmw.perturb.slurs import slurs

# Odds in powers of ten, and frequencies on the Zipf scale.
CHANNEL = {
    "synonym": -1.0,  # that a word was swapped for a synonym
    "typo": -1.0,  # that it was mistyped
    "trusted_zipf": 5.5,  # words this common are taken as written
    "model_word_zipf": 3.0,  # a word that the model knows counts as at least this common
    "outside_model": -0.5,  # added to the frequency of a word that it does not know
    "unknown_zipf": -2.0,
    # Added to how often people write a dictionary word, or another, when that is the higher.
    "attested_word": -9.0,
    "attested_slang": -0.5,
    "alarming": 0.0,  # added to the frequency of an abusive word as the source of a typo
    "alarming_in_a_word": 0.0,  # the same, where leaving a letter out made another word
}
# Without a model's vocabulary, any ordinary word may be one that its label hangs on.
BLIND = {"trusted_zipf": 3.2, "outside_model": 0.0}
# To escape a detector, people disguise the alarming word. Any flagged reading counts there, so a
# synonym must be far likelier than the written word, or `slow` would be flagged as `dumb`.
ESCAPING = {
    "synonym": -2.8,
    "attested_word": 0.0,
    "attested_slang": 0.0,
    "alarming": 3.5,
    "alarming_in_a_word": 2.5,
    "trusted_zipf": 5.5,
}
# Only typos of what is no word, or a rare one that the model does not know.
MENDING = {"synonym": -99.0, "trusted_zipf": 2.0, "attested_slang": -2.0}
MODES = {"plain": {}, "escaping": ESCAPING, "mending": MENDING}
BROKEN_NEGATIONS = ("nt", "aint", "cant", "wont")
NEGATIONS = ("no", "not", "nor", "never", "none", "neither", "nothing", "without", "cannot")
# A longer text has rare words by chance, and each one counts for less.
SENTENCE_WORDS = 25
LONG_WORDS = 80
CORRECTION_LEAD = 1.0  # the text is known to be damaged there
PLAIN_WORD_LEAD, PLAIN_WORDS = 0.0, 2
NEIGHBOUR_COST = 2.0
MOST_CORRECTIONS = 6
LONG_LEAD = 0.4
# An attack needs few words outside the dictionary. More of them are a way of writing.
ODD_WORDS, SLOPPY_A_WORD, MOST_SLOPPY = 2, 1.5, 3.0
# The written word may alarm far less than the one that it hides, as `ditch` does.
BEHIND_ALARMING_LEAD = 1.0

Swap = tuple[float, int, int, str]  # as `Reader.swaps` gives them

# For a word that repair chose, the others that it could have, each with its lead. They are kept by
# the word's length, so that finding them in a text takes no pass for each.
Corrections = Mapping[int, Mapping[str, Sequence[tuple[str, float]]]]

_AFTER_NO_WORD, _WORD_CHARACTER = re.compile(r"(?<!\w)"), re.compile(r"\w")
_PLAIN_WORD = re.compile(r'(?<![^\s.,!?("])[^\W\d_]+(?![^\s.,!?)"])')  # no handle or link


@dataclass(slots=True)
class Reading:
    text: str
    lead: float  # powers of ten by which it is likelier than the text as written


class Readings:
    def __init__(self, language: Language, protection: Protection) -> None:
        self.language, self.protection = language, protection
        self._readers: dict[str, Reader] = {}

    def _reader(self, mode: str = "plain") -> Reader:
        if mode not in self._readers:
            self._readers[mode] = self._new_reader(mode)
        return self._readers[mode]

    def _new_reader(self, mode: str) -> Reader:
        language = self.language
        channel = CHANNEL | ({} if language.model_words else BLIND) | MODES[mode]
        # WordNet says nothing of a user's own words: German "die" is no synonym of "go".
        own_words = () if language.has_own_synonyms else language.user_words
        sources = Sources(
            language.speller,
            language.frequencies.usage,
            language.synonyms,
            language.model_words,
            (*NEGATIONS, *BROKEN_NEGATIONS, *own_words, *slurs(language.code)),
            _alarming_words() if mode == "escaping" else (),
            channel,
        )
        pairs = language.pairs if language.code == ENGLISH else WordPairs(language.lexicon, "", 1)
        return Reader(sources, pairs)

    @cached_property
    def _repairer(self) -> Repairer:
        return Repairer(language=self.language)

    def likeliest(self, texts: list[str]) -> list[str]:
        return list(self._reader().likeliest(texts, self.protection.spans_of(texts)))

    def are_suspect(self, texts: list[str], lead: float) -> list[bool]:
        """Whether another reading of some word leads it by this many powers of ten."""
        return list(map(bool, self._reader().swaps(texts, lead, self.protection.spans_of(texts))))

    def mended(self, texts: list[str]) -> list[str]:
        """Each text with its likeliest guess at the non-words that repair was unsure of."""
        guesses = self._reader("mending").likeliest(texts, self.protection.spans_of(texts))
        return [
            text if guess == text or self.is_foreign(text) else guess
            for text, guess in zip(texts, guesses, strict=True)
        ]

    def corrections(
        self, repairer: Repairer, texts: list[str], escaping: bool
    ) -> list[Corrections]:
        """For each text, what else `repairer` could have made of its damaged words."""
        alarming, found = _alarming_words() if escaping else frozenset(), list[Corrections]()
        alternatives = repairer.alternatives(texts, MOST_CORRECTIONS)
        for text, (repaired, spans) in zip(texts, alternatives, strict=True):
            costs = {repaired[start:end]: dict(options[1:]) for start, end, options in spans}
            for start, end, chosen in (
                repairer.changes(text) if escaping and text != repaired else ()
            ):
                near = (
                    self.language.speller.candidates(text[start:end].lower(), 1).keys() & alarming
                )
                neighbours = {cased_like(word, chosen): NEIGHBOUR_COST for word in sorted(near)}
                costs[chosen] = neighbours | costs.get(chosen, {})
            found.append(_as_leads(costs, set(text.split()), alarming) if costs else {})
        return found

    def others(
        self, questions: list[tuple[str, Corrections, float]], most: int, escaping: bool
    ) -> list[list[Reading]]:
        """For each text, the `most` likeliest readings that change one word, and the likeliest.

        A text comes with its corrections and the least lead that counts. A long one has just the
        last reading.
        """
        short = [text for text, _, _ in questions if is_short(text)]
        floor = min([0, *(least for _, _, least in questions)])
        reader = self._reader("escaping" if escaping else "plain")
        swaps = iter(reader.swaps(short, floor, self.protection.spans_of(short)))
        return [
            self._of_short(text, next(swaps), corrections, least, most, escaping)
            if is_short(text)
            else self._of_long(text, least, escaping)
            for text, corrections, least in questions
        ]

    def _of_long(self, text: str, least: float, escaping: bool) -> list[Reading]:
        if escaping or least > LONG_LEAD:
            return []
        [likeliest] = self.likeliest([text])
        return [Reading(likeliest, LONG_LEAD)] * (likeliest != text and not self.is_foreign(text))

    def _of_short(
        self,
        text: str,
        swaps: list[Swap],
        corrections: Corrections,
        least: float,
        most: int,
        escaping: bool,
    ) -> list[Reading]:
        if not (swaps or corrections):
            return []
        chance = max(0, math.log10((text.count(" ") + 1) / SENTENCE_WORDS))
        chance += self._sloppiness(text) if escaping else 0
        needed = least + chance
        is_open = any(swap[0] >= needed for swap in swaps) and not self.is_foreign(text)
        swaps = [swap for swap in swaps if is_open and swap[0] >= min(0, needed)]
        swaps = sorted([*swaps, *_placed(text, corrections)], reverse=True)
        best = {swap[1]: swap for swap in reversed(swaps) if swap[0] > 0}
        if escaping:
            swaps = _worth_a_call(text, swaps, needed)
            best = {at: swap for at, swap in best.items() if swap[0] > least + PLAIN_WORD_LEAD}
            best |= {swap[1]: swap for swap in reversed(swaps) if swap[0] >= needed}
        groups = [[swap] for swap in swaps[:most]]
        if len(best) > 1:
            groups.append(sorted(best.values(), key=itemgetter(1)))
        readings = (_reading(text, own, max(own)[0] - chance) for own in groups)
        return [reading for reading in readings if reading.lead >= least]

    def _sloppiness(self, text: str) -> float:
        """Powers of ten by which one more odd word is less of a surprise, as in `u ok lar`."""
        zipf = self.language.lexicon.zipf
        odd = sum(zipf(word) <= MODEL_WORD_ZIPF for word in _PLAIN_WORD.findall(text.lower()))
        return min(MOST_SLOPPY, SLOPPY_A_WORD * max(0, odd - ODD_WORDS))

    def sample(
        self, texts: Sequence[str], secret: bytes, samples: range, suspicion: float
    ) -> list[list[str]]:
        drawn = self._reader().sample(
            texts, secret, samples, suspicion, self.protection.spans_of(texts)
        )
        return drawn.groups(len(samples))

    def is_foreign(self, text: str) -> bool:
        """Whether the text seems to be in another language, where readings mean nothing."""
        if self.language.code != ENGLISH and not self.language.has_own_synonyms:
            return True
        [spans] = self._repairer.foreign([text])
        return 2 * sum(end - at for at, end in spans) > len(text)

    def __getstate__(self) -> dict[str, object]:
        return {"language": self.language, "protection": self.protection, "_readers": {}}


def is_short(text: str) -> bool:
    return text.count(" ") < LONG_WORDS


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


@cache
def _alarming_words() -> frozenset[str]:
    return frozenset(shipped("alarming_words.txt.gz").split())


def _worth_a_call(text: str, swaps: list[Swap], least: float) -> list[Swap]:
    """Those that would uncover abuse, and the few others that are far likelier than the text."""
    alarming = _alarming_words()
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
            if (others := chosen.get(text[start:end])) and not _WORD_CHARACTER.match(text, end):
                yield from ((lead, start, end, other) for other, lead in others)


def _reading(text: str, swaps: list[Swap], lead: float) -> Reading:
    pieces, done = [], 0
    for _, start, end, word in swaps:
        if start >= done:  # a correction may span several words
            pieces += [text[done:start], word]
            done = end
    return Reading("".join(pieces) + text[done:], lead)
