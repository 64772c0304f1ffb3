import unicodedata

import rpdmw


def variants(name, text):
    return set(rpdmw.Perturber([name], seed=0).perturb([text], k=1, replicates=600)[0])


def test_a_finger_hits_or_grazes_a_neighbour_or_bounces():
    assert variants("keyboard", "q") == {"w", "a", "qw", "qa", "qq"}
    assert {v for v in variants("keyboard", "G") if len(v) == 1} == set("TYFHVB")


def test_ocr_confuses_letters_and_pairs():
    assert {"modem", "rnodern", "m0dern", "moclern"} <= variants("ocr", "modern")


def test_a_lookalike_is_one_letter_of_another_script():
    for variant in variants("lookalike", "Poach"):
        scripts = [unicodedata.name(letter).split()[0] for letter in variant]
        assert len(scripts) == 5
        assert scripts.count("LATIN") == 4


def test_the_ocr_step_repairs_unknown_words_only():
    assert rpdmw.repair(["A rnodern modem, 5 ern"], steps="ocr") == ["A modern modem, 5 ern"]


def test_the_plugin_passes_the_checks():
    assert len(rpdmw.check_plugin("rpdmw-typos", budget_ms=float("inf"))) == 20
