"""`--ray`: the work of predict, perturb and evaluate, spread over a Ray cluster."""

import secrets
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TypeVar

from rpdmw.cli import options
from rpdmw.errors import Error
from rpdmw.tables import Table, to_json
from rpdmw.tables.formats import format_of, is_gzipped

Tool = TypeVar("Tool")
Result = TypeVar("Result")


def add_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--ray",
        metavar="ADDRESS",
        help="work on a Ray cluster (local starts one); --input may then be a folder of shards",
    )


def connection(args: Namespace) -> AbstractContextManager[None]:
    if not args.ray:
        return nullcontext()
    from rpdmw.integrations.ray_cluster import connected

    return connected(args.ray)


def results(
    args: Namespace,
    path: str,
    load: Callable[[Namespace], Tool],
    job: Callable[[Tool, Table, str], Result],
) -> Iterator[Result]:
    """`job(load(args), rows, name)` for each piece of `path`, with one secret on all workers."""
    from rpdmw.integrations.ray_shards import map_pieces, shards_of
    from rpdmw.models.user_code import anchored

    shards, shared = shards_of(path), Namespace(**vars(args))
    gpu = getattr(args, "device", "cpu").startswith("cuda")
    if args.seed is None:
        shared.seed = secrets.randbits(128)
    if gpu:
        shared.device = "cuda"  # an actor sees its own GPU alone
    elif getattr(args, "device", None) == "auto":
        shared.device = "cpu"  # an actor that reserved no GPU must not take one
    if hasattr(args, "model") and Path(args.model).exists():
        shared.model = str(Path(args.model).absolute())
    elif hasattr(args, "model"):
        shared.model = anchored(args.model, Path())
    with connection(args):
        yield from map_pieces(shards, options.reading(args), lambda: load(shared), job, gpu=gpu)


def write_shards(
    args: Namespace,
    load: Callable[[Namespace], Tool],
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

    with shard_folder(output) as folder:
        written = sum(1 for _ in results(args, args.input, load, job))
    if args.json:
        print(to_json({"output": args.output, "shards": written}))
