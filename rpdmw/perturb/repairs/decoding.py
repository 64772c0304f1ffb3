"""The built-in steps, which run as one: layers come off, and the decoder reads what is left."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from rpdmw._fast import decoder
from rpdmw._fast.decoder import Knowledge, Trait, Trick
from rpdmw.perturb.frequencies import ENGLISH, Frequencies
from rpdmw.perturb.language import Language
from rpdmw.perturb.repairs import characters, costs
from rpdmw.perturb.repairs.step import Alternatives, Change, Changes, Doubts

BOLD_ONLY = Trick.ACCENT | Trick.STRETCH | Trick.REVERSED | Trick.CASE | Trick.RESPELT
BOLD_LAYERS = Trait.ESCAPE | Trait.EMOJI
# As plain numbers, which are ten times as quick to combine.
LAYERS = [(int(layer.trait), layer) for layer in characters.BEFORE_DECODING]
HIDES_LAYERS, EMOJI = int(Trait.ESCAPE | Trait.GARBLED), int(Trait.EMOJI)
ESCAPE, REVERSED = int(Trait.ESCAPE), int(Trick.REVERSED)
MOST_ESCAPINGS = 4  # one over the other: %2569 is %69, which is i


def _costs(known: Frequencies, bold: bool) -> dict[str, float]:
    if known.code == ENGLISH:
        return costs.BOLD if bold else costs.PLAIN
    # Other languages have no dictionary: a listed word may be a slip, and an unlisted one correct.
    # The more so, the sooner their list ends and the more compounds they write as one word.
    compounds = known.share_of_compounds
    own = {"compound": max(0.5, 12 * compounds)}
    if bold:
        return costs.BOLD | own | {"unlisted": 0.6 * (known.rarest - 1) + 1.5 * compounds}
    return costs.PLAIN | own | {"listed": -0.8, "unlisted": 1.0, "rough": 1.5}


class Decoding:
    def __init__(self, language: Language, bold: bool, tricks: int) -> None:
        known = language.frequencies
        self._glyphs = known.glyphs
        self._reader = characters.Reader(known.zipf, language.pairs.fit, bold)
        self._layered = sum(characters.TRAITS) - (0 if bold else BOLD_LAYERS)
        if not tricks & Trick.LOOKALIKE:  # the layers go with the step `characters`
            self._layered = 0
        self.knowledge = Knowledge(
            known.trie,
            language.added_words,
            known.novelty,
            known.elsewhere,
            language.pairs,
            _costs(known, bold),
            tricks if bold else tricks & ~BOLD_ONLY,
            bold,
        )

    def __call__(self, texts: list[str], doubts: Doubts) -> Changes:
        layered = dict(self._glyphs.rows_with(texts, self._layered))
        for row in layered:
            for trait, layer in LAYERS:
                depth = MOST_ESCAPINGS if trait == ESCAPE else 1
                while depth and layered[row] & trait and (changes := self._lift(layer, texts[row])):
                    yield row, changes
                    depth -= 1
                    if trait & HIDES_LAYERS:
                        found_too = self._glyphs.rows_with([texts[row]], self._layered)
                        layered[row] = dict(found_too).get(0, 0)
        yield from self._read(texts, range(len(texts)), doubts)
        for row, traits in layered.items():
            if traits & EMOJI:
                yield row, self._lift(characters.AFTER_DECODING, texts[row])

    def _lift(self, layer: characters.Layer, text: str) -> list[Change]:
        found = ((m, layer.plain(m, self._reader)) for m in layer.pattern.finditer(text))
        return [(match.start(), match.end(), new) for match, new in found if new != match[0]]

    def _read(
        self, texts: list[str], rows: Sequence[int], doubts: Doubts, may_turn: bool = True
    ) -> Changes:
        taken, near = decoder.decode(self.knowledge, [texts[r] for r in rows], doubts is not None)
        if doubts is not None:
            doubts |= {rows[at]: _alternatives(own) for at, own in groupby(near, itemgetter(0))}
        turned_rows = []
        for at, own in groupby(taken, itemgetter(0)):
            row, found = rows[at], list(own)
            text = texts[row]
            is_turned = may_turn and any(reading[5] & REVERSED for reading in found)
            if is_turned and (changes := self._lift(characters.BACKWARDS, text)):
                turned_rows.append(row)
                if doubts is not None:
                    doubts.pop(row, None)
                yield row, changes
            else:
                yield row, [f[1:4] for f in found if f[3] != text[f[1] : f[2]]]
        if turned_rows:
            yield from self._read(texts, turned_rows, doubts, may_turn=False)


def _alternatives(near: Iterator["decoder.Found"]) -> list[Alternatives]:
    places: list[Alternatives] = []
    for (start, end), readings in groupby(near, key=itemgetter(1, 2)):
        cheapest: dict[str, float] = {}
        for reading, cost in sorted(map(itemgetter(3, 4), readings), key=itemgetter(1)):
            cheapest.setdefault(reading, cost)
        if len(cheapest) > 1 and not (places and start < places[-1][1]):
            places.append((start, end, list(cheapest.items())))
    return places
