import base64
import os
import pickle

import numpy as np
import pytest
from fastapi.testclient import TestClient

from rpdmw import Defense, Error, RemoteModel
from rpdmw.cli import main
from rpdmw.hooks import Registered
from rpdmw.models.loaders import PluginClassifier
from rpdmw.serving.app import create_app
from rpdmw.serving.settings import Settings

LABELS = ("negative", "positive")
TEXTS = ["great", "awful", "a fine day", "so dull", "wonderful"]


def test_it_learns_the_labels_and_sends_batches(remote, make_defense):
    model = RemoteModel(remote.url, batch_size=2, headers={"Authorization": "Bearer k"})
    expected = make_defense().model.probabilities(TEXTS)
    assert model.labels == LABELS
    assert np.array_equal(pickle.loads(pickle.dumps(model)).probabilities(TEXTS), expected)
    assert [len(texts) for texts, _ in remote.seen[1:]] == [2, 2, 1]
    assert remote.seen[-1][1]["Authorization"] == "Bearer k"


@pytest.mark.parametrize(
    ("reshape", "response"),
    [
        (lambda answers: [max(a, key=lambda s: s["score"]) for a in answers], None),
        (lambda answers: [[a[1]["score"], a[0]["score"]] for a in answers], None),
        (lambda answers: {"data": answers}, lambda reply: reply["data"]),
    ],
)
def test_other_shapes_of_answer(remote, make_defense, reshape, response):
    remote.reshape = reshape
    rows = RemoteModel(remote.url, LABELS, response=response).probabilities(TEXTS)
    assert rows == pytest.approx(make_defense().model.probabilities(TEXTS), abs=1e-6)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ([], "for each text"),
        ({"error": 1}, "response="),
        ([None], "for each text"),
        ([[3, 4]], "not probabilities"),
        ([{"label": "other", "score": 1}], "label that is not in"),
    ],
)
def test_an_unusable_answer_is_an_error(remote, answer, message):
    remote.reshape = lambda _: answer
    with pytest.raises(Error, match=message):
        RemoteModel(remote.url, LABELS).probabilities(["a"])


def test_a_reply_that_echoes_the_text_stays_out_of_the_summary(remote):
    remote.reshape = lambda _: [["private", 0.5]]
    with pytest.raises(Error, match="private") as raised:
        RemoteModel(remote.url, LABELS).probabilities(["private"])
    assert "private" not in raised.value.summary


def test_overload_is_retried_and_a_redirect_is_not_followed(remote):
    model = RemoteModel(remote.url, LABELS)
    remote.statuses = [503]
    assert model.probabilities(["great"]).argmax() == 1
    remote.statuses = [307]
    with pytest.raises(Error, match="status 307"):
        model.probabilities(["great"])
    assert len(remote.seen) == 3


def test_a_timeout_is_an_error_that_shows_no_credential(remote):
    with pytest.raises(Error, match="timed out") as raised:
        RemoteModel(remote.url + "?token=hush", LABELS, timeout=0.2).probabilities(["hold"])
    assert "hush" not in str(raised.value)
    assert remote.holding.wait(30)  # or the request would reach the next test


def test_a_key_in_the_url_stays_out_of_the_results(remote, tmp_path, capsys):
    rows, output = tmp_path / "rows.csv", tmp_path / "figures.json"
    rows.write_text("text,label\ngreat,positive\n")
    model = ["--model", f"{remote.url}?key=hush", "--method=none"]
    assert main(["evaluate", *model, f"--input={rows}", f"--output={output}"]) == 0
    results = capsys.readouterr().out + output.read_text()
    assert remote.url in results and "hush" not in results


def test_a_login_in_the_url_is_sent_unless_a_header_takes_its_place(remote):
    url = remote.url.replace("//", "//me:p%40ss%C3%A9@")
    for headers in (None, {"Authorization": "Bearer mine"}):
        RemoteModel(url, LABELS, headers=headers).probabilities(["great"])
    sent = [value for _, own in remote.seen for key, value in own.items() if "uthoriz" in key]
    assert sent == [f"Basic {base64.b64encode('me:p@ssé'.encode()).decode()}", "Bearer mine"]


def logits_of(text):
    return {"toxic": 4.0 if "idiot" in text else -6.0, "insult": len(text) / 10 - 8}


def tei(request, limit=32):
    """text-embeddings-inference's /predict, as its router reads and answers it."""

    def scored(text):
        logits = logits_of(text)
        total = sum(map(np.exp, logits.values()))
        scores = {
            k: v if request.get("raw_scores") else np.exp(v) / total for k, v in logits.items()
        }
        return [{"label": k, "score": scores[k]} for k in sorted(scores, key=scores.get)[::-1]]

    inputs = request["inputs"]
    is_batch = isinstance(inputs[0], list)
    if not is_batch and len(inputs) > 2:
        return 422, "invalid length 3, expected a string, a pair of strings"
    texts = ["".join(pair) for pair in (inputs if is_batch else [inputs])]
    if len(texts) > limit:
        return 422, {"error": f"batch size {len(texts)} > maximum allowed batch size {limit}"}
    if "" in texts:
        return 400, {"error": "`inputs` cannot be empty"}
    if max(map(len, texts)) > 512:
        return 413, {"error": "`inputs` must have less than 512 tokens"}
    return 200, list(map(scored, texts)) if is_batch else scored(texts[0])


@pytest.mark.parametrize("labels", [None, ["insult", "toxic"]])
@pytest.mark.parametrize(("count", "limit"), [(1, 32), (2, 32), (3, 32), (70, 32), (9, 4)])
def test_text_embeddings_inference(remote, labels, count, limit):
    remote.answer = lambda request: tei(request, limit)
    texts = [("you idiot" if row % 2 else "a fine day, " * 3) + "!" * row for row in range(count)]
    expected = [1 / (1 + np.exp(z["insult"] - z["toxic"])) for z in map(logits_of, texts)]
    model = RemoteModel(remote.url, labels)
    assert model.probabilities(texts)[:, 1] == pytest.approx(expected, abs=1e-6)
    assert not model.multi_label
    assert RemoteModel(remote.url, labels).probabilities(["", "a"]).shape == (2, 2)


def test_a_multi_label_model_behind_text_embeddings_inference_gets_no_softmax(remote):
    remote.answer = tei
    clean, rude = Defense(remote.url, "none", multi_label=True).predict(["a fine day", "you idiot"])
    assert (list(clean.flagged), list(rude.flagged)) == ([], ["toxic"])
    assert rude.score == pytest.approx(1 / (1 + np.exp(-4)))


@pytest.mark.parametrize("scores", [[0.002, 0.0001], [0.9, 0.8]])
def test_independent_scores_are_recognised(remote, scores):
    answer = [{"label": label, "score": s} for label, s in zip("ab", scores, strict=True)]
    remote.reshape = lambda answers: [answer] * len(answers)
    model = RemoteModel(remote.url)
    assert model.multi_label
    assert model.probabilities(["a"])[0] == pytest.approx(scores)


def test_scores_that_could_change_the_vote_are_not_invented(remote):
    model = RemoteModel(remote.url, ["a", "b", "c"])
    remote.reshape = lambda _: [{"label": "b", "score": 0.99}]
    assert model.probabilities(["a"]).argmax() == 1
    remote.reshape = lambda _: [{"label": "b", "score": 0.6}]
    with pytest.raises(Error, match="scored 1 of 3 labels"):
        model.probabilities(["a"])
    remote.reshape = lambda _: [[{"label": "a", "score": 0.5}, {"label": "b", "score": 0.3}]]
    with pytest.raises(Error, match="does not name all its labels"):
        RemoteModel(remote.url)


def test_an_error_keeps_the_servers_words_but_no_credential(remote):
    remote.answer = tei
    with pytest.raises(Error, match="less than 512 tokens"):
        RemoteModel(remote.url).probabilities(["a", "b" * 600, "c"])
    remote.answer = lambda _: (503, {"error": "hush-hush-key is out of credit"})
    with pytest.raises(Error, match=r"status 503.*\[hidden\] is out of credit"):
        RemoteModel(remote.url, retries=0, headers={"Authorization": "Bearer hush-hush-key"})


def test_a_forked_worker_opens_its_own_connection(remote, monkeypatch):
    model = RemoteModel(remote.url)
    model.probabilities(["a"])
    assert len(set(remote.clients)) == 1
    monkeypatch.setattr(os, "getpid", lambda: -1)
    model.probabilities(["a"])
    assert len(set(remote.clients)) == 2


def test_its_failure_is_a_502_also_when_a_module_or_a_plugin_holds_it(remote, monkeypatch):
    model = RemoteModel(remote.url)
    monkeypatch.setattr("rpdmw.models.user_code.import_object", lambda name: model)
    for held in ("python:own:model", PluginClassifier(Registered("a", None, "b"), model, LABELS)):
        client = TestClient(create_app(Defense(held, "none"), Settings(api_key="k")))
        answer = client.post("/predict", json={"texts": ["poison"]}, headers={"X-API-Key": "k"})
        assert (answer.status_code, "poison" in answer.text) == (502, False)


def test_the_order_that_numbered_labels_were_read_in_is_printed(remote, tmp_path, capsys):
    rows = tmp_path / "rows.csv"
    rows.write_text("text,label\ngreat,1\nawful,0\n")
    command = ["evaluate", "--model", remote.url, "--method=none", f"--input={rows}"]
    assert (main(command), "0=negative,1=positive" in capsys.readouterr().err) == (0, True)
    assert (main([*command, "--labels=negative,positive"]), capsys.readouterr().err) == (0, "")
