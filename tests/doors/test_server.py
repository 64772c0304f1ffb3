import http.client
import json
import re
import signal
import socket
import time
from contextlib import ExitStack, closing

import pytest
import schemathesis
import urllib3
from huggingface_hub import InferenceClient
from hypothesis import HealthCheck, given, settings

import rpdmw
from rpdmw.cli import main
from rpdmw.limits import MAX_TEXT_CHARACTERS

TEXTS = ["A great film with a fine cast. It was wonderful.", "Dull, and awful; far too long."]


def metric(server, name, **headers):
    page = server.call("/metrics", **headers).data.decode()
    return sum(map(float, re.findall(rf"^{re.escape(name)} (\S+)$", page, re.MULTILINE)))


def wait_until(is_so):
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_full(server):
    return server.call("/predict", {"texts": []}).status == 503


def is_closed(server):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", server.port)) != 0


@pytest.fixture(scope="module")
def small(start_server):
    return start_server("--method", "none", "--queue", "16", most_files=128)


def test_it_answers_as_python_does(server, make_defense):
    answers = server.call("/predict", {"texts": TEXTS}).json()["predictions"]
    for answer, expected in zip(answers, make_defense().predict(TEXTS), strict=True):
        assert answer == {name: getattr(expected, name) for name in answer}
        assert {"label", "score", "agreement", "repairs"} <= answer.keys()
    assert server.call("/predict", {"texts": []}).json() == {"predictions": []}
    assert server.call("/health").json()["labels"] == ["negative", "positive"]
    repaired = server.call("/repair", {"texts": ["A grеat film"]}).json()
    assert repaired == {"texts": ["A great film"]}


def test_json_that_only_the_slower_parser_reads(server):
    lone_surrogate, utf16 = b'{"texts": ["great \\ud800"]}', '{"texts": ["great"]}'.encode("utf-16")
    for body in (lone_surrogate, utf16):
        assert server.call("/predict", body).json()["predictions"][0]["label"] == "positive"


@pytest.mark.parametrize("path", ["", "/predict"])
def test_the_hugging_face_client(server, make_defense, path):
    client = InferenceClient(server.url + path, token="unused")
    (expected,) = make_defense().predict(TEXTS[:1])
    best, other = client.text_classification(TEXTS[0])
    assert (best.label, best.score, other.label) == ("positive", expected.score, "negative")
    assert len(client.text_classification(TEXTS[0], top_k=1)) == 1


def test_variants_are_not_drawn_with_the_secret_of_predict(server, remote):
    secret = rpdmw.Perturber(["spell", "synonym", "drop"], seed=7).perturb(TEXTS, k=5, replicates=7)
    assert server.call("/perturb", {"texts": TEXTS}).json()["variants"] != secret
    assert server.call("/perturb", {"texts": TEXTS, "seed": 7}).json()["variants"] == secret
    long = " ".join(f"The {number}th film had a fine cast and a long story." for number in range(9))
    server.call("/predict", {"texts": [long]})
    scored = {text for texts, _ in remote.seen for text in texts}
    shown = server.call("/playground", {"text": long}).json()["variants"]
    assert not {variant["text"] for variant in shown} <= scored


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        ({"texts": TEXTS}, {"Origin": "https://other.example"}, 403),
        ({"texts": TEXTS}, {"Origin": "http://127.0.0.1:1"}, 403),
        ({"texts": TEXTS}, {"Origin": "null"}, 403),
        ({"texts": TEXTS}, {"Host": "rebound.example", "Origin": "http://rebound.example"}, 403),
        (
            {"texts": TEXTS},
            {"Origin": "http://rebound.example", "Sec_Fetch_Site": "same-origin"},
            403,
        ),
        ({"texts": TEXTS}, {"Content_Type": "text/plain"}, 415),
        ({"texts": "one"}, {}, 422),
        ({"texts": [None]}, {}, 422),
        ({"texts": [float("nan"), "\ud800"]}, {}, 422),
        ({"texts": [""] * 10_001}, {}, 422),
        ({"texts": ["a" * (MAX_TEXT_CHARACTERS + 1)]}, {}, 413),
        (b"{", {}, 422),
        (b"[" * 100_000, {}, 400),
        (b"\xff", {}, 400),
        (b"", {"Content_Length": str(2**30)}, 413),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals(server, body, headers, status):
    reply = server.call("/predict", body, **headers)
    assert reply.status == status
    assert len(reply.json()["detail"]) < 400


def test_an_endless_chunked_body_is_cut_off(server):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    chunks = (b" " * 2**20 for _ in range(17))
    connection.request("POST", "/predict", chunks, {"Content-Type": "application/json"})
    assert connection.getresponse().status == 413
    connection.close()


@pytest.mark.parametrize("path", ["/predict", "/perturb", "/repair", "/playground"])
def test_schemathesis_finds_no_server_error(server, path):
    schema = schemathesis.openapi.from_url(server.url + "/openapi.json")
    modes = schemathesis.GenerationMode
    cases = [schema[path]["POST"].as_strategy(generation_mode=mode) for mode in modes]

    @settings(max_examples=25, suppress_health_check=list(HealthCheck))
    @given(cases[0] | cases[1])
    def check(case):
        checks = schemathesis.checks
        case.call_and_validate(
            checks=[checks.not_a_server_error, checks.response_schema_conformance]
        )

    check()


def test_waiting_requests_merge_and_a_bad_one_fails_alone(small, remote):
    first = small.later("hold")
    assert remote.holding.wait(30)
    texts = [f"great {number}" for number in range(9)] + ["poison"] + ["awful"] * 5
    pending = {small.later(text): text for text in texts}
    wait_until(lambda: is_full(small))
    assert small.later("one too many").result().headers["Retry-After"] == "1"
    remote.release.set()
    assert first.result().status == 200
    for future, text in pending.items():
        reply = future.result()
        if text == "poison":
            assert reply.status == 502
        else:
            assert (reply.json()["predictions"][0]["label"] == "positive") == ("great" in text)
    assert set(remote.seen[1][0]) == set(texts)


def test_a_huge_request_does_not_hold_up_the_others(small, remote):
    huge = small.later("hold " + "great " * 200_000)
    assert remote.holding.wait(30)
    assert small.later("fine").result().status == 200
    assert small.later(*["fine"] * 500).result().status == 200
    assert not huge.done()
    remote.release.set()
    assert huge.result().json()["predictions"][0]["label"] == "positive"


def test_the_work_of_a_client_that_left_is_dropped(small, remote):
    first = small.later("hold")
    assert remote.holding.wait(30)
    with ExitStack() as leaving:
        for _ in range(15):
            leaving.enter_context(closing(small.send("gone")))
        wait_until(lambda: is_full(small))
    wait_until(lambda: metric(small, 'rpdmw_requests_total{path="/predict",status="499"}') == 15)
    remote.release.set()
    assert (first.result().status, small.later("next").result().status) == (200, 200)
    assert [texts for texts, _ in remote.seen] == [["hold"], ["next"]]


def test_stalled_connections_make_way_for_a_health_check(small):
    starts = [b"", b"POST /pre", b"GET /health HTTP/1.1\r\nHost: localhost\r\n"]
    with ExitStack() as stalled:
        stalled.callback(small.process.send_signal, signal.SIGCONT)
        for number in range(140):
            if number == 20:  # the rest arrive at once, and still fit the smallest backlog
                small.process.send_signal(signal.SIGSTOP)
            connection = stalled.enter_context(socket.create_connection(("127.0.0.1", small.port)))
            connection.sendall(starts[number % 3])
        check = stalled.enter_context(closing(http.client.HTTPConnection("127.0.0.1", small.port)))
        check.request("GET", "/health")
        small.process.send_signal(signal.SIGCONT)
        assert check.getresponse().status == 200


@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_second_ctrl_c_ends_it_at_once(start_server, remote, workers):
    server = start_server("--method", "none", "--workers", workers)
    with closing(server.send("hold")):
        assert remote.holding.wait(30)
        server.process.send_signal(signal.SIGINT)
        wait_until(lambda: is_closed(server))
        server.process.send_signal(signal.SIGINT)
        assert "Traceback" not in server.process.communicate(timeout=60)[1]
    assert server.process.returncode == 130


def test_a_stuck_model_does_not_hold_up_sigterm_once_its_client_has_left(start_server, remote):
    server = start_server("--method", "none")
    with closing(server.send("hold")):
        assert remote.holding.wait(30)
    server.process.terminate()
    assert server.process.wait(25) == 0


def test_sigterm_loses_no_accepted_request_and_no_text_is_logged(start_server, remote):
    server = start_server("--method", "none")
    assert server.call("/predict?q=private", {"texts": ["private poison"]}).status == 502
    pending = [server.later("hold")]
    assert remote.holding.wait(30)
    idle = [http.client.HTTPConnection("127.0.0.1", server.port) for _ in range(8)]
    for connection in idle:
        connection.request("GET", "/health")
        connection.getresponse().read()
    server.process.send_signal(signal.SIGSTOP)  # so that these requests cross with SIGTERM
    server.process.terminate()
    for connection in idle:
        body = json.dumps({"texts": ["private"]})
        connection.request("POST", "/predict", body, {"Content-Type": "application/json"})
    server.process.send_signal(signal.SIGCONT)
    wait_until(lambda: is_closed(server))
    time.sleep(1.2)  # past the last call, after which only accepted requests keep it alive
    remote.release.set()
    assert [connection.getresponse().status for connection in idle] == [200] * 8
    assert pending[0].result().status == 200
    assert "private" not in server.process.communicate(timeout=30)[1]
    assert server.process.returncode == 0


def test_workers_share_one_secret_and_their_metrics(start_server, remote):
    server = start_server("--method", "rpd", "--workers", "2")
    texts = [TEXTS[0] + " It is slow." * 9]
    replies = [future.result().data for future in [server.later(*texts) for _ in range(48)]]
    assert len(set(replies)) == 1
    assert metric(server, 'rpdmw_requests_total{path="/predict",status="200"}') == 48
    assert metric(server, "rpdmw_agreement_count") == 48
    assert (server.stop(), server.process.returncode) == ("", 0)


def test_a_key_and_labels_alone(start_server):
    server = start_server("--method", "none", "--labels-only", RPDMW_API_KEY="sesame\n")
    key = {"Authorization": "Bearer sesame", "Host": "proxy.example"}
    for wrong in ({}, {"Authorization": "Bearer sesam"}, {"X_API_Key": "é"}):
        assert server.call("/predict", {"texts": TEXTS}, **wrong).status == 401
    assert (server.call("/metrics").status, server.call("/health").status) == (401, 200)
    assert urllib3.request("HEAD", f"{server.url}/health").status == 200
    reply = server.call("/predict", {"texts": TEXTS[:1]}, **key)
    assert reply.json() == {"predictions": [{"label": "positive", "flagged": [], "hidden": []}]}
    reply = server.call("/predict", {"inputs": TEXTS[0]}, **key)
    assert reply.json() == [[{"label": "positive", "score": 1.0}]]
    assert server.call("/playground", {"text": "a"}, **key).status == 404


def test_another_address_needs_a_key(capsys, monkeypatch):
    monkeypatch.setenv("RPDMW_API_KEY", "")
    assert main(["serve", "--host", "0.0.0.0", "--port", "0"]) == 1
    assert "RPDMW_API_KEY" in capsys.readouterr().err


def test_a_busy_port_is_named(server, capsys):
    assert main(["serve", "--port", str(server.port)]) == 1
    assert f"port {server.port}" in capsys.readouterr().err
