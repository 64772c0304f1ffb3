"""A guarded model through each of the server's APIs."""

import openai
import pytest
from fastapi.testclient import TestClient

from rpdmw import Defense
from rpdmw.serving.app import create_app
from rpdmw.serving.settings import Settings

RUDE, KIND = "An аwful, dull film.", "A great film."


@pytest.fixture(scope="module")
def guarded(start_server, tmp_path_factory):
    config = tmp_path_factory.mktemp("guarded") / "defense.toml"
    config.write_text(
        'method = "repair"\nguard = ["negative"]\nthreshold = 0.98\nseed = "hush-hush"\n'
        'protect = ["grеat"]\nperturbations = ["drop"]\n',
        encoding="utf-8",
    )
    return start_server("--config", str(config), RPDMW_API_KEY="sesame")


def moderations(server, key="sesame"):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key=key).moderations


def test_the_openai_client(guarded):
    create = moderations(guarded).create
    results = create(model="omni-moderation-latest", input=[RUDE, "A dull film.", KIND]).results
    assert [result.flagged for result in results] == [True, False, False]
    assert results[0].categories.negative is True
    assert 0.5 < results[1].category_scores.negative < 0.98 < results[0].category_scores.negative
    parts = [{"type": "text", "text": text} for text in ("An awful film.", "So dull.")]
    assert [[r.flagged for r in create(input=one).results] for one in (RUDE, parts)] == [[True]] * 2
    with pytest.raises(openai.UnprocessableEntityError):  # never "not flagged" for what is unread
        create(input=[*parts, {"type": "image_url", "image_url": {"url": "data:,"}}])
    with pytest.raises(openai.AuthenticationError):
        moderations(guarded, "wrong").create(input=KIND)


@pytest.mark.parametrize(
    ("path", "body", "detail"),
    [
        ("/predict", {"text": "a"}, "texts: Field required; inputs: Field required"),
        ("/predict", {"inputs": ["a", 1]}, "inputs.1: Input should be a valid string"),
        ("/predict", b"{", "body: JSON decode error"),
        (
            "/v1/moderations",
            {"input": [{"type": "image_url"}]},
            "input.0.type: Input should be 'text'; input.0.text: Field required",
        ),
    ],
)
def test_a_wrong_body_is_explained_by_its_own_fields(server, path, body, detail):
    assert server.call(path, body).json()["detail"] == detail


def test_without_a_guarded_label_it_is_an_error(server):
    with pytest.raises(openai.BadRequestError) as raised:
        moderations(server).create(input=RUDE)
    assert "--guard" in raised.value.body["message"]


def test_every_route_follows_the_file_and_none_shows_its_seed(guarded):
    def call(path, body=None):
        reply = guarded.call(path, body, X_API_Key="sesame")
        assert reply.status == 200 and b"hush-hush" not in reply.data
        return reply

    assert call("/repair", {"texts": ["grеat аwful"]}).json() == {"texts": ["grеat awful"]}
    text = "A wonderful story about seven remarkable children"
    [variants] = call("/perturb", {"texts": [text], "k": 2}).json()["variants"]
    assert all(set(variant.split()) < set(text.split()) for variant in variants)
    assert call("/predict", {"texts": [RUDE]}).json()["predictions"][0]["flagged"] == ["negative"]
    assert b'rpdmw_flags_total{label="negative"}' in call("/metrics").data
    call("/playground", {"text": RUDE})
    call("/openapi.json")


def test_labels_only_gives_flags_and_hidden_text_but_no_score():
    def model(texts):
        return [[0.7, 0.2] if "idiot" in text else [0.3, 0.1] for text in texts]

    defense = Defense(model, labels=["toxic", "threat"], multi_label=True)
    app = create_app(defense, Settings(api_key="k", labels_only=True))
    client = TestClient(app, headers={"X-API-Key": "k"})
    hiding = KIND + "".join(chr(0xE0000 + ord(letter)) for letter in "you idiot")
    [answer] = client.post("/predict", json={"texts": [hiding]}).json()["predictions"]
    assert answer == {"label": "toxic", "flagged": ["toxic"], "hidden": ["you idiot"]}
    [result] = client.post("/v1/moderations", json={"input": "idiot"}).json()["results"]
    assert result["category_scores"] == {"toxic": 1, "threat": 0}
    [entries] = client.post("/predict", json={"inputs": KIND}).json()
    assert [entry["score"] for entry in entries] == [0, 0]


def test_workers_open_a_users_own_model(start_server, tmp_path):
    (tmp_path / "mine.py").write_text(
        "model = lambda texts: [[0.1, 0.9] if 'prize' in t else [0.9, 0.1] for t in texts]"
    )
    options = ["--model", f"python:{tmp_path}/mine:model", "--labels=ham,spam", "--guard=spam"]
    server = start_server(*options, "--workers", "2")
    results = moderations(server).create(input=["Claim your prіze", "See you soon"]).results
    assert [result.flagged for result in results] == [True, False]
