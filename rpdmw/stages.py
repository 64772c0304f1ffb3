"""Names the stages of a prediction, so that `rpdmw bench` can time them."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from rpdmw.cancellation import check_cancelled

_SECONDS: ContextVar[defaultdict[str, float] | None] = ContextVar("seconds", default=None)
_UNTIMED = nullcontext()


def stage(name: str) -> AbstractContextManager[None]:
    """Marks a block as part of a stage. Cancelled work stops here."""
    check_cancelled()
    seconds = _SECONDS.get()
    return _UNTIMED if seconds is None else _timed(name, seconds)


@contextmanager
def recording() -> Iterator[dict[str, float]]:
    """Yields the seconds that this thread spends in each stage, less the stages inside it."""
    seconds: defaultdict[str, float] = defaultdict(float)
    token = _SECONDS.set(seconds)
    try:
        yield seconds
    finally:
        _SECONDS.reset(token)


@contextmanager
def _timed(name: str, seconds: defaultdict[str, float]) -> Iterator[None]:
    counted, start = sum(seconds.values()), time.perf_counter()
    yield
    inner = sum(seconds.values()) - counted
    seconds[name] += time.perf_counter() - start - inner
