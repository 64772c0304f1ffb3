import pickle

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from rpdmw import Error, defend
from rpdmw._fast.text import Texts
from rpdmw.models import load_model

REVIEWS = ["great film", "awful film", "so so plot", "great plot", "awful cast", "so so cast"] * 2


def by_length(texts):
    assert type(texts) is list
    return [[len(text) / 10, 1 - len(text) / 10] for text in texts]


def test_function_answers_any_number_of_texts_in_order():
    model = load_model(by_length, labels=[0, 1])
    texts = ["x" * (number % 7) for number in range(3000)]
    assert model.labels == ("0", "1")
    assert model.probabilities(Texts(texts)) == pytest.approx(np.array(by_length(texts)))
    assert model.probabilities([]).shape == (0, 2)
    assert load_model(model) is model


def test_function_may_return_a_tensor():
    model = load_model(lambda _: torch.ones(1, 2, requires_grad=True) / 2, labels=["a", "b"])
    assert model.probabilities(["x"]).tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ([[2.0, -1.0]], "softmax"),
        ([[0.9, 0.9]], "sum to 1"),
        ([[np.nan, 1.0]], "not probabilities"),
        ([0.3], r"shape \(1,\)"),
        ([[0.5, 0.5]] * 2, "for 1 texts"),
        ([{"label": "a", "score": 1}], "rows of numbers"),
        (None, "shape"),
    ],
)
def test_wrong_output_is_refused(output, cause):
    with pytest.raises(Error, match=cause):
        load_model(lambda _: output, labels=["a", "b"]).probabilities(["x"])


@pytest.mark.parametrize(
    ("model", "settings", "cause"),
    [
        (by_length, {}, "needs labels="),
        (by_length, {"labels": "ab"}, "must be a list"),
        (by_length, {"labels": {"a", "b"}}, "must be a list"),
        (by_length, {"labels": ["a", "a"]}, "different labels"),
        (by_length, {"labels": ["a", "b"], "device": "cuda"}, "CUDA"),
        (by_length, {"device": "gpu"}, "Unknown device"),
        (by_length, {"precision": "fp23"}, "Unknown precision"),
        (None, {}, "not NoneType"),
        (make_pipeline(TfidfVectorizer(), LinearSVC()), {}, "Fit it first"),
    ],
)
def test_wrong_arguments_are_refused(model, settings, cause):
    with pytest.raises(Error, match=cause):
        load_model(model, **settings)


def test_labels_rename_but_never_swap():
    model = load_model(by_length, labels=["NO", "YES"])
    renamed = load_model(model, labels=["no", "sure"])
    assert renamed.labels == ("no", "sure")
    assert renamed.probabilities(["ab"]) == pytest.approx(np.array([[0.2, 0.8]]))
    with pytest.raises(Error, match="cannot reorder"):
        load_model(model, labels=["yes", "no"])


@pytest.mark.parametrize("labels", [[1, 0, 0] * 4, ["good", "bad", "mixed"] * 4])
@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression(C=100)),
        make_pipeline(make_union(TfidfVectorizer(), TfidfVectorizer(analyzer="char")), LinearSVC()),
        GridSearchCV(make_pipeline(TfidfVectorizer(), LinearSVC()), {"linearsvc__C": [1]}, cv=2),
        CalibratedClassifierCV(make_pipeline(TfidfVectorizer(), LinearSVC()), cv=2),
    ],
)
def test_scikit_learn_keeps_its_labels(estimator, labels):
    model = pickle.loads(pickle.dumps(load_model(estimator.fit(REVIEWS, labels))))
    answers = [model.labels[best] for best in model.probabilities(REVIEWS).argmax(axis=1)]
    assert answers == list(map(str, estimator.predict(REVIEWS)))
    assert set(model.vocabulary()) == {"great", "awful", "so", "film", "plot", "cast"}


@pytest.mark.parametrize(
    "last",
    [
        MultiOutputClassifier(LogisticRegression(C=100)),
        ClassifierChain(LogisticRegression(C=100)),
        OneVsRestClassifier(LinearSVC()),
        RidgeClassifier(alpha=0.01),
        DecisionTreeClassifier(),
        MLPClassifier(8, solver="lbfgs", random_state=0),
    ],
    ids=lambda last: type(last).__name__,
)
def test_scikit_learn_with_several_labels_a_text(last):
    y = [[int(word in text) for word in ("great", "film", "cast")] for text in REVIEWS]
    fitted = make_pipeline(TfidfVectorizer(), last).fit(REVIEWS, y)
    assert defend(fitted, method="none").predict(REVIEWS).tolist() == y


@pytest.mark.parametrize(
    ("last", "y", "cause"),
    [
        (MultiOutputClassifier(LogisticRegression()), [[0, 1], [1, 2], [0, 0]], "Multi.*0 or 1"),
        (MultiOutputClassifier(LinearSVC()), [[0, 1], [1, 0], [0, 0]], "Multi.*Calibrated"),
        (SVC(decision_function_shape="ovo"), [0, 1, 2], "SVC scores pairs"),
    ],
)
def test_scikit_learn_without_a_score_for_each_label_is_refused(last, y, cause):
    with pytest.raises(Error, match=cause):
        load_model(make_pipeline(TfidfVectorizer(), last).fit(REVIEWS, y * 4))


def test_estimator_without_a_vectorizer_is_explained():
    with pytest.raises(Error, match="starts with a vectorizer"):
        load_model(LogisticRegression().fit([[0], [1]], [0, 1])).probabilities(["good"])
    column = FunctionTransformer(lambda table: table["text"])
    pipeline = make_pipeline(column, TfidfVectorizer(), LogisticRegression())
    with pytest.raises(Error, match="could not read a list of texts"):
        load_model(pipeline.fit(pd.DataFrame({"text": ["good", "bad"]}), [0, 1]))


@pytest.mark.parametrize(("architecture", "limit"), [("roberta", 38), ("gpt2", 40)])
def test_transformers_pipeline(architecture, limit, checkpoint, source_probabilities, texts):
    pipeline = transformers.pipeline("text-classification", str(checkpoint(architecture)))
    pipeline.model.train()
    pipeline.model.forward = pipeline.model.forward  # as own code does, which only torch can run
    model = pickle.loads(pickle.dumps(load_model(pipeline)))
    expected = source_probabilities(checkpoint(architecture), texts * 2, limit)
    assert model.labels == ("low", "middle", "high")
    assert model.probabilities(texts * 2, whole=False) == pytest.approx(expected, abs=1e-3)
    assert "bad" in model.vocabulary()
