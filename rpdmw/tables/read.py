"""Opening a file of rows."""

import gzip
import io
import itertools
import os
import re
import select
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, cast

from rpdmw.errors import Error
from rpdmw.tables import header
from rpdmw.tables.columns import candidates, find_column
from rpdmw.tables.delimited import DELIMITERS, read_delimited
from rpdmw.tables.formats import format_of, is_gzipped
from rpdmw.tables.records import read_json, read_parquet
from rpdmw.tables.table import Reading, Table, report

_JSON_START = re.compile(r'\s*[\[{][\s{]*("|$)')


def _lines(name: str, stream: IO[bytes], encoding: str, newline: str | None) -> Iterator[str]:
    try:
        text = io.TextIOWrapper(stream, encoding=encoding, newline=newline)
    except LookupError as error:
        raise Error(f"Unknown encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from error
    done = 0
    try:
        for line in text:
            yield line if done else line.removeprefix("\ufeff")  # a byte-order mark
            done += 1
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):  # the decoder runs a block ahead
            done += error.object.count(b"\n", 0, error.start)
        raise Error(
            f"{name}, line {done + 1}: not {encoding} text. "
            "Name its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from error
    except (OSError, EOFError, zlib.error) as error:
        raise Error(f"{name} is damaged or cut short after line {done}: {error}") from error
    finally:
        if not stream.closed:
            text.detach()  # or it would close a stream that it does not own


def _start_with_header(rows: list[list[str]]) -> bool:
    """Prose, as in "Content, but tired", has a space after its comma, or many words before it."""
    if not rows or len(rows[0]) < 2 or len(rows[-1]) != len(rows[0]):
        return False
    are_names = all(cell[:1] != " " and cell.count(" ") < 4 for cell in rows[0]) and rows[0][-1]
    return bool(are_names and candidates(rows[0], "text", None))


def _unless_table(name: str, lines: Iterator[str], ahead: int, encoding: str) -> Iterator[str]:
    """A table taken for plain text would be classified, labels and all, without a murmur."""
    top = list(itertools.islice(lines, ahead))
    if top and 3 * top[0].count("\0") >= len(top[0]) > 0:
        raise Error(f"{name} looks like UTF-16. Pass --encoding utf-16-le or utf-16-be.")
    if top and _JSON_START.match(top[0]):
        raise Error(f"{name} looks like JSON. Pass --format jsonl, or --format txt.")
    rows = header.split(top, "\t")
    wide = [cells for cells in rows if len(cells) > 1 and cells[0].strip()]
    is_even = len(wide) == len(rows) > 1 and len(set(map(len, wide[:-1]))) == 1
    # Spreadsheets save "Unicode text" as UTF-16, also when there is one column.
    heads = wide[:1] or rows[: "16" in encoding]
    if is_even or any(candidates(cells, "text", None) for cells in heads):
        raise Error(f"{name} looks like a table. Pass --format tsv, or --format txt.")
    if any(_start_with_header(header.split(top, mark)[:2]) for mark in ",;|"):
        raise Error(f"{name} looks like a table. Pass --format csv, or --format txt.")
    yield from itertools.chain(top, lines)


def _read_text(name: str, lines: Iterator[str], reading: Reading) -> Table:
    rows = (
        (f"line {number}", {"text": line.removesuffix("\n")})
        for number, line in enumerate(lines, 1)
        if reading.keep_blank or line.strip()
    )
    return Table(name, ["text"], rows, find_column(name, ["text"], "text", reading.text_column))


@contextmanager
def open_table(path: str | Path, **options: Any) -> Iterator[Table]:
    """Open a file, or standard input for "-". `options` are the fields of `Reading`."""
    reading, is_stdin = Reading(**options), str(path) == "-"
    name, path = "standard input" if is_stdin else str(path), Path(path)
    with ExitStack() as stack:
        try:
            raw = sys.stdin.buffer if is_stdin else stack.enter_context(path.open("rb"))
        except OSError as error:
            raise Error(f"Cannot read {name}: {error.strerror}.") from error
        is_nameless = is_stdin or not (path.suffix or raw.seekable())
        format = reading.format or ("txt" if is_nameless else format_of(path, ", or pass --format"))
        stream = cast(IO[bytes], gzip.GzipFile(fileobj=raw)) if is_gzipped(path) else raw
        encoding = reading.encoding or "utf-8"
        # The csv module needs line ends as they are, to keep those inside quotation marks.
        lines = _lines(name, stream, encoding, "" if format in DELIMITERS else None)
        if format == "parquet":
            table = read_parquet(name, stream, reading.text_column)
        elif format in DELIMITERS:
            table = read_delimited(name, lines, format, reading)
        elif format != "txt":
            table = read_json(name, lines, reading.text_column)
        else:
            if not reading.format:  # a pipe is answered line by line, so it cannot be read ahead
                lines = _unless_table(
                    name, lines, header.TOP_LINES if raw.seekable() else 1, encoding
                )
            table = _read_text(name, lines, reading)
        if not raw.seekable() and os.name == "posix":
            table.would_wait = lambda: not select.select([raw], [], [], 0)[0]
        elif table.fraction_read is None and not is_stdin:
            size = max(path.stat().st_size, 1)
            table.fraction_read = lambda: raw.tell() / size
        yield table
        if format != "txt":  # where a blank line is no row
            report(name, len(table.empty), table.notes)


def read_examples(
    path: str | Path, *, label_column: str | None = None, several: bool = False, **options: Any
) -> tuple[list[str], list[str]]:
    """The texts and labels of a whole file. `options` are those of `open_table`."""
    with open_table(path, **options) as table:
        pairs = [(text, label) for _, text, label in table.examples(label_column, several)]
    return [text for text, _ in pairs], [label for _, label in pairs]
