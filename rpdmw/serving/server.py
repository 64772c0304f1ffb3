"""Listening, worker processes and draining."""

import asyncio
import concurrent.futures
import multiprocessing
import multiprocessing.connection
import os
import pickle
import signal
import socket
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from types import FrameType

import uvicorn

from rpdmw.defense import Defense
from rpdmw.errors import Error
from rpdmw.serving.app import create_app
from rpdmw.serving.asgi import App, Message, Receive, Scope, Send
from rpdmw.serving.connections import IDLE_SECONDS, Connection, most_connections
from rpdmw.serving.guard import is_loopback
from rpdmw.serving.monitor import SHARED_FOLDER
from rpdmw.serving.settings import Settings

_BACKLOG = 4096
_LAST_CALL_SECONDS = 1
_UNWANTED_WORK_SECONDS = 1


def listen(host: str, port: int, settings: Settings) -> socket.socket:
    """A bound socket. It refuses connections until a model is ready to answer them."""
    if not is_loopback(host) and not settings.api_key:
        raise Error(
            f"Other machines can reach {host!r}, so it needs an API key: set RPDMW_API_KEY."
        )
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    try:
        listener.bind((host, port))
    except (OSError, OverflowError) as error:
        listener.close()
        raise Error(f"Cannot listen on {host}, port {port}: {error}") from error
    return listener


class _Server(uvicorn.Server):
    def __init__(self, app: App) -> None:
        async def closing_at_the_end(scope: Scope, receive: Receive, send: Send) -> None:
            async def marking(message: Message) -> None:
                if self.should_exit and message["type"] == "http.response.start":
                    message["headers"] = [*message["headers"], (b"connection", b"close")]
                await send(message)

            await app(scope, receive, marking)

        config = uvicorn.Config(
            closing_at_the_end,
            backlog=_BACKLOG,
            access_log=False,  # a query string may hold a text
            log_level="warning",
            server_header=False,
            proxy_headers=False,
            ws="none",
            http=Connection,
            lifespan="off",
            timeout_keep_alive=IDLE_SECONDS,
        )
        super().__init__(config)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # uvicorn would raise the signal again afterwards, but a finished drain is a success.
        # A worker hears one Ctrl-C twice, so its supervisor does the counting.
        if self.should_exit and sig == signal.SIGINT and not multiprocessing.parent_process():
            os._exit(128 + sig)
        self.should_exit = True

    async def on_tick(self, counter: int) -> bool:
        parent = multiprocessing.parent_process()
        return await super().on_tick(counter) or (parent is not None and not parent.is_alive())

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for listener in sockets or ():
            host, port = listener.getsockname()[:2]
            url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
            # In one write, unlike print's two, so that the workers' lines do not mix.
            sys.stderr.write(f"Serving on {url} (process {os.getpid()})\n")

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for server in self.servers:
            server.close()
        # uvicorn closes idle connections at once, though a request may be on its way over one.
        await asyncio.sleep(_LAST_CALL_SECONDS)
        await super().shutdown(sockets)


def _serve_here(defense: Defense, listener: socket.socket, settings: Settings) -> None:
    defense.predict(["This first text loads the word tables."])
    most_connections()
    app = create_app(defense, settings)
    _Server(app).run([listener])
    idle = [lane.idle() for lane in app.state.lanes]
    # Every answer is out. Python would still wait for a user's model that cannot be cancelled.
    if concurrent.futures.wait(idle, _UNWANTED_WORK_SECONDS).not_done:
        os._exit(0)


def _work(
    pickled: bytes, listener: socket.socket, settings: Settings, cores: Sequence[int]
) -> None:
    if cores:  # before the model loads, since it starts a thread for each core that it sees
        os.sched_setaffinity(0, cores)
    with suppress(KeyboardInterrupt):
        given = pickle.loads(pickled)
        defense = given if isinstance(given, Defense) else Defense.from_settings(given)
        _serve_here(defense, listener, settings)


def _supervise(pickled: bytes, listener: socket.socket, settings: Settings, count: int) -> None:
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    workers = [
        multiprocessing.get_context("spawn").Process(
            target=_work, args=(pickled, listener, settings, cores[index::count])
        )
        for index in range(count)
    ]
    for worker in workers:
        worker.start()
    listener.close()
    asked_to_stop = False

    def stop(number: int = signal.SIGTERM, _: object = None) -> None:
        nonlocal asked_to_stop
        if asked_to_stop and number == signal.SIGINT:
            raise KeyboardInterrupt
        asked_to_stop = True
        for worker in workers:
            worker.terminate()

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
    try:
        multiprocessing.connection.wait([worker.sentinel for worker in workers])
        crashed = not asked_to_stop
        stop()
        for worker in workers:
            worker.join()
    finally:
        for worker in workers:
            worker.kill()
    if crashed:
        codes = [worker.exitcode for worker in workers]
        raise Error(f"A worker ended, so the others drained and stopped. Exit codes: {codes}.")


def serve(defense: Defense, listener: socket.socket, settings: Settings, workers: int = 1) -> None:
    """Answer on `listener` until SIGTERM or Ctrl-C, then finish the accepted requests."""
    if workers == 1:
        _serve_here(defense, listener, settings)
        return
    # The secret travels with either. A worker opens a named model itself, as it may not pickle.
    pickled = pickle.dumps(defense.settings if isinstance(defense.settings.model, str) else defense)
    del defense
    with tempfile.TemporaryDirectory(prefix="rpdmw-metrics-") as folder:
        os.environ[SHARED_FOLDER] = folder
        try:
            _supervise(pickled, listener, settings, workers)
        finally:
            del os.environ[SHARED_FOLDER]
