"""Bounded queues that merge waiting requests into batches."""

import asyncio
import logging
import time
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from rpdmw._fast.threads import limit_this_thread, usable_cores
from rpdmw.batches import batched
from rpdmw.cancellation import Cancelled, run_until
from rpdmw.errors import Crash, Error
from rpdmw.models.remote import RemoteError, Unreachable
from rpdmw.serving.asgi import Refusal

Work = Callable[[list[str]], Sequence[Any]]

BATCH_COST = 16_000
_TEXT_COST = 32  # what an empty text costs, in characters
_LINGER_SHARE = 0.1  # of the time that the last batch took
_LINGER_SECONDS = 0.025
_CROWD = 8  # requests at once
_CROWD_SECONDS = 0.25  # bridges the moment when all of a crowd have their answers

log = logging.getLogger("rpdmw.serving")


def cost(texts: Sequence[str]) -> int:
    return sum(map(len, texts)) + _TEXT_COST * len(texts)


def _unwrapped(error: Exception) -> BaseException:
    """A failure as it was before it got a plugin's name."""
    cause = error.__cause__
    is_wrapped = isinstance(error, Crash) or isinstance(cause, RemoteError)
    return cause if cause and is_wrapped else error


def _refusal(error: BaseException) -> Refusal:
    if isinstance(error, RemoteError):
        log.error("%s", error.summary)
        return Refusal(502, "The remote model failed; the server's log has the cause.")
    if isinstance(error, Error):
        return Refusal(422, str(error))
    # An exception's message may quote the text, so only its type and place are logged.
    log.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return Refusal(500, "The model failed on this request.")


def _check_room(held: int, capacity: int) -> None:
    if held >= capacity:
        raise Refusal(503, "The queue is full. Try again shortly.")


class _Job(NamedTuple):
    work: Work
    texts: list[str]
    size: int
    outcome: "asyncio.Future[Sequence[Any] | Refusal]"  # cancelled when the client leaves


def _is_mostly_unwanted(jobs: Sequence[_Job]) -> bool:
    """Whether starting again, without the jobs of clients that left, is likely to be quicker."""
    return sum(job.size if job.outcome.cancelled() else -job.size for job in jobs) > 0


def _compute(jobs: Sequence[_Job]) -> list[Sequence[Any] | Refusal]:
    """Run the jobs as one batch. If that fails, halve it until the job at fault is alone."""
    try:
        results = iter(jobs[0].work([text for job in jobs for text in job.texts]))
        return [[next(results) for _ in job.texts] for job in jobs]
    except Exception as raised:
        error = _unwrapped(raised)
        if len(jobs) == 1 or isinstance(error, Unreachable):
            return [_refusal(error)] * len(jobs)
    half = len(jobs) // 2
    return _compute(jobs[:half]) + _compute(jobs[half:])


class Lane:
    """One thread, and at most `capacity` requests that run on it or wait for it."""

    def __init__(self, capacity: int, cores: int | None = None) -> None:
        self._capacity, self.held = capacity, 0
        self._waiting: deque[_Job] = deque()
        self._thread = ThreadPoolExecutor(1, "rpdmw-lane", limit_this_thread, (cores,))
        self._runner: asyncio.Task[None] | None = None
        self._expected, self._gathered = 0, asyncio.Event()

    async def submit(self, work: Work, texts: list[str]) -> list[Any]:
        """`work(texts)`. A large request takes turns with the others, a slice at a time."""
        _check_room(self.held, self._capacity)
        self.held += 1
        try:
            results: list[Any] = []
            for piece in batched(texts, size=BATCH_COST, size_of=lambda text: cost([text])):
                job = _Job(work, piece, cost(piece), asyncio.Future())
                self._waiting.append(job)
                if len(self._waiting) >= self._expected:
                    self._gathered.set()
                if self._runner is None or self._runner.done():
                    self._runner = asyncio.create_task(self._run())
                outcome = await job.outcome
                if isinstance(outcome, Refusal):
                    raise Refusal(outcome.status, str(outcome))
                results += outcome
            return results
        finally:
            self.held -= 1

    def idle(self) -> Future[None]:
        """Done once the thread has finished what it was given."""
        return self._thread.submit(lambda: None)

    def _take(self) -> list[_Job]:
        jobs: list[_Job] = []
        size = 0
        while self._waiting and size < BATCH_COST:
            if jobs and self._waiting[0].work is not jobs[0].work:
                break
            job = self._waiting.popleft()
            if not job.outcome.cancelled():
                jobs.append(job)
                size += job.size
        return jobs

    async def _run(self) -> None:
        while jobs := self._take():
            start, is_unwanted = time.monotonic(), partial(_is_mostly_unwanted, jobs)
            running = self._thread.submit(run_until, is_unwanted, _compute, jobs)
            try:
                outcomes = await asyncio.wrap_future(running)
            except Cancelled:
                self._waiting.extendleft(reversed(jobs))
                continue
            for job, outcome in zip(jobs, outcomes, strict=True):
                if not job.outcome.cancelled():
                    job.outcome.set_result(outcome)
            await self._linger(len(jobs), time.monotonic() - start)

    async def _linger(self, answered: int, took: float) -> None:
        """Let a crowd that was just answered come back, or its quickest would run alone."""
        if answered <= max(len(self._waiting), 1):
            return
        self._expected, self._gathered = answered + len(self._waiting), asyncio.Event()
        with suppress(TimeoutError):
            async with asyncio.timeout(min(took * _LINGER_SHARE, _LINGER_SECONDS)):
                await self._gathered.wait()


class Lanes:
    """Sorts requests by size, so that a small one never waits behind a far larger one.

    With `can_split`, a crowd of small ones runs as two batches, on half the cores each. Then no
    core idles while a batch ends or its answers go out.
    """

    def __init__(self, capacity: int, can_split: bool = False) -> None:
        self._capacity, self._crowded_until, cores = capacity, 0.0, usable_cores()
        self._by_size = [Lane(max(capacity // share, 1)) for share in (1, 8, 64)]
        shares = (cores // 2, cores - cores // 2) if can_split and cores > 1 else ()
        self._halves = [Lane(capacity, share) for share in shares]
        self.lanes = self._by_size + self._halves

    async def submit(self, work: Work, texts: list[str]) -> list[Any]:
        size = cost(texts)
        rank = (size > BATCH_COST // 2) + (size > BATCH_COST * 8)
        lane = self._by_size[rank] if rank or not self._halves else self._for_small()
        return await lane.submit(work, texts)

    def _for_small(self) -> Lane:
        whole, now = self._by_size[0], time.monotonic()
        held = whole.held + sum(half.held for half in self._halves)
        _check_room(held, self._capacity)
        if held >= _CROWD:
            self._crowded_until = now + _CROWD_SECONDS
        return min(self._halves, key=lambda half: half.held) if now < self._crowded_until else whole
