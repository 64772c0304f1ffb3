"""Stops work on another thread, between its chunks, once nobody waits for the answer."""

from collections.abc import Callable
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

Result = TypeVar("Result")

_IS_CANCELLED: ContextVar[Callable[[], bool]] = ContextVar("is_cancelled", default=lambda: False)


class Cancelled(BaseException):
    """Like KeyboardInterrupt, it passes through code that handles a model's failures."""


def check_cancelled() -> None:
    """Call it before each chunk of a long job. Threads that the job starts see no cancellation."""
    if _IS_CANCELLED.get()():
        raise Cancelled


def run_until(
    is_cancelled: Callable[[], bool], work: Callable[..., Result], *arguments: Any
) -> Result:
    """`work(*arguments)`, which raises `Cancelled` at its first check after `is_cancelled()`."""
    context = copy_context()
    context.run(_IS_CANCELLED.set, is_cancelled)
    return context.run(work, *arguments)


async def in_thread(work: Callable[..., Result], *arguments: Any) -> Result:
    """Like `asyncio.to_thread`, but cancelling the await also stops the work."""
    import asyncio

    is_over = False
    try:
        return await asyncio.to_thread(run_until, lambda: is_over, work, *arguments)
    finally:
        is_over = True
