import pytest
from rpdmw_clinical import LEXICON
from rpdmw_clinical.build_lexicon import common_words

import rpdmw

STEPS = ["characters", "symbols", "spaced-letters", "split-words", "spelling", "clinical"]


@pytest.mark.parametrize(
    "term",
    [
        "pT2N0", "ypT1a", "pTis", "pNX", "pNO", "Stage IIIA", "FIGO grade II", "Gleason score 7",
        "5 mg", "0.1mm", "2 x 3 cm", "40 Gy", "5 µg", "left", "RUL", "left-sided", "no evidence of",
        "NEGATIVE FOR", "not\nidentified", "non-invasive", "isn’t",
    ],
)  # fmt: skip
def test_only_the_term_is_left_when_all_else_is_dropped(term):
    perturber = rpdmw.Perturber(["clinical", "drop"], seed=0, weights=[0, 1])
    [[variant]] = perturber.perturb([f"no we saw {term} here today"], k=99, replicates=1)
    assert variant == f"no {term}"
    assert rpdmw.repair([term], steps=STEPS, bold=True) == [term]


@pytest.mark.parametrize("method", ["shield", "rpd", "ird"])
@pytest.mark.parametrize("setting", [{"perturbations": ["clinical", "drop"]}, {"repairs": STEPS}])
def test_no_method_shows_the_model_a_changed_term(method, setting):
    terms = ["left", "no evidence of", "pT2N0", "5 mg"]
    unsure = lambda texts: [[0.5, 0.5]] * len(texts)  # noqa: E731
    defense = rpdmw.Defense(unsure, method, seed=0, labels=["a", "b"], **setting)
    votes = defense.explain("The {} lung has {} tumr, {}, after {} daily".format(*terms)).variants
    assert votes
    assert all(term in vote.text for vote in votes for term in terms)


def test_abbreviations_and_synonyms_swap():
    [variants] = rpdmw.Perturber("clinical", seed=0).perturb(["Tumor biopsy"], k=2, replicates=20)
    assert set(variants) == {"Tumour bx", "Neoplasm bx"}


def test_repair_expands_abbreviations_and_spells_medical_words():
    text = "bx shows urothelal carcinoma, extracapsular"
    expected = "biopsy shows urothelial carcinoma, extracapsular"
    assert rpdmw.repair([text], steps=STEPS) == [expected]
    assert "urothelial" not in rpdmw.repair([text])[0]


def test_the_lexicon_keeps_common_words_and_no_misreadings():
    reports = ["urothelial tumor"] * 100 + ["urothelal turnor ostia"] * 5 + ["jones"]
    assert common_words(reports) == {"ostia": 5, "tumor": 100, "urothelial": 100}
    assert "Kefeli" in LEXICON.read_text(encoding="utf-8")


def test_the_plugin_passes_the_checks():
    assert len(rpdmw.check_plugin("rpdmw-clinical", budget_ms=float("inf"))) == 10
