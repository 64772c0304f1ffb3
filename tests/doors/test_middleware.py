import asyncio
import json

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

from rpdmw import RepairMiddleware

MANGLED = "A grеat film"


def through(chunks, path="/", **options):
    """The chunks that the app gets, or the status that the middleware answers with."""
    last = len(chunks) - 1
    incoming = [
        {"type": "http.request", "body": chunk, "more_body": index < last}
        for index, chunk in enumerate(chunks)
    ]
    got, sent = [], []

    async def app(scope, receive, send):
        while (message := await receive()).get("more_body"):
            got.append(message["body"])
        got.append(message["body"])
        assert int(dict(scope["headers"])[b"content-length"]) == len(b"".join(got))

    async def receive():
        return incoming.pop(0)

    async def send(message):
        sent.append(message)

    headers = [(b"content-length", b"%d" % len(b"".join(chunks)))]
    scope = {"type": "http", "path": path, "headers": headers}
    asyncio.run(RepairMiddleware(app, **options)(scope, receive, send))
    return sent[0]["status"] if sent else got


def test_in_front_of_a_real_app():
    app = FastAPI()
    app.add_middleware(RepairMiddleware, fields=["messages.content"])

    @app.post("/")
    def echo(body: dict):
        return body

    body = {"content": MANGLED, "messages": [{"name": MANGLED, "content": MANGLED}]}
    with TestClient(app) as client:
        assert client.post("/", json=body).json() == {
            "content": MANGLED,
            "messages": [{"name": MANGLED, "content": "A great film"}],
        }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32-be"])
def test_only_the_named_strings_change(encoding):
    template = (
        '{ "n":1.10, "text" :"%s",\n"é":"\\"{", "t\\u0065xt":["%s", 1e999], "o":{"text":"X"}}'
    )
    template = template.replace("X", MANGLED)
    body = (template % (MANGLED, MANGLED)).encode(encoding)
    expected = (template % ("A great film", "A great film")).encode(encoding)
    assert through([body[:1], body[1:9], body[9:]]) == [expected]


JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from([MANGLED, '"text":', "}", "\\"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["text", "a", "{"]), inner),
    max_leaves=8,
)


@given(st.dictionaries(st.sampled_from(["text", "a"]), JSON))
def test_it_agrees_with_a_walk_over_the_parsed_document(document):
    def walk(value, keys):
        if isinstance(value, dict):
            return {key: walk(item, (*keys, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [walk(item, keys) for item in value]
        return "A great film" if value == MANGLED and keys == ("a", "text") else value

    (body,) = through([json.dumps(document).encode()], fields="a.text")
    assert json.loads(body) == walk(document, ())


@pytest.mark.parametrize(
    "chunks", [[b""], [b"text=a", b"&b"], [b'{"text": "gr\\u0435at', b""], [b'{"text": ', b"7}"]]
)
def test_anything_else_passes_as_it_came(chunks):
    assert through(chunks) == chunks


def test_padding_does_not_switch_it_off():
    body = json.dumps({"text": MANGLED}).encode()
    assert through([b" " * 100, body], max_body_bytes=99) == 413
    assert through([b"[" * 100_000]) == 400
    assert through([b"x" * 100, b"y"], max_body_bytes=99) == [b"x" * 100, b"y"]
    assert through([body], path="/upload", paths=["/classify"]) == [body]
