"""Attention in fp32, within each text."""

from libc.math cimport INFINITY, M_LOG2E
from libc.string cimport memcpy, memset

from rpdmw._fast.kernels.crew cimport share
from rpdmw._fast.kernels.lanes cimport (
    LANES, ROWS, VECTORS, Floats, Ints, as_floats, larger, largest, load, rounded, spread, store,
    times_power_of_two, total,
)
from rpdmw._fast.kernels.program cimport Call, Step, round_up

from rpdmw._fast.kernels import SPARE_OFFSETS

cdef enum:
    QUERIES = 48  # at a time
    LINE = 16  # floats in a line of the cache


cdef struct Matrix:
    float* at
    Py_ssize_t stride


cdef struct Head:  # one head's part of one text, with zeros up to whole tiles
    Py_ssize_t index, length
    Matrix keys  # size x length
    Matrix values  # length x size
    Matrix queries  # QUERIES x size, and then their results
    Matrix scores  # QUERIES x length
    Matrix by_offset  # ROWS x offsets


cdef class Attention(Step):
    """`queries` has a row for each token, or for each text's first. The rest are optional:

    reach: how many tokens to each side a query sees.
    turns: for each position, the cosines and then the sines of a rotary embedding.
    offset_keys, offset_queries: (heads, size, offsets), with offset 0 in the middle. A query meets
        the first at the key's offset from it, and a key meets the second at the query's.
    """

    cdef Py_ssize_t heads, size, reach, longest
    cdef float scale
    cdef const float[:, ::1] turns
    cdef const float[:, :, ::1] offset_keys, offset_queries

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
        self.turns, self.offset_keys, self.offset_queries = turns, offset_keys, offset_queries
        self.longest = 1 << 20
        self.reach = self.longest if reach is None else min(reach, self.longest)
        if turns is not None:
            if turns.shape[1] != self.size or self.size % 2:
                raise ValueError("expected a cosine or a sine for each column of a head")
            self.longest = len(turns)
        if offset_keys is not None or offset_queries is not None:
            if offset_keys.shape != offset_queries.shape or (
                offset_keys.shape[:2] != (heads, self.size)
            ):
                raise ValueError("expected two tables of offsets, by head and column")
            self.longest = min(self.longest, offset_keys.shape[2] // 2 - SPARE_OFFSETS)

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
        cdef Py_ssize_t long = round_up(length + ROWS, LINE) | LINE
        cdef Py_ssize_t size = round_up(self.size, LINE), used = 0
        head.length = length
        head.keys = place(room, &used, self.size, long)
        head.values = place(room, &used, length, size)
        head.queries = place(room, &used, QUERIES, size)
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

    cdef void gather(self, const Head* head, const float* keys) noexcept nogil:
        cdef Py_ssize_t start, row, i, size = self.size, width = self.width
        cdef Matrix lines = head.queries, turned = head.keys
        for start from 0 <= start < turned.stride by LINE:
            for row in range(start, start + LINE):
                if row < head.length:
                    self.turn(keys + 2 * row * width, row, row_of(lines, row - start))
                    memcpy(row_of(head.values, row), keys + (2 * row + 1) * width, size * 4)
                else:
                    memset(row_of(lines, row - start), 0, size * 4)
            for i in range(size):
                for row in range(LINE):
                    row_of(turned, i)[start + row] = row_of(lines, row)[i]

    cdef void turn(self, const float* row, Py_ssize_t position, float* out) noexcept nogil:
        if self.turns is None:
            memcpy(out, row, self.size * 4)
            return
        cdef Py_ssize_t i, half = self.size // 2
        cdef const float* turns = &self.turns[position, 0]
        for i in range(half):
            out[i] = row[i] * turns[i] - row[half + i] * turns[half + i]
        for i in range(half):
            out[half + i] = row[half + i] * turns[i] + row[i] * turns[half + i]

    cdef void attend_block(
        self, const Head* head, Py_ssize_t start, Py_ssize_t count, const float* queries, float* out
    ) noexcept nogil:
        cdef Py_ssize_t row, i, size = self.size, reach = self.reach
        cdef Py_ssize_t key = max(0, start - reach) // LINE * LINE
        cdef Py_ssize_t keys = min(head.length, start + count + reach) - key
        cdef Matrix scores = head.scores, results = head.queries
        cdef float[QUERIES] factors
        for row in range(count):
            self.turn(queries + row * self.width, start + row, row_of(head.queries, row))
        memset(row_of(results, count), 0, (round_up(count, ROWS) - count) * results.stride * 4)
        multiply(
            head.queries, 1, Matrix(head.keys.at + key, head.keys.stride), count, size, keys, scores
        )
        if self.offset_keys is not None:
            self.add_offsets(head, start, count, key, keys)
        for row in range(count):
            factors[row] = exponentiate(
                row_of(scores, row), max(0, start + row - reach - key),
                min(keys, start + row + reach + 1 - key), keys, self.scale,
            )
        multiply(
            scores, 1, Matrix(row_of(head.values, key), head.values.stride), count, keys, size,
            results,
        )
        for row in range(count):
            for i in range(size):
                out[row * self.width + i] = row_of(results, row)[i] * factors[row]

    cdef void add_offsets(
        self, const Head* head, Py_ssize_t start, Py_ssize_t count, Py_ssize_t key, Py_ssize_t keys
    ) noexcept nogil:
        """A tile of rows meets only the offsets that it needs, and each reads its own stretch."""
        cdef Py_ssize_t tile, row, i, stride = self.offset_keys.shape[2]
        cdef Py_ssize_t middle = stride // 2 - (ROWS - 1)
        cdef Matrix found = head.by_offset, scores = head.scores
        cdef const float* table = &self.offset_keys[head.index, 0, 0] + middle + key - start
        cdef const float* own
        for tile from 0 <= tile < count by ROWS:
            multiply(
                Matrix(row_of(head.queries, tile), head.queries.stride), 1,
                Matrix(<float*>table - tile, stride), ROWS, self.size, keys + ROWS - 1, found,
            )
            for row in range(min(<Py_ssize_t>ROWS, count - tile)):
                own = row_of(found, row) + ROWS - 1 - row
                for i in range(keys):
                    row_of(scores, tile + row)[i] += own[i]
        table = &self.offset_queries[head.index, 0, 0] + middle + start - key
        for tile from 0 <= tile < keys by ROWS:
            multiply(
                Matrix(head.keys.at + key + tile, 1), head.keys.stride,
                Matrix(<float*>table - tile, stride), ROWS, self.size, count + ROWS - 1, found,
            )
            for row in range(min(<Py_ssize_t>ROWS, keys - tile)):
                own = row_of(found, row) + ROWS - 1 - row
                for i in range(count):
                    row_of(scores, i)[tile + row] += own[i]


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
    Py_ssize_t columns, Matrix out,
) noexcept nogil:
    """(rows x steps) @ (steps x columns), in whole tiles and vectors."""
    cdef Py_ssize_t row, column, vectors
    cdef Matrix some, part, tile
    for column from 0 <= column < columns by VECTORS * LANES:
        vectors = (columns - column + LANES - 1) // LANES
        part = Matrix(right.at + column, right.stride)
        for row from 0 <= row < rows by ROWS:
            some = Matrix(row_of(left, row), left.stride)
            tile = Matrix(row_of(out, row) + column, out.stride)
            if vectors >= VECTORS:
                multiply_tile(some, left_step, part, steps, VECTORS, tile)
            elif vectors == 3:
                multiply_tile(some, left_step, part, steps, 3, tile)
            elif vectors == 2:
                multiply_tile(some, left_step, part, steps, 2, tile)
            else:
                multiply_tile(some, left_step, part, steps, 1, tile)


cdef inline void multiply_tile(
    Matrix left, Py_ssize_t left_step, Matrix right, Py_ssize_t steps, int vectors, Matrix out
) noexcept nogil:
    cdef Floats[ROWS][VECTORS] sums
    cdef Floats factor
    cdef Py_ssize_t step
    cdef int row, i
    for row in range(ROWS):
        for i in range(vectors):
            sums[row][i] = spread(0)
    for step in range(steps):
        for row in range(ROWS):
            factor = spread(row_of(left, row)[step * left_step])
            for i in range(vectors):
                sums[row][i] = sums[row][i] + factor * load(row_of(right, step) + i * LANES)
    for row in range(ROWS):
        for i in range(vectors):
            store(row_of(out, row) + i * LANES, sums[row][i])


cdef float exponentiate(
    float* scores, Py_ssize_t start, Py_ssize_t end, Py_ssize_t keys, float scale
) noexcept nogil:
    """Turns scores into 2 ** (scale * (score - the best)), and returns 1 / their sum. Those outside
    `start` and `end` become too small to count.
    """
    cdef Floats x, power, best = spread(-INFINITY), sums = spread(0)
    cdef Ints whole
    cdef Py_ssize_t i
    for i in range(start):
        scores[i] = -INFINITY
    for i in range(end, round_up(keys, LANES)):
        scores[i] = -INFINITY
    for i from 0 <= i < keys by LANES:
        best = larger(best, load(scores + i))
    best = spread(largest(best))
    for i from 0 <= i < keys by LANES:
        # The floor keeps out denormal numbers, which are slow.
        x = larger(spread(-60), (load(scores + i) - best) * spread(scale))
        whole = rounded(x)
        x = x - as_floats(whole)
        power = (x * spread(0.00961813) + spread(0.05550411)) * x + spread(0.24022651)  # Taylor
        power = times_power_of_two((power * x + spread(0.69314718)) * x + spread(1), whole)
        store(scores + i, power)
        sums = sums + power
    return 1 / total(sums)
