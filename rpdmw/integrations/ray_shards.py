"""Running a job over the shards of a corpus, with Ray Data as the scheduler.

Rows travel as `rpdmw.tables` reads them, not as Arrow columns, which would change the types in
JSON. So a job gets the same rows, and gives the same errors, as in a single process.
"""

import logging
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from rpdmw.atomic import atomic_folder
from rpdmw.batches import batched
from rpdmw.errors import Error
from rpdmw.tables import Table, open_table
from rpdmw.tables.table import report

Tool = TypeVar("Tool")
Result = TypeVar("Result")

# A piece is the work that a lost worker costs, and becomes one output shard.
PIECE_ROWS = 20_000
PIECE_CHARACTERS = 4_000_000
BUFFERED_BYTES_AN_ACTOR = 32 << 20
ACTORS_A_READER = 2
PART = "part-"


def shards_of(path: str | Path) -> list[Path]:
    """A file, or the files under a folder in the order of their names."""
    root = Path(path).absolute()
    if root.is_file():
        return [root]
    # Spark and others leave bookkeeping such as _SUCCESS and .crc files.
    shards = sorted(
        file
        for file in root.rglob("*")
        if file.is_file() and not any(name[0] in "._" for name in file.relative_to(root).parts)
    )
    if not shards:
        raise Error(f"Cannot read {path}: it is neither a file nor a folder with files.")
    return shards


def _pieces(number: int, shard: str, reading: Mapping[str, Any]) -> Iterator[tuple[Table, str]]:
    """Each with a name that sorts as the rows do, and is the same when a task is run again."""
    with open_table(shard, **reading) as table:
        runs = batched(
            table.placed,
            count=PIECE_ROWS,
            size=PIECE_CHARACTERS,
            size_of=lambda placed: len(table.text(placed[1], placed[0])),
        )
        for count, placed in enumerate(runs):
            rows = replace(table, placed=iter(placed), fraction_read=None)
            yield rows, f"{PART}{number:06}-{count:06}"
            table.notes = []  # the first piece has taken them


def _packed(value: object) -> Any:
    import pyarrow

    return pyarrow.table({"value": pyarrow.array([pickle.dumps(value)], pyarrow.large_binary())})


def _unpacked(block: Any) -> Iterator[Any]:
    """An `Error` travels as a value, which Ray neither retries nor wraps in a traceback."""
    for cell in block["value"]:
        value = pickle.loads(cell.as_buffer())
        if isinstance(value, Error):
            raise value
        yield value


def map_pieces(
    shards: Sequence[Path],
    reading: Mapping[str, Any],
    load: Callable[[], Tool],
    job: Callable[[Tool, Table, str], Result],
    *,
    gpu: bool = False,
) -> Iterator[Result]:
    """`job(tool, rows, name)` for each piece of `shards`, in any order, on the connected cluster.

    There is an actor for each core, or each GPU, and each calls `load` once. A piece whose worker
    dies runs again under the same name, so a job may write a file of that name.
    """
    import ray.data

    actors = int(ray.cluster_resources().get("GPU" if gpu else "CPU", 0))
    if not actors:
        raise Error(f"The Ray cluster has no {'GPU' if gpu else 'CPU'} to work on.")

    # An actor, since Ray would end an idle task's process, and the next would import Ray anew.
    class Read:
        def __call__(self, batch: Any) -> Iterator[Any]:
            try:
                for shard in batch.to_pylist():
                    yield from map(_packed, _pieces(shard["number"], shard["path"], reading))
            except Error as error:
                yield _packed(error)

    class Work:
        def __init__(self) -> None:
            self.tool = cache(load)

        def __call__(self, batch: Any) -> Iterator[Any]:
            try:
                for piece in _unpacked(batch):
                    yield _packed(job(self.tool(), *piece))
            except Error as error:
                yield _packed(error)

    logging.getLogger("ray.data").setLevel(logging.ERROR)
    context = ray.data.DataContext.get_current().copy()
    context.enable_progress_bars = False
    context.target_max_block_size = 1  # every piece and result goes on as soon as it is ready
    context.execution_options.resource_limits = ray.data.ExecutionResources.for_limits(
        object_store_memory=actors * BUFFERED_BYTES_AN_ACTOR
    )
    items = [{"number": number, "path": str(path)} for number, path in enumerate(shards)]
    with ray.data.DataContext.current(context):
        # The workers hold every core, so readers that asked for one would never start.
        readers = ray.data.ActorPoolStrategy(size=min(-(-actors // ACTORS_A_READER), len(items)))
        # A pool that may shrink frees a core for the actor of a node that was lost.
        pool = ray.data.ActorPoolStrategy(min_size=1, initial_size=actors, max_size=actors)
        blocks: dict[str, Any] = {"batch_size": None, "batch_format": "pyarrow"}
        results = (
            ray.data.from_items(items, override_num_blocks=len(items))
            .map_batches(Read, compute=readers, num_cpus=0, **blocks)
            .map_batches(Work, compute=pool, num_cpus=1, num_gpus=int(gpu), **blocks)
        )
    for block in results.iter_batches(prefetch_batches=0, **blocks):
        yield from _unpacked(block)


@contextmanager
def shard_folder(output: Path, force: bool) -> Iterator[Path]:
    """An empty folder that becomes `output` if the block ends well. Only shards are replaced."""

    def earlier_shards() -> list[str]:
        files = list(output.iterdir()) if output.is_dir() else [output] * output.exists()
        if not all(file != output and file.match(f"{PART}??????-??????.*") for file in files):
            raise Error(f"{output} exists and is not a folder of rpdmw's shards. Write elsewhere.")
        if files and not force:
            raise Error(f"{output} holds earlier shards. Pass --force to replace them.")
        return [file.name for file in files]

    with atomic_folder(output, earlier_shards) as draft:
        yield draft
        for unfinished in draft.glob(".*"):  # left by workers that died while writing
            unfinished.unlink()
        _share_columns(sorted(draft.glob("*.parquet")), output)


def _share_columns(shards: list[Path], output: Path) -> None:
    """Programs take a folder's columns from its first shard, and drop any others in silence."""
    import pyarrow
    import pyarrow.parquet as parquet

    schemas = list(map(parquet.read_schema, shards))
    try:
        whole = pyarrow.unify_schemas(schemas or [pyarrow.schema([])], promote_options="permissive")
        for shard in (shard for shard, own in zip(shards, schemas, strict=True) if own != whole):
            tables = [whole.empty_table(), parquet.read_table(shard, partitioning=None)]
            parquet.write_table(pyarrow.concat_tables(tables, promote_options="permissive"), shard)
    except pyarrow.ArrowException as error:
        report(str(output), 0, [f"its shards differ in a column's type ({error})"])
