"""What predict, perturb and repair share: rows come in, gain columns and go out in batches."""

import os
import re
import sys
from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from rpdmw.cli import options
from rpdmw.errors import Error
from rpdmw.tables import Row, Table, open_table, to_json, write_rows
from rpdmw.tables.table import is_empty, report

if TYPE_CHECKING:
    from rpdmw.defense import Defense

Result = TypeVar("Result")

# These would let a text drive the terminal, or reorder what is printed around it.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """`text` on one line, with its control characters written out."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def tabbed(values: Iterable[object]) -> str:
    return "\t".join("" if value is None else printable(str(value)) for value in values)


def print_text(text: str) -> None:
    """Print a text exactly into a pipe, and harmlessly onto a terminal."""
    print(printable(text) if sys.stdout.isatty() else text)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("texts", nargs="*", metavar="TEXT", help="default: the lines of stdin")
    options.add(parser, "input", *options.READING, *options.OUTPUT, "exact-cells")


@contextmanager
def source(args: Namespace, *, keep_blank: bool = False) -> Iterator[Table]:
    if args.texts and args.input:
        raise Error("Give either texts or --input, not both.")
    path = None if args.texts else args.input or "-"
    lists = (args.settings.get(name) for name in ("dictionary", "synonyms"))
    word_files = (file for file in lists if isinstance(file, str | Path))
    options.spare_inputs(args.output, path, *word_files, force=args.force)
    if path is None:
        yield (table := Table.of_texts(args.texts))
        files = filter(os.path.isfile, (text for text in args.texts if "." in text))
        notes = (f"{printable(name)} was taken for a text; --input reads a file" for name in files)
        report(table.name, len(table.empty), notes)
        return
    if not args.input and sys.stdin.isatty():
        print("Type one text a line. Ctrl-D ends.", file=sys.stderr)
    with open_table(path, keep_blank=keep_blank, **options.reading(args)) as table:
        yield table


def true_labels(table: Table, defense: "Defense", args: Namespace) -> deque[str]:
    """Gains the label of each row with a text, as the model spells it, when `table` reads it."""
    from rpdmw.evaluation.labels import label_matcher

    truth, seen, several = deque[str](), dict[str, str](), defense.decision.multi_label
    match = label_matcher(defense.labels, args.label_map, several)

    def noting(placed: Iterator[tuple[str, Row]]) -> Iterator[tuple[str, Row]]:
        place = label = None
        for place, row in placed:
            if not is_empty(table.text(row, place)):
                label = label or table.label_reader(args.label_column, several)
                given = label(place, row)
                seen[given] = match(f"{table.name}, {place}", given)
                truth.append(seen[given])
            yield place, row
        if place is None:
            raise Error(f"{table.name} has no rows.")
        if not args.label_map:
            _check_numbers(table, seen, defense)

    table.placed = noting(table.placed)
    return truth


def _check_numbers(table: Table, seen: dict[str, str], defense: "Defense") -> None:
    """`seen` has each label of the file, and what it was taken for."""
    several, settings = defense.decision.multi_label, defense.settings
    if several and set(seen.values()) == {"0", "1"}:
        raise Error(
            "Every row is labelled 0 or 1, and two of the model's labels have those names. Pass "
            "--label-map 0=none,1=flagged for harmless and harmful, or 0=0,1=1 for those labels."
        )
    guessed = [f"{old}={new}" for old, new in sorted(seen.items()) if old.isdigit() and old != new]
    is_remote = str(settings.model).startswith(("http://", "https://"))
    if guessed and is_remote and not (several or settings.labels):
        table.notes.append(
            f"a server's labels have no order, so they were sorted: {','.join(guessed)}. "
            "If that is wrong, pass --label-map"
        )


def all_texts(table: Table) -> list[str]:
    texts = [text for _, _, text in table.texts()]
    if not texts:
        raise Error(f"{table.name} has no rows with a text.")
    return texts


def progress(items: Iterable[Result], fraction: Callable[[], float] | None) -> Iterator[Result]:
    """Yield `items` under a progress bar, if someone is watching and the end is known."""
    if fraction is None or not sys.stderr.isatty():
        yield from items
        return
    from tqdm import tqdm

    with tqdm(total=1.0, bar_format="{l_bar}{bar}| {elapsed}<{remaining}", leave=False) as bar:
        for item in items:
            bar.clear()  # the caller may print
            yield item
            bar.n = min(fraction(), 1.0)
            bar.refresh()


def results(
    table: Table,
    work: Callable[[list[str]], Sequence[Result]],
    if_empty: Callable[[str], Result] | None = None,
) -> Iterator[list[tuple[Row, Result]]]:
    """Run `work` on each batch of texts. If it refuses a text, name that text's row.

    A row without a text never reaches `work`. It keeps its place if `if_empty` gives it a result.
    """

    def compute() -> Iterator[list[tuple[Row, Result]]]:
        for batch in table.batches(keep_empty=bool(if_empty)):
            with options.aside():
                done = iter(together([item for item in batch if not is_empty(item[2])]))
            yield [
                (row, if_empty(text) if if_empty and is_empty(text) else next(done))
                for _, row, text in batch
            ]

    def together(batch: list[tuple[str, Row, str]]) -> Sequence[Result]:
        try:
            return work([text for _, _, text in batch]) if batch else []
        except Error:
            work(["a"])  # if this fails too, no row is to blame
            return [alone(place, text) for place, _, text in batch]

    def alone(place: str, text: str) -> Result:
        try:
            return work([text])[0]
        except Error as error:
            raise Error(f"{table.name}, {place}: {error}") from error

    return progress(compute(), table.fraction_read)


def no_result(text: str) -> Any:
    """As `if_empty`, leaves a row's new columns empty."""


def show_no_result(table: Table, row: Row, kind: Any, as_json: bool) -> None:
    """Print a row without a text in the shape of its neighbours, whose dataclass is `kind`."""
    if as_json:
        print(to_json(beside(row, dict.fromkeys(field.name for field in fields(kind)))))
    else:
        print(f"(no text)\t\t{printable(table.text(row))}")


def beside(row: Row, added: Row) -> Row:
    """`added` and the input's columns. A column whose name is taken gets the prefix input_."""
    merged = dict(added)
    for name, value in row.items():
        while name in merged:
            name = f"input_{name}"
        merged[name] = value
    return merged


def deliver(
    args: Namespace,
    table: Table,
    batches: Iterable[list[tuple[Row, Result]]],
    *,
    columns: Mapping[str, Callable[[Result], object]],
    show: Callable[[Row, Result], None],
    line: Callable[[Row], str],
) -> None:
    """Write each row with its new `columns` to --output, or `show` it. --json always shows."""

    def check(names: Iterable[str]) -> None:
        for name in columns.keys() & names if not args.force else ():
            raise Error(f"{table.name} has a column {name!r} already. Pass --force to replace it.")

    def shown() -> Iterator[list[tuple[Row, Result]]]:
        for batch in batches:
            if args.json or not args.output:
                for row, result in batch:
                    show(row, result)
                sys.stdout.flush()
            yield batch

    def extended(row: Row, result: Result) -> Row:
        check(row)
        return row | {name: None if result is None else of(result) for name, of in columns.items()}

    if not args.output:
        for _ in shown():
            pass
        return
    check(table.columns)
    schema = table.schema
    for name in columns.keys() & (schema.names if schema else ()):
        schema = schema.remove(schema.get_field_index(name))
    write_rows(
        args.output,
        ([extended(row, result) for row, result in batch] for batch in shown()),
        columns=[*table.columns, *columns],
        schema=schema,
        line=line,
        exact=args.exact_cells,
    )
