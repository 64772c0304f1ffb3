"""Files and folders that appear whole or not at all."""

import os
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from rpdmw.errors import Error


@contextmanager
def _draft(path: str | Path) -> Iterator[tuple[Path, Path]]:
    """A hidden name beside `path`, which nothing holds after the block, and the real `path`."""
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:64]}.{os.urandom(4).hex()}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft, target
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise  # the reader of standard output left; this path is not the cause
    except OSError as error:
        raise Error(f"Could not write {path}: {error}. It is as it was.") from error


@contextmanager
def atomic_file(path: str | Path) -> Iterator[IO[bytes]]:
    """A binary file that takes the place of `path` once the block has ended without an error."""
    with _draft(path) as (draft, target):
        if target.exists() and not target.is_file():
            raise Error(f"Cannot write {path}: it exists and is not a regular file.")
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
        _sync(draft)
        draft.replace(target)


@contextmanager
def atomic_folder(path: str | Path, replaced: Callable[[], Collection[str]]) -> Iterator[Path]:
    """An empty folder that takes the place of `path` once the block has ended without an error.

    `replaced`, called before and after the block, names the files of `path` that may go, or
    raises. Any other file there moves to the new folder.
    """
    with _draft(path) as (draft, target):
        replaced()
        draft.mkdir()
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        for file in filter(Path.is_file, draft.rglob("*")):
            _sync(file)
        outdated, previous = replaced(), draft.with_suffix(".previous")
        try:
            if outdated:
                target.rename(previous)
            draft.rename(target)
        finally:
            if previous.exists() and not target.exists():
                previous.rename(target)
        if previous.exists():
            for file in previous.iterdir():
                if file.name not in outdated and not (target / file.name).exists():
                    file.rename(target / file.name)
            shutil.rmtree(previous)


def _sync(path: Path) -> None:
    with path.open("r+b" if os.name == "nt" else "rb") as file:
        os.fsync(file.fileno())
