"""Against a scripted server on loopback, and against a real one if RPDMW_TEST_ENDPOINT names it."""

import json
import os
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rpdmw import Error
from rpdmw.cli import main
from rpdmw.training import generate

KEY = "not-a-real-key-123"


def completion(text, finish="stop"):
    message = {"role": "assistant", "content": text}
    return 200, {}, {"choices": [{"index": 0, "message": message, "finish_reason": finish}]}


def quoted_text(request):
    return json.loads(request["messages"][-1]["content"].splitlines()[0].removeprefix("Text: "))


def reworded(request):
    return completion(f"Here is the text: Well, {quoted_text(request)}")


@pytest.fixture
def server(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.seen.append(request | {"at": time.monotonic(), "path": self.path})
            server.authorization = self.headers["Authorization"]
            status, headers, body = server.answer(request)
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.answer = [], reworded
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def ask(server, corpus, tmp_path):
    usual = {"generator": "llm", "endpoint": server.url, "llm": "tiny", "rows": 1, "retries": 0}
    usual |= {"kinds": "semantic", "journal": tmp_path / "journal"}
    return lambda **options: generate(*corpus, **usual | options)


def test_prompts_hold_the_text_and_label_and_vary(ask, server, corpus):
    result = ask(variants=9)
    [row] = result.rows
    text = corpus[0][row["source_id"] - 1]
    assert row["text"] == f"Well, {text}"
    assert len({(r["prompt"], r["temperature"]) for r in result.rows + result.rejects}) == 9
    for request in server.seen:
        assert quoted_text(request) == text
        assert row["label"] in request["messages"][0]["content"]
    assert server.authorization == f"Bearer {KEY}"


def test_requests_run_concurrently(ask, server):
    together = threading.Barrier(3, timeout=20)
    server.answer = lambda request: (together.wait(), reworded(request))[1]
    assert len(ask(rows=6, concurrency=3).rows) == 6


def test_rate_limits_are_honoured(ask, server):
    start = time.monotonic()
    ask(rows=4, requests_per_minute=600)
    assert server.seen[-1]["at"] - start >= 0.3
    server.seen.clear()
    limited = 429, {"Retry-After": "0.7"}, {}
    server.answer = lambda request: reworded(request) if len(server.seen) > 1 else limited
    assert ask(seed=1, retries=1).rows
    assert server.seen[1]["at"] - server.seen[0]["at"] >= 0.7


def test_a_run_resumes_without_paying_twice(ask, server, tmp_path):
    server.answer = lambda request: reworded(request) if len(server.seen) <= 3 else (500, {}, {})
    with pytest.raises(Error, match="resume"):
        ask(rows=8, concurrency=1)
    assert len(server.seen) == 4
    with (tmp_path / "journal").open("a") as journal:
        journal.write('\n{"format": 1, "key": "cut sh')
    server.answer, server.seen = reworded, []
    assert ask(rows=8, dry_run=True).estimate["requests"] == 5
    assert len(ask(rows=8).rows) == 8
    assert len(ask(rows=10).rows) == 10
    assert len(server.seen) == 7


@pytest.mark.parametrize(
    ("kind", "answer", "reason"),
    [
        ("semantic", completion("We saw that", "length"), "cut off"),
        ("semantic", completion(None), "empty"),
        ("negation", completion("I'm sorry, I cannot do that."), "refusal"),
        ("negation", completion("It is about a storm."), "not of this kind"),
    ],
)
def test_bad_replies_are_rejected_with_a_reason(ask, server, kind, answer, reason):
    server.answer = lambda request: answer
    assert [row["reason"] for row in ask(kinds=kind).rejects] == [reason]


def test_one_bad_request_costs_one_row(ask, server):
    too_long = 400, {}, {"error": {"message": "too long"}}
    server.answer = lambda request: too_long if len(server.seen) == 1 else reworded(request)
    result = ask(rows=3, concurrency=1)
    assert len(result.rows) == 2
    assert "too long" in result.rejects[0]["reason"]


def test_a_wrong_setting_ends_the_run_at_once(ask, server):
    server.answer = lambda request: (400, {}, {"error": {"message": "no such model"}})
    with pytest.raises(Error, match="no such model"):
        ask(rows=50, concurrency=2)
    assert len(server.seen) <= 4


def refusal_of(name):
    return 400, {}, {"error": {"message": f"Unsupported parameter: '{name}'"}}


def test_a_reasoning_model(ask, server):
    def answer(request):
        for name in request.keys() & {"max_tokens", "temperature"}:
            return refusal_of(name)
        has_room = request["max_completion_tokens"] > 1000
        return reworded(request) if has_room else completion("", "length")

    server.answer = answer
    assert [row["temperature"] for row in ask(rows=5, concurrency=1).rows] == [None] * 5
    assert len(server.seen) == 7


def test_a_server_that_knows_only_max_tokens(ask, server):
    newer = "max_completion_tokens"
    server.answer = lambda request: refusal_of(newer) if newer in request else reworded(request)
    assert len(ask(rows=3, concurrency=1).rows) == 3
    assert ["max_tokens" in request for request in server.seen] == [False, True, True, True]


def test_a_cut_off_reply_is_asked_for_again(ask, server):
    server.answer = lambda request: completion("We saw that", "length")
    assert not ask().rows
    first, second = (request["max_completion_tokens"] for request in server.seen)
    assert second == 2 * first
    server.answer = reworded
    assert ask().rows


def test_the_key_reaches_no_message_or_file(ask, server, tmp_path):
    for status in (400, 401):
        server.answer = lambda request, status=status: (status, {}, {"message": f"bad key {KEY}"})
        with pytest.raises(Error, match=r"bad key \[key\]") as caught:
            ask()
        assert KEY not in "".join(traceback.format_exception(caught.value))
    server.answer = lambda request: completion(f"Your key is {KEY}")
    assert KEY not in repr(ask()) + (tmp_path / "journal").read_text()


def test_texts_go_only_to_the_named_endpoint(ask, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    with pytest.raises(Error, match="--endpoint"):
        ask(endpoint="")
    server.answer = lambda request: (307, {"Location": f"{server.url}/elsewhere"}, {})
    with pytest.raises(Error, match="failed"):
        ask()
    assert [request["path"] for request in server.seen] == ["/v1/chat/completions"]


def test_a_dead_or_foreign_server_is_named(ask, server):
    server.answer = lambda request: (200, {}, {"hello": "world"})
    with pytest.raises(Error, match="not a chat completion"):
        ask()
    server.shutdown()
    server.server_close()
    with pytest.raises(Error, match=f"127.0.0.1:{server.server_port} failed: Connection error"):
        ask()


def test_a_dry_run_sends_and_writes_nothing(server, corpus_file, tmp_path, capsys):
    command = ["generate", "--input", str(corpus_file), "--output", str(tmp_path / "out.jsonl")]
    assert main([*command, "--endpoint", server.url, "--llm=x", "--dry-run", "--json"]) == 0
    estimate = json.loads(capsys.readouterr().out)
    assert estimate["requests"] == 750
    assert estimate["input_tokens"] > 750 * 24
    assert (server.seen, list(tmp_path.iterdir())) == ([], [corpus_file])


@pytest.mark.skipif("RPDMW_TEST_ENDPOINT" not in os.environ, reason="see docs/training.md")
def test_a_real_server(corpus):
    server = {"endpoint": os.environ["RPDMW_TEST_ENDPOINT"], "llm": "SmolLM2-135M-Instruct"}
    result = generate(*corpus, generator="llm", rows=4, **server)
    assert result.rows
    assert len(result.rows) + len(result.rejects) == 20
