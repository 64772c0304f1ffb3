"""Attention and normalisation in fp32. A row's result is the same whatever rows come with it."""

from libc.math cimport M_LOG2E, sqrt
from libc.stdint cimport int32_t, uintptr_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from rpdmw._fast.avx512.lanes cimport (
    LANES, Floats, add, as_floats, divide, larger, load, multiply, multiply_add, rounded, spread,
    store, subtract, times_power_of_two, total,
)

import numpy as np

# Each query has a lane of its own, so the softmax needs no masks and no sums across lanes.
cdef enum:
    ROWS = 8
    VECTORS = 2
    QUERIES = VECTORS * LANES


cdef struct Head:
    Py_ssize_t size, length
    float* keys  # length x size
    float* values  # length x size
    float* turned  # size x QUERIES: the queries, and then their results
    float* shares  # length x QUERIES


def attend(
    const float[:, ::1] queries not None,
    const float[:, ::1] keys_values not None,
    const int32_t[:, ::1] spans not None,
    Py_ssize_t heads,
):
    """Query i attends to the rows of `keys_values` from spans[i, 0] up to spans[i, 1]."""
    cdef Py_ssize_t count = queries.shape[0], width = queries.shape[1]
    cdef Py_ssize_t first = 0, last, row, block, index, column, longest = 0
    if not 0 < heads <= width or width % (heads * ROWS) or keys_values.shape[1] != 2 * width:
        raise ValueError(f"expected keys beside values, and heads of a multiple of {ROWS}")
    if spans.shape[0] != count or spans.shape[1] != 2:
        raise ValueError("expected a span for each query")
    for row in range(count):
        if not 0 <= spans[row, 0] < spans[row, 1] <= keys_values.shape[0]:
            raise ValueError("a span is empty or out of range")
        longest = max(longest, spans[row, 1] - spans[row, 0] + ROWS)
    out = np.empty((count, width), np.float32)
    cdef float[:, ::1] result = out
    cdef Head head
    head.size = width // heads
    cdef vector[float] room = vector[float](
        LANES + (head.size + longest) * QUERIES + 2 * longest * head.size
    )
    head.turned = <float*>((<uintptr_t>room.data() + 63) >> 6 << 6)
    head.shares = head.turned + head.size * QUERIES
    head.keys = head.shares + longest * QUERIES
    head.values = head.keys + longest * head.size
    with nogil:
        while first < count:
            last = first + 1
            while last < count and (
                spans[last, 0] == spans[first, 0] and spans[last, 1] == spans[first, 1]
            ):
                last += 1
            head.length = spans[first, 1] - spans[first, 0]
            for index in range(heads):
                column = index * head.size
                gather_head(&head, &keys_values[spans[first, 0], column], width)
                for block from first <= block < last by QUERIES:
                    attend_block(
                        &head, &queries[block, column], &result[block, column],
                        min(<Py_ssize_t>QUERIES, last - block), width,
                    )
            first = last
    return out


cdef void gather_head(Head* head, const float* keys, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t row, size = head.size
    for row in range(head.length):
        memcpy(head.keys + row * size, keys + 2 * row * width, size * sizeof(float))
        memcpy(head.values + row * size, keys + (2 * row + 1) * width, size * sizeof(float))


cdef void attend_block(
    const Head* head, const float* queries, float* out, Py_ssize_t count, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t row, i, size = head.size
    cdef float scale = M_LOG2E / sqrt(size)
    cdef float* turned = head.turned
    cdef float[QUERIES] inverse_sums
    for row in range(count):
        for i in range(size):
            turned[i * QUERIES + row] = queries[row * width + i] * scale
    for row from 0 <= row < head.length by ROWS:
        multiply_tile(head.keys + row * size, size, 1, turned, size, head.shares + row * QUERIES)
    for i from 0 <= i < QUERIES by LANES:
        store(inverse_sums + i, exponentiate(head.shares + i, head.length))
    for i from 0 <= i < size by ROWS:
        multiply_tile(head.values + i, 1, size, head.shares, head.length, turned + i * QUERIES)
    for row in range(count):
        for i in range(size):
            out[row * width + i] = turned[i * QUERIES + row] * inverse_sums[row]


cdef inline void multiply_tile(
    const float* left, Py_ssize_t row_stride, Py_ssize_t step_stride,
    const float* right, Py_ssize_t steps, float* out,
) noexcept nogil:
    """(ROWS x steps) @ (steps x QUERIES)."""
    cdef Floats[ROWS][VECTORS] sums
    cdef Floats factor
    cdef Py_ssize_t step
    cdef int row, i
    for row in range(ROWS):
        for i in range(VECTORS):
            sums[row][i] = spread(0)
    for step in range(steps):
        for row in range(ROWS):
            factor = spread(left[row * row_stride + step * step_stride])
            for i in range(VECTORS):
                sums[row][i] = multiply_add(
                    factor, load(right + step * QUERIES + i * LANES), sums[row][i]
                )
    for row in range(ROWS):
        for i in range(VECTORS):
            store(out + row * QUERIES + i * LANES, sums[row][i])


cdef Floats exponentiate(float* scores, Py_ssize_t length) noexcept nogil:
    """Turns each score into 2 ** (score - its lane's best); returns 1 / each lane's sum."""
    cdef Floats x, whole, power, best = load(scores), sums = spread(0)
    cdef Py_ssize_t row
    for row in range(length):
        best = larger(best, load(scores + row * QUERIES))
    for row in range(length):
        # The floor keeps out denormal numbers, which are slow.
        x = larger(subtract(load(scores + row * QUERIES), best), spread(-60))
        whole = as_floats(rounded(x))
        x = subtract(x, whole)
        power = multiply_add(x, spread(0.00961813), spread(0.05550411))  # 2 ** x, by Taylor
        power = multiply_add(power, x, spread(0.24022651))
        power = multiply_add(power, x, spread(0.69314718))
        power = times_power_of_two(multiply_add(power, x, spread(1)), whole)
        store(scores + row * QUERIES, power)
        sums = add(sums, power)
    return divide(spread(1), sums)


def add_norm(
    float[:, ::1] rows not None,
    const float[:, ::1] addends not None,
    const float[::1] gain not None,
    const float[::1] bias not None,
    float epsilon,
):
    """Replaces `rows` with the layer normalisation of `rows + addends`."""
    cdef Py_ssize_t row, i, width = rows.shape[1]
    cdef Floats value, sums, mean, scale
    cdef float* own
    if width % LANES or not 0 < width == addends.shape[1] == gain.shape[0] == bias.shape[0]:
        raise ValueError(f"expected one width, a multiple of {LANES}")
    if addends.shape[0] != rows.shape[0]:
        raise ValueError("expected an addend for each row")
    with nogil:
        for row in range(rows.shape[0]):
            own, sums = &rows[row, 0], spread(0)
            for i from 0 <= i < width by LANES:
                value = add(load(own + i), load(&addends[row, i]))
                store(own + i, value)
                sums = add(sums, value)
            mean, sums = spread(total(sums) / width), spread(0)
            for i from 0 <= i < width by LANES:
                value = subtract(load(own + i), mean)
                sums = multiply_add(value, value, sums)
            scale = spread(1 / sqrt(total(sums) / width + epsilon))
            for i from 0 <= i < width by LANES:
                value = multiply(subtract(load(own + i), mean), scale)
                store(own + i, multiply_add(value, load(&gain[i]), load(&bias[i])))
