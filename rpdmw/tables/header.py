"""Finding the header and the delimiter in the first lines of a CSV or TSV file."""

import csv
from collections.abc import Sequence
from statistics import fmean

from rpdmw.errors import Error
from rpdmw.tables.columns import candidates, plain_name

TOP_LINES = 20
NO_HEADER = "If the file has no header, pass --no-header; its columns are then 1, 2 and so on."
_LONGEST_LABEL = 20

Cells = list[str]


def split(lines: Sequence[str], delimiter: str) -> list[Cells]:
    """The records that hold anything. The last may be cut short."""
    csv.field_size_limit(2**31 - 1)
    return [cells for cells in csv.reader(lines, delimiter=delimiter) if any(map(str.strip, cells))]


def find_header(top: list[str], delimiters: str, chosen: str | None) -> tuple[int, str]:
    """The header's line and the delimiter. Only a title, which is narrower, may precede it."""
    filled = {delimiter: [_filled(line, delimiter) for line in top] for delimiter in delimiters}
    used = [index for index, line in enumerate(top) if line.strip()] or [0]
    first = used[0]
    for index in used[:-1] or used:  # below a title, a header needs a row
        for delimiter, lines in filled.items():
            header = lines[index]
            if candidates(header, "text", chosen) and _may_follow(lines[:index], header, chosen):
                return index, delimiter
    return first, max(delimiters, key=lambda delimiter: len(filled[delimiter][first]))


def _filled(line: str, delimiter: str) -> Cells:
    cells = (cell for cells in split([line], delimiter) for cell in cells)
    return [cell.strip(' "') for cell in cells if cell.strip()]


def _may_follow(above: list[Cells], header: Cells, chosen: str | None) -> bool:
    titles = [cells for cells in above if cells and not cells[0].startswith("sep=")]
    if not titles or len(header) > 1:
        return all(len(cells) < len(header) for cells in titles)
    # In a single column, a title looks like a row, and a row such as "Content" like a header.
    is_apart = not above[-1] and (len(titles) == 1 or plain_name(header[0]) == "text")
    return all(len(cells) == 1 for cells in titles) and (is_apart or chosen is not None)


def find_delimiter(file: str, top: list[str], delimiters: str) -> str:
    """Of a file without a header: the rarest in texts of those that split every line alike."""
    for delimiter in reversed(delimiters):
        widths = list(map(len, split(top, delimiter)[: TOP_LINES // 2]))
        if len(set(widths)) == 1 and widths[0] > 1:
            if delimiters[0] == ",":
                return delimiter
            if len(widths) > 1 and not any("\t" in line for line in top):
                raise Error(
                    f"{file} has no tabs, but {delimiter!r} splits its lines alike. "
                    "Pass --format csv for columns, or --format txt for whole lines."
                )
    return delimiters[0]


def longest_column(rows: list[Cells]) -> int:
    lengths = [sum(map(len, column)) for column in zip(*rows, strict=False)]
    return lengths.index(max(lengths)) if lengths else 0


def check_header(file: str, rows: list[Cells]) -> None:
    """Refuse a first row that passes for a header only since its label is, say, "review"."""
    names = [name.strip() for name in rows[0]] if rows else []
    if len(found := candidates(names, "text", None)) != 1:
        return
    at, longest = names.index(found[0]), longest_column(rows)
    whole = [row for row in rows if len(row) >= len(names)]
    values, others = ([row[column].strip() for row in whole] for column in (at, longest))
    if at == longest or fmean(" " in other for other in others) < 0.5:
        return
    are_labels = all(v.isascii() and " " not in v and len(v) < _LONGEST_LABEL for v in values)
    if found[0] in values[1:] or (are_labels and (found[0] != "text" or " " in others[0])):
        raise Error(
            f"{file}: {found[0]!r} may be the first row's label, and not a column's name. "
            f"{NO_HEADER} Otherwise name the texts with --text-column."
        )
