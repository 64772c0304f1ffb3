"""Work stops when nobody waits for it, and a client that stalls is dropped."""

import asyncio
import socket
import threading
import time
from contextlib import closing

import pytest
import uvicorn

import rpdmw
from rpdmw._fast.threads import usable_cores
from rpdmw.cancellation import Cancelled, check_cancelled, in_thread, run_until
from rpdmw.serving import connections
from rpdmw.serving.asgi import Refusal
from rpdmw.serving.batching import Lane, Lanes


def test_a_transformer_stops_within_one_long_text():
    model = rpdmw.Defense("sentiment", "none").model
    checks, text = [], " ".join(map(str, range(20_000)))
    with pytest.raises(Cancelled):
        run_until(lambda: checks.append(1) or len(checks) > 3, model.probabilities, [text])


class Endless:
    """Work that ends only if it is cancelled, for as long as one of its texts is long."""

    def __init__(self):
        self.started, self.batches = threading.Event(), []

    def __call__(self, texts):
        self.batches.append(list(map(len, texts)))
        self.started.set()
        deadline = time.monotonic() + 20
        while max(map(len, texts)) > 100 and time.monotonic() < deadline:
            check_cancelled()
            time.sleep(0.001)
        return texts


def test_a_batch_starts_again_without_the_long_text_whose_client_left():
    async def scenario():
        lane = Lane(4)
        staying, leaving = (asyncio.create_task(lane.submit(work, [t])) for t in ("a", "b" * 999))
        await asyncio.to_thread(work.started.wait)
        leaving.cancel()
        return await staying

    work = Endless()
    assert asyncio.run(scenario()) == ["a"]
    assert work.batches == [[1, 999], [1]]


@pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")
def test_a_crowd_shares_the_cores_and_the_queue_and_a_lone_request_has_them_all():
    def work(texts):
        return [(text, usable_cores()) for text in texts]

    async def scenario():
        lanes = Lanes(20, can_split=True)
        alone = await lanes.submit(work, ["alone"])
        crowd = (lanes.submit(work, [str(number)]) for number in range(21))
        return alone, *await asyncio.gather(*crowd, return_exceptions=True)

    alone, *crowd, refused = asyncio.run(scenario())
    assert (alone, refused.status) == ([("alone", usable_cores())], 503)
    assert [text for [(text, _)] in crowd] == list(map(str, range(20)))
    assert crowd[-1][0][1] + crowd[-2][0][1] == usable_cores()


def test_cancelling_an_await_stops_its_thread():
    async def scenario():
        task = asyncio.create_task(in_thread(lambda: finished.append(work(["a" * 999]))))
        await asyncio.to_thread(work.started.wait)
        task.cancel()

    work, finished = Endless(), []
    asyncio.run(scenario())  # which waits for the thread
    assert not finished


def test_only_a_client_that_stalls_is_dropped(monkeypatch):
    async def app(scope, receive, send):
        await asyncio.sleep(1.2 * (scope["path"] == "/slow"))
        await Refusal(418, "")(scope, receive, send)

    async def answers(client, then):
        reader, writer = await asyncio.open_connection(sock=client)
        with closing(writer):
            first = await reader.readuntil(b"}") if then else b""
            writer.write(then)
            return (first + await asyncio.wait_for(reader.read(), 60)).count(b" 418 ")

    async def scenario(listener):
        reads = []
        for start, then in [
            (b"", b""),
            (b"GET / HTTP/1.1\r\nHost:", b""),
            (b"GET / HTTP/1.1\r\n\r\n", b"GET / HT"),
            (b"GET /slow HTTP/1.0\r\n\r\n", b""),
        ]:
            client = socket.create_connection(listener.getsockname())
            client.sendall(start)  # before the server's clock starts
            reads.append(answers(client, then))
        config = uvicorn.Config(app, http=connections.Connection, lifespan="off", ws="none")
        server = uvicorn.Server(config)
        serving = asyncio.create_task(server.serve([listener]))
        counts = await asyncio.gather(*reads)
        server.should_exit = True
        await serving
        return counts

    monkeypatch.setattr(connections, "HEADER_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert asyncio.run(scenario(listener)) == [0, 0, 1, 1]
