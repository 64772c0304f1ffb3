import gzip
import json
import os
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from rpdmw.perturb import secret

SHARED_DATA = Path(
    os.environ.get("RPDMW_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data"
)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Hypothesis also draws the constants of whatever source is imported, and has no setting against
# that. Any edit, or another order of the tests, would then change the examples.
providers._get_local_constants = lambda: providers._local_constants


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """A defence without a seed draws its own secret. Here each test draws the same in every run.

    Other processes still draw real ones, so what a test asserts of them must hold for any secret.
    """
    secret.os = SimpleNamespace(urandom=Random(item.nodeid).randbytes)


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
