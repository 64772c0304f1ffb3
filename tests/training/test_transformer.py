import json
from random import Random

import numpy as np
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from rpdmw import Defense, Error
from rpdmw.cli import main
from rpdmw.evaluation.attack.candidates import Candidates
from rpdmw.evaluation.history import read_history
from rpdmw.models.classifier import sigmoid, softmax
from rpdmw.training import train
from rpdmw.training.aims import with_own_scores
from rpdmw.training.calibration import mean_rise
from rpdmw.training.corpus import Example, checked_examples, label_set
from rpdmw.training.honest_uses import HonestUses
from rpdmw.training.settings import Settings
from rpdmw.training.word_attack import WordAttack


@pytest.fixture
def save_tiny(corpus, tmp_path):
    import torch
    import transformers

    def save(architecture, **settings):
        words = sorted(
            {word for text in corpus[0] for word in text.lower().replace(".", "").split()}
        )
        tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", *words]
        sizes = {"dim": 64, "hidden_dim": 64, "n_layers": 1, "n_heads": 2}
        config = transformers.DistilBertConfig(vocab_size=len(tokens), **sizes, **settings)
        torch.manual_seed(0)
        getattr(transformers, architecture)(config).save_pretrained(tmp_path / "stock")
        tokenizer = transformers.BertTokenizer(vocab={token: i for i, token in enumerate(tokens)})
        tokenizer.save_pretrained(tmp_path / "stock")
        return tmp_path / "stock"

    return save


def test_a_classifier_is_hardened_and_keeps_its_labels(save_tiny, corpus, unseen, tmp_path):
    names = ("SAILING", "COOKING", "MUSIC")
    # The embeddings do not train, and at their usual size so small a model learns only by luck.
    own = {"id2label": dict(enumerate(names)), "initializer_range": 0.15}
    stock = save_tiny("DistilBertForSequenceClassification", **own)
    settings = {"epochs": 8, "batch_size": 8, "learning_rate": 3e-3}
    folder = train(*corpus, tmp_path / "hard", model=stock, **settings).folder
    defense = Defense(folder, "none")
    assert defense.labels == names
    right = [
        p.label.lower() == y for p, y in zip(defense.predict(unseen[0]), unseen[1], strict=True)
    ]
    assert sum(right) > 0.9 * len(right)
    assert "adversarial_loss" in read_history(str(folder))[-1]
    assert {path.name for path in tmp_path.iterdir()} == {"stock", "hard"}


def test_a_base_model_gets_a_head_for_the_labels(save_tiny, corpus, tmp_path):
    stock = save_tiny("DistilBertForMaskedLM")
    folder = train(*corpus, tmp_path / "hard", model=stock, epochs=1, plain=True).folder
    assert Defense(folder, "none").labels == ("cooking", "music", "sailing")


def test_a_base_model_learns_several_labels_a_row(save_tiny, tmp_path):
    wanted = {"oven": ["cooking"], "mast": ["sailing"], "oven mast": ["cooking", "sailing"]}
    rows = [*wanted.items(), ("mast oven", "sailing, cooking"), ("house", ""), ("old", "benign")]
    path = tmp_path / "rows.jsonl"
    path.write_text("".join(json.dumps({"text": t, "label": y}) + "\n" for t, y in rows))
    command = ["train", f"--input={path}", f"--output={tmp_path / 'm'}", "--multi-label", "--plain"]
    stock = save_tiny("DistilBertForMaskedLM", initializer_range=0.15)
    assert main([*command, f"--model={stock}", "--epochs=40", "--learning-rate=2e-3"]) == 0
    answers = Defense(tmp_path / "m", "none").predict([*wanted, "house"])
    assert [sorted(answer.flagged) for answer in answers] == [*wanted.values(), []]


def test_hardening_keeps_a_multi_label_models_labels(save_tiny, corpus, tmp_path):
    names = dict(enumerate(["music", "sailing", "threat"]))
    own = {"id2label": names, "problem_type": "multi_label_classification"}
    stock = save_tiny("DistilBertForSequenceClassification", **own)
    labels = [label.replace("cooking", "benign") for label in corpus[1]]
    folder = train(corpus[0], labels, tmp_path / "m", model=stock, epochs=1, disguises=0.5).folder
    assert Defense(folder, "none").guard == tuple(names.values())


def test_controls_keep_the_scores_of_honest_phrases(save_tiny, corpus, monkeypatch):
    import torch

    from rpdmw.training.holding import Holding
    from rpdmw.training.loop import Trainer
    from rpdmw.training.transformer import TransformerLearner

    examples, uses, draw = checked_examples(*corpus)[:6], HonestUses(), Random(0)
    own = {"id2label": dict(enumerate(label_set(examples))), "initializer_range": 0.2}
    stock = save_tiny("DistilBertForSequenceClassification", **own)
    phrases = [uses.phrase(word, 2, draw) for word in ["beef", "kick", "vessel", "tune"] * 10]

    def drift(hold, epochs=60):
        settings = Settings(epochs=epochs, distil=1, hold=hold)
        learner = TransformerLearner(stock, [], False, settings, torch.device("cpu"))
        before = learner.classifier().probabilities(phrases)
        Trainer(learner, examples, [], settings, learner.adversary(examples)).fit()
        return np.abs(np.log(learner.probabilities(phrases) / before)).mean()

    assert drift(hold=1, epochs=1) < 0.02 < (controlled := drift(hold=0))
    monkeypatch.setattr(Holding, "_controls", lambda *_: [])
    assert controlled < 0.7 * drift(hold=0)


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_rise_of_one_labels_scores_is_found(multi_label):
    logits, scores = (
        np.random.default_rng(0).normal(size=(2000, 2)),
        [softmax, sigmoid][multi_label],
    )
    risen = logits + np.array([0.8, 0])
    rise = mean_rise(scores(logits), scores(risen), multi_label)
    np.testing.assert_allclose(scores(risen - rise), scores(logits), atol=0.002)


def test_a_run_that_moved_to_the_labels_resumes_as_one_that_holds(
    save_tiny, corpus, tmp_path, monkeypatch
):
    """Format 1 never held scores, so its checkpoints lack the embeddings' moments."""
    own = {"id2label": dict(enumerate(sorted(set(corpus[1]))))}
    settings = {"model": save_tiny("DistilBertForSequenceClassification", **own), "epochs": 2}
    rows, epochs = [column[:24] for column in corpus], []
    with pytest.raises(ZeroDivisionError):
        train(*rows, tmp_path / "m", on_epoch=lambda _: 1 / 0, **settings)
    monkeypatch.setattr("rpdmw.training.aims.ABLE", 0)
    train(*rows, tmp_path / "m", on_epoch=epochs.append, **settings)
    assert [epoch["epoch"] for epoch in epochs] == [2]
    assert epochs[0]["learning_rate"] > 5e-5


def test_an_honest_use_puts_a_word_among_its_usual_neighbours():
    uses, draw = HonestUses(), Random(0)
    phrases = [uses.phrase("Beef", 1, draw).split() for _ in range(50)]
    assert {word for _, word, _ in phrases} == {"Beef"}
    assert {"ground", "roast"} & {before for before, _, _ in phrases}
    assert uses.knows("Beef") and not uses.knows("beeves")
    assert uses.phrase("beeves", 2, draw).split()[2:3] == ["beeves"]


def test_an_able_classifier_is_its_own_teacher():
    rows = [Example("", label, "") for label in ("toxic", "flagged", "none")]
    own = np.float32([[0.9, 0.7], [0.1, 0.6], [0.2, 0.1]])
    taught, _ = with_own_scores(rows, ["toxic", "insult"], True, own, 0)
    np.testing.assert_allclose(taught, [[1, 0.7], [0.1, 1], [0, 0]])
    assert with_own_scores(rows, ["toxic", "insult"], True, own, None)[1] == 1
    assert with_own_scores(rows, ["toxic", "insult"], True, 1 - own, None)[1] == 0


@pytest.fixture
def learner(save_tiny, corpus):
    import torch

    from rpdmw.training.transformer import TransformerLearner

    stock = save_tiny("DistilBertForMaskedLM", initializer_range=0.15)
    labels = label_set(checked_examples(*corpus))
    return TransformerLearner(stock, labels, False, Settings(), torch.device("cpu"))


def test_the_slopes_lead_away_from_the_right_label(learner, monkeypatch):
    def follow(attack, text, tokens, slopes, draw):
        attack.embeddings[tokens.ids] += 0.2 * slopes / np.linalg.norm(slopes)
        return Candidates(text), {}

    monkeypatch.setattr(WordAttack, "attack", follow)
    for at, label in enumerate(learner.labels):
        examples, before = [Example("old oven", label, "")], learner.probabilities(["old oven"])
        learner.adversary(examples)(learner, examples, 0)
        assert learner.probabilities(["old oven"])[0, at] < before[0, at]


def test_an_edit_follows_the_slopes_or_else_is_random():
    text = "good film about big old house near cold dark sea"
    words = ["?", "movie", *text.split()]
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(words)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    attack = WordAttack(tokenizer, np.eye(len(words), dtype="f"), words, 0)
    tokens, slopes, draw = tokenizer.encode(text), np.zeros((10, len(words)), "f"), Random(0)

    def variants():
        return [attack.written(attack.attack(text, tokens, slopes, draw), draw) for _ in range(30)]

    unaimed = variants()
    slopes[1, 1] = 1
    assert len(set(unaimed)) > 25
    assert sum("movie" in v for v in unaimed) < 5 < 15 < sum("movie" in v for v in variants())


def test_the_adversary_takes_any_text(learner):
    texts = ["", " ", "...", "the", "\ud800 oven flour", "\u200b", "oven " * 2000]
    examples = [Example(text, "cooking", "") for text in texts]
    variants = learner.adversary(examples)(learner, examples, 0)
    assert variants == learner.adversary(examples)(learner, examples, 0)
    assert [variant.strip() for variant in variants[:4]] == ["", "", "...", "the"]
    assert {"oven"} < set(variants[-1].split())


def test_code_in_a_model_folder_is_never_offered_to_run(save_tiny, corpus, tmp_path, monkeypatch):
    stock = save_tiny("DistilBertForMaskedLM")
    (stock / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    own = {"tokenizer_class": "Own", "auto_map": {"AutoTokenizer": ["own.Own", "own.Own"]}}
    (stock / "tokenizer_config.json").write_text(json.dumps(own))
    config = json.loads((stock / "config.json").read_text())
    (stock / "config.json").write_text(json.dumps(config | {"model_type": "own"}))
    monkeypatch.setattr("builtins.input", lambda *_: "y")
    with pytest.raises(Error):
        train(*corpus, tmp_path / "hard", model=stock, epochs=1)
    assert not (tmp_path / "ran").exists()


def test_models_that_do_not_fit_are_refused(save_tiny, corpus, baseline, tmp_path):
    stock = save_tiny("DistilBertForSequenceClassification")
    with pytest.raises(Error, match="--label-map"):
        train(*corpus, tmp_path / "hard", model=stock)
    with pytest.raises(Error, match="Hugging Face model"):
        train(*corpus, tmp_path / "hard", model=baseline)
