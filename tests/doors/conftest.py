import http.client
import json
import os
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import urllib3

import rpdmw

GOOD = {"great", "wonderful", "fine"}
BAD = {"awful", "dull", "bad"}


def keyword_model(texts):
    """Its score also moves with the length, so that other draws give other scores."""
    rows = []
    for text in texts:
        words = re.findall(r"\w+", text.lower())
        lead = sum((word in GOOD) - (word in BAD) for word in words) - 0.3 + len(text) % 17 / 100
        positive = 1 / (1 + 9.0 ** -max(min(lead, 5), -5))
        rows.append([1 - positive, positive])
    return rows


class Handler(BaseHTTPRequestHandler):
    """A remote model. A text can make it sleep, hold until released, or fail."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.clients.append(self.client_address)
        self.reply(*(self.server.answer or self.answer)(request))

    def answer(self, request):
        texts = request["inputs"]
        self.server.seen.append((texts, dict(self.headers)))
        status = 400 if any("poison" in text for text in texts) else 200
        if self.server.statuses:
            status = self.server.statuses.pop(0)
        # A held request may outlive its test, and must then touch nothing of the next one's.
        release, reshape = self.server.release, self.server.reshape
        if any("hold" in text for text in texts):
            self.server.holding.set()
            release.wait(30)
        time.sleep(0.03 * any("slow" in text for text in texts))
        answers = [
            [{"label": "positive", "score": positive}, {"label": "negative", "score": negative}]
            for negative, positive in keyword_model(texts)
        ]
        return status, {"error": texts} if status == 400 else reshape(answers)

    def reply(self, status, content):
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Remote(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.reset()

    def reset(self):
        self.seen, self.statuses, self.reshape = [], [], lambda answers: answers
        self.answer, self.clients = None, []
        self.holding, self.release = threading.Event(), threading.Event()

    def handle_error(self, *_):
        pass  # a client that timed out


@pytest.fixture(scope="session")
def remote_server():
    with Remote() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def remote(remote_server):
    remote_server.reset()
    yield remote_server
    remote_server.release.set()
    remote_server.reset()


@pytest.fixture(scope="session")
def make_defense():
    def make(method="rpd", seed=7, **options):
        labels = ["negative", "positive"]
        return rpdmw.Defense(keyword_model, method=method, seed=seed, labels=labels, **options)

    return make


class Server:
    """`rpdmw serve` in a process of its own, on a free port."""

    def __init__(self, model, *options, most_files=None, **environment):
        command = [sys.executable, "-m", "rpdmw.cli", "serve", "--port=0", "--model", model]
        if most_files:
            command = ["sh", "-c", f'ulimit -n {most_files}; exec "$@"', "sh", *command]
        self.process = subprocess.Popen(
            [*command, *options], stderr=subprocess.PIPE, text=True, env=os.environ | environment
        )
        workers = int(options[options.index("--workers") + 1]) if "--workers" in options else 1
        for _ in range(workers):
            line = self.process.stderr.readline()
            assert line.startswith("Serving on"), line + self.stop()
        self.url = line.split()[2]
        self.port = int(self.url.rpartition(":")[2])
        self.threads = ThreadPoolExecutor(32)

    def call(self, path, body=None, **headers):
        method = "GET" if body is None else "POST"
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        headers = {"Content-Type": "application/json"} | {
            name.replace("_", "-"): value for name, value in headers.items()
        }
        with urllib3.PoolManager(retries=False, timeout=60) as pool:
            return pool.request(method, self.url + path, body=data, headers=headers)

    def send(self, *texts):
        """A connection whose request is sent, and whose answer is not read."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        body = json.dumps({"texts": texts})
        connection.request("POST", "/predict", body, {"Content-Type": "application/json"})
        return connection

    def later(self, *texts):
        return self.threads.submit(self.call, "/predict", {"texts": texts})

    def stop(self):
        """Its log, once it has ended."""
        self.process.terminate()
        return self.process.communicate(timeout=30)[1]


@pytest.fixture(scope="session")
def start_server(remote_server):
    servers = []

    def start(*options, **environment):
        servers.append(Server(remote_server.url, *options, **environment))
        return servers[-1]

    yield start
    for server in servers:
        server.process.kill()
        server.process.wait()
        server.threads.shutdown()


@pytest.fixture(scope="session")
def server(start_server):
    return start_server("--method", "rpd", "--seed", "7")
