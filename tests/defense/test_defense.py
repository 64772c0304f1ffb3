import asyncio
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import rpdmw
from rpdmw.defense.watch import BLANK_TEXTS

METHODS = ["none", "repair", "rpd", "ird", "shield", "shield-strong", "smooth"]
TEXTS = [
    "The dog saw a dog. A dog ran after the other dog today.",
    "One cat sat. The fish and a second fish swam past a third fish. My fish is a fish.",
    "A tabby cat met an enormous dog.",
]
ODD_TEXTS = [
    "",
    " ",
    "word",
    "\ud800",
    "a\x00b",
    "a" * 10_000,
    "." * 100_000,
    "e" + "\u0301" * 9999,
]


@pytest.mark.parametrize("method", METHODS)
def test_a_prediction_adds_up(defend, counting, method):
    [prediction] = defend(method).predict(TEXTS[:1])
    assert prediction.label == "dogs"
    assert prediction.score == prediction.scores["dogs"]
    assert sum(prediction.scores.values()) == pytest.approx(1)
    assert prediction.agreement == prediction.votes["dogs"] / sum(prediction.votes.values())
    variants = [text for text in counting.seen if text not in BLANK_TEXTS]
    assert prediction.calls == len(variants) == len(set(variants))


@pytest.mark.parametrize("method", METHODS)
def test_answers_ignore_batch_mates_and_threads(defend, method):
    defense = defend(method, seed=None)
    together = defense.predict(TEXTS)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda text: defense.predict([text])[0], TEXTS * 4)) == together * 4
    assert asyncio.run(defense.apredict(iter(TEXTS))) == together


@pytest.mark.parametrize("method", METHODS)
def test_odd_texts_get_an_answer(defend, method):
    defense = defend(method)
    assert [p.label in defense.labels for p in defense.predict(ODD_TEXTS)] == [True] * 8
    assert defense.predict([]) == []


def test_the_secret_travels_with_a_pickle_and_shows_nowhere_else():
    defense = rpdmw.Defense(method="rpd")
    text = "A fine cast cannot save a story this thin, however hard they all try."
    assert pickle.loads(pickle.dumps(defense)).explain(text) == defense.explain(text)
    assert defense.replace(seed=None).explain(text) != defense.explain(text)
    assert repr(defense) == "Defense(method='rpd', labels=('NEGATIVE', 'POSITIVE'))"


def test_the_default_sees_through_a_disguise_that_fools_the_model():
    defense, text = rpdmw.Defense(), "A grеat fiIm, trully."
    assert defense.replace(method="none").predict([text])[0].label == "NEGATIVE"
    assert defense.predict([text])[0].label == "POSITIVE"


def test_explain_places_each_repair(defend):
    text = "I saw a d0g.  " + "Fine words. " * 400 + "Then one f i s h too."
    explanation = defend("repair").explain(text)
    assert [(text[r.start : r.end], r.after) for r in explanation.repairs] == [
        ("d0g", "dog"),
        ("f i s h", "fish"),
    ]
    assert explanation.prediction.repairs == 2


def test_low_agreement_abstains(defend):
    sure, split = defend("rpd", abstain_below=0.9, protect=["dog", "cat"]).predict(
        ["dog. dog.", "The dog. The cat."]
    )
    assert (sure.abstained, split.abstained) == (False, True)


def test_an_unknown_method_suggests_the_near_one(defend):
    with pytest.raises(rpdmw.Error, match="Did you mean 'shield'"):
        defend("sheild")


def test_imports_stay_light():
    program = (
        "import sys, rpdmw; assert 'numpy' not in sys.modules; rpdmw.Perturber().perturb(['a b']);"
        "assert 'numpy' not in sys.modules; rpdmw.Defense().predict(['a']);"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
