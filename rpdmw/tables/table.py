"""Rows that are read once, and their texts and labels."""

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from rpdmw.batches import batched
from rpdmw.errors import Error
from rpdmw.tables.columns import Row, find_column, nested_names, value_of
from rpdmw.tables.labels import label_key, label_name

BATCH_ROWS = 256
BATCH_CHARACTERS = 1_000_000

Placed = Iterator[tuple[str, Row]]


@dataclass(frozen=True)
class Reading:
    """What settles an ambiguous file. `keep_blank` keeps the blank lines of plain text."""

    text_column: str | None = None
    format: str | None = None
    encoding: str | None = None
    quotes: bool | None = None
    header: bool = True
    keep_blank: bool = False


def is_empty(text: str) -> bool:
    return not text or text.isspace()


@dataclass
class Table:
    """Each row comes with its place, such as "line 7", for messages."""

    name: str
    columns: list[str]
    placed: Placed
    text_column: str = "text"
    schema: Any = None  # Parquet's column types, so that they can be written again
    label_column: str | None = None  # where the file itself leaves no doubt
    nested: list[str] = field(default_factory=list)  # fields within columns, as in review.text
    fraction_read: Callable[[], float] | None = None
    would_wait: Callable[[], bool] | None = None
    notes: list[str] = field(default_factory=list)
    empty: list[int] = field(default_factory=list)  # the numbers of the rows without a text

    @classmethod
    def of_texts(cls, texts: Iterable[str]) -> "Table":
        placed = ((f"text {number}", {"text": text}) for number, text in enumerate(texts, 1))
        return cls("the arguments", ["text"], placed)

    def text(self, row: Row, place: str = "") -> str:
        """Empty if the row has none."""
        text = value_of(row, self.text_column)
        if isinstance(text, str):
            return text
        if text is None or text != text:  # data frames write a missing value as NaN
            return ""
        inner = next(nested_names({self.text_column: text}), None)
        example = f", as in --text-column {inner}" if inner else ""
        if inner and inner.rpartition(".")[2].isdecimal():  # that field is one row of a data frame
            example = ', or save the table with to_json(orient="records")'
        raise Error(
            f"{self.name}, {place}: {self.text_column!r} is of type {type(text).__name__}. "
            f"Name a column of texts{example}."
        )

    def texts(self, keep_empty: bool = False) -> Iterator[tuple[str, Row, str]]:
        """Each (place, row, text). Rows without a text are counted, and left out unless kept."""
        for number, (place, row) in enumerate(self.placed, 1):
            text = self.text(row, place)
            if is_empty(text):
                self.empty.append(number)
                if not keep_empty:
                    continue
            yield place, row, text

    def batches(self, keep_empty: bool = False) -> Iterator[list[tuple[str, Row, str]]]:
        """The `texts` in lists of bounded size. A pause in a pipe ends a batch early."""
        return batched(
            self.texts(keep_empty),
            count=BATCH_ROWS,
            size=BATCH_CHARACTERS,
            size_of=lambda item: len(item[2]),
            ends_early=self.would_wait,
        )

    def label_reader(self, chosen: str | None, several: bool = False) -> Callable[[str, Row], str]:
        """Gives a row's label. Labels that differ in case get the spelling seen first.

        With `several`, a row may have no label, or a list, which comes joined by commas.
        """
        names = [*self.columns, *self.nested]
        column = find_column(self.name, names, "label", chosen or self.label_column)
        spellings: dict[str, str] = {}

        def read(place: str, row: Row) -> str:
            value = value_of(row, column)
            if several and isinstance(value, list):
                return ",".join(map(label_name, value))
            label = "" if value is None or value != value else label_name(value)
            if isinstance(value, list | dict) or not (label or (several and value == "")):
                raise Error(f"{self.name}, {place}: {column!r} must hold a label, not {value!r}.")
            return spellings.setdefault(label_key(label), label)

        return read

    def examples(
        self, label_column: str | None = None, several: bool = False
    ) -> Iterator[tuple[Row, str, str]]:
        """Each (row, text, label) of the rows that have a text."""
        texts = self.texts()
        if not (first := next(texts, None)):
            raise Error(f"{self.name} has no rows{' with a text' * bool(self.empty)}.")
        label = self.label_reader(label_column, several)
        for place, row, text in itertools.chain([first], texts):
            yield row, text, label(place, row)

    def numbers(self) -> Iterator[int]:
        """The row numbers, from 1, of the `examples` that have been read."""
        return itertools.filterfalse(set(self.empty).__contains__, itertools.count(1))


def report(name: str, empty: int, notes: Iterable[str] = ()) -> None:
    """Say on standard error what a reading passed over."""
    rows = "1 row has" if empty == 1 else f"{empty:,} rows have"
    for note in [*notes, *[f"{rows} an empty or missing text"] * bool(empty)]:
        print(f"rpdmw: {name}: {note}.", file=sys.stderr)
