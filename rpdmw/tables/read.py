"""Streaming the rows of a file."""

import gzip
import io
import itertools
import json
import os
import select
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

from rpdmw.errors import Error
from rpdmw.tables.columns import Row, find_column, label_name
from rpdmw.tables.delimited import read_delimited
from rpdmw.tables.formats import format_of, is_gzipped

BATCH_ROWS = 256
BATCH_CHARACTERS = 1_000_000

Placed = Iterator[tuple[str, Row]]


@dataclass
class Table:
    """Rows that can be read once. Each comes with its place, such as "line 7", for messages."""

    name: str
    columns: list[str]
    placed: Placed
    text_column: str = "text"
    schema: Any = None  # Parquet's column types, so that they can be written again
    fraction_read: Callable[[], float] | None = None
    would_wait: Callable[[], bool] = lambda: False

    @classmethod
    def of_texts(cls, texts: Iterable[str]) -> "Table":
        placed = ((f"text {number}", {"text": text}) for number, text in enumerate(texts, 1))
        return cls("the arguments", ["text"], placed)

    def text(self, place: str, row: Row) -> str:
        text = row.get(self.text_column)
        if not isinstance(text, str):
            found = "missing" if text is None else f"of type {type(text).__name__}, not text"
            raise Error(f"{self.name}, {place}: {self.text_column!r} is {found}.")
        return text

    def batches(self) -> Iterator[list[tuple[str, Row, str]]]:
        """Lists of (place, row, text) of bounded size. A pause in a pipe ends a batch early."""
        batch: list[tuple[str, Row, str]] = []
        characters = 0
        for place, row in self.placed:
            text = self.text(place, row)
            batch.append((place, row, text))
            characters += len(text)
            if len(batch) == BATCH_ROWS or characters >= BATCH_CHARACTERS or self.would_wait():
                yield batch
                batch, characters = [], 0
        if batch:
            yield batch

    def labelled(self, placed: Placed, chosen: str | None) -> Iterator[tuple[str, Row, str]]:
        """Each (place, row, label). Labels that differ in case get the spelling seen first."""
        column = None
        spellings: dict[str, str] = {}
        for place, row in placed:
            if column is None:
                column = find_column(self.name, self.columns, "label", chosen)
            value = row.get(column)
            label = label_name(value)
            if value is None or value != value or not label or isinstance(value, list | dict):
                raise Error(f"{self.name}, {place}: {column!r} must hold a label, not {value!r}.")
            yield place, row, spellings.setdefault(label.casefold(), label)
        if column is None:
            raise Error(f"{self.name} has no rows.")

    def examples(self, label_column: str | None = None) -> Iterator[tuple[Row, str, str]]:
        """Each (row, text, label)."""
        for place, row, label in self.labelled(self.placed, label_column):
            yield row, self.text(place, row), label


def _lines(name: str, stream: IO[bytes], encoding: str, newline: str | None) -> Iterator[str]:
    try:
        text = io.TextIOWrapper(stream, encoding=encoding, newline=newline)
    except LookupError as error:
        raise Error(f"Unknown encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from error
    done = 0
    try:
        for line in text:
            yield line
            done += 1
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):  # the decoder runs a block ahead
            done += error.object.count(b"\n", 0, error.start)
        raise Error(
            f"{name}, line {done + 1}: not {encoding.removesuffix('-sig')} text. "
            "Name its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from error
    except (OSError, EOFError, zlib.error) as error:
        raise Error(f"{name} is damaged or cut short after line {done}: {error}") from error
    finally:
        if not stream.closed:
            text.detach()  # or it would close a stream that it does not own


def _text_rows(lines: Iterator[str], keep_blank: bool) -> Placed:
    for number, line in enumerate(lines, 1):
        if keep_blank or line.strip():
            yield f"line {number}", {"text": line.removesuffix("\n")}


def _unless_json(name: str, rows: Placed) -> Placed:
    """JSON lines in a pipe would be classified, braces and all, without a murmur."""
    for place, row in itertools.islice(rows, 1):
        if row["text"].lstrip().startswith(('{"', '[{"')):
            raise Error(f"{name} looks like JSON. Pass --format jsonl, or --format txt.")
        yield place, row
    yield from rows


def _parse_json(name: str, text: str, first_line: int) -> Any:
    try:
        return json.loads(text.rstrip())
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise Error(
            f"{name}, line {line}: not valid JSON ({getattr(error, 'msg', error)}). "
            "Expected one object a line, or one array of objects."
        ) from error


def _json_values(name: str, lines: Iterator[str]) -> Iterator[tuple[str, Any]]:
    is_first = True
    for number, line in enumerate(lines, 1):
        if is_first and line.lstrip().startswith("["):
            array = _parse_json(name, line + "".join(lines), number)
            yield from ((f"row {index}", value) for index, value in enumerate(array, 1))
        elif line.strip():
            is_first = False
            yield f"line {number}", _parse_json(name, line, number)


def _json_rows(name: str, lines: Iterator[str]) -> Placed:
    for place, value in _json_values(name, lines):
        if not isinstance(value, dict | str):
            raise Error(f"{name}, {place}: expected a JSON object, not {str(value)[:40]}.")
        yield place, {"text": value} if isinstance(value, str) else value


def _parquet_table(name: str, stream: IO[bytes]) -> Table:
    import pyarrow
    import pyarrow.parquet

    done = 0

    @contextmanager
    def naming_damage() -> Iterator[None]:
        try:
            yield
        except (pyarrow.ArrowException, OSError, EOFError, ValueError, zlib.error) as error:
            raise Error(f"{name}, row {done + 1}: not readable as Parquet ({error})") from error

    def rows() -> Placed:
        nonlocal done
        with naming_damage():
            for batch in file.iter_batches(BATCH_ROWS, use_threads=False):
                for row in batch.to_pylist():
                    done += 1
                    yield f"row {done}", row

    with naming_damage():
        file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
    schema, total = file.schema_arrow, max(file.metadata.num_rows, 1)
    return Table(name, schema.names, rows(), schema=schema, fraction_read=lambda: done / total)


@contextmanager
def open_table(
    path: str | Path,
    *,
    text_column: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    quotes: bool = True,
    keep_blank: bool = False,
) -> Iterator[Table]:
    """Open a file, or standard input for "-". `keep_blank` keeps the blank lines of plain text."""
    is_stdin = str(path) == "-"
    name, path = "standard input" if is_stdin else str(path), Path(path)
    with ExitStack() as stack:
        try:
            raw = sys.stdin.buffer if is_stdin else stack.enter_context(path.open("rb"))
        except OSError as error:
            raise Error(f"Cannot read {name}: {error.strerror}.") from error
        is_nameless = not format and (is_stdin or not (path.suffix or raw.seekable()))
        format = format or ("txt" if is_nameless else format_of(path, ", or pass --format"))
        stream = cast(IO[bytes], gzip.GzipFile(fileobj=raw)) if is_gzipped(path) else raw
        # The csv module needs line ends as they are, to keep those inside quotation marks.
        lines = _lines(name, stream, encoding or "utf-8-sig", "" if "sv" in format else None)
        if format == "parquet":
            table = _parquet_table(name, stream)
        elif format == "txt":
            rows = _text_rows(lines, keep_blank)
            table = Table(name, ["text"], _unless_json(name, rows) if is_nameless else rows)
        elif format in ("csv", "tsv"):
            delimiters = ",;\t|" if format == "csv" else "\t,;|"
            table = Table(name, *read_delimited(name, lines, delimiters, text_column, quotes))
        else:
            rows = _json_rows(name, lines)
            first = list(itertools.islice(rows, 1))
            columns = list(first[0][1]) if first else ["text"]
            table = Table(name, columns, itertools.chain(first, rows))
        if table.columns or "json" in format:
            table.text_column = find_column(name, table.columns, "text", text_column)
        if not raw.seekable() and os.name == "posix":
            table.would_wait = lambda: not select.select([raw], [], [], 0)[0]
        elif table.fraction_read is None and not is_stdin:
            size = max(path.stat().st_size, 1)
            table.fraction_read = lambda: raw.tell() / size
        yield table


def read_examples(
    path: str | Path, *, label_column: str | None = None, **options: Any
) -> tuple[list[str], list[str]]:
    """The texts and labels of a whole file. `options` are those of `open_table`."""
    with open_table(path, **options) as table:
        pairs = [(text, label) for _, text, label in table.examples(label_column)]
    return [text for text, _ in pairs], [label for _, label in pairs]
