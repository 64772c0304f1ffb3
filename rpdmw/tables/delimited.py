"""CSV and TSV as spreadsheets and scripts save them."""

import csv
import itertools
import re
from collections.abc import Iterator

from rpdmw.errors import Error
from rpdmw.tables import header
from rpdmw.tables.columns import check_unique, find_column
from rpdmw.tables.header import Cells
from rpdmw.tables.table import Placed, Reading, Table

DELIMITERS = {"csv": ",;\t|", "tsv": "\t,;|"}
_QUOTED = re.compile('"[^"]*"')


def read_delimited(file: str, lines: Iterator[str], format: str, reading: Reading) -> Table:
    top = list(itertools.islice(lines, header.TOP_LINES)) or [""]
    chosen = reading.text_column
    if reading.header:
        start, delimiter = header.find_header(top, DELIMITERS[format], chosen)
    else:
        start, delimiter = 0, header.find_delimiter(file, top, DELIMITERS[format])
    sample = header.split(top[start:], delimiter)
    if not sample:
        return Table(file, [], iter(()))
    records = _records(file, top[start:], lines, start, delimiter, reading)
    first = next(records, ("", sample[0]))
    if reading.header:
        names = first[1]
        if names.count("") > 1:
            names = [name or f"column {number}" for number, name in enumerate(names, 1)]
        check_unique(file, names)
        if chosen is None:
            header.check_header(file, sample)
    else:
        names = [str(number) for number in range(1, len(first[1]) + 1)]
        records = itertools.chain([first], records)
        if chosen is None and (longest := header.longest_column(sample)):
            raise Error(f"{file}: name the texts' column, as in --text-column {longest + 1}.")
        chosen = chosen or "1"

    def rows() -> Placed:
        for place, cells in records:
            if len(cells) < len(names) or any(cell.strip() for cell in cells[len(names) :]):
                raise Error(
                    f"{file}, {place}: {len(cells)} cells, but the first row has {len(names)}. "
                    f"A text that holds {delimiter!r} or a line break needs quotation marks."
                )
            yield place, dict(zip(names, cells, strict=False))

    table = Table(file, names, rows())
    table.text_column = find_column(file, names, "text", chosen, header.NO_HEADER * reading.header)
    if not reading.header and len(names) == 2:
        (table.label_column,) = set(names) - {table.text_column}
    if any(line.strip(f"{delimiter} \r\n") and not line.startswith("sep=") for line in top[:start]):
        table.notes.append(f"took line {start + 1} for the header, and what is above for a title")
    return table


def _records(
    file: str, top: list[str], rest: Iterator[str], start: int, delimiter: str, reading: Reading
) -> Iterator[tuple[str, Cells]]:
    """Each record that is not blank, with its place. A quoted empty cell is not blank."""
    raw: list[str] = []

    def noting() -> Iterator[str]:
        for line in itertools.chain(top, rest):
            raw.append(line)
            yield line

    reader = csv.reader(
        noting(),
        delimiter=delimiter,
        skipinitialspace=reading.header and f"{delimiter} " in _QUOTED.sub("x", top[0]),
        quoting=csv.QUOTE_NONE if reading.quotes is False else csv.QUOTE_MINIMAL,
        strict=True,
    )
    # Many programs write TSV without quoting. One that quotes the header quotes the rest.
    may_be_unquoted = delimiter == "\t" and reading.quotes is None
    may_be_unquoted &= not (reading.header and top[0].startswith('"'))
    for number in itertools.count(int(not reading.header)):
        line = start + reader.line_num + 1
        place = f"row {number} (line {line})" if number else f"line {line}"
        raw.clear()
        try:
            cells = next(reader, None)
        except csv.Error as error:
            raise Error(
                f"{file}, {place}: a quotation mark is out of place ({error}). "
                "If quotation marks are part of the text in this file, pass --no-quotes."
            ) from error
        if cells is None:
            return
        if len(raw) > 1 and may_be_unquoted:
            tabs = {line.count("\t") for line in raw if line.strip()}
            if tabs == {len(cells) - 1}:
                raise Error(
                    f"{file}, {place}: this may be one quoted text of {len(raw)} lines, or rows "
                    "whose texts hold quotation marks. Pass --quotes, or --no-quotes for rows."
                )
        if '"' in raw[0] or any(map(str.strip, cells)):
            yield place, cells
