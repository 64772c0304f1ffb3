"""A small HTTP load generator, and servers in processes of their own for it to load."""

import asyncio
import json
import multiprocessing
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Reply(NamedTuple):
    status: int | str  # "refused" before a connection was made, "lost" after
    seconds: float
    body: bytes = b""


def body_of(text: str) -> bytes:
    return json.dumps({"texts": [text]}).encode()


class Client:
    """Posts to /predict over kept-alive connections, and opens one whenever none is idle."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._idle: list[Connection] = []

    async def post(self, body: bytes) -> Reply:
        start = time.perf_counter()
        while self._idle and self._idle[-1][0].at_eof():
            self._idle.pop()[1].close()
        try:
            connecting = None if self._idle else asyncio.open_connection("127.0.0.1", self._port)
            reader, writer = await connecting if connecting else self._idle.pop()
        except ConnectionError:
            return Reply("refused", time.perf_counter() - start)
        try:
            writer.write(
                b"POST /predict HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n"
                b"content-length: %d\r\n\r\n%b" % (len(body), body)
            )
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            answer = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        except (ConnectionError, asyncio.IncompleteReadError):
            writer.close()
            return Reply("lost", time.perf_counter() - start)
        if b"connection: close" in head:
            writer.close()
        else:
            self._idle.append((reader, writer))
        return Reply(int(head.split()[1]), time.perf_counter() - start, answer)


def post_all(port: int, texts: Sequence[str], clients: int = 32) -> list[Reply]:
    """Each client sends one text and waits for its answer, until every text has one."""
    replies: dict[int, Reply] = {}
    pending = enumerate(texts)

    async def take_turns() -> None:
        client = Client(port)
        for index, text in pending:
            replies[index] = await client.post(body_of(text))

    async def together() -> None:
        await asyncio.gather(*(take_turns() for _ in range(clients)))

    asyncio.run(together())
    if failures := {reply.status for reply in replies.values()} - {200}:
        raise RuntimeError(f"The server answered with {failures}.")
    return [replies[index] for index in range(len(texts))]


@contextmanager
def running(serve: Callable[..., None], *arguments: Any) -> Iterator[tuple[int, BaseProcess]]:
    """Call `serve(listener, *arguments)` in a new process. Yields its port once it answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        spawn = multiprocessing.get_context("spawn")
        process = spawn.Process(target=serve, args=(listener, *arguments))
        process.start()
    try:
        post_all(port, ["A first text warms it up."])
        yield port, process
    finally:
        process.terminate()
        process.join(2)
        process.kill()
        process.join()
