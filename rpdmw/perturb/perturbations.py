"""The forms a perturbation can take, and the built-in ones."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from rpdmw._fast.edits import CharacterSwap, Drop, Edit, Spell, WordSwap
from rpdmw._fast.words import word_places
from rpdmw.errors import Error
from rpdmw.hooks import (
    Register,
    Registered,
    call_for_words,
    call_plugin,
    hookimpl,
    plugin_error,
)
from rpdmw.perturb.language import Language
from rpdmw.perturb.protection import Protected
from rpdmw.perturb.word_files import Dictionary
from rpdmw.perturb.word_tables import Replacements, table_lines, word_key


@dataclass(frozen=True)
class Table:
    """While a table is in use, nothing changes what `protect` matches, and the words of
    `dictionary` count as correct. A function may carry the same two attributes."""

    replacements: Replacements
    protect: Protected = ()
    dictionary: Dictionary | None = None


class WordTable(Table):
    """Replacements for whole words or phrases, in any case. Compiled into the engine."""

    def compile(self, language: Language) -> WordSwap:
        lines = table_lines(self.replacements, lower_keys=True)
        for key in self.replacements:
            if not key.strip():
                raise Error(f"The key {key!r} would never match: it is blank.")
        return WordSwap(lines)


class CharacterTable(Table):
    """Replacements for a letter, or a few letters, inside a word. Compiled into the engine."""

    def compile(self, language: Language) -> Edit:
        return CharacterSwap(table_lines(self.replacements))


@dataclass(frozen=True)
class EngineEdit:
    compile: Callable[[Language], Edit]


def table_or_function(entry: Registered) -> Any:
    return WordTable(entry.value) if isinstance(entry.value, Mapping) else entry.value


def phrases_of(entries: list[Registered]) -> list[str]:
    """The keys of word tables that are not one word of letters, such as `gr8` and `no cap`."""
    tables = [t for t in map(table_or_function, entries) if isinstance(t, WordTable)]
    keys = [word_key(key) for table in tables for key in table.replacements if not key.isalpha()]
    words = {row for row, start, end in word_places(keys, False) if end - start == len(keys[row])}
    return [key for row, key in enumerate(keys) if row not in words]


def compile_edit(entry: Registered, language: Language) -> Any:
    value = table_or_function(entry)
    if isinstance(value, WordTable | CharacterTable | EngineEdit):
        return call_plugin(entry, value.compile, language)
    if callable(value):
        return partial(call_for_words, entry, value)
    raise plugin_error(entry, f"is a {type(value).__name__}, not a table or a function.")


@hookimpl
def rpdmw_register_perturbations(register: Register) -> None:
    register(
        "spell", EngineEdit(lambda language: Spell(language.speller, language.frequencies.usage))
    )
    register("synonym", EngineEdit(lambda language: language.synonyms))
    register("drop", EngineEdit(lambda language: Drop()))
