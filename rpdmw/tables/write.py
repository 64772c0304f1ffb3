"""Writing rows to a file that appears whole or not at all."""

import base64
import csv
import gzip
import io
import json
import math
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, cast

from rpdmw.atomic import atomic_file
from rpdmw.batches import batched
from rpdmw.errors import Error
from rpdmw.tables.columns import Row
from rpdmw.tables.formats import format_of, is_gzipped
from rpdmw.tables.formulas import guard

_ROW_GROUP_BYTES = 32 << 20

Batches = Iterable[Sequence[Row]]


def _as_text(value: object) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_json(value: object) -> str:
    """One line of valid JSON, also for the dates, bytes and NaN that Parquet can hold."""
    return json.dumps(_finite(value), ensure_ascii=False, default=_as_text)


def _cell(value: object) -> str:
    if value is None:
        return ""
    return to_json(value) if isinstance(value, list | dict) else _as_text(value)


def _encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # for a lone surrogate, also valid in JSON


def _spool(batches: Batches, spool: IO[bytes]) -> Iterator[Any]:
    """Run through `batches` now and replay them later: the last row may bring a new column."""
    count = 0
    for batch in batches:
        pickle.dump(batch, spool)
        count += 1
    spool.seek(0)
    return (pickle.load(spool) for _ in range(count))


def _write_delimited(
    file: IO[bytes],
    batches: Batches,
    columns: Sequence[str],
    delimiter: str,
    exact: bool,
    spool: IO[bytes],
) -> None:
    names = dict.fromkeys(columns)

    def noting_columns() -> Batches:
        for batch in batches:
            for row in batch:
                names.update(dict.fromkeys(row))
            yield batch

    def write(lines: Iterable[Iterable[object]]) -> None:
        text = io.StringIO()
        writer = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_ALL)
        writer.writerows(map(str if exact else guard, map(_cell, line)) for line in lines)
        file.write(_encode(text.getvalue()))

    replay = _spool(noting_columns(), spool)
    write([names])
    for batch in replay:
        write(map(row.get, names) for row in batch)


def _check_truth_values(values: list[Any]) -> None:
    """Among numbers, Arrow would turn true into 1.0."""
    kinds = set(map(type, values))
    if bool in kinds and kinds & {int, float}:
        raise ValueError("it has both numbers and true or false")
    if list in kinds:
        _check_truth_values([item for value in values if type(value) is list for item in value])
    objects = [value for value in values if type(value) is dict] if dict in kinds else []
    for key in {key for value in objects for key in value}:
        _check_truth_values([value.get(key) for value in objects])


def _write_parquet(
    file: IO[bytes], batches: Batches, columns: Sequence[str], known: Any, spool: IO[bytes]
) -> None:
    import pyarrow
    import pyarrow.parquet

    types = dict.fromkeys(columns, pyarrow.null())
    given = {field.name: field.type for field in known or ()}
    types.update(given)

    def noting_types() -> Batches:
        for batch in batches:
            for name in dict.fromkeys(name for row in batch for name in row if name not in given):
                try:
                    values = [row.get(name) for row in batch]
                    _check_truth_values(values)
                    found = pyarrow.array(values).type
                    both = [pyarrow.schema([(name, t)]) for t in (types.get(name, found), found)]
                    types[name] = pyarrow.unify_schemas(both, promote_options="permissive")[0].type
                except (pyarrow.ArrowException, OverflowError, ValueError) as error:
                    raise Error(
                        f"Parquet cannot hold column {name!r} ({error}). Write .jsonl instead."
                    ) from error
            yield batch

    replay = _spool(noting_types(), spool)
    schema = pyarrow.schema(types, metadata=known.metadata if known else None)
    try:
        with pyarrow.parquet.ParquetWriter(file, schema) as writer:
            parts = (pyarrow.Table.from_pylist(batch, schema) for batch in replay)
            for group in batched(parts, size=_ROW_GROUP_BYTES, size_of=lambda part: part.nbytes):
                writer.write_table(pyarrow.concat_tables(group))
    except pyarrow.ArrowException as error:
        raise Error(f"Parquet cannot hold these rows ({error}). Write .jsonl instead.") from error


def write_rows(
    path: str | Path,
    batches: Batches,
    *,
    columns: Sequence[str] = (),
    schema: Any = None,
    line: Callable[[Row], str] = lambda row: row["text"],
    exact: bool = False,
) -> None:
    """Write lists of rows in the format that the extension names, in bounded memory.

    `columns` come first, even without rows. `schema` holds Parquet types to keep, and `line`
    makes a row's line in a .txt file. `exact` leaves the formulas in CSV cells unguarded. A bad
    path fails before `batches` is touched.
    """
    path = Path(path)
    format = format_of(path)
    with atomic_file(path) as file, ExitStack() as stack:
        if is_gzipped(path):
            file = cast(IO[bytes], stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0)))
        rows = (row for batch in batches for row in batch)
        if format == "txt":
            file.writelines(_encode(" ".join(line(row).splitlines()) + "\n") for row in rows)
        elif format == "jsonl":
            file.writelines(_encode(to_json(row) + "\n") for row in rows)
        elif format == "json":
            file.write(b"[")
            file.writelines(
                _encode((",\n" if index else "\n") + to_json(row)) for index, row in enumerate(rows)
            )
            file.write(b"\n]\n")
        else:
            spool = stack.enter_context(tempfile.TemporaryFile(dir=path.resolve().parent))
            if format == "parquet":
                _write_parquet(file, batches, columns, schema, spool)
            else:
                _write_delimited(
                    file, batches, columns, "," if format == "csv" else "\t", exact, spool
                )
