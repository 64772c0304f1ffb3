"""What predict, perturb and repair share: rows come in, gain columns and go out in batches."""

import re
import sys
from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, TypeVar

from rpdmw.cli import options
from rpdmw.errors import Error
from rpdmw.tables import Row, Table, open_table, write_rows

if TYPE_CHECKING:
    from rpdmw.defense import Defense

Result = TypeVar("Result")

# These would let a text drive the terminal, or reorder what is printed around it.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """`text` on one line, with its control characters written out."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def print_text(text: str) -> None:
    """Print a text exactly into a pipe, and harmlessly onto a terminal."""
    print(printable(text) if sys.stdout.isatty() else text)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("texts", nargs="*", metavar="TEXT", help="default: the lines of stdin")
    options.add(parser, "input", *options.READING, *options.OUTPUT)


def source(args: Namespace, *, keep_blank: bool = False) -> AbstractContextManager[Table]:
    if args.texts and args.input:
        raise Error("Give either texts or --input, not both.")
    if args.texts:
        return nullcontext(Table.of_texts(args.texts))
    if not args.input and sys.stdin.isatty():
        print("Type one text a line. Ctrl-D ends.", file=sys.stderr)
    path = args.input or "-"
    options.spare_inputs(args.output, path, force=args.force)
    return open_table(path, keep_blank=keep_blank, **options.reading(args))


def true_labels(table: Table, defense: "Defense", args: Namespace) -> deque[str]:
    """Gains each row's label, as the model spells it, when `table` reads that row."""
    from rpdmw.evaluation.labels import label_matcher

    truth, match = (
        deque[str](),
        label_matcher(defense.labels, args.label_map, defense.decision.multi_label),
    )

    def noting(labelled: Iterator[tuple[str, Row, str]]) -> Iterator[tuple[str, Row]]:
        for place, row, label in labelled:
            truth.append(match(f"{table.name}, {place}", label))
            yield place, row

    table.placed = noting(table.labelled(table.placed, args.label_column))
    return truth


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
    table: Table, work: Callable[[list[str]], Sequence[Result]]
) -> Iterator[list[tuple[Row, Result]]]:
    """Run `work` on each batch of texts. If it refuses a text, name that text's row."""

    def compute() -> Iterator[list[tuple[Row, Result]]]:
        for batch in table.batches():
            try:
                done = work([text for _, _, text in batch])
            except Error:
                work(["a"])  # if this fails too, no row is to blame
                done = [alone(place, text) for place, _, text in batch]
            yield [(row, result) for (_, row, _), result in zip(batch, done, strict=True)]

    def alone(place: str, text: str) -> Result:
        try:
            return work([text])[0]
        except Error as error:
            raise Error(f"{table.name}, {place}: {error}") from error

    return progress(compute(), table.fraction_read)


def beside(row: Row, fields: Row) -> Row:
    """`fields` and the input's columns. A column whose name is taken gets the prefix input_."""
    merged = dict(fields)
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
        return row | {name: value(result) for name, value in columns.items()}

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
    )
