import random

from rpdmw.defense import Ird, Rpd

ANIMALS = ["cat", "dog", "fish"]


def stories(count):
    rng = random.Random(0)
    words = [*ANIMALS, "dog", "ran", "over", "the", "green", "hill", "slowly"]
    sentences = lambda: " ".join(rng.choices(words, k=rng.randint(3, 25))) + "."  # noqa: E731
    return [" ".join(sentences() for _ in range(rng.randint(1, 15))) for _ in range(count)]


def test_rpd_casts_seven_votes_a_sentence_and_ird_41_a_text(defend):
    text = "The dog ran far away today. A cat sat. Fish!"
    [rpd] = defend(Rpd(early_stop=False)).predict([text])
    [ird] = defend(Ird(early_stop=False)).predict([text])
    assert (sum(rpd.votes.values()), sum(ird.votes.values())) == (21, 41)


def test_no_sentence_is_emptied(defend, counting):
    defend(Rpd(k=50, early_stop=False), perturbations=["drop"]).predict(["Dog. The old cat sat."])
    assert "Dog." in counting.seen
    assert all(variant.strip(". ") for variant in counting.seen)


def test_the_majority_beats_the_mean_which_breaks_ties(defend):
    majority, tie = defend(Rpd(k=0)).predict(
        ["dog dog cat cat cat fish fish. " * 2 + "dog dog dog.", "cat. dog dog dog."]
    )
    assert (majority.label, majority.votes["cats"]) == ("cats", 14)
    assert (tie.label, tie.votes) == ("dogs", {"cats": 7, "dogs": 7, "fish": 0})


def test_stopping_early_saves_calls_and_keeps_the_labels(defend):
    texts = stories(300)
    for early, full in ((Rpd(), Rpd(early_stop=False)), (Ird(), Ird(early_stop=False))):
        quick, whole = defend(early).predict(texts), defend(full).predict(texts)
        assert sum(a.label == b.label for a, b in zip(quick, whole, strict=True)) >= 294
        assert sum(p.calls for p in quick) < 0.8 * sum(p.calls for p in whole)
