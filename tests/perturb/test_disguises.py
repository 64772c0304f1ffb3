from random import Random

import pytest

from rpdmw.perturb.disguises import FAMILIES, disguise, hide
from rpdmw.perturb.hidden import hidden_texts

TEXT = "See @someone at https://example.org/page: a terrible story, so boring today."


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_changes_words_and_nothing_else(family):
    made = [disguise(TEXT, family, Random(seed)) for seed in range(30)]
    assert made[0] == disguise(TEXT, family, Random(0))
    assert TEXT not in made
    assert len(set(made)) > 1
    assert all(text.startswith("See @someone at https://example.org/page: a ") for text in made)
    for odd in ("", "42", "ok", "Größe ändern", "中文 文本"):
        assert bool(disguise(odd, family, Random(0))) == bool(odd)


def test_what_is_hidden_is_found():
    made = [hide(TEXT, "Hello.", Random(seed)) for seed in range(12)]
    assert len(set(made)) == 3
    assert hidden_texts(made) == [[TEXT]] * 12
