import pickle
import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rpdmw import Error
from rpdmw._fast.pooling import pool, weigh
from rpdmw._fast.vocabulary import SHAPES, Vocabulary, all_words
from rpdmw.models import load_model
from rpdmw.models.cnn import GraphCnn
from rpdmw.models.cnn_graph import padded
from rpdmw.models.folder import write_manifest
from rpdmw.training import linear
from rpdmw.training.corpus import checked_examples, label_set
from rpdmw.training.counts import class_sizes, common_words, label_counts
from rpdmw.training.network import FoldedPooling, Network

TEXTS = ["", "oven", "unheard of", "The MAST and the keel, near the old harbour. " * 40]


def words_of(text):
    words, ids, _ = all_words([text])
    return [words[number - 1] for number in ids]


@given(st.text(alphabet="abZ09 .-_'éÉßЖ\n\0"))
def test_words_are_lower_case_runs_of_letters_and_digits(text):
    assert words_of(text) == re.findall(r"[^\W_]+", text.lower())


@given(st.lists(st.text(alphabet=st.characters(exclude_categories=()))))
def test_a_vocabulary_encodes_as_the_texts_were_counted(texts):
    words, ids, offsets = all_words(texts)
    again = Vocabulary(words).encode(texts)
    assert (again[0].tolist(), again[1].tolist()) == (ids.tolist(), offsets.tolist())


def test_ideographs_and_emoji_are_words():
    assert words_of("很好ok😀") == ["很", "好", "ok", "😀"]


def test_an_unknown_word_is_guessed_only_by_a_vocabulary_with_shapes():
    text = "Ovens THYRNOMA thymica опухолн overt 2024 12 1234567890123456 a1"
    words = ["oven", "thymoma", "thymic", "опухоль", "12"]
    guessing = Vocabulary([*words, *SHAPES])
    read = [("", *guessing.words)[number] for number in guessing.encode([text])[0]]
    assert read == ["oven", "thymoma", "thymic", "опухоль", "", "####", "12", "#" * 12, ""]
    assert Vocabulary(words).encode([text])[0].tolist() == [0, 0, 0, 0, 0, 0, 5, 0, 0]


@given(st.lists(st.text("abж", min_size=3, max_size=32), unique=True), st.text("abж", max_size=40))
def test_a_guess_is_the_word_whose_trigrams_are_most_alike(words, word):
    def likeness(other):
        a, b = ({f" {w} "[at : at + 3] for at in range(len(w))} for w in (word, other))
        return len(a & b) ** 2 / (len(a) * len(b))

    for number in Vocabulary([*words, *SHAPES]).encode([word] * (word not in words))[0]:
        best = max(map(likeness, words), default=0) if 5 <= len(word) <= 32 else 0
        assert likeness(words[number - 1]) == best >= 0.25 if number else best < 0.25


def test_the_linear_path_scores_as_it_was_fitted(corpus):
    examples = checked_examples(*corpus)
    labels = label_set(examples)
    words = Vocabulary(all_words(corpus[0])[0])
    scales = linear.Scales.of(label_counts(words, examples, labels), class_sizes(examples, labels))
    loss = linear.objective(words, examples, labels, scales)
    table, _ = linear.solve(loss, scales, 150)
    scores = weigh(np.float32(table), np.float32(scales.norms), *words.encode(corpus[0])) + table[0]
    aims = np.where(np.array(corpus[1])[:, None] == labels, 1, -1)
    costs = (scores - aims) ** 2 / 2 * np.where(scores * aims > 1, 1 - linear.HINGE / 3, 1)
    fitted, _ = loss(table / scales.features[:, None])
    assert costs.sum(1).mean() == pytest.approx(fitted, rel=1e-3)
    assert fitted < 0.1


def test_every_text_of_a_source_is_counted_under_its_own_label():
    texts, labels = ["oven", "flour", "mast"] * 3, ["cooking", "cooking", "sailing"] * 3
    examples = checked_examples(texts, labels, "aaabbbccc")
    words, counts = common_words(examples, names := label_set(examples))
    assert (words, counts.tolist()) == (texts[:3], [[3, 0], [3, 0], [0, 3]])
    assert np.array_equal(label_counts(Vocabulary(words), examples, names), counts)
    assert class_sizes(examples, names).tolist() == [3, 3]


def test_only_a_plain_run_lacks_the_linear_path(baseline, hardened):
    assert load_model(baseline).weights.linear is None
    assert load_model(hardened).weights.linear.any()


def test_the_folded_path_has_the_values_and_gradients_of_real_convolutions():
    torch.manual_seed(0)
    network = Network(40, 3, embedding=7, filters=19, widths=(1, 3, 5))
    lengths = np.array([0, 1, 2, 30, 9])
    offsets = np.concatenate([[0], lengths.cumsum()])
    ids = np.random.default_rng(0).integers(0, 41, offsets[-1], dtype=np.int32)
    weights, upstream = (network.embeddings, network.kernels), torch.randn(5, 57)
    fast = FoldedPooling.apply(*weights, network, ids, offsets)
    usual = network.convolve(torch.from_numpy(padded(ids, offsets[:-1], lengths)))
    # A width of 1 has ties, but only between copies of one word, which share their gradient.
    results = [(out, *torch.autograd.grad(out, weights, upstream)) for out in (fast, usual)]
    torch.testing.assert_close(*results, atol=1e-6, rtol=1e-4)


@pytest.mark.parametrize(
    ("ids", "offsets", "widths"),
    [
        ([3], [0, 1], [2]),
        ([-1], [0, 1], [2]),
        ([1], [0, 2], [2]),
        ([1], [1, 0], [2]),
        ([1], [0, 1], [3]),
    ],
)
def test_pooling_refuses_what_would_read_out_of_bounds(ids, offsets, widths):
    with pytest.raises(ValueError, match=r"fit|outside"):
        pool(np.zeros((3, 4), np.float32), np.int32(ids), np.int64(offsets), np.int32(widths))


@pytest.mark.parametrize("name", ["baseline", "hardened", "tagger"])
def test_the_onnx_graph_agrees_with_the_compiled_path(request, name):
    model = load_model(folder := request.getfixturevalue(name))
    graph = pickle.loads(pickle.dumps(GraphCnn(model, folder, "cpu")))
    np.testing.assert_allclose(graph.probabilities(TEXTS), model.probabilities(TEXTS), atol=1e-5)


def test_an_answer_does_not_depend_on_batch_mates_or_pickling(hardened):
    model = load_model(hardened)
    alone = np.concatenate([model.probabilities([text]) for text in TEXTS])
    together = pickle.loads(pickle.dumps(model)).probabilities(TEXTS * 50)
    assert np.array_equal(together[-len(TEXTS) :], alone)
    assert model.probabilities([]).shape == (0, 3)


@pytest.mark.parametrize("whole", [True, False])
def test_a_long_text_is_read_to_its_end(baseline, whole):
    model = load_model(baseline)
    texts = ["the house " * 5000 + end for end in ("violin melody choir", "mast rudder keel")]
    best = model.probabilities(texts, whole=whole).argmax(1)
    assert [model.labels[at] for at in best] == ["music", "sailing"]


@pytest.mark.parametrize(
    ("name", "content"),
    [("vocabulary.json", '["oven"]'), ("vocabulary.json", "3"), ("model.onnx", "x")],
)
def test_a_folder_whose_parts_do_not_fit_is_refused(baseline, tmp_path, name, content):
    folder = shutil.copytree(baseline, tmp_path / "model")
    (folder / name).write_text(content)
    write_manifest(folder, "cnn", ["a", "b", "c"], {})
    with pytest.raises(Error, match="damaged"):
        load_model(folder)


@pytest.mark.parametrize("number_type", [0, 8, 10, 105])
def test_a_graph_with_another_type_of_number_is_refused(baseline, tmp_path, number_type):
    folder = shutil.copytree(baseline, tmp_path / "model")
    graph = onnx.load(folder / "model.onnx")
    graph.graph.initializer[0].data_type = number_type
    onnx.save(graph, folder / "model.onnx")
    write_manifest(folder, "cnn", load_model(baseline).labels, {})
    with pytest.raises(Error, match=r"damaged: model\.onnx holds numbers of an unexpected type"):
        load_model(folder)


def test_a_format_1_folder_still_opens():
    model = load_model(Path(__file__).with_name("data") / "cnn-format-1")
    best = model.probabilities(["Flour, butter, dough.", "Violin, piano, choir."]).argmax(1)
    assert [model.labels[at] for at in best] == ["cooking", "music"]


def test_the_worst_distractor_scores_as_if_appended_and_never_has_the_true_label():
    torch.manual_seed(0)
    network = Network(9, 3, embedding=7, filters=19, widths=(1,)).eval()

    def features(*texts):
        ids = np.concatenate(texts, dtype=np.int32)
        return network.features(ids, np.cumsum([0, *map(len, texts)]))

    text, distractors = [1, 2, 3], [[4], [5, 6], [7], [8, 9]]
    appended = network(features(*(text + words for words in distractors)), 0)
    order = appended.log_softmax(1)[:, 0].argsort()
    pulls = [int(at != order[0]) for at in range(4)]
    found = network.distracted(features(text), torch.eye(3)[:1], features(*distractors), pulls, 2)
    torch.testing.assert_close(found, appended[order[1:3]])
