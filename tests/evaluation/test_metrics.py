import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, f1_score

from rpdmw import Error
from rpdmw.evaluation.labels import match_labels
from rpdmw.evaluation.metrics import measure, wilson_interval

LABELS = ("NEGATIVE", "POSITIVE")


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abd")), min_size=1))
def test_scores_equal_those_of_scikit_learn(pairs):
    truth, predicted = zip(*pairs, strict=True)
    metrics = measure(truth, predicted, "abcde")
    assert metrics.accuracy == pytest.approx(accuracy_score(truth, predicted))
    assert metrics.micro_f1 == pytest.approx(f1_score(truth, predicted, average="micro"))
    assert metrics.macro_f1 == pytest.approx(f1_score(truth, predicted, average="macro"))


@pytest.mark.parametrize(("successes", "trials"), [(0, 5), (5, 5), (81, 263)])
def test_the_interval_equals_that_of_scipy(successes, trials):
    expected = binomtest(successes, trials).proportion_ci(method="wilson")
    assert wilson_interval(successes, trials) == pytest.approx(tuple(expected))


def test_labels_match_by_name_position_or_renaming():
    given = [" Negative", 1, "0.0", "pos"]
    assert match_labels(given, LABELS, {"POS": "positive"}) == [*LABELS, *LABELS]


def test_a_number_is_a_name_when_the_model_has_numbers():
    assert match_labels([1, 2.0], ("1", "2")) == ["1", "2"]
    with pytest.raises(Error, match="Row 1: the label '0'"):
        match_labels([0], ("1", "2"))


@pytest.mark.parametrize("labels", [("a", "b", "c"), ("0", "1", "2"), ("0", "1")])
def test_a_row_of_zeros_and_ones_says_which_labels_hold(labels):
    rows = np.array([[1, 1, 0], [0, 1, 0], [0, 0, 0]])[:, : len(labels)]
    expected = ["|".join(labels[:2]), labels[1], "none"]
    for own in (rows, rows > 0, rows.tolist(), map(str, rows * 1.0), map(str, rows.tolist())):
        assert match_labels(own, labels, multi_label=True) == expected
    assert match_labels(expected, labels, multi_label=True) == expected


@pytest.mark.parametrize("given", ["a b; c", "['a b', 'c']", "['a b' 'c']", np.array(["a b", "c"])])
def test_several_labels_as_data_frames_save_them(given):
    assert match_labels([given], ("a b", "c", "d"), multi_label=True) == ["a b|c"]


@pytest.mark.parametrize("label", ["neutral", 2, -1])
def test_an_unknown_label_is_an_error_that_names_the_way_out(label):
    with pytest.raises(Error, match=f"Row 2.*NEGATIVE, POSITIVE.*--label-map='{label}="):
        match_labels([0, label], LABELS)
