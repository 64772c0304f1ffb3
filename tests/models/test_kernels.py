import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rpdmw._fast import avx512
from rpdmw.models.classifier import softmax

if not avx512.is_available():
    pytest.skip("needs AVX-512 VNNI", allow_module_level=True)

from rpdmw._fast.avx512.attention import add_norm, attend
from rpdmw._fast.avx512.linear import Linear

SIZES = st.sampled_from([64, 128, 320])


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def layer(inputs, outputs):
    levels = np.random.default_rng(0).integers(-127, 128, (outputs, inputs), np.int8)
    (steps, bias), (centre, gain) = normal(2, outputs) / [[300], [1]], normal(3, inputs)[1:]
    return levels, *(vector.astype(np.float32) for vector in (steps, bias, centre, gain))


@given(st.integers(0, 40), SIZES, SIZES)
def test_linear_errs_only_by_the_rounding_of_its_input(count, inputs, outputs):
    levels, steps, bias, centre, gain = arrays = layer(inputs, outputs)
    rows = normal(count, inputs) * np.logspace(-2, 2, count, dtype=np.float32)[:, None]
    scaled, weight = (rows - centre) * gain, levels * steps[:, None]
    noise = np.ptp(scaled, axis=1)[:, None] / 255 * np.linalg.norm(weight, axis=1) / 12**0.5
    result = Linear(*arrays)(rows)
    assert (np.abs(result - (scaled @ weight.T + bias)) < 6 * noise + 1e-5).all()
    assert np.array_equal(Linear(*arrays)(rows[1:]), result[1:])


def test_gelu():
    linear, rows = Linear(*layer(64, 320)), normal(50, 64) * 3
    plain = linear(rows)
    expected = plain * (1 + np.vectorize(math.erf)(plain / 2**0.5)) / 2
    assert linear(rows, gelu=True) == pytest.approx(expected, abs=5e-5)


@given(st.lists(st.integers(1, 70), min_size=1, max_size=3), st.sampled_from([1, 2, 8]))
def test_attention_stays_within_each_text(lengths, heads):
    ends = np.cumsum(lengths)
    spans = np.repeat(np.stack([ends - lengths, ends], axis=1), lengths, axis=0).astype(np.int32)
    queries, keys_values = normal(ends[-1], 64) * 4, normal(ends[-1], 128)
    query, key, value = (
        part.reshape(ends[-1], heads, -1).swapaxes(0, 1)
        for part in (queries, *np.hsplit(keys_values, 2))
    )
    scores = query @ key.swapaxes(1, 2) / math.sqrt(64 / heads)
    scores[:, spans[:, 0] != spans[:, :1]] = -np.inf
    expected = np.hstack([softmax(own) @ values for own, values in zip(scores, value, strict=True)])
    result = attend(queries, keys_values, spans, heads)
    assert np.abs(result - expected).max() < 3e-4
    assert np.array_equal(attend(queries[5:], keys_values, spans[5:], heads), result[5:])


def test_add_norm():
    (rows, addends), (gain, bias) = normal(2, 7, 48) + 5, normal(2, 48)
    total = rows + addends
    expected = (total - total.mean(1, keepdims=True)) / np.sqrt(total.var(1, keepdims=True) + 0.1)
    add_norm(rows, addends, gain, bias, 0.1)
    assert rows == pytest.approx(expected * gain + bias, abs=1e-5)


@pytest.mark.parametrize(
    "call",
    [
        lambda: Linear(*layer(60, 64)),
        lambda: Linear(*layer(64, 64)[:1], *layer(64, 128)[1:]),
        lambda: Linear(*layer(64, 64))(normal(2, 128)),
        lambda: Linear(*layer(64, 64))(normal(2, 64), normal(1, 64)),
        lambda: attend(normal(1, 64), normal(3, 128), np.array([[0, 4]], np.int32), 2),
        lambda: attend(normal(1, 64), normal(3, 128), np.array([[-1, 2]], np.int32), 2),
        lambda: attend(normal(1, 64), normal(3, 64), np.array([[0, 2]], np.int32), 2),
        lambda: attend(normal(2, 64), normal(3, 128), np.array([[0, 2]], np.int32), 2),
        lambda: attend(normal(1, 64), normal(3, 128), np.array([[0, 2]], np.int32), 16),
        lambda: add_norm(normal(2, 16), normal(1, 16), normal(16), normal(16), 0.1),
        lambda: add_norm(normal(2, 8), normal(2, 8), normal(8), normal(8), 0.1),
    ],
)
def test_shapes_that_would_read_out_of_bounds_are_refused(call):
    with pytest.raises(ValueError):
        call()
