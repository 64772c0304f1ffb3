"""What a repair step is, and the steps that a plugin's tables and functions become."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from rpdmw._fast.edits import cased_like
from rpdmw._fast.phrases import Phrases
from rpdmw._fast.suspects import UnknownWords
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


class Step:
    def changes(self, texts: list[str], doubts: Doubts) -> Changes:
        """Rows with their sorted changes, which the caller makes in `texts` before it goes on.

        A step that has other readings for a row's next changes notes them in `doubts`.
        """
        raise NotImplementedError


class WordStep(Step):
    """A step that looks at the words that the language does not know."""

    def __init__(self, language: Language, bold: bool) -> None:
        self.language, self.bold = language, bold
        self.zipf = language.lexicon.zipf

    def changes(self, texts: list[str], doubts: Doubts) -> Changes:
        places = UnknownWords(not self.bold, self.language.lexicon)(texts)
        suspects = [Suspect(row, texts[row], start, end) for row, start, end in places]
        answers = zip(suspects, self.fix(suspects), strict=True) if suspects else ()
        for row, group in groupby(answers, key=lambda answer: answer[0].row):
            yield row, [(s.start, s.end, new) for s, new in group if new not in (None, s.word)]

    def fix(self, suspects: list[Suspect]) -> list[str | None]:
        return [self.fix_one(suspect) for suspect in suspects]

    def fix_one(self, suspect: Suspect) -> str | None:
        raise NotImplementedError


class FunctionStep(WordStep):
    def __init__(self, language: Language, bold: bool, entry: Registered) -> None:
        super().__init__(language, bold)
        self.entry = entry

    def fix(self, suspects: list[Suspect]) -> list[str | None]:
        return call_for_words(self.entry, self.entry.value, list(suspects))


class WordTableStep(Step):
    """Replaces every key of the table by its heaviest replacement."""

    def __init__(self, language: Language, bold: bool, table: WordTable) -> None:
        swap = table.compile(language)
        options = {key: swap.options(key) for key in map(word_key, table.replacements)}
        best = {key: max(o, key=o.__getitem__) for key, o in options.items() if o}
        self.bold, self.keys, self.replacements = bold, Phrases(best), list(best.values())

    def changes(self, texts: list[str], doubts: Doubts) -> Changes:
        for row, places in groupby(self.keys.whole(texts, not self.bold), key=itemgetter(0)):
            text, changes, done = texts[row], [], -1
            for _, start, end, number in places:
                new = cased_like(self.replacements[number], text[start:end])
                if new and (start == done or text[start - 1 : start].isalnum()):  # an emoji
                    new = f" {new}"
                if new and text[end : end + 1].isalnum():
                    new = f"{new} "
                changes += [(start, end, new)] * (new != text[start:end])
                done = end
            yield row, changes


@dataclass(frozen=True)
class WholeText:
    """Makes a repair step of a function from a list of texts to as many texts."""

    function: Callable[[list[str]], list[str]]
    protect: Protected = ()
    dictionary: Dictionary | None = None

    def __call__(self, texts: list[str]) -> list[str]:
        return self.function(texts)


class WholeTextStep(Step):
    def __init__(self, entry: Registered) -> None:
        self.entry = entry

    def changes(self, texts: list[str], doubts: Doubts) -> Changes:
        answers = call_for_words(self.entry, self.entry.value, list(texts), "texts")
        for row, new in enumerate(answers):
            if new is not None and new != texts[row]:
                yield row, differences(texts[row], new)


class CharacterTableStep(WordStep):
    """Corrects an unknown word that one replacement from the table makes a known one."""

    def __init__(self, language: Language, bold: bool, table: CharacterTable) -> None:
        super().__init__(language, bold)
        table.compile(language)  # for its checks
        self.table = {key: weighted(key, new) for key, new in table.replacements.items() if key}
        self.sizes = sorted(set(map(len, self.table)))

    def fix_one(self, suspect: Suspect) -> str | None:
        word = suspect.word
        if not SHORTEST_WORD <= len(word) <= LONGEST_WORD:
            return None
        readings = (
            word[:at] + new + word[at + size :]
            for size in self.sizes
            for at in range(len(word) - size + 1)
            for new in self.table.get(word[at : at + size], ())
        )
        best = max(readings, key=self.zipf, default=word)
        return best if self.zipf(best) > 0 else None


def compile_step(entry: Registered, language: Language, bold: bool) -> Step:
    value = table_or_function(entry)
    if isinstance(value, WholeText):
        return WholeTextStep(entry)
    if isinstance(value, WordTable):
        return call_plugin(entry, WordTableStep, language, bold, value)
    if isinstance(value, CharacterTable):
        return call_plugin(entry, CharacterTableStep, language, bold, value)
    if callable(value):
        return FunctionStep(language, bold, entry)
    raise plugin_error(entry, f"is a {type(value).__name__}, not a table or a function.")
