"""Attention within each text. Its products take numbers of 16 bits, two to a cell.

Rows are scaled to a length of at most FULL, and shares to a total of FULL, so no sum overflows.
"""

from libc.math cimport INFINITY, M_LOG2E, sqrtf
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from rpdmw._fast.kernels.crew cimport share
from rpdmw._fast.kernels.lanes cimport (
    LANES, ROWS, VECTORS, Floats, Ints, as_floats, dot2, larger, largest, load, load_bytes, paired,
    prefetch, rounded, spread, spread_four, store, times_power_of_two, total, zeros,
)
from rpdmw._fast.kernels.program cimport Call, Step, round_up

import numpy as np

from rpdmw._fast.kernels import SPARE_OFFSETS

cdef enum:
    QUERIES = 48  # at a time
    LINE = 16  # cells in a line of the cache
    PAIR = 2 * LANES  # of this many numbers, each shares its cell with the one LANES further on
    FULL = 32_000
    MOST_TOKENS = 1 << 15


cdef struct Matrix:
    float* at
    Py_ssize_t stride


cdef struct Head:  # one head's part of one text, with zeros up to whole tiles
    Py_ssize_t index, length
    float key_step, value_step
    Matrix keys  # pairs of columns x length
    Matrix values  # pairs of tokens x columns
    Matrix queries  # QUERIES x pairs of columns, and then their results
    Matrix scores  # QUERIES x length, and then pairs of shares
    Matrix by_offset  # ROWS x offsets


cdef class Attention(Step):
    """`queries` has a row for each token, or for each text's first. The rest are optional:

    reach: how many tokens to each side a query sees.
    turns: for each position, the cosines and then the sines of a rotary embedding.
    offset_keys, offset_queries: (heads, size, offsets), with offset 0 in the middle. A query meets
        the first at the key's offset from it, and a key meets the second at the query's.
    """

    cdef Py_ssize_t heads, size, pairs, reach, longest
    cdef float scale, offset_key_step, offset_query_step
    cdef const float[:, ::1] turns
    cdef const int32_t[:, :, ::1] offset_keys, offset_queries

    def __init__(
        self, Step queries not None, Step keys_values not None, *, Py_ssize_t heads, float scale,
        reach=None, turns=None, offset_keys=None, offset_queries=None,
    ):
        width = queries.width
        if not 0 < heads <= width or width % heads or keys_values.width != 2 * width:
            raise ValueError("expected keys beside values, and heads of one size")
        if keys_values.per_text or (reach is not None and reach < 0):
            raise ValueError("expected a key for each token, and a reach of at least 0")
        self.sources, self.width, self.per_text = (queries, keys_values), width, queries.per_text
        self.heads, self.size, self.scale = heads, width // heads, scale * M_LOG2E
        self.turns, self.pairs, self.longest = turns, round_up(self.size, PAIR) // 2, MOST_TOKENS
        self.offset_keys = self.offset_queries = None
        self.reach = self.longest if reach is None else min(reach, self.longest)
        if turns is not None:
            if turns.shape[1] != self.size or self.size % 2:
                raise ValueError("expected a cosine or a sine for each column of a head")
            self.longest = min(self.longest, len(turns))
        if offset_keys is not None or offset_queries is not None:
            if offset_keys.shape != offset_queries.shape or (
                offset_keys.shape[:2] != (heads, self.size)
            ):
                raise ValueError("expected two tables of offsets, by head and column")
            self.longest = min(self.longest, offset_keys.shape[2] // 2 - SPARE_OFFSETS)
            self.offset_keys, self.offset_key_step = in_pairs(offset_keys)
            self.offset_queries, self.offset_query_step = in_pairs(offset_queries)

    cdef Py_ssize_t room(self, const Call* call, int threads) except -1:
        cdef Head head
        if call.longest > self.longest:
            raise ValueError("a text is longer than the tables of positions")
        return threads * self.lay_out(&head, NULL, call.longest) * sizeof(float)

    cdef void run(self, Call* call) noexcept nogil:
        share(call.crew, attend_head, call, call.texts * self.heads)

    cdef Py_ssize_t lay_out(self, Head* head, float* room, Py_ssize_t length) noexcept nogil:
        """Places the matrices in `room`, if there is one, and counts their floats."""
        # Rows of an odd number of lines do not crowd into a few sets of the cache.
        cdef Py_ssize_t long = round_up(length + ROWS, 2 * LINE) + LINE
        cdef Py_ssize_t wide = round_up(2 * self.pairs, LINE), used = 0
        head.length = length
        head.keys = place(room, &used, self.pairs, long)
        head.values = place(room, &used, long, wide)
        head.queries = place(room, &used, QUERIES, wide)
        head.scores = place(room, &used, QUERIES, long)
        head.by_offset = place(room, &used, ROWS, long + LINE)
        return used

    cdef void attend(self, const Call* call, Py_ssize_t task, int worker) noexcept nogil:
        cdef Py_ssize_t text = task // self.heads, token = call.bounds[text], start
        cdef Head head
        cdef float* room = <float*>call.room + worker * self.lay_out(&head, NULL, call.longest)
        self.lay_out(&head, room, call.bounds[text + 1] - token)
        head.index = task % self.heads
        cdef Py_ssize_t column = head.index * self.size, count = 1 if self.per_text else head.length
        cdef Py_ssize_t at = (text if self.per_text else token) * self.width + column
        self.gather(&head, call.sources[1] + 2 * token * self.width + column)
        for start from 0 <= start < count by QUERIES:
            self.attend_block(
                &head, start, min(<Py_ssize_t>QUERIES, count - start),
                call.sources[0] + at + start * self.width, call.out + at + start * self.width,
            )

    cdef void gather(self, Head* head, const float* keys) noexcept nogil:
        cdef Py_ssize_t start, row, i, stride = 2 * self.width, filled = head.keys.stride
        cdef Matrix rows = head.values, turned = head.keys
        head.key_step = self.copy(keys, stride, 0, head.length, filled, rows)
        for row in range(head.length):
            pair_up(row_of(rows, row), 2 * self.pairs, 1 / head.key_step)
        for start from 0 <= start < round_up(head.length + ROWS, LINE) by LINE:
            for i in range(self.pairs):
                for row in range(start, start + LINE):
                    row_of(turned, i)[row] = row_of(rows, row)[i]
        head.value_step = self.copy(keys + self.width, stride, -1, head.length, filled, rows)
        cdef Floats factor = spread(1 / head.value_step)
        cdef const float* own
        for row in range(round_up(head.length, PAIR) // 2):
            own = row_of(rows, row + row // LANES * LANES)
            for i from 0 <= i < self.size by LANES:
                store(
                    row_of(rows, row) + i,
                    paired(load(own + i) * factor, load(own + LANES * rows.stride + i) * factor),
                )

    cdef float copy(
        self, const float* rows, Py_ssize_t stride, Py_ssize_t position, Py_ssize_t count,
        Py_ssize_t filled, Matrix out,
    ) noexcept nogil:
        """Turns the rows from `position` on, unless it is negative. Returns their step."""
        cdef Py_ssize_t row, i, size = self.size, half = size // 2
        cdef const float* source
        cdef const float* turns
        cdef float* own
        cdef Floats squares, most = spread(0)
        cdef Py_ssize_t first_blank = 0 if size < out.stride else count
        memset(row_of(out, first_blank), 0, (filled - first_blank) * out.stride * sizeof(float))
        for row in range(count):
            source, own = rows + row * stride, row_of(out, row)
            for i from 0 <= i < size by LINE:
                prefetch(source + 8 * stride + i, 0, 3)
            if self.turns is None or position < 0:
                memcpy(own, source, size * sizeof(float))
            else:
                turns = &self.turns[position + row, 0]
                for i in range(half):
                    own[i] = source[i] * turns[i] - source[half + i] * turns[half + i]
                for i in range(half):
                    own[half + i] = source[half + i] * turns[i] + source[i] * turns[half + i]
            squares = spread(0)
            for i from 0 <= i < size by LANES:
                squares = squares + load(own + i) * load(own + i)
            most = larger(most, squares)
        return sqrtf(total(most)) / FULL + 1e-15

    cdef void attend_block(
        self, const Head* head, Py_ssize_t start, Py_ssize_t count, const float* queries, float* out
    ) noexcept nogil:
        cdef Py_ssize_t row, i, reach = self.reach, key = max(0, start - reach) // PAIR * PAIR
        cdef Py_ssize_t keys = min(head.length, start + count + reach) - key
        cdef Matrix scores = head.scores, own = head.queries
        cdef float step = self.copy(queries, self.width, start, count, round_up(count, ROWS), own)
        for row in range(count):
            pair_up(row_of(own, row), 2 * self.pairs, 1 / step)
            for i from 0 <= i < self.size by LINE:
                prefetch(out + row * self.width + i, 1, 2)
        multiply(
            own, 1, Matrix(head.keys.at + key, head.keys.stride), count, self.pairs, keys,
            step * head.key_step, scores,
        )
        if self.offset_keys is not None:
            self.add_offsets(head, start, count, key, keys, step)
        for row in range(count):
            to_shares(
                row_of(scores, row), max(0, start + row - reach - key),
                min(keys, start + row + reach + 1 - key), round_up(keys, PAIR), self.scale,
            )
        multiply(
            scores, 1, Matrix(row_of(head.values, key // 2), head.values.stride), count,
            keys // PAIR * LANES + min(keys % PAIR, LANES), self.size, head.value_step / FULL, own,
        )
        for row in range(count):
            memcpy(out + row * self.width, row_of(own, row), self.size * sizeof(float))

    cdef void add_offsets(
        self, const Head* head, Py_ssize_t start, Py_ssize_t count, Py_ssize_t key, Py_ssize_t keys,
        float query_step,
    ) noexcept nogil:
        """A tile of rows meets only the offsets that it needs, and each reads its own stretch."""
        cdef Py_ssize_t tile, row, i, stride = self.offset_keys.shape[2]
        cdef Py_ssize_t middle = stride // 2 - (ROWS - 1)
        cdef Matrix found = head.by_offset, scores = head.scores
        cdef float* table = <float*>&self.offset_keys[head.index, 0, 0] + middle + key - start
        cdef const float* own
        for tile from 0 <= tile < count by ROWS:
            multiply(
                Matrix(row_of(head.queries, tile), head.queries.stride), 1,
                Matrix(table - tile, stride), ROWS, self.pairs, keys + ROWS - 1,
                query_step * self.offset_key_step, found,
            )
            for row in range(min(<Py_ssize_t>ROWS, count - tile)):
                own = row_of(found, row) + ROWS - 1 - row
                for i in range(keys):
                    row_of(scores, tile + row)[i] += own[i]
        table = <float*>&self.offset_queries[head.index, 0, 0] + middle + start - key
        for tile from 0 <= tile < keys by ROWS:
            multiply(
                Matrix(head.keys.at + key + tile, 1), head.keys.stride,
                Matrix(table - tile, stride), ROWS, self.pairs, count + ROWS - 1,
                head.key_step * self.offset_query_step, found,
            )
            for row in range(min(<Py_ssize_t>ROWS, keys - tile)):
                own = row_of(found, row) + ROWS - 1 - row
                for i in range(count):
                    row_of(scores, i)[tile + row] += own[i]


def in_pairs(table):
    """A table of offsets in cells, and its step."""
    heads, size, offsets = table.shape
    step = np.sqrt(np.square(table).sum(axis=1).max()) / FULL + 1e-15
    levels = np.pad(np.rint(table / step).astype(np.int16), ((0, 0), (0, -size & PAIR - 1), (0, 0)))
    cells = np.ascontiguousarray(np.moveaxis(levels.reshape(heads, -1, 2, LANES, offsets), 2, 4))
    return cells.view(np.int32).reshape(heads, -1, offsets), step


cdef void attend_head(void* job, Py_ssize_t task, int worker) noexcept nogil:
    (<Attention>(<Call*>job).step).attend(<Call*>job, task, worker)


cdef inline Matrix place(
    float* room, Py_ssize_t* used, Py_ssize_t rows, Py_ssize_t stride
) noexcept nogil:
    cdef float* at = room + used[0] if room != NULL else room
    used[0] += rows * stride
    return Matrix(at, stride)


cdef inline float* row_of(Matrix matrix, Py_ssize_t row) noexcept nogil:
    return matrix.at + row * matrix.stride


cdef void multiply(
    Matrix left, Py_ssize_t left_step, Matrix right, Py_ssize_t rows, Py_ssize_t steps,
    Py_ssize_t columns, float factor, Matrix out,
) noexcept nogil:
    """(rows x steps) @ (steps x columns) * factor, in whole tiles and vectors."""
    cdef Py_ssize_t row, column, vectors
    cdef Matrix some, part, tile
    for column from 0 <= column < columns by VECTORS * LANES:
        vectors = (columns - column + LANES - 1) // LANES
        part = Matrix(right.at + column, right.stride)
        for row from 0 <= row < rows by ROWS:
            some = Matrix(row_of(left, row), left.stride)
            tile = Matrix(row_of(out, row) + column, out.stride)
            if vectors >= VECTORS:
                multiply_tile(some, left_step, part, steps, VECTORS, factor, tile)
            elif vectors == 3:
                multiply_tile(some, left_step, part, steps, 3, factor, tile)
            elif vectors == 2:
                multiply_tile(some, left_step, part, steps, 2, factor, tile)
            else:
                multiply_tile(some, left_step, part, steps, 1, factor, tile)


cdef inline void multiply_tile(
    Matrix left, Py_ssize_t left_step, Matrix right, Py_ssize_t steps, int vectors, float factor,
    Matrix out,
) noexcept nogil:
    cdef Ints[ROWS][VECTORS] sums
    cdef Ints pair
    cdef Py_ssize_t step
    cdef int row, i
    for row in range(ROWS):
        for i in range(vectors):
            sums[row][i] = zeros()
    for step in range(steps):
        for row in range(ROWS):
            pair = spread_four(row_of(left, row) + step * left_step)
            for i in range(vectors):
                sums[row][i] = dot2(sums[row][i], pair, load_bytes(row_of(right, step) + i * LANES))
    for row in range(ROWS):
        for i in range(vectors):
            store(row_of(out, row) + i * LANES, as_floats(sums[row][i]) * spread(factor))


cdef inline void pair_up(float* row, Py_ssize_t count, float scale) noexcept nogil:
    cdef Py_ssize_t i
    cdef Floats factor = spread(scale)
    for i from 0 <= i < count by PAIR:
        store(row + i // 2, paired(load(row + i) * factor, load(row + i + LANES) * factor))


cdef void to_shares(
    float* scores, Py_ssize_t start, Py_ssize_t end, Py_ssize_t count, float scale
) noexcept nogil:
    """The softmax, to base 2, of `scale` times the scores from `start` up to `end`, in pairs."""
    cdef Floats x, power, best = spread(-INFINITY), sums = spread(0)
    cdef Ints whole
    cdef Py_ssize_t i
    for i in range(start):
        scores[i] = -INFINITY
    for i in range(end, count):
        scores[i] = -INFINITY
    for i from 0 <= i < count by PAIR:
        best = larger(best, larger(load(scores + i), load(scores + i + LANES)))
    best = spread(largest(best))
    for i from 0 <= i < count by LANES:
        # The floor keeps out denormal numbers, which are slow.
        x = larger(spread(-60), (load(scores + i) - best) * spread(scale))
        whole = rounded(x)
        x = x - as_floats(whole)
        power = (x * spread(0.00961813) + spread(0.05550411)) * x + spread(0.24022651)  # Taylor
        power = times_power_of_two((power * x + spread(0.69314718)) * x + spread(1), whole)
        store(scores + i, power)
        sums = sums + power
    pair_up(scores, count, FULL / total(sums))
