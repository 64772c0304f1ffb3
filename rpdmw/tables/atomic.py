"""Files that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from rpdmw.errors import Error


@contextmanager
def atomic_file(path: str | Path) -> Iterator[IO[bytes]]:
    """A binary file that takes the place of `path` once the block has ended without an error."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise Error(f"Cannot write {path}: it exists and is not a regular file.")
    partial = target.with_name(f".{target.name[:64]}.{os.urandom(4).hex()}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except BrokenPipeError:
        raise  # the reader of standard output left; this file is not the cause
    except OSError as error:
        raise Error(f"Could not write {path}: {error}. It is as it was.") from error
