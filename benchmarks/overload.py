"""The server at twice its capacity, with huge and bad requests mixed in, and then SIGTERM.

python -m benchmarks.overload [SECONDS]
"""

import asyncio
import itertools
import socket
import statistics
import sys
import time
from collections import Counter, defaultdict
from multiprocessing.process import BaseProcess
from pathlib import Path

import rpdmw
from benchmarks.common import print_table, rows
from benchmarks.http_load import Client, Reply, body_of, post_all, running
from rpdmw.serving.server import serve
from rpdmw.serving.settings import Settings

CHARACTERS_A_SECOND = 10_000
HUGE_EVERY_SECONDS = 200
AFTER_SIGTERM_SECONDS = 3


def sleeping_model(texts: list[str]) -> list[list[float]]:
    """As slow as a real model, without the CPU. It fails on one kind of text."""
    if any("0xBAD" in text for text in texts):
        raise rpdmw.Error("The model cannot read this text.")
    time.sleep(sum(map(len, texts)) / CHARACTERS_A_SECOND)
    return [[0.9, 0.1] if "bad" in text else [0.2, 0.8] for text in texts]


def serve_sleeping(listener: socket.socket) -> None:
    defense = rpdmw.Defense(sleeping_model, method="rpd", labels=["negative", "positive"])
    serve(defense, listener, Settings())


def megabytes(process: BaseProcess) -> int:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) // 1024


async def overload(
    port: int, process: BaseProcess, texts: list[str], rate: float, seconds: float
) -> tuple[dict[str, list[Reply]], list[int]]:
    client, replies, memory = Client(port), defaultdict(list), []
    huge = body_of(" ".join(row["text"] for row in rows("imdb/test")[:1000])[:1_000_000])

    async def send(kind: str, body: bytes) -> None:
        replies[kind].append(await client.post(body))

    start, last = time.monotonic(), int(seconds * rate)
    async with asyncio.TaskGroup() as requests:
        for number, text in enumerate(itertools.cycle(texts)):
            await asyncio.sleep(start + number / rate - time.monotonic())
            if number <= last and number % (last // 10) == 0:
                memory.append(megabytes(process))
            if number == last:
                process.terminate()
            if number > last + AFTER_SIGTERM_SECONDS * rate:
                break
            if number >= last:
                kind, body = "sent after SIGTERM", body_of(text)
            elif number % int(HUGE_EVERY_SECONDS * rate + 1) == 0:
                kind, body = "1 MB document", huge
            elif number % 200 == 50:
                kind, body = "malformed JSON", b'{"texts": [1,'
            elif number % 200 == 150:
                kind, body = "fails the model", body_of("0xBAD " * 20)
            else:
                kind, body = "ordinary", body_of(text)
            requests.create_task(send(kind, body))
    return replies, memory


def main() -> None:
    seconds = float(sys.argv[1]) if len(sys.argv) > 1 else 600
    texts = [row["text"] for row in rows("sst2/dev")]
    with running(serve_sleeping) as (port, process):
        start = time.perf_counter()
        capacity = len(post_all(port, texts)) / (time.perf_counter() - start)
        replies, memory = asyncio.run(overload(port, process, texts, 2 * capacity, seconds))
        process.join(30)
        exit_code = process.exitcode
    print(f"Capacity {capacity:.0f} requests/s; offered {2 * capacity:.0f}/s for {seconds:.0f} s.")
    print(f"Resident MB at each tenth: {memory}. Exit code after SIGTERM: {exit_code}.\n")
    table = []
    for kind, answers in replies.items():
        waits = [reply.seconds for reply in answers if reply.status == 200]
        statuses = Counter(reply.status for reply in answers)
        times = f"{statistics.median(waits):.1f} / {max(waits):.1f}" if waits else ""
        table.append([kind, ", ".join(f"{s}: {n:,}" for s, n in statuses.items()), times])
    print_table(["Request", "Outcomes", "Seconds to a 200, median / longest"], table)


if __name__ == "__main__":
    main()
