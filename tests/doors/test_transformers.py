import pickle
from copy import deepcopy
from types import SimpleNamespace

import pytest
import torch
import transformers
from transformers.pipelines.pt_utils import KeyDataset

import rpdmw
from rpdmw.models import pipelines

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
            "text-classification", deepcopy(model), tokenizer=tokenizer, device="cpu", **options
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
    assert rpdmw.Defense(real, method="none").predict(TEXTS)
    assert pickle.loads(pickle.dumps(defended))(["a grеat film", "awful"]) == plain(expected)
    assert before != plain(expected)


def test_what_a_vote_cannot_do_is_refused(make_pipeline):
    defended = rpdmw.defend(make_pipeline(), method="none")
    with pytest.raises(rpdmw.Error, match="is missing"):
        defended(None)
    with pytest.raises(rpdmw.Error, match="single texts"):
        defended({"text": "a", "text_pair": "film"})
    with pytest.raises(rpdmw.Error, match="softmax"):
        defended("a", function_to_apply="none")


def test_it_keeps_the_pipelines_parts(make_pipeline):
    real = make_pipeline()
    defended = rpdmw.defend(real)
    for name in ("model", "tokenizer", "task", "device"):
        assert getattr(defended, name) is getattr(real, name)


def test_independent_scores_and_their_flags(make_pipeline):
    real = make_pipeline(function_to_apply="sigmoid", top_k=None)
    expected = real(TEXTS)
    assert rpdmw.defend(real, method="none", precision="fp32")(TEXTS) == plain(expected)
    best, second, _ = expected[0]
    threshold = (best["score"] + second["score"]) / 2
    (flags,) = rpdmw.defend(real, method="none", precision="fp32", threshold=threshold)(TEXTS[:1])
    assert [entry["flagged"] for entry in flags] == [True, False, False]


def test_a_flag_is_not_hidden_behind_a_label_that_scores_higher(make_pipeline):
    real = make_pipeline(function_to_apply="sigmoid")
    last = real(TEXTS[0], top_k=None)[-1]
    options = {"guard": last["label"], "threshold": last["score"] / 2, "precision": "fp32"}
    (answer,) = rpdmw.defend(real, method="none", **options)(TEXTS[0])
    assert (answer["label"], answer["flagged"]) == (last["label"], True)


def test_a_threshold_moves_the_label(make_pipeline):
    real = make_pipeline()
    last = real(TEXTS[0], top_k=None)[-1]
    options = {"guard": last["label"], "threshold": last["score"] / 2, "precision": "fp32"}
    assert rpdmw.defend(real, method="none", **options)(TEXTS[0]) == plain(
        [last | {"flagged": True}]
    )


def test_a_model_with_code_of_its_own_keeps_it(make_pipeline):
    real = make_pipeline()
    with real.model.classifier.register_forward_hook(lambda _, __, logits: -logits):
        assert rpdmw.defend(real, method="none")(TEXTS) == plain(real(TEXTS))


@pytest.mark.parametrize("place", ["cpu", "cuda:1"])
def test_it_runs_on_the_pipelines_device(make_pipeline, monkeypatch, place):
    real = make_pipeline()
    monkeypatch.setattr(type(real.model), "device", torch.device(place))
    monkeypatch.setattr(pipelines, "wants_cuda", lambda _: True)
    opened = pipelines.load(real, "auto", "auto", lambda _, device, __: SimpleNamespace(on=device))
    assert opened.on == place
