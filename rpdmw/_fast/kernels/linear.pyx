"""A linear layer in int8. Each row is rounded on its own scale, so other rows cannot matter.

A fine pass also rounds what the first rounding left of the inputs and of the weights, and adds
their products.
"""

from libc.math cimport rintf, tanhf
from libc.stdint cimport int8_t, uint8_t

from rpdmw._fast.kernels.crew cimport share
from rpdmw._fast.kernels.lanes cimport (
    LANES, ROWS, RUN, SHIFT, TOP, VECTORS, Floats, Ints, absolute, as_floats, begin_run, dot4,
    end_run, larger, largest, load, load_bytes, partners, prefetch, reciprocal, rounded, signs,
    smaller, spread, spread_four, store, store_bytes, zeros,
)
from rpdmw._fast.kernels.program cimport Call, Step, round_up

from rpdmw._fast.kernels import FINER

cdef enum:
    BLOCK = 64  # inputs that are mixed together, and outputs of one task
    PANEL = 16  # outputs whose weights lie together
    COLUMNS = VECTORS * LANES
    CACHED_BYTES = 400_000  # of inputs at a time, so that they stay in the core's cache

cdef enum Activation:
    PLAIN, GELU, RELU, TANH

ACTIVATIONS = {None: PLAIN, "gelu": GELU, "relu": RELU, "tanh": TANH}
cdef float FINE_STEP = 1.0 / FINER


cdef struct Scale:  # a value is low + step * its byte
    float low
    float step


cdef struct Job:  # some rows of a call. Index 0 is the first rounding, and 1 that of what it left
    Call* call
    Py_ssize_t start, rows
    bint fine
    uint8_t* levels[2]
    Scale* scales[2]
    float* mixed  # a row for each worker


cdef class Linear(Step):
    """activation(mix((source - centre) * gain) @ (levels * steps) + bias) * times + plus

    `mix` is the Hadamard transform of each block of inputs, which spreads an outlier over it.
    `levels` is by rounding, panel, four inputs and output; `sums` has each output's total.
    """

    cdef const int8_t[:, :, :, ::1] levels
    cdef const float[:, ::1] sums
    cdef const float[::1] steps, bias, centre, gain
    cdef Py_ssize_t inputs
    cdef Activation activation
    cdef bint mixes, always_fine

    def __init__(
        self, Step source not None, activation, Step times, Step plus, *,
        levels, sums, steps, bias, centre, gain, bint mixes=True, bint always_fine=False,
    ):
        inputs, outputs, roundings = source.width, len(steps), len(levels)
        if not inputs or not outputs or inputs % BLOCK or outputs % BLOCK:
            raise ValueError(f"expected sizes that are multiples of {BLOCK}")
        if (
            roundings not in (1, 2)
            or levels.shape != (roundings, outputs // PANEL, inputs // 4, PANEL * 4)
            or sums.shape != (roundings, outputs)
            or (len(bias), len(centre), len(gain)) != (outputs, inputs, inputs)
        ):
            raise ValueError("the arrays of a linear layer do not fit together")
        for other in filter(None, (times, plus)):
            if other.width != outputs or other.per_text != source.per_text:
                raise ValueError("expected a factor and an addend of the result's shape")
        self.sources, self.width, self.per_text = (source, times, plus), outputs, source.per_text
        self.levels, self.sums, self.steps, self.bias = levels, sums, steps, bias
        self.inputs, self.centre, self.gain = inputs, centre, gain
        self.activation, self.mixes, self.always_fine = ACTIVATIONS[activation], mixes, always_fine

    cdef Py_ssize_t room(self, const Call* call, int threads) except -1:
        if (call.fine or self.always_fine) and self.levels.shape[0] < 2:
            raise ValueError("a fine pass needs both roundings of the weights")
        cdef Py_ssize_t rows = self.rows_at_once(call.rows)
        return threads * self.inputs * sizeof(float) + 2 * rows * (self.inputs + sizeof(Scale))

    cdef Py_ssize_t rows_at_once(self, Py_ssize_t rows) noexcept nogil:
        cdef Py_ssize_t parts = 1 + rows * self.inputs // CACHED_BYTES
        return round_up((rows + parts - 1) // parts, ROWS)

    cdef void run(self, Call* call) noexcept nogil:
        cdef Py_ssize_t start, most = self.rows_at_once(call.rows)
        cdef Job job
        job.call, job.fine, job.mixed = call, call.fine or self.always_fine, <float*>call.room
        job.levels[0] = <uint8_t*>(job.mixed + call.crew.size * self.inputs)
        job.levels[1] = job.levels[0] + most * self.inputs
        job.scales[0] = <Scale*>(job.levels[1] + most * self.inputs)
        job.scales[1] = job.scales[0] + most
        for start from 0 <= start < call.rows by most:
            job.start, job.rows = start, min(most, call.rows - start)
            share(call.crew, round_rows, &job, (job.rows + ROWS - 1) // ROWS)
            share(call.crew, multiply_block, &job, self.width // BLOCK)

    cdef void round_row(self, const Job* job, Py_ssize_t row, float* mixed) noexcept nogil:
        cdef Py_ssize_t start, i, inputs = self.inputs
        cdef const float* values = job.call.sources[0] + (job.start + row) * inputs
        cdef const float* centre = &self.centre[0]
        cdef const float* gain = &self.gain[0]
        cdef Floats[BLOCK] block  # room for any count of lanes
        cdef Floats low = spread(0), high = spread(0)
        cdef bint mixes = self.mixes
        for start from 0 <= start < inputs by BLOCK:
            for i from 0 <= i < BLOCK by LANES:
                prefetch(values + inputs + start + i, 0, 3)
                block[i // LANES] = (
                    (load(values + start + i) - load(centre + start + i)) * load(gain + start + i)
                )
            if mixes:
                mix(block)
            for i in range(BLOCK // LANES):
                low, high = smaller(low, block[i]), larger(high, block[i])
                store(mixed + start + i * LANES, block[i])
        cdef float depth = largest(spread(0) - low), step = (largest(high) + depth) / TOP + 1e-20
        cdef float zero = rintf(depth / step)  # it must fall on a level, or many would err alike
        cdef uint8_t* levels = job.levels[0] + row * inputs
        cdef uint8_t* rests = job.levels[1] + row * inputs
        cdef Floats level, factor = spread(1 / step)
        cdef Ints whole
        cdef bint fine = job.fine
        for i from 0 <= i < inputs by LANES:
            level = load(mixed + i) * factor + spread(zero)
            whole = rounded(smaller(larger(level, spread(0)), spread(TOP)))
            store_bytes(levels + i, whole)
            if fine:
                level = (level - as_floats(whole) + spread(0.5)) * spread(TOP)
                store_bytes(rests + i, rounded(smaller(larger(level, spread(0)), spread(TOP))))
        job.scales[0][row] = Scale((SHIFT - zero) * step, step)
        job.scales[1][row] = Scale(SHIFT * step / TOP - step / 2, step / TOP)

    cdef void multiply(
        self, const Job* job, int input_rounding, int weight_rounding, Py_ssize_t row,
        Py_ssize_t column, Floats* out,
    ) noexcept nogil:
        """Adds one product to a tile, in steps of the weights."""
        cdef Py_ssize_t inputs = self.inputs, rows = min(<Py_ssize_t>ROWS, job.rows - row), i, j
        cdef const uint8_t* left = job.levels[input_rounding] + row * inputs
        cdef const int8_t* right = &self.levels[weight_rounding, column // PANEL, 0, 0]
        # The first tiles each fetch one of the panels that this thread will most likely take next.
        cdef Py_ssize_t skip = COLUMNS if (column + COLUMNS) % BLOCK else (
            COLUMNS + (job.call.crew.size - 1) * BLOCK
        )
        cdef const int8_t* ahead = right
        if row // ROWS < COLUMNS // PANEL and column + skip < self.width:
            ahead += (skip + row // ROWS * PANEL) * inputs
        cdef const float* plus = job.call.sources[2] or job.call.sources[1]
        cdef Py_ssize_t start
        for i in range(rows):
            start = (job.start + row + i) * self.width + column
            for j from start <= j < start + COLUMNS by PANEL:
                prefetch(job.call.out + j, 1, 3)
                if plus:
                    prefetch(plus + j, 0, 3)
        cdef Ints[ROWS * VECTORS] sums
        if rows > 4:
            multiply_tile(left, right, ahead, inputs, ROWS, sums)
        elif rows > 2:
            multiply_tile(left, right, ahead, inputs, 4, sums)
        else:
            multiply_tile(left, right, ahead, inputs, 2, sums)
        cdef const float* totals = &self.sums[weight_rounding, column]
        cdef float weight = FINE_STEP if weight_rounding else 1
        cdef Scale scale
        for i in range(rows):
            scale = job.scales[input_rounding][row + i]
            for j in range(VECTORS):
                out[i * VECTORS + j] = (
                    (out[i * VECTORS + j] if input_rounding or weight_rounding else spread(0))
                    + as_floats(sums[i * VECTORS + j]) * spread(scale.step * weight)
                    + load(totals + j * LANES) * spread(scale.low * weight)
                )

    cdef void finish(
        self, const Job* job, Py_ssize_t row, Py_ssize_t column, const Floats* tile
    ) noexcept nogil:
        cdef const float* steps = &self.steps[column]
        cdef const float* bias = &self.bias[column]
        cdef const float* times = job.call.sources[1]
        cdef const float* plus = job.call.sources[2]
        cdef float* out = job.call.out
        cdef Activation activation = self.activation
        cdef Py_ssize_t i, j, start, at
        cdef Floats value
        for i in range(min(<Py_ssize_t>ROWS, job.rows - row)):
            start = (job.start + row + i) * self.width + column
            for j in range(VECTORS):
                at = start + j * LANES
                value = tile[i * VECTORS + j] * load(steps + j * LANES) + load(bias + j * LANES)
                if activation == GELU:
                    value = gelu(value)
                elif activation == RELU:
                    value = larger(spread(0), value)
                elif activation == TANH:
                    value = tanh(value)
                if times:
                    value = value * load(times + at)
                if plus:
                    value = value + load(plus + at)
                store(out + at, value)


cdef void round_rows(void* own, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job* job = <Job*>own
    cdef float* mixed = job.mixed + worker * (<Linear>job.call.step).inputs
    for row in range(task * ROWS, min(job.rows, (task + 1) * ROWS)):
        (<Linear>job.call.step).round_row(job, row, mixed)


cdef void multiply_block(void* own, Py_ssize_t task, int _worker) noexcept nogil:
    cdef const Job* job = <Job*>own
    cdef Floats[ROWS * VECTORS] tile
    cdef Py_ssize_t row, column
    for column from task * BLOCK <= column < (task + 1) * BLOCK by COLUMNS:
        for row from 0 <= row < job.rows by ROWS:
            (<Linear>job.call.step).multiply(job, 0, 0, row, column, tile)
            if job.fine:
                (<Linear>job.call.step).multiply(job, 1, 0, row, column, tile)
                (<Linear>job.call.step).multiply(job, 0, 1, row, column, tile)
            (<Linear>job.call.step).finish(job, row, column, tile)


cdef inline void multiply_tile(
    const uint8_t* left, const int8_t* right, const int8_t* ahead, Py_ssize_t inputs, int rows,
    Ints* out,
) noexcept nogil:
    cdef Ints[ROWS][VECTORS] sums, runs
    cdef Ints[VECTORS] weights
    cdef Py_ssize_t start, at
    cdef int row, i, step
    for row in range(rows):
        for i in range(VECTORS):
            sums[row][i] = zeros()
    for start from 0 <= start < inputs by 4 * RUN:
        for row in range(rows):
            for i in range(VECTORS):
                runs[row][i] = begin_run(sums[row][i])
        for step in range(RUN):
            at = start + 4 * step
            prefetch(ahead + at * PANEL, 0, 2)
            for i in range(VECTORS):
                weights[i] = load_bytes(
                    right + (i * LANES // PANEL * inputs + at) * PANEL + i * LANES % PANEL * 4
                )
            for row in range(rows):
                for i in range(VECTORS):
                    runs[row][i] = dot4(
                        runs[row][i], spread_four(left + row * inputs + at), weights[i]
                    )
        for row in range(rows):
            for i in range(VECTORS):
                sums[row][i] = end_run(sums[row][i], runs[row][i])
    for row in range(rows):
        for i in range(VECTORS):
            out[row * VECTORS + i] = sums[row][i]


cdef inline void mix(Floats* block) noexcept nogil:
    cdef int stage, bit, i
    cdef Floats own, other
    for stage in range(6):
        bit = 1 << stage
        for i in range(BLOCK // LANES):
            if bit < LANES:
                block[i] = block[i] * signs(bit) + partners(block[i], bit)
            elif not i & (bit // LANES):
                own, other = block[i], block[i + bit // LANES]
                block[i], block[i + bit // LANES] = own + other, own - other


cdef inline Floats gelu(Floats x) noexcept nogil:
    """The normal tail as 1 / polynomial ** 8, fitted so that the result errs by under 0.00003."""
    cdef Floats size = smaller(absolute(x), spread(8))
    cdef Floats power = size * spread(0.00082758863) + spread(-0.0013196591)
    power = ((power * size + spread(0.013261647)) * size + spread(0.045774764)) * size
    power = (power + spread(0.10983075)) * size + spread(1.090385)
    for _ in range(3):
        power = power * power
    return larger(x, spread(0)) - size * reciprocal(power)


cdef Floats tanh(Floats x) noexcept nogil:
    cdef float[LANES] values
    store(values, x)
    for i in range(LANES):
        values[i] = tanhf(values[i])
    return load(values)
