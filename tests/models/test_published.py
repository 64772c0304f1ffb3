"""Checkpoints in the forms in which people publish them give the answers of transformers."""

import json
import shutil

import pytest
import sentencepiece
import torch
import transformers
from safetensors.torch import load_file

from rpdmw import Error
from rpdmw.models import load_model
from rpdmw.models.export.checkpoint import read_settings
from rpdmw.models.export.tokenizer_files import read_tokenizer
from rpdmw.models.tokenizer import sample_texts

pytestmark = pytest.mark.usefixtures("own_cache")
TEXTS = ["", "The plot was NOT bad!", "  Très  dull,\tﬁne\n😀 ", "a newword, good.", "中文 x"]


@pytest.fixture
def bert(checkpoint, tmp_path):
    return shutil.copytree(checkpoint("bert"), tmp_path / "bert")


def configure(folder, **changes):
    path = folder / "tokenizer_config.json"
    path.write_text(json.dumps(read_settings(path) | changes))


def assert_same_ids(folder):
    files = (read_settings(folder / name) for name in ("config.json", "tokenizer_config.json"))
    ours = read_tokenizer(folder, *files)
    theirs = transformers.AutoTokenizer.from_pretrained(folder)
    assert [ours.encode(text).ids for text in TEXTS] == theirs(TEXTS)["input_ids"]


def test_settings_win_over_the_tokenizer_file(bert, source_probabilities):
    lowered = load_model(bert).probabilities(["GOOD film"])
    configure(bert, do_lower_case=False)
    expected = source_probabilities(bert, ["GOOD film"], 40)
    assert expected != pytest.approx(lowered, abs=1e-3)
    cased = load_model(bert, precision="fp32").probabilities(["GOOD film"])
    assert cased == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("architecture", "changes"),
    [
        ("bert", {"strip_accents": False}),
        ("bert", {"tokenize_chinese_chars": False}),
        ("roberta", {"add_prefix_space": True}),
    ],
)
def test_each_setting_is_followed(checkpoint, tmp_path, architecture, changes):
    folder = shutil.copytree(checkpoint(architecture), tmp_path / "model")
    configure(folder, **changes)
    assert_same_ids(folder)


def test_the_tokenizers_class_may_stand_in_the_models_config(bert):
    config = read_settings(bert / "config.json")
    changes = {"model_type": "roberta", "tokenizer_class": "BertTokenizer"}
    (bert / "config.json").write_text(json.dumps(config | changes))
    (bert / "tokenizer_config.json").unlink()
    assert_same_ids(bert)


def test_tokens_added_to_a_plain_list(bert):
    tokenizer = transformers.AutoTokenizer.from_pretrained(bert)
    tokenizer.backend_tokenizer.model.save(str(bert))
    (bert / "tokenizer.json").unlink()
    (bert / "added_tokens.json").write_text(json.dumps({"newword": len(tokenizer)}))
    assert_same_ids(bert)


@pytest.mark.parametrize(
    ("model_type", "name", "settings"),
    [
        ("xlm-roberta", "sentencepiece.bpe", {}),
        ("deberta-v2", "spm", {}),
        ("deberta-v2", "spm", {"do_lower_case": True, "split_by_punct": True}),
    ],
)
def test_a_sentencepiece_model_is_a_tokenizer(tmp_path, model_type, name, settings):
    pieces = {"pad": (0, "[PAD]"), "bos": (1, "[CLS]"), "eos": (2, "[SEP]"), "unk": (3, "[UNK]")}
    layout = {
        f"{role}_{field}": value
        for role, values in (pieces.items() if name == "spm" else ())
        for field, value in zip(("id", "piece"), values, strict=True)
    }
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sample_texts()[:17]),
        model_prefix=tmp_path / name,
        vocab_size=200,
        hard_vocab_limit=False,
        minloglevel=2,
        **layout,
    )
    (tmp_path / "config.json").write_text(json.dumps({"model_type": model_type}))
    configure(tmp_path, **settings)
    assert_same_ids(tmp_path)
    transformers.AutoTokenizer.from_pretrained(tmp_path).save_pretrained(tmp_path)
    assert_same_ids(tmp_path)


@pytest.mark.parametrize("zipped", [True, False])
def test_pickled_weights_give_the_same_answers(bert, zipped):
    expected = load_model(bert).probabilities(TEXTS)
    weights = load_file(bert / "model.safetensors")
    torch.save(weights, bert / "pytorch_model.bin", _use_new_zipfile_serialization=zipped)
    (bert / "model.safetensors").unlink()
    assert (load_model(bert).probabilities(TEXTS) == expected).all()


def test_a_pickle_runs_no_code(bert, tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (bert / "model.safetensors").unlink()
    torch.save({"weight": Touch()}, bert / "pytorch_model.bin")
    with pytest.raises(Error, match="more than weights"):
        load_model(bert)
    assert not (tmp_path / "ran").exists()
