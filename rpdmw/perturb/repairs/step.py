"""What a repair step is, and the steps that a plugin's tables and functions become."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

from rpdmw._fast import suspects as finders
from rpdmw._fast.edits import cased_like
from rpdmw.hooks import Registered, call_for_words, call_plugin, plugin_error
from rpdmw.perturb.changes import Change
from rpdmw.perturb.language import Language
from rpdmw.perturb.perturbations import CharacterTable, WordTable
from rpdmw.perturb.word_tables import weighted, word_key

CONTEXT = 100  # characters on each side; bounded, so that time stays linear in the text
SHORTEST_WORD = 4  # a shorter string is near some word by chance
LONGEST_WORD = 40
Places = list[tuple[int, int, int]]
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
    """By default, a step looks at the words that the language does not know."""

    def __init__(self, language: Language, bold: bool) -> None:
        self.language, self.bold = language, bold
        self.zipf = language.lexicon.zipf

    def changes(self, texts: list[str], doubts: Doubts) -> Changes:
        suspects = [Suspect(row, texts[row], start, end) for row, start, end in self.find(texts)]
        answers = zip(suspects, self.fix(suspects), strict=True) if suspects else ()
        for row, group in groupby(answers, key=lambda answer: answer[0].row):
            yield row, [(s.start, s.end, new) for s, new in group if new not in (None, s.word)]

    def find(self, texts: list[str]) -> Places:
        return finders.UnknownWords(not self.bold, self.language.lexicon)(texts)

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


class WordTableStep(WordStep):
    """Replaces every word that is a key of the table by its heaviest replacement."""

    def __init__(self, language: Language, bold: bool, table: WordTable) -> None:
        super().__init__(language, bold)
        swap = table.compile(language)
        options = {word_key(key): swap.options(key) for key in table.replacements}
        self.table = {key: max(o, key=o.__getitem__) for key, o in options.items() if o}

    def find(self, texts: list[str]) -> Places:
        return [
            (row, start, end)
            for row, start, end in finders.Words(not self.bold)(texts)
            if word_key(texts[row][start:end]) in self.table
        ]

    def fix_one(self, suspect: Suspect) -> str | None:
        return cased_like(self.table[word_key(suspect.word)], suspect.word)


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
    value = WordTable(entry.value) if isinstance(entry.value, Mapping) else entry.value
    if isinstance(value, WordTable):
        return call_plugin(entry, WordTableStep, language, bold, value)
    if isinstance(value, CharacterTable):
        return call_plugin(entry, CharacterTableStep, language, bold, value)
    if callable(value):
        return FunctionStep(language, bold, entry)
    raise plugin_error(entry, f"is a {type(value).__name__}, not a table or a function.")
