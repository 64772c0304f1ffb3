"""`--ray`: the work of predict, perturb and evaluate, spread over a Ray cluster."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from rpdmw.cli import options
from rpdmw.errors import Error
from rpdmw.tables import Table, to_json
from rpdmw.tables.formats import format_of, is_gzipped
from rpdmw.tables.table import report

if TYPE_CHECKING:
    from rpdmw.defense import Settings

Tool = TypeVar("Tool")
Result = TypeVar("Result")


def add_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--ray",
        metavar="ADDRESS",
        help="work on a Ray cluster (local starts one); --input may then be a folder of shards",
    )


def connection(args: Namespace) -> AbstractContextManager[object]:
    if not args.ray:
        return nullcontext()
    from rpdmw.integrations.ray_cluster import connected

    return connected(args.ray)


def results(
    args: Namespace,
    path: str,
    settings: "Settings",
    load: Callable[["Settings"], Tool],
    job: Callable[[Tool, Table, str], Result],
) -> Iterator[Result]:
    """`job(load(settings), rows, name)` for each piece of `path`."""
    from rpdmw.integrations.ray import for_workers
    from rpdmw.integrations.ray_shards import map_pieces, shards_of

    def counting(tool: Tool, table: Table, name: str) -> tuple[Result, int, list[str]]:
        return job(tool, table, name), len(table.empty), table.notes

    shards, gpu = shards_of(path), settings.device.startswith("cuda")
    # An actor sees its own GPU alone, and one that reserved none must not take one.
    device = "cuda" if gpu else settings.device.replace("auto", "cpu")
    shared = for_workers(settings).replace(device=device)
    empty, notes = 0, set()
    with connection(args):
        pieces = map_pieces(shards, options.reading(args), lambda: load(shared), counting, gpu=gpu)
        for result, count, noted in pieces:
            empty += count
            notes.update(noted)
            yield result
    report(path, empty, sorted(notes))


def write_shards(
    args: Namespace,
    load: Callable[["Settings"], Tool],
    deliver: Callable[[Tool, Table, Namespace], None],
) -> None:
    """Fill the folder --output. `deliver` writes some rows to its own `args.output`."""
    from rpdmw.integrations.ray_shards import shard_folder, shards_of

    if args.texts or not (args.input and args.output):
        raise Error("--ray needs --input (a file or a folder of shards) and --output (a folder).")
    shards, output = shards_of(args.input), Path(args.output)
    options.spare_inputs(output, args.input, *{s.parent for s in shards}, force=args.force)
    if output.suffix:
        extension = format_of(output) + ".gz" * is_gzipped(output)
    else:
        extension = "parquet" if (args.format or format_of(shards[0])) == "parquet" else "jsonl"

    def job(tool: Tool, table: Table, name: str) -> None:
        if not folder.is_dir():
            raise Error(f"A worker cannot see {folder.parent}. All nodes must share the output.")
        changes = {"output": str(folder / f"{name}.{extension}"), "json": False}
        deliver(tool, table, Namespace(**vars(args) | changes))

    with shard_folder(output, args.force) as folder:
        written = sum(1 for _ in results(args, args.input, options.settings(args), load, job))
    if args.json:
        print(to_json({"output": args.output, "shards": written}))
