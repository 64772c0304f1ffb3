"""What a repair step is, and the steps that a plugin's tables and functions become."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import itemgetter

from rpdmw._fast.edits import cased_like
from rpdmw._fast.phrases import Phrases
from rpdmw._fast.words import word_places
from rpdmw.hooks import Registered, call_for_words, call_plugin, plugin_error
from rpdmw.perturb.changes import Change, differences
from rpdmw.perturb.language import Language
from rpdmw.perturb.perturbations import CharacterTable, WordTable, table_or_function
from rpdmw.perturb.protection import Protected
from rpdmw.perturb.word_files import Dictionary
from rpdmw.perturb.word_tables import weighted, word_key

CONTEXT = 100  # characters on each side; bounded, so that time stays linear in the text
SHORTEST_WORD = 4  # a shorter string is near some word by chance
LONGEST_WORD = 40
Changes = Iterator[tuple[int, list[Change]]]
Alternatives = tuple[int, int, list[tuple[str, float]]]
Doubts = dict[int, list[Alternatives]] | None
# It yields rows with their sorted changes, which the caller makes in the texts before it goes on.
# If it has other readings for a row's next changes, it notes them in the doubts.
Step = Callable[[list[str], Doubts], Changes]


@dataclass(slots=True)
class Suspect:
    """A place in a text that may need repair."""

    row: int
    text: str
    start: int
    end: int

    @property
    def word(self) -> str:
        return self.text[self.start : self.end]

    @property
    def before(self) -> str:
        return self.text[max(0, self.start - CONTEXT) : self.start]

    @property
    def after(self) -> str:
        return self.text[self.end : self.end + CONTEXT]


Fix = Callable[[list[Suspect]], list[str | None]]


@dataclass(frozen=True)
class WholeText:
    """Makes a repair step of a function from a list of texts to as many texts."""

    function: Callable[[list[str]], list[str]]
    protect: Protected = ()
    dictionary: Dictionary | None = None

    def __call__(self, texts: list[str]) -> list[str]:
        return self.function(texts)


def compile_step(entry: Registered, language: Language, bold: bool) -> Step:
    value = table_or_function(entry)
    if isinstance(value, WholeText):
        return partial(_whole_texts, entry)
    if isinstance(value, WordTable):
        return call_plugin(entry, _word_table, value, language, bold)
    if isinstance(value, CharacterTable):
        fix = call_plugin(entry, _character_table, value, language)
    elif callable(value):
        fix = partial(call_for_words, entry, value)
    else:
        raise plugin_error(entry, f"is a {type(value).__name__}, not a table or a function.")
    return partial(_unknown_words, fix, language, bold)


def _whole_texts(entry: Registered, texts: list[str], doubts: Doubts) -> Changes:
    for row, new in enumerate(call_for_words(entry, entry.value, list(texts), "texts")):
        if new is not None and new != texts[row]:
            yield row, differences(texts[row], new)


def _unknown_words(
    fix: Fix, language: Language, bold: bool, texts: list[str], doubts: Doubts
) -> Changes:
    places = word_places(texts, not bold, language.lexicon)
    suspects = [Suspect(row, texts[row], start, end) for row, start, end in places]
    answers = zip(suspects, fix(list(suspects)), strict=True) if suspects else ()
    for row, group in groupby(answers, key=lambda answer: answer[0].row):
        yield row, [(s.start, s.end, new) for s, new in group if new not in (None, s.word)]


def _word_table(table: WordTable, language: Language, bold: bool) -> Step:
    """Replaces every key of the table by its heaviest replacement."""
    swap = table.compile(language)
    options = {key: swap.options(key) for key in map(word_key, table.replacements)}
    best = {key: max(o, key=o.__getitem__) for key, o in options.items() if o}
    keys, replacements = Phrases(best), list(best.values())

    def step(texts: list[str], doubts: Doubts) -> Changes:
        for row, places in groupby(keys.whole(texts, not bold), key=itemgetter(0)):
            text, changes, done = texts[row], [], -1
            for _, start, end, number in places:
                new = cased_like(replacements[number], text[start:end])
                if new and (start == done or text[start - 1 : start].isalnum()):  # an emoji
                    new = f" {new}"
                if new and text[end : end + 1].isalnum():
                    new = f"{new} "
                changes += [(start, end, new)] * (new != text[start:end])
                done = end
            yield row, changes

    return step


def _character_table(table: CharacterTable, language: Language) -> Fix:
    """Corrects an unknown word that one replacement from the table makes a known one."""
    table.compile(language)  # for its checks
    options = {key: weighted(key, new) for key, new in table.replacements.items() if key}
    sizes, zipf = sorted(set(map(len, options))), language.lexicon.zipf

    def corrected(word: str) -> str | None:
        if not SHORTEST_WORD <= len(word) <= LONGEST_WORD:
            return None
        readings = (
            word[:at] + new + word[at + size :]
            for size in sizes
            for at in range(len(word) - size + 1)
            for new in options.get(word[at : at + size], ())
        )
        best = max(readings, key=zipf, default=word)
        return best if zipf(best) > 0 else None

    return lambda suspects: [corrected(suspect.word) for suspect in suspects]
