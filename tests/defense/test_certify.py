import json
import math
import random
from functools import cache
from itertools import compress, product

import numpy as np
import pytest

import rpdmw
from rpdmw.cli import main
from rpdmw.defense import Smooth
from rpdmw.defense.smooth import lower_bound, radius

DELETION = 0.8


def neighbours(words):
    for at in range(len(words) + 1):
        yield words[:at] + words[at + 1 :]
        for word in "abc":
            yield (*words[:at], word, *words[at:])
            yield (*words[:at], word, *words[at + 1 :])


def within(words, edits):
    texts = {words}
    for _ in range(edits):
        texts |= {near for text in texts for near in neighbours(text)}
    return texts


def exact_shares(label_of, words):
    shares = np.zeros(3)
    for mask in product([0, 1], repeat=len(words)):
        chance = math.prod(1 - DELETION if kept else DELETION for kept in mask)
        shares[label_of(tuple(compress(words, mask)))] += chance
    return shares


def test_no_text_within_the_radius_has_another_label():
    """Exhaustive, against the exact smoothed classifier of models that answer at random."""
    radii = []
    for seed in range(12):
        rng = random.Random(seed)
        # Any c flips the answer, so an attacker has a strong edit.
        label_of = cache(
            lambda words, rng=rng: 1 if "c" in words else rng.choices([0, 2], [9, 1])[0]
        )
        defense = rpdmw.Defense(
            lambda texts, f=label_of: np.eye(3)[[f(tuple(text.split())) for text in texts]],
            Smooth(DELETION, confidence=0.999),
            seed=seed,
            labels="xyz".replace("", " ").split(),
        )
        words = tuple(rng.choices("ab", k=3))
        [certificate] = defense.certify([" ".join(words)], samples=3000)
        if not certificate.abstained:
            radii.append(certificate.radius)
            winners = {exact_shares(label_of, t).argmax() for t in within(words, radii[-1])}
            assert winners == {defense.labels.index(certificate.label)}
    assert max(radii) == 3
    # The radius is tight: one edit more does change the label.
    assert exact_shares(lambda words: int("c" in words), ("c",) * 4).argmax() == 1


def test_a_lead_that_could_tie_is_not_certified():
    assert [radius(1, 0, 0.5), radius(1, 0, 0.51), radius(0.6, 0.4, 0.9)] == [0, 1, 0]


def test_the_bound_is_clopper_pearson():
    assert lower_bound(100, 100, 0.05) == pytest.approx(0.05 ** (1 / 100))
    assert lower_bound(0, 100, 0.05) == 0


def test_the_certificate_is_for_the_label_that_predict_gives(defend):
    defense, texts = defend("smooth"), ["dog " * 40, "cat dog " * 30 + "dog " * 3]
    clear, close = defense.certify(texts)
    assert (clear.label, clear.radius) == ("dogs", 3)
    assert close.radius == 0
    assert [p.abstained for p in defense.predict(texts)] == [False, True]


@pytest.mark.parametrize("method", ["none", "repair", "rpd", "ird", "shield"])
def test_other_methods_have_no_certificate(defend, method):
    with pytest.raises(rpdmw.Error, match=f"'{method}' has no certificate"):
        defend(method).certify(["dog"])


def test_the_command_reports_accuracy_by_radius(tmp_path, capsys):
    path = tmp_path / "rows.csv"
    path.write_text("text,label\n" + "awful " * 30 + ",negative\n")
    arguments = ["--input", str(path), "--label-column", "label", "--seed", "0", "--json"]
    assert not main(["certify", *arguments])
    out, err = capsys.readouterr()
    assert (json.loads(out)["label"], json.loads(out)["radius"]) == ("NEGATIVE", 3)
    assert "radius 3: 100.0%" in err
