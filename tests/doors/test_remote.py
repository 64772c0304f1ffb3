import pickle

import numpy as np
import pytest

from rpdmw import Error, RemoteModel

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
