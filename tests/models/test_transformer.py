import multiprocessing
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

from rpdmw import Defense, Error
from rpdmw._fast import kernels
from rpdmw._fast.text import Texts
from rpdmw.models import export_model, load_model

needs_int8 = pytest.mark.skipif(not kernels.usable(), reason="needs the int8 kernels")

NEUTRAL = "The train leaves the station at nine, and the office is on the second floor. "
REVIEWS = [
    "A warm, funny and beautifully acted film. I loved every minute of it.",
    "Dull, overlong and badly acted. A complete waste of time and money.",
]
CLOSE_CALLS = ["", "the", "it is a film", "It has its moments, though not many."]


@pytest.fixture(scope="module")
def fast():
    return load_model("sentiment", device="cpu")


@pytest.fixture(scope="module")
def exact():
    return load_model("sentiment", device="cpu", precision="fp32")


@pytest.fixture(scope="module")
def tiny(exported):
    precision = "int8" if kernels.usable() else "fp32"
    return load_model(exported("bert"), device="cpu", precision=precision)


def test_the_cap_can_rule_out_int8(exported, monkeypatch):
    monkeypatch.setenv("RPDMW_MAX_ISA", "none")
    assert load_model(exported("bert"), device="cpu").precision == "fp32"
    with pytest.raises(Error, match="RPDMW_MAX_ISA must allow"):
        load_model(exported("bert"), precision="int8")
    monkeypatch.setenv("RPDMW_MAX_ISA", "avx")
    with pytest.raises(Error, match=r"^Unknown RPDMW_MAX_ISA 'avx'"):
        load_model(exported("bert"), device="cpu")


@needs_int8
def test_int8_is_the_default_unless_the_model_rounds_badly(fast, tiny, checkpoint, tmp_path):
    assert fast.precision == "int8"
    assert fast.close_call > 5 * tiny.close_call > 0
    # Two huge units that cancel exactly in fp32 leave only their rounding in int8.
    folder = shutil.copytree(checkpoint("bert"), tmp_path / "brittle")
    tensors = load_file(folder / "model.safetensors")
    name = "bert.encoder.layer.2.{}.dense.{}".format
    for part in ("weight", "bias"):
        tensors[name("intermediate", part)][1] = tensors[name("intermediate", part)][0]
    down = tensors[name("output", "weight")]
    down[:, :2] = down[:, :1] * [1e5, -1e5]
    tensors["classifier.weight"] *= 5
    save_file(tensors, folder / "model.safetensors")
    assert load_model(export_model(folder, tmp_path / "out"), device="cpu").precision == "fp32"


@pytest.mark.parametrize("isa", kernels.usable())
@pytest.mark.parametrize("architecture", ["bert", "distilbert", "deberta-v2", "modernbert"])
def test_int8_is_close_to_fp32(architecture, isa, exported, texts, monkeypatch):
    monkeypatch.setenv("RPDMW_MAX_ISA", isa)
    model = load_model(exported(architecture), device="cpu")
    windows, _ = model.windower.windows(Texts(texts), whole=True)
    expected = load_model(exported(architecture), device="cpu", precision="fp32").run(windows)
    for run, tolerance in ((model.run, 0.1), (model.run_exactly, 0.003)):
        logits = run(windows)
        assert 0 < np.abs(logits - expected).max() < tolerance
        assert np.array_equal(np.concatenate([run([window]) for window in windows]), logits)
        assert np.array_equal(run(windows * 30)[-len(windows) :], logits)


@needs_int8
def test_a_text_near_a_threshold_is_scored_again(fast, exact):
    text = ["It is a film, and a long one."]
    label, score = exact.labels[0], float(exact.probabilities(text)[0, 0])
    assert fast.probabilities(text)[0, 0] != pytest.approx(score, rel=1e-3)
    for nudge, flagged in ((-0.003, [label]), (0.003, [])):
        threshold = 1 / (1 + (1 - score) / score * np.exp(-nudge))
        defense = Defense(fast, method="none", guard=[label], threshold=threshold)
        assert defense.predict(text)[0].flagged == flagged


def test_int8_labels_are_those_of_fp32(fast, exact, shared_rows):
    texts = [row["text"] for row in shared_rows("attacks-sst2/textfooler")[:150]]
    quick, sure = fast.probabilities(texts), exact.probabilities(texts)
    assert np.array_equal(quick.argmax(axis=1), sure.argmax(axis=1))
    close = quick.max(axis=1) < 0.62
    assert close.any()
    assert quick[close] == pytest.approx(sure[close], abs=0.01)


def test_answers_do_not_depend_on_batch_mates(fast):
    texts = [*REVIEWS, *CLOSE_CALLS, NEUTRAL * 12 + REVIEWS[0]]
    alone = np.concatenate([fast.probabilities([text]) for text in texts])
    together = fast.probabilities(texts[::-1] * 8)[: len(texts)][::-1]
    assert together == pytest.approx(alone, abs=0 if fast.precision == "int8" else 2e-5)


@pytest.mark.parametrize("filler", [NEUTRAL, "Train {0} leaves platform {0} at {0} past nine. "])
@pytest.mark.parametrize(("before", "after"), [(60, 0), (0, 60), (100, 100)])
def test_padding_does_not_hide_the_content(fast, filler, before, after):
    start, end = ("".join(map(filler.format, range(count))) for count in (before, after))
    padded = [start + review + end for review in REVIEWS]
    assert fast.probabilities(padded).argmax(axis=1).tolist() == [1, 0]
    if before:
        assert len(set(fast.probabilities(padded, whole=False).argmax(axis=1))) == 1


@given(st.integers(0, 400))
def test_windows_fit_and_cover_the_text(tiny, length):
    windows = tiny.windower._cut(np.arange(length))
    assert set(np.concatenate(windows)) == set(range(length))
    assert max(map(len, windows)) <= 38
    assert np.ptp([len(window) for window in windows]) <= 1


@pytest.mark.parametrize("architecture", ["bert", "roberta"])
def test_odd_texts_get_an_answer(architecture, exported):
    model = load_model(exported(architecture))
    odd = ["", " ", "\ud800", "a\0b", "x" * 10_000, "." * 10_000]
    assert model.probabilities(odd).sum(axis=1) == pytest.approx(1)
    assert model.probabilities([]).shape == (0, 3)


def test_large_batch_keeps_its_order(tiny, texts, monkeypatch):
    monkeypatch.setattr("rpdmw.models.transformer.SHARD_BYTES", 5000)
    expected = np.tile(tiny.probabilities(texts), (40, 1))
    assert tiny.probabilities(texts * 40) == pytest.approx(expected, abs=1e-6)


def test_threads_get_the_same_answers(tiny, texts):
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(tiny.probabilities, [texts] * 32))
    assert all(np.array_equal(answer, tiny.probabilities(texts)) for answer in answers)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_worker_uses_the_loaded_model(fast):
    texts = REVIEWS * 100
    expected = fast.probabilities(texts)

    def work():
        assert fast.probabilities(texts) == pytest.approx(expected)
        assert fast.probabilities(texts[:1]) == pytest.approx(expected[:1])

    worker = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0


def test_pickle_is_small_and_keeps_the_settings(tiny, texts):
    pickled = pickle.dumps(tiny)
    copy = pickle.loads(pickled)
    assert len(pickled) < 1000
    assert copy.precision == tiny.precision
    assert np.array_equal(copy.probabilities(texts), tiny.probabilities(texts))


def test_vocabulary_holds_whole_words_only(fast, exported):
    assert {"film", "tolkien"} <= fast.vocabulary()
    assert not {"##ing", "[cls]", "[CLS]", "trully"} & fast.vocabulary()
    assert "bad" in load_model(exported("roberta")).vocabulary()


def test_precision_must_suit_the_device(exported):
    with pytest.raises(Error, match="CUDA only"):
        load_model(exported("bert"), device="cpu", precision="fp16")
    with pytest.raises(Error, match="CPU only"):
        load_model(exported("bert"), device="cuda", precision="int8")
