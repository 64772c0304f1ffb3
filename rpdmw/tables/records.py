"""JSON and Parquet, whose rows may lack fields and hold others within them."""

import itertools
import json
import zlib
from collections.abc import Iterator
from typing import IO, Any

from rpdmw.errors import Error
from rpdmw.tables.columns import Row, candidates, check_unique, find_column, nested_names
from rpdmw.tables.table import BATCH_ROWS, Placed, Table

_ROWS_AHEAD = 1000  # in which the text's field must appear


def read_json(name: str, lines: Iterator[str], chosen: str | None) -> Table:
    def rows() -> Placed:
        for place, value in _json_values(name, lines):
            if not isinstance(value, dict | str | None):
                raise Error(f"{name}, {place}: expected a JSON object, not {str(value)[:40]}.")
            yield place, value if isinstance(value, dict) else {"text": value}

    return _with_fields(Table(name, [], rows()), chosen)


def _json_values(name: str, lines: Iterator[str]) -> Iterator[tuple[str, Any]]:
    is_first = True
    for number, line in enumerate(lines, 1):
        if is_first and line.lstrip().startswith("["):
            array = _parse_json(name, line + "".join(lines), number)
            yield from ((f"row {index}", value) for index, value in enumerate(array, 1))
        elif line.strip():
            is_first = False
            yield f"line {number}", _parse_json(name, line, number)


def _object(pairs: list[tuple[str, Any]]) -> Row:
    row = dict(pairs)
    if len(row) < len(pairs):
        check_unique("an object", [key for key, _ in pairs])
    return row


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def _parse_json(name: str, text: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text.rstrip())
    except Error as error:
        raise Error(f"{name}, from line {first_line}, {error}") from None
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise Error(
            f"{name}, line {line}: not valid JSON ({getattr(error, 'msg', error)}). "
            "Expected one object a line, or one array of objects."
        ) from error


def read_parquet(name: str, stream: IO[bytes], chosen: str | None) -> Table:
    import pyarrow
    import pyarrow.parquet

    damage = (pyarrow.ArrowException, OSError, EOFError, OverflowError, ValueError, zlib.error)
    done = 0

    def rows() -> Placed:
        nonlocal done
        try:
            for batch in file.iter_batches(BATCH_ROWS, use_threads=False):
                for column in batch.columns:
                    if column.type == pyarrow.time64("ns"):
                        column.cast(pyarrow.time64("us"))  # fails where Python's would lose digits
                for row in batch.to_pylist():
                    done += 1
                    yield f"row {done}", row
        except damage as error:
            raise Error(f"{name}, row {done + 1}: not readable as Parquet ({error})") from error

    try:
        file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
    except damage as error:
        raise Error(f"{name}: not readable as Parquet ({error})") from error
    schema, total = file.schema_arrow, max(file.metadata.num_rows, 1)
    check_unique(name, schema.names)
    table = Table(name, schema.names, rows(), schema=schema, fraction_read=lambda: done / total)
    return _with_fields(table, chosen)


def _with_fields(table: Table, chosen: str | None) -> Table:
    """Learns the names of the fields from the rows up to the first that has a text."""
    columns, nested, seen = dict.fromkeys(table.columns), dict[str, None](), []
    for place, row in itertools.islice(table.placed, _ROWS_AHEAD):
        seen.append((place, row))
        columns |= dict.fromkeys(row)
        nested |= dict.fromkeys(nested_names(row))
        if candidates([*row, *nested], "text", chosen):
            break
    table.placed = itertools.chain(seen, table.placed)
    table.columns, table.nested = list(columns) if columns or seen else ["text"], list(nested)
    if seen:
        table.text_column = find_column(table.name, [*columns, *nested], "text", chosen)
    return table
