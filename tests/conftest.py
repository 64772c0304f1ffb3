import gzip
import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

SHARED_DATA = Path(
    os.environ.get("RPDMW_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data"
)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_rows():
    """Reads a set such as "imdb/test" from ../shared/data, and skips the test without it."""

    def read(name):
        path = SHARED_DATA / f"{name}.jsonl.gz"
        if not path.exists():
            pytest.skip(f"needs ../shared/data/{name}")
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            return [json.loads(line) for line in lines]

    return read
