import pickle
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rpdmw
from rpdmw import Perturber
from rpdmw.perturb.language import Language

WORDS = ["good", "GREAT", "Movie", "films", "recieve", "can't", "well-worn", "été", "плохо"]
FIXED = ["10.0.0.12", "v3.4.1", "24/7", "3×4", "https://a.io/good", "me@good.org", "👍🏽", "<br />"]
GAPS = [" ", ",  ", ";\t", ".\n\n", "! ", " (", ") ", "\t", "\n"]
ANY_TEXT = st.text(st.characters())
PROSE = st.lists(st.tuples(st.sampled_from(WORDS + FIXED), st.sampled_from(GAPS))).map(
    lambda pairs: "".join(word + gap for word, gap in pairs)
)
TEN = "alpha bravo charlie delta echo foxtrot golf hotel india juliet"
ALL, DROP = Perturber(seed=0), Perturber(["drop"], seed=0)


@given(ANY_TEXT | PROSE)
def test_no_edits_give_the_input(text):
    assert ALL.perturb([text], k=0, replicates=2) == [[text, text]]


@given(PROSE, st.integers(1, 20))
def test_numbers_links_emoji_and_punctuation_survive(text, k):
    for variant in ALL.perturb([text], k=k)[0]:
        assert [variant.count(piece) for piece in FIXED] == [text.count(piece) for piece in FIXED]
        assert re.sub(r"[\w '-]", "", variant) == re.sub(r"[\w '-]", "", text)
        assert "_" not in variant


@given(PROSE, st.integers(1, 20))
def test_spacing_is_kept_and_none_appears_before_punctuation(text, k):
    for variant in DROP.perturb([text], k=k)[0]:
        assert variant.count(",  ") == text.count(",  ")
        assert not re.search(r"\s[,;.!)]", variant)


@given(st.integers(0, 12), st.integers())
def test_exactly_k_words_go_and_never_the_last(k, seed):
    for variant in DROP.reseeded(seed).perturb([TEN], k=k)[0]:
        kept = variant.split(" ")
        assert kept == [word for word in TEN.split() if word in kept]
        assert len(kept) == max(1, 10 - k)


def test_words_are_drawn_evenly():
    variants = DROP.perturb([TEN], k=3, replicates=10_000)[0]
    assert all(6800 < count < 7200 for count in Counter(" ".join(variants).split()).values())


@pytest.mark.parametrize(
    ("word", "expected"), [("FILMS", "MOVIES"), ("Films", "Movies"), ("bought", "purchased")]
)
def test_synonyms_keep_case_and_inflection(word, expected):
    variants = Perturber(["synonym"], seed=0).perturb([word], k=1, replicates=200)[0]
    assert expected in variants
    assert {(v.isupper(), v.istitle()) for v in variants} == {(word.isupper(), word.istitle())}


def test_negations_have_no_synonyms():
    assert not any(Language().synonyms.options(word) for word in ("not", "no", "never", "without"))


def test_spell_corrects_in_the_same_case():
    assert Perturber(["spell"]).perturb(["Wunderful ACTNG"], 2, 1) == [["Wonderful ACTING"]]


def test_weights_set_the_mix():
    perturber = Perturber(["drop", {"echo": "ping"}], seed=0, weights={"drop": 3})
    variants = perturber.perturb(["echo echo"], k=1, replicates=4000)[0]
    assert 0.72 < variants.count("echo") / 4000 < 0.78


def test_protected_words_phrases_and_patterns_never_change():
    protect = ["NOT", "no évidence of", "of tumour", re.compile(r"left \w+")]
    text = "é Not here, no évidence of tumour, nothing in left lung today"
    variants = Perturber(["drop"], seed=0, protect=protect).perturb([text], k=20, replicates=1)
    assert variants == [["Not, no évidence of tumour, left lung"]]


def test_variants_depend_only_on_the_seed_and_the_text():
    texts = [f"{TEN} good film {number}" for number in range(3000)]  # enough for threads
    together = ALL.perturb(texts)
    assert together[::500] == [Perturber(seed="0").perturb([text])[0] for text in texts[::500]]
    assert ALL.perturb(texts[::-1]) == together[::-1]
    assert Perturber(seed=1).perturb(texts[:1]) != together[:1]


def test_the_same_seed_draws_the_same_on_every_platform():
    assert DROP.perturb([TEN], k=8, replicates=2) == [["alpha charlie", "echo golf"]]


def test_a_secret_is_random_and_travels_with_a_pickle():
    perturber = Perturber()
    variants = perturber.perturb([TEN])
    assert pickle.loads(pickle.dumps(perturber)).perturb([TEN]) == variants
    assert Perturber().perturb([TEN]) != variants


def test_keyed_by_word_an_edit_leaves_the_other_draws_alone():
    plain, edited = DROP.perturb_by_word([TEN, TEN.replace("echo", "zulu")], 0.4, 20)
    others = set(TEN.split()) - {"echo"}
    assert [others & set(v.split()) for v in plain] == [others & set(v.split()) for v in edited]
    assert len(set(plain)) > 10


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Perturber(["dorp"]), "Did you mean 'drop'"),
        (lambda: Perturber([]), "at least one"),
        (lambda: Perturber(weights=[1]), "weights needs a number"),
        (lambda: Perturber(["drop"], weights=[float("nan")]), "weights needs a number"),
        (lambda: Perturber(seed=1.5), "seed must be"),
        (lambda: Perturber(protect=[3]), "protect takes"),
        (lambda: ALL.perturb(["a", None]), "position 1 is missing"),
        (lambda: ALL.perturb({"text": "a"}), "not a dict"),
        (lambda: ALL.perturb(["a"], k=-1), "k must be"),
        (lambda: ALL.perturb(["a"], replicates=10**9), "replicates must be"),
        (lambda: ALL.perturb(["a" * 2_000_001]), "the limit is 2,000,000"),
        (lambda: ALL.perturb(["a" * 1_000_000], replicates=5000), "Pass fewer texts"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(rpdmw.Error, match=cause):
        call()
