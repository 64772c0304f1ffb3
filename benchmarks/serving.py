"""What the server costs: throughput with 32 clients, and the time it adds to one request.

python -m benchmarks.serving [throughput|latency]     (latency needs wrk)
"""

import http.client
import select
import socket
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import fastapi
import uvicorn

import rpdmw
from benchmarks.common import print_table, race, rows
from benchmarks.http_load import body_of, post_all, running
from rpdmw.serving.server import serve
from rpdmw.serving.settings import Settings

TEXT = "The acting is wonderful, and the story kept me smiling to the last scene."


def free_model(texts: list[str]) -> list[list[float]]:
    return [[0.2, 0.8]] * len(texts)


def make_defense(model: str, method: str) -> rpdmw.Defense:
    if model == "free":
        return rpdmw.Defense(free_model, method=method, labels=["negative", "positive"])
    return rpdmw.Defense(model, method=method, seed=0)


def serve_rpdmw(listener: socket.socket, model: str, method: str) -> None:
    serve(make_defense(model, method), listener, Settings())


def serve_fastapi(listener: socket.socket, name: str) -> None:
    """A plain FastAPI route around our own `shield` on that model, or around bare torch."""
    if name == "torch":
        from benchmarks import model_peers

        model = model_peers.Peers("sentiment").peer("torch bf16", 1024)

        def classify(texts: Sequence[str]) -> list[str]:
            return [str(column) for column in model(texts).argmax(1)]
    else:
        defense = make_defense(name, "shield")

        def classify(texts: Sequence[str]) -> list[str]:
            return [prediction.label for prediction in defense.predict(texts)]

    app = fastapi.FastAPI()

    @app.post("/predict")
    def predict(body: dict[str, list[str]]) -> dict[str, list[dict[str, str]]]:
        return {"predictions": [{"label": label} for label in classify(body["texts"])]}

    uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_keep_alive=75)).run([listener])


def in_batches(defense: rpdmw.Defense, texts: list[str], size: int) -> None:
    for start in range(0, len(texts), size):
        defense.predict(texts[start : start + size])


def print_rates(
    title: str,
    texts: list[str],
    runners: dict[str, Callable[[], object]],
    servers: dict[str, tuple[Any, ...]],
) -> None:
    """Each way's rate, and its share of the first one's. A server gets 32 clients."""
    with ExitStack() as stack:
        for name, server in servers.items():
            port, _ = stack.enter_context(running(*server))
            runners[name] = partial(post_all, port, texts)
        seconds = race(runners)  # the median leaves out the round that fills any caches
    first = next(iter(seconds.values()))
    rates = [[name, f"{len(texts) / s:.0f}", f"{first / s:.0%}"] for name, s in seconds.items()]
    print_table([title, "Texts a second", "Share"], rates)


def throughput() -> None:
    sets = {
        "sentiment": rows("sst2/dev")[:640],
        "unitary/toxic-bert": rows("moderation/tweets-test")[:384],
    }
    for model, chosen in sets.items():
        texts, defense = [row["text"] for row in chosen], make_defense(model, "shield")
        runners: dict[str, Callable[[], object]] = {
            "One Python call for all": partial(defense.predict, texts),
            "Python calls of 32": partial(in_batches, defense, texts, 32),
        }
        servers: dict[str, tuple[Any, ...]] = {
            "`rpdmw serve`": (serve_rpdmw, model, "shield"),
            "A plain FastAPI route around `Defense`": (serve_fastapi, model),
        }
        if model == "sentiment":
            servers["The same around the bare model, in torch bfloat16"] = (serve_fastapi, "torch")
        print_rates(f"`{model}`", texts, runners, servers)


def wrk_median(port: int) -> float:
    """Milliseconds, over one connection."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "post.lua")
        script.write_text(
            f'wrk.method = "POST"; wrk.body = [==[{body_of(TEXT).decode()}]==]\n'
            'wrk.headers["Content-Type"] = "application/json"\n'
            'done = function(_, latency) print("median " .. latency:percentile(50)) end'
        )
        command = ["wrk", "-t1", "-c1", "-d1s", "-s", script, f"http://127.0.0.1:{port}/predict"]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in report:
        raise RuntimeError(report)
    return float(report.split()[-1]) / 1000


def python_median(defense: rpdmw.Defense) -> float:
    return 1000 * statistics.median(
        timeit.repeat(lambda: defense.predict([TEXT]), number=1, repeat=300)
    )


def latency() -> None:
    table = []
    for model in ("free", "sentiment"):
        defense = make_defense(model, "shield")
        with running(serve_rpdmw, model, "shield") as (port, _):
            rounds = [(python_median(defense), wrk_median(port)) for _ in range(3)]
        direct, served = map(statistics.median, zip(*rounds, strict=True))
        table.append([model, *(f"{ms:.2f}" for ms in (direct, served, served - direct))])
    print_table(["Model under `shield`", "Python, ms", "Over HTTP, ms", "Added, ms"], table)


def beside_a_document() -> None:
    document = " ".join(row["text"] for row in rows("imdb/test")[:1000])[:1_000_000]
    with running(serve_rpdmw, "sentiment", "shield") as (port, _):
        alone = wrk_median(port)
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request(
            "POST", "/predict", body_of(document), {"Content-Type": "application/json"}
        )
        beside = [wrk_median(port) for _ in range(3)]
        if select.select([connection.sock], [], [], 0)[0]:
            raise RuntimeError("The document was answered before the timing ended.")
    print(f"A sentence takes {alone:.1f} ms alone, and {max(beside):.1f} ms beside a 1 MB text.")


if __name__ == "__main__":
    parts = {"throughput": [throughput], "latency": [latency, beside_a_document]}
    for name in sys.argv[1:] or parts:
        for part in parts[name]:
            part()
