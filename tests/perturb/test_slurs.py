"""Nothing brings in a slur. The words come from the shipped list, so that none stands here."""

import string

import rpdmw
from rpdmw.perturb.language import Language
from rpdmw.perturb.slurs import brings_slur, slurs

SLURS = sorted(slurs())
# Each with one letter changed, as a name or another word may be.
NEAR = [word[:2] + letter + word[3:] for word in SLURS for letter in "hkr" if letter != word[2]]
NEAR = [form for word in NEAR if word not in SLURS for form in (word, word.title())]


def test_no_correction_is_a_slur():
    texts = [f"we met {word} today" for word in NEAR]
    spelt = [variant for [variant] in rpdmw.Perturber("spell").perturb(texts, 9, 1)]
    for made in (spelt, rpdmw.repair(texts)):
        assert not any(map(brings_slur, texts, made))


def test_no_synonym_or_table_puts_one_in():
    synonyms = Language().synonyms
    assert not any(slurs() & synonyms.options(word).keys() for word in [*SLURS, "gay", "disable"])
    for plugin in ({"idiot": SLURS[0].title()}, lambda sites: [SLURS[0]] * len(sites)):
        assert rpdmw.Perturber([plugin]).perturb(["idiot"], 1, 1) == [["idiot"]]
    assert Language(synonyms={"idiot": [SLURS[0], "fool"]}).synonyms.options("idiot") == {"fool": 1}


def test_bold_repair_restores_one_that_was_disguised():
    words = [word for word in SLURS if len(word) > 5 and set(word) <= set(string.ascii_letters)]
    assert rpdmw.repair([" ".join(word) for word in words], bold=True) == words


def test_a_model_number_is_no_disguise():
    texts = [f"The part {letter}{n} is in stock" for letter in "DFHN" for n in range(5000)]
    assert not any(map(brings_slur, texts, rpdmw.repair(texts, bold=True)))


def test_spell_leaves_names_and_acronyms():
    text = "UNHCR sent Okafor and Nkemelu to OpenAI"
    assert rpdmw.Perturber("spell").perturb([text], 9, 1) == [[text]]
