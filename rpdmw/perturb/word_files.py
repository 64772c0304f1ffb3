"""Reads a user's own dictionary and synonyms."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from numbers import Real
from os import PathLike
from pathlib import Path

from rpdmw.errors import Error
from rpdmw.hooks import Registered, call_plugin
from rpdmw.perturb.word_tables import Replacements, word_key

Dictionary = str | PathLike[str] | Iterable[str] | Mapping[str, float]
Synonyms = str | PathLike[str] | Replacements

# Words without counts rank as moderately common ones do: 10 uses in a million words.
USER_WORD_ZIPF = 4.0
COMMONEST_ZIPF = 7.5
# A count such as 1.200 is refused: its point may mark thousands.
COUNT = r"\d{1,20}(?!\.\d{3}\b)(?:\.\d+)?(?:[eE][-+]?\d{1,2})?"
DICTIONARY_LINE = re.compile(rf'"?([^\s,;"<>`]+)"?(?:[\s,;]+"?({COUNT})"?)?[\s,;]*')
HUNSPELL_WORD = re.compile(r"[^\s/#]+")
WORD_COLUMN = re.compile('"?(word|term)s?"?', re.I)
SYNONYM_COLUMN = re.compile("synonym|replacement", re.I)
HEADER = re.compile(
    rf'sep=.|{WORD_COLUMN.pattern}[\s,;]+"?(count|freq).*'
    rf"|(?=(.*[\s,;])?{WORD_COLUMN.pattern}([\s,;]|$)).*({SYNONYM_COLUMN.pattern}).*",
    re.I,
)
LIST_MARK = re.compile(r"(?<=[^\W\d])[;,]")  # parts the synonyms in a cell, and spares 1,000
COMMENT = re.compile(r"#(?!\|\d)|[\s,;]*$")  # "#|1" is a headword in MyThes
MYTHES_HEADWORD = re.compile(r"([^|]*)\|\d+")
MYTHES_NOTE = re.compile(r"\s*\([^)]*\)\s*")
# MyThes lists these beside true synonyms.
MYTHES_OTHER_RELATION = re.compile(r"\((antonym|generic term|related term|Oberbegriff|Antonym)\)")


def _header_and_lines(path: str | PathLike[str]) -> tuple[str, list[tuple[int, str]]]:
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise Error(f"{path} is not UTF-8 text ({error}). Save it as UTF-8.") from error
    except OSError as error:
        raise Error(f"Cannot read {path}: {error.strerror}.") from error
    numbered = enumerate(unicodedata.normalize("NFC", text).split("\n"), 1)
    lines = [(number, line.rstrip()) for number, line in numbered if not COMMENT.match(line)]
    header = ""
    while lines and HEADER.fullmatch(lines[0][1]):
        _, header = lines.pop(0)
    if not lines:
        raise Error(f"{path} holds no words.")
    return header, lines


def read_dictionary(source: Dictionary) -> dict[str, float]:
    """Lower-case words with their Zipf frequencies. A file has a word [and count] a line."""
    pairs: list[tuple[str, float]] = []
    if isinstance(source, str | PathLike):
        pairs = _read_counts(source)
    elif isinstance(source, Iterable):
        pairs = list(source.items()) if isinstance(source, Mapping) else [(w, 0) for w in source]
    if not pairs or not all(
        isinstance(word, str) and isinstance(count, int | float | Real) and 0 <= count < math.inf
        for word, count in pairs
    ):
        raise Error("A dictionary is a file, some words, or a mapping from words to counts.")
    commonest = max(count for _, count in pairs)
    return {
        word_key(word): max(1, COMMONEST_ZIPF + math.log10(count / commonest))
        if count > 0
        else USER_WORD_ZIPF
        for word, count in sorted(pairs, key=lambda pair: pair[::-1])
    }


def _read_counts(path: str | PathLike[str]) -> list[tuple[str, float]]:
    _, lines = _header_and_lines(path)
    if lines[0][1].isdecimal():  # Hunspell: how many words, then each with its flags
        return [(found[0], 0) for _, line in lines[1:] if (found := HUNSPELL_WORD.match(line))]
    pairs = []
    for number, line in lines:
        if not (match := DICTIONARY_LINE.fullmatch(line.lstrip())):
            raise Error(f"{path}, line {number}: expected a word and at most a count: {line!r:.80}")
        pairs.append((match[1], float(match[2] or 0)))
    return pairs


def declared_words(entries: Iterable[Registered]) -> dict[str, float]:
    """The words that the tables and functions in use bring along."""
    words: dict[str, float] = {}
    for entry in entries:
        if (source := getattr(entry.value, "dictionary", None)) is not None:
            words |= call_plugin(entry, read_dictionary, source)
    return words


def read_synonyms(source: Synonyms) -> Replacements:
    """A file is a MyThes thesaurus, or has on each line a word and then its synonyms."""
    if isinstance(source, Mapping):
        return source
    if not isinstance(source, str | PathLike):
        raise Error("Synonyms are a file, or a mapping from words to their replacements.")
    header, lines = _header_and_lines(source)
    if len(lines) > 1 and MYTHES_HEADWORD.fullmatch(lines[1][1]):
        return _read_mythes(line for _, line in lines[1:])
    separator = max("\t;,", key=lambda mark: sum(mark in line for _, line in lines))
    names = [name.strip('" ') for name in header.split(separator)]
    first = next((at for at, name in enumerate(names) if WORD_COLUMN.fullmatch(name)), 0)
    # A column that the header gives another name, such as a score, holds no synonyms.
    others = {at for at, name in enumerate(names) if name and not SYNONYM_COLUMN.search(name)}
    table: dict[str, list[str]] = {}
    for number, line in lines:
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise Error(f"{source}, line {number}: {error}.") from error
        wanted = cells[first : first + 1]
        wanted += [cell for at, cell in enumerate(cells) if at != first and at not in others]
        entries = (entry.strip() for cell in wanted for entry in LIST_MARK.split(cell))
        word, *synonyms = [entry for entry in entries if entry] or [""]
        if not synonyms:
            raise Error(
                f"{source}, line {number}: expected a word and its synonyms, "
                f"parted by tabs, commas or semicolons: {line!r:.80}"
            )
        table.setdefault(word, []).extend(synonyms)
    return table


def _read_mythes(lines: Iterable[str]) -> Replacements:
    table: dict[str, list[str]] = {}
    word = ""
    for line in lines:
        if headword := MYTHES_HEADWORD.fullmatch(line):
            word = headword[1]
        elif word.isalpha():
            entries = (e for e in line.split("|")[1:] if not MYTHES_OTHER_RELATION.search(e))
            bare = (MYTHES_NOTE.sub("", entry) for entry in entries)
            table.setdefault(word, []).extend(
                synonym for synonym in bare if synonym.isalpha() and synonym.lower() != word.lower()
            )
    return table
