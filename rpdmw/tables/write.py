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


def _spooled(
    batches: Batches, note: Callable[[Sequence[Row]], None], spool: IO[bytes]
) -> Iterator[Any]:
    """`note` every batch now, and replay them later: the last row may bring a new column."""
    count = 0
    for batch in batches:
        note(batch)
        pickle.dump(batch, spool)
        count += 1
    spool.seek(0)
    return (pickle.load(spool) for _ in range(count))


def _delimited(lines: Iterable[Iterable[object]], format: str, exact: bool) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="," if format == "csv" else "\t", quoting=csv.QUOTE_ALL)
    writer.writerows(map(str if exact else guard, map(_cell, line)) for line in lines)
    return _encode(text.getvalue())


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

    given = {field.name: field.type for field in known or ()}
    types = dict.fromkeys(columns, pyarrow.null()) | given

    def note_types(batch: Sequence[Row]) -> None:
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

    replay = _spooled(batches, note_types, spool)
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
                return _write_parquet(file, batches, columns, schema, spool)
            names: Row = dict.fromkeys(columns)
            replay = _spooled(
                batches,
                lambda batch: names.update((name, None) for row in batch for name in row),
                spool,
            )
            file.write(_delimited([names], format, exact))
            for batch in replay:
                file.write(_delimited((map(row.get, names) for row in batch), format, exact))
