import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.ensemble import StackingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import rpdmw
from rpdmw.integrations.sklearn import DefendedClassifier, RepairTransformer

X = pd.Series(["a great film", "an awful film", "great work", "the awful cast", "a film"] * 4)
Y = np.array([10, 2, 10, 2, 2] * 4)
MANGLED = ["a grеat film", "an аwful film"]


def bare():
    return make_pipeline(CountVectorizer(), LogisticRegression(C=100))


def test_the_wrapper_survives_clone_search_and_pickle():
    grid = {"defendedclassifier__method": ["repair", "ird"]}
    grid["defendedclassifier__estimator__logisticregression__C"] = [1e-6, 100]
    search = GridSearchCV(clone(make_pipeline(DefendedClassifier(bare()))), grid, cv=2).fit(X, Y)
    assert search.best_score_ == 1
    copy = pickle.loads(pickle.dumps(search))
    assert copy.predict(MANGLED).tolist() == [10, 2]
    assert copy.classes_[copy.predict_proba(MANGLED).argmax(axis=1)].tolist() == [10, 2]
    assert np.array_equal(copy.predict_proba(X), search.predict_proba(X))


def test_the_repair_step_survives_them_too():
    pipeline = clone(make_pipeline(RepairTransformer(), *bare()))
    search = GridSearchCV(pipeline, {"logisticregression__C": [1e-6, 100]}, cv=2).fit(X, Y)
    assert pickle.loads(pickle.dumps(search)).predict(MANGLED).tolist() == [10, 2]
    assert bare().fit(X, Y).predict(MANGLED).tolist() == [2, 2]
    assert "great" in search.best_estimator_[:-1].get_feature_names_out()


def test_the_repair_step_gives_a_data_frame_only_when_it_is_asked_itself():
    pipeline = make_pipeline(RepairTransformer(), *bare()).fit(X, Y)
    with config_context(transform_output="pandas"):
        assert pipeline.predict(MANGLED).tolist() == [10, 2]
    frame = clone(RepairTransformer().set_output(transform="pandas")).transform(MANGLED)
    assert frame["text"].tolist() == ["a great film", "an awful film"]


def test_a_fitted_pipeline_is_defended_as_it_is():
    fitted = bare().fit(X, Y)
    defended = rpdmw.defend(fitted, method="rpd", seed=1)
    expected = rpdmw.Defense(fitted, method="rpd", seed=1).predict(X)
    assert defended.predict_proba(X)[:, 1] == pytest.approx([p.scores["10"] for p in expected])
    with pytest.raises(NotFittedError):
        clone(defended).predict(X)
    with pytest.raises(rpdmw.Error, match="Fit it first"):
        rpdmw.defend(bare())


EAGER = FixedThresholdClassifier(LogisticRegression(), threshold=0.1)
SEVERAL = np.column_stack([Y == 10, X.str.contains("awful")]).astype(int)


@pytest.mark.parametrize(
    ("classifier", "y"),
    [
        (StackingClassifier([("one", LogisticRegression())], EAGER, cv=2), Y),
        (MultiOutputClassifier(EAGER), SEVERAL),
        (ClassifierChain(EAGER, order=[1, 0]), SEVERAL),
        (KNeighborsClassifier(8), SEVERAL),  # whose votes tie
    ],
)
def test_the_bare_model_decides_as_it_does_itself(classifier, y):
    fitted = make_pipeline(CountVectorizer(), clone(classifier)).fit(X, y)
    assert np.array_equal(rpdmw.defend(fitted, method="none").predict(X), fitted.predict(X))


@pytest.mark.parametrize("y", [[1, 0], ["Positive", "Negative"]])
def test_a_ready_model_answers_as_y_is_spelt(remote, y):
    classifier = DefendedClassifier(rpdmw.RemoteModel(remote.url), method="repair").fit(MANGLED, y)
    assert classifier.predict(MANGLED).tolist() == y


@pytest.mark.parametrize("seed", [987654321, "987654321", b"987654321"])
def test_a_seed_is_used_but_never_printed(seed):
    defended = pickle.loads(pickle.dumps(DefendedClassifier(bare(), method="rpd", seed=seed)))
    assert "987654321" not in repr(clone(defended))
    assert "987654321" not in repr(clone(DefendedClassifier(settings={"seed": seed})))
    assert defended.fit(X, Y).defense_.settings.seed == seed


@pytest.mark.parametrize("threshold", [0.001, 0.9999])
def test_a_defended_classifier_keeps_its_threshold_as_a_model(threshold):
    defended = DefendedClassifier(bare(), guard="10", threshold=threshold).fit(X, Y)
    again = rpdmw.Defense(defended, method="none")
    assert again.thresholds == {"10": threshold}
    assert [int(p.label) for p in again.predict(X)] == defended.predict(X).tolist() != Y.tolist()


def test_a_stack_of_several_outputs_is_refused_for_one_stack_each():
    def fitted(last):
        outputs = np.c_[Y == 10, Y == 2].astype(int)
        return make_pipeline(CountVectorizer(), clone(last)).fit(X, outputs)

    stack = StackingClassifier([("a", KNeighborsClassifier(1))], KNeighborsClassifier(1), cv=2)
    with pytest.raises(rpdmw.Error, match="inside a MultiOutputClassifier"):
        rpdmw.Defense(fitted(stack))
    answers = rpdmw.Defense(fitted(MultiOutputClassifier(stack))).predict(X[:2])
    assert [answer.flagged for answer in answers] == [["0"], ["1"]]
