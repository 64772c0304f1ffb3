import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rpdmw._fast import kernels
from rpdmw.models.classifier import softmax
from rpdmw.models.encoder import Dense
from rpdmw.models.export.quantize import rounded

if not kernels.usable():
    pytest.skip("needs the int8 kernels", allow_module_level=True)

from rpdmw._fast.kernels.program import Embed, Pool, Program

pytestmark = pytest.mark.parametrize("isa", kernels.usable())


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def given_rows(rows):
    return Embed(np.ascontiguousarray(rows), None)


def run(step, lengths, first=0, **options):
    """Token i has row `first` + i of each `given_rows`."""

    def ordered(step):
        return [*(own for source in step.sources if source for own in ordered(source)), step]

    bounds = np.cumsum([0, *lengths], dtype=np.int32)
    ids = np.arange(first, first + bounds[-1], dtype=np.int32)
    return Program(ordered(step))(ids, bounds, **options)


def linear(isa, rows, dense, activation=None, times=None, plus=None):
    arrays = rounded(dense, normal(90, len(dense.weight)) + 1)
    return kernels.step("Linear", isa)(given_rows(rows), activation, times, plus, **arrays)


@settings(max_examples=20)
@given(st.integers(2, 40), st.sampled_from([64, 320]), st.sampled_from([64, 192]))
def test_linear_errs_little_and_a_fine_pass_far_less(isa, count, inputs, outputs):
    dense = Dense(normal(inputs, outputs) / inputs**0.5, normal(outputs))
    rows = normal(count, inputs) * np.logspace(0, 2, count, dtype=np.float32)[:, None]
    step, expected = linear(isa, rows, dense), rows @ dense.weight + dense.bias
    for fine, share in ((False, 0.15), (True, 0.004)):
        result = run(step, [count], fine=fine)
        assert (np.abs(result - expected) < share * rows.std(axis=1, keepdims=True)).all()
        assert np.array_equal(run(step, [count - 1], 1, fine=fine, threads=3), result[1:])


def test_no_input_can_overflow_a_run_of_sums(isa):
    arrays = rounded(Dense(normal(128, 64), normal(64)), normal(90, 128))
    arrays |= {"centre": np.zeros(128, np.float32), "gain": np.ones(128, np.float32)}
    levels = arrays["levels"][0].reshape(4, 32, 16, 4).transpose(0, 2, 1, 3).reshape(64, 128)
    worst = np.concatenate([levels > 0, levels < 0]).astype(np.float32)
    step = kernels.step("Linear", isa)(given_rows(worst), None, None, None, **arrays, mixes=False)
    expected = worst @ levels.T * arrays["steps"] + arrays["bias"]
    assert run(step, [128]) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("activation", "function"),
    [
        ("gelu", lambda x: x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2),
        ("relu", lambda x: np.maximum(x, 0)),
        ("tanh", np.tanh),
    ],
)
def test_activation_factor_and_addend(isa, activation, function):
    rows, dense, (times, plus) = (
        normal(50, 64),
        Dense(normal(64, 64), normal(64)),
        normal(2, 50, 64),
    )
    expected = function(run(linear(isa, rows, dense), [50])) * times + plus
    step = linear(isa, rows, dense, activation, given_rows(times), given_rows(plus))
    assert run(step, [50]) == pytest.approx(expected, abs=2e-4)


@settings(max_examples=30)
@given(
    st.lists(st.integers(1, 130), min_size=1, max_size=3),
    st.sampled_from([1, 2, 8]),
    st.sampled_from([None, 0, 20]),
    st.booleans(),
)
def test_attention_stays_within_each_text_and_its_reach(isa, lengths, heads, reach, by_offset):
    count, size, middle = sum(lengths), 64 // heads, max(lengths) + kernels.SPARE_OFFSETS
    queries, keys_values = normal(count, 64) * 4, normal(count, 128)
    query, key, value = (
        part.reshape(count, heads, size).swapaxes(0, 1)
        for part in (queries, *np.hsplit(keys_values, 2))
    )
    text, tokens = np.repeat(range(len(lengths)), lengths), np.arange(count)
    offsets = np.where(text == text[:, None], tokens - tokens[:, None], 0)
    scores, options = query @ key.swapaxes(1, 2), {"heads": heads, "scale": 0.1, "reach": reach}
    if by_offset:
        options["offset_keys"], options["offset_queries"] = normal(2, heads, size, 2 * middle)
        cells = (slice(None), tokens[:, None], offsets + middle)
        scores += (query @ options["offset_keys"])[cells]
        scores += (key @ options["offset_queries"])[cells].swapaxes(1, 2)
    scores[:, (text != text[:, None]) | (abs(offsets) > (count if reach is None else reach))] = -1e9
    expected = np.hstack([softmax(own * 0.1) @ its for own, its in zip(scores, value, strict=True)])
    attention, sources = kernels.step("Attention", isa), map(given_rows, (queries, keys_values))
    step = attention(*sources, **options)
    result = run(step, lengths, threads=2)
    assert np.abs(result - expected).max() < 0.01
    assert np.array_equal(run(step, lengths[-1:], count - lengths[-1]), result[-lengths[-1] :])
    firsts = attention(Pool(step.sources[0], False), step.sources[1], **options)
    assert run(firsts, lengths) == pytest.approx(expected[np.cumsum([0, *lengths[:-1]])], abs=0.01)


def test_norm(isa):
    rows, (gain, bias) = normal(17, 48) + 5, normal(2, 48)
    expected = (rows - rows.mean(1, keepdims=True)) / np.sqrt(rows.var(1, keepdims=True) + 0.1)
    step = kernels.step("Norm", isa)(given_rows(rows), gain, bias, 0.1)
    assert run(step, [17]) == pytest.approx(expected * gain + bias, abs=1e-5)


def test_shapes_that_would_read_out_of_bounds_are_refused(isa):
    attention, norm = kernels.step("Attention", isa), kernels.step("Norm", isa)
    narrow, wide = given_rows(normal(9, 64)), given_rows(normal(9, 128))
    dense, heads = Dense(normal(64, 64), normal(64)), {"heads": 2, "scale": 1}
    offsets = dict.fromkeys(["offset_keys", "offset_queries"], normal(2, 32, 80))
    for call in (
        lambda: linear(isa, normal(2, 128), dense),
        lambda: linear(isa, normal(2, 64), dense, plus=wide),
        lambda: linear(isa, normal(2, 64), dense, times=Pool(narrow, True)),
        lambda: attention(narrow, narrow, **heads),
        lambda: attention(narrow, Pool(wide, True), **heads),
        lambda: attention(narrow, wide, heads=3, scale=1),
        lambda: attention(narrow, wide, **heads, turns=normal(9, 16)),
        lambda: run(attention(narrow, wide, **heads, turns=normal(8, 32)), [9]),
        lambda: run(attention(narrow, wide, **heads, **offsets), [9]),
        lambda: norm(narrow, normal(64), normal(16), 0.1),
        lambda: run(narrow, [10]),
        lambda: run(narrow, [2], first=-1),
        lambda: run(narrow, [2, 0]),
        lambda: run(narrow, [2], threads=99),
        lambda: run(Embed(normal(9, 64), normal(3, 64)), [4]),
    ):
        with pytest.raises(ValueError):
            call()
