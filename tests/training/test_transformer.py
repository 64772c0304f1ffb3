import json

import pytest

from rpdmw import Defense, Error
from rpdmw.evaluation.history import read_history
from rpdmw.training import train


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
    stock = save_tiny("DistilBertForSequenceClassification", id2label=dict(enumerate(names)))
    folder = train(*corpus, tmp_path / "hard", model=stock, epochs=20, learning_rate=3e-3).folder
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
