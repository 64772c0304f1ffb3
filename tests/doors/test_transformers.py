import pickle

import pytest
import torch
import transformers
from transformers.pipelines.pt_utils import KeyDataset

import rpdmw

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "great", "awful", "film"]
TEXTS = ["a great film", "awful"]


@pytest.fixture(scope="module")
def make_pipeline(tmp_path_factory):
    torch.manual_seed(0)
    sizes = {"dim": 32, "hidden_dim": 64, "n_layers": 1, "n_heads": 2, "vocab_size": len(WORDS)}
    config = transformers.DistilBertConfig(**sizes, num_labels=3, initializer_range=0.3)
    model = transformers.DistilBertForSequenceClassification(config).eval()
    tokenizer = transformers.BertTokenizer(vocab={word: i for i, word in enumerate(WORDS)})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RPDMW_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield lambda **options: transformers.pipeline(
            "text-classification", model=model, tokenizer=tokenizer, device="cpu", **options
        )


def plain(result):
    """The same nesting, with room for rounding in the scores."""
    if isinstance(result, dict):
        return result | {"score": pytest.approx(result["score"], abs=1e-4)}
    return [plain(item) for item in result]


@pytest.mark.parametrize("made_with", [{}, {"top_k": None}, {"top_k": 1}])
def test_every_call_has_the_shape_and_scores_of_the_real_pipeline(make_pipeline, made_with):
    real = make_pipeline(**made_with)
    defended = rpdmw.defend(real, method="none", precision="fp32")
    for inputs in (
        lambda: TEXTS[0],
        lambda: TEXTS,
        lambda: {"text": TEXTS[0]},
        lambda: [{"text": text} for text in TEXTS],
        lambda: (text for text in TEXTS),
        lambda: KeyDataset([{"body": text} for text in TEXTS], "body"),
    ):
        for options in ({}, {"top_k": 1}, {"top_k": 2}, {"top_k": None}, {"truncation": True}):
            ours, theirs = defended(inputs(), **options), real(inputs(), **options)
            assert isinstance(ours, list) == isinstance(theirs, list)
            assert (ours if isinstance(ours, dict) else list(ours)) == plain(theirs)


def test_it_runs_the_weights_in_memory_without_torch(make_pipeline, monkeypatch):
    real = make_pipeline()
    before = rpdmw.defend(real, method="none", precision="fp32")(TEXTS)
    real.model.classifier.bias.data += torch.tensor([0.0, 1.0, 2.0])
    expected = real(TEXTS)
    defended = rpdmw.defend(real, method="repair", precision="fp32")
    monkeypatch.setattr(type(real.model), "forward", None)
    assert pickle.loads(pickle.dumps(defended))(["a grеat film", "awful"]) == plain(expected)
    assert before != plain(expected)


def test_what_a_vote_cannot_do_is_refused(make_pipeline):
    defended = rpdmw.defend(make_pipeline(), method="none")
    with pytest.raises(rpdmw.Error, match="single texts"):
        defended({"text": "a", "text_pair": "film"})
    with pytest.raises(rpdmw.Error, match="softmax"):
        defended("a", function_to_apply="none")
