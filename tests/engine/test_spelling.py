import random
import string

import pytest
from symspellpy import SymSpell, Verbosity

import rpdmw
from rpdmw._fast.lexicon import Lexicon
from rpdmw._fast.spelling import Speller
from rpdmw.perturb.language import FREQUENCY_TOTAL, frequency_list


def slip(word, rng):
    at, letter = rng.randrange(len(word)), rng.choice(string.ascii_lowercase)
    head, tail = word[:at], word[at:]
    swapped = head + tail[1:2] + tail[0] + tail[2:]
    return rng.choice([head + letter + tail, head + letter + tail[1:], head + tail[1:], swapped])


@pytest.mark.parametrize("edits", [1, 2])
def test_finds_every_word_that_symspellpy_finds(edits):
    lines = frequency_list().splitlines()[:4000]
    speller, oracle = Speller(Lexicon("\n".join(lines), FREQUENCY_TOTAL)), SymSpell()
    words = [line.split()[0] for line in lines]
    for word in words:
        oracle.create_dictionary_entry(word, 1)
    rng = random.Random(0)
    for word in rng.sample([word for word in words if len(word) > 3], 400):
        typo = slip(slip(word, rng), rng) if edits == 2 else slip(word, rng)
        expected = {found.term for found in oracle.lookup(typo, Verbosity.ALL, edits)}
        assert set(speller.candidates(typo, edits)) == expected, typo


def test_the_likelier_slip_beats_the_commoner_word():
    typos = ["begining", "recieve", "acount", "film", "Film", "zzzzzzzzzz", "x" * 100]
    expected = ["beginning", "receive", "account", "film", "Film", "zzzzzzzzzz", "x" * 100]
    assert rpdmw.Perturber("spell").perturb(typos, 1, 1) == [[word] for word in expected]
