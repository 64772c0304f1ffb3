"""CSV and TSV as spreadsheets save and open them."""

import csv
import itertools
import re
from collections.abc import Iterator

from rpdmw.errors import Error
from rpdmw.tables.columns import Row, candidates

_TITLE_LINES = 20
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]\d*[.,]?\d+(?:[eE][+-]?\d+)?")


def _is_formula(cell: str) -> bool:
    return bool(_FORMULA.match(cell)) and not (len(cell) < 40 and _NUMBER.fullmatch(cell))


def guard(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    return f"'{cell}" if _is_formula(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _is_formula(cell[1:]) else cell


def _find_header(top: list[str], delimiters: str, text_column: str | None) -> tuple[int, str]:
    """The header's line and the delimiter. Only narrower lines, such as titles, may precede it."""
    splits = {
        delimiter: [
            [cell for cell in next(csv.reader([line], delimiter=delimiter), []) if cell.strip()]
            for line in top
        ]
        for delimiter in delimiters
    }
    for index in range(len(top)):
        for delimiter, lines in splits.items():
            header = [cell.strip(' "') for cell in lines[index]]
            is_widest = all(len(above) < max(len(header), 2) for above in lines[:index])
            if is_widest and candidates(header, "text", text_column):
                return index, delimiter
    first = next((index for index, line in enumerate(top) if line.strip()), 0)
    return first, max(delimiters, key=lambda delimiter: len(splits[delimiter][first]))


def _column_names(file: str, header: list[str]) -> list[str]:
    names = [unguard(cell) for cell in header]
    if names.count("") > 1:
        names = [name or f"column {number}" for number, name in enumerate(names, 1)]
    seen = set()
    for name in names:
        if name in seen:
            raise Error(f"{file}: two columns are named {name!r}. Rename one of them.")
        seen.add(name)
    return names


def read_delimited(
    file: str, lines: Iterator[str], delimiters: str, text_column: str | None, quotes: bool
) -> tuple[list[str], Iterator[tuple[str, Row]]]:
    """The column names, and each row with its place in the file."""
    csv.field_size_limit(2**31 - 1)
    top = list(itertools.islice(lines, _TITLE_LINES)) or [""]
    start, delimiter = _find_header(top, delimiters, text_column)
    reader = csv.reader(
        itertools.chain(top[start:], lines),
        delimiter=delimiter,
        skipinitialspace=f"{delimiter} " in top[start],
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        strict=True,
    )

    def records() -> Iterator[tuple[str, list[str]]]:
        for number in itertools.count():
            line = start + reader.line_num + 1
            place = f"row {number} (line {line})" if number else f"line {line}"
            try:
                cells = next(reader, None)
            except csv.Error as error:
                raise Error(
                    f"{file}, {place}: a quotation mark is out of place ({error}). "
                    "If quotation marks are part of the text in this file, pass --no-quotes."
                ) from error
            if cells is None:
                return
            if any(cell.strip() for cell in cells):
                yield place, cells

    def rows() -> Iterator[tuple[str, Row]]:
        for place, cells in filled:
            if len(cells) < len(names) or any(cell.strip() for cell in cells[len(names) :]):
                raise Error(
                    f"{file}, {place}: {len(cells)} cells, but the header has {len(names)}. "
                    f"A text that holds {delimiter!r} or a line break needs quotation marks."
                )
            yield place, dict(zip(names, map(unguard, cells), strict=False))

    filled = records()
    names = _column_names(file, next(filled, ("", []))[1])
    return names, rows()
