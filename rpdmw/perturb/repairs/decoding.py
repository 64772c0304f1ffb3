"""The built-in steps, which run as one: layers come off, and the decoder reads what is left."""

import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from rpdmw._fast import decoder
from rpdmw._fast.glyphs import Trait, Trick
from rpdmw._fast.knowledge import Knowledge
from rpdmw.perturb.frequencies import ENGLISH
from rpdmw.perturb.language import Language
from rpdmw.perturb.repairs import characters, costs, turned
from rpdmw.perturb.repairs.step import Alternatives, Change, Changes, Doubts, Step

BOLD_ONLY = Trick.ACCENT | Trick.STRETCH | Trick.REVERSED | Trick.CASE | Trick.RESPELT
BOLD_LAYERS = Trait.ESCAPE | Trait.EMOJI
# As plain numbers, which are ten times as quick to combine.
LAYERS = [(int(layer.trait), layer) for layer in characters.BEFORE_DECODING]
HIDES_LAYERS, EMOJI = int(Trait.ESCAPE | Trait.GARBLED), int(Trait.EMOJI)
REVERSED = int(Trick.REVERSED)
LINE = re.compile(r"[^\r\n]+")


class Decoding(Step):
    def __init__(self, language: Language, bold: bool, tricks: int) -> None:
        known = language.frequencies
        self._glyphs = known.glyphs
        self._reader = characters.Reader(lambda word: known.usage.zipf(known.fold(word)), bold)
        self._layered = sum(characters.TRAITS) - (0 if bold else BOLD_LAYERS)
        if not tricks & Trick.LOOKALIKE:  # the layers go with the step `characters`
            self._layered = 0
        plain = costs.PLAIN if language.code == ENGLISH else costs.PLAIN_ELSEWHERE
        self.knowledge = Knowledge(
            known.trie,
            language.added_words,
            known.novelty,
            known.elsewhere,
            language.pairs,
            costs.BOLD if bold else plain,
            tricks if bold else tricks & ~BOLD_ONLY,
            bold,
        )

    def changes(self, texts: list[str], doubts: Doubts) -> Changes:
        layered = dict(self._glyphs.rows_with(texts, self._layered))
        for row in layered:
            for trait, layer in LAYERS:
                if layered[row] & trait and (changes := self._lift(layer, texts[row])):
                    yield row, changes
                    if trait & HIDES_LAYERS:
                        found_too = self._glyphs.rows_with([texts[row]], self._layered)
                        layered[row] = dict(found_too).get(0, 0)
        found = decoder.decode(self.knowledge, texts, doubts is not None)
        for row, readings in groupby(found, key=itemgetter(0)):
            yield from self._read(texts, row, list(readings), doubts)
        for row, traits in layered.items():
            if traits & EMOJI:
                yield row, self._lift(characters.AFTER_DECODING, texts[row])

    def _lift(self, layer: characters.Layer, text: str) -> list[Change]:
        found = ((m, layer.plain(m, self._reader)) for m in layer.pattern.finditer(text))
        return [(match.start(), match.end(), new) for match, new in found if new != match[0]]

    def _read(
        self,
        texts: list[str],
        row: int,
        found: list["decoder.Found"],
        doubts: Doubts,
    ) -> Changes:
        if any(reading[6] & REVERSED for reading in found):
            lines = (
                (m, turned.forwards(m[0], self._reader.zipf)) for m in LINE.finditer(texts[row])
            )
            if changes := [(*line.span(), new) for line, new in lines if new != line[0]]:
                yield row, changes
                found = decoder.decode(self.knowledge, [texts[row]], doubts is not None)
        text = texts[row]
        if doubts is not None:
            doubts[row] = list(_alternatives(found))
        yield row, [f[1:4] for f in found if not f[5] and f[3] != text[f[1] : f[2]]]


def _alternatives(found: list["decoder.Found"]) -> Iterator[Alternatives]:
    for (start, end), readings in groupby(found, key=itemgetter(1, 2)):
        cheapest: dict[str, float] = {}
        for cost, _, reading in sorted(map(itemgetter(4, 5, 3), readings)):
            cheapest.setdefault(reading, cost)
        if len(cheapest) > 1:
            yield start, end, list(cheapest.items())
