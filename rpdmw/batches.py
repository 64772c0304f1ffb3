"""Cutting a stream into lists of bounded size."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

Item = TypeVar("Item")


def batched(
    items: Iterable[Item],
    *,
    count: float = math.inf,
    size: float = math.inf,
    size_of: Callable[[Any], int] = len,
    ends_early: Callable[[], bool] | None = None,
) -> Iterator[list[Item]]:
    """Runs of `items`, each ending with the item that brings it to `count` or to `size`."""
    batch: list[Item] = []
    filled = 0
    for item in items:
        batch.append(item)
        if size < math.inf:
            filled += size_of(item)
        if len(batch) >= count or filled >= size or (ends_early and ends_early()):
            yield batch
            batch, filled = [], 0
    if batch:
        yield batch
