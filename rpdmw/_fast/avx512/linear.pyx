"""A linear layer in int8. Each row is rounded on its own scale, so other rows cannot matter."""

from libc.math cimport rintf
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from rpdmw._fast.avx512.lanes cimport (
    EVERY_LANE, LANES, Floats, Ints, absolute, as_floats, dot4, larger, largest, load, load_ints,
    multiply, multiply_add, prefetch, reciprocal, rounded, smaller, smallest, spread, spread_int,
    store, store_bytes, store_ints, subtract,
)

import numpy as np

# A tile's 24 sums, 4 vectors of weights and one of inputs fill the 32 registers.
cdef enum:
    ROWS = 6
    VECTORS = 4
    COLUMNS = VECTORS * LANES


cdef struct Scale:  # a value is low + step * its byte
    float low
    float step


cdef class Linear:
    """Computes ((x - centre) * gain) @ (levels * steps[:, None]).T + bias."""

    cdef const int32_t[:, :, ::1] panels  # by 64 outputs, then by 4 inputs, then by output
    cdef const float[::1] steps, level_sums, bias, centre, gain
    cdef readonly Py_ssize_t inputs, outputs

    def __init__(self, levels, steps, bias, centre, gain):
        outputs, inputs = levels.shape
        if levels.dtype != np.int8 or not levels.size or inputs % COLUMNS or outputs % COLUMNS:
            raise ValueError(f"expected int8 levels whose sizes are multiples of {COLUMNS}")
        if not (len(steps) == len(bias) == outputs and len(centre) == len(gain) == inputs):
            raise ValueError("a vector does not fit the levels")
        self.steps, self.bias, self.centre, self.gain = steps, bias, centre, gain
        self.level_sums = levels.sum(axis=1, dtype=np.int32).astype(np.float32)
        room = np.empty(levels.size + 64, np.uint8)
        aligned = room[-room.ctypes.data & 63:][:levels.size].view(np.int32)
        panels = aligned.reshape(outputs // COLUMNS, inputs // 4, COLUMNS)
        panels[:] = levels.view(np.int32).reshape(len(panels), COLUMNS, inputs // 4).swapaxes(1, 2)
        self.panels = panels
        self.inputs, self.outputs = inputs, outputs

    def __call__(self, const float[:, ::1] rows not None, out=None, bint gelu=False):
        cdef Py_ssize_t count = rows.shape[0], row, panel, tile
        cdef Py_ssize_t tiles = (count + ROWS - 1) // ROWS
        out = np.empty((count, self.outputs), np.float32) if out is None else out
        cdef float[:, ::1] result = out
        if not self.inputs or rows.shape[1] != self.inputs or out.shape != (count, self.outputs):
            raise ValueError(f"expected rows of {self.inputs} in, and of {self.outputs} out")
        cdef vector[uint8_t] levels = vector[uint8_t](tiles * ROWS * self.inputs)
        cdef vector[Scale] scales = vector[Scale](count)
        cdef int32_t[ROWS * COLUMNS] sums
        cdef const int32_t* ahead
        with nogil:
            for row in range(count):
                scales[row] = self.round_row(&rows[row, 0], &levels[row * self.inputs])
            for panel in range(self.panels.shape[0]):
                # The first four tiles each fetch a quarter of the next panel from memory.
                ahead = &self.panels[min(panel + 1, self.panels.shape[0] - 1), 0, 0]
                for tile in range(tiles):
                    multiply_tile(
                        &levels[tile * ROWS * self.inputs],
                        &self.panels[panel, 0, 0],
                        ahead + min(tile, 3) * self.inputs * 4,
                        self.inputs,
                        sums,
                    )
                    for row in range(tile * ROWS, min(count, (tile + 1) * ROWS)):
                        self.restore(
                            &sums[(row - tile * ROWS) * COLUMNS], scales[row], panel * COLUMNS,
                            gelu, &result[row, 0],
                        )
        return out

    cdef Scale round_row(self, const float* row, uint8_t* levels) noexcept nogil:
        cdef const float* centre = &self.centre[0]
        cdef const float* gain = &self.gain[0]
        cdef Floats value, low = spread(0), high = spread(0)
        cdef Py_ssize_t i, inputs = self.inputs
        for i from 0 <= i < inputs by LANES:
            value = multiply(subtract(load(row + i), load(centre + i)), load(gain + i))
            low, high = smaller(low, value), larger(high, value)
        cdef float step = (largest(high) - smallest(low)) / 255 + 1e-20
        # Zero must fall on a level, or all the zeros that GELU gives would err the same way.
        cdef float zero = rintf(-smallest(low) / step)
        for i from 0 <= i < inputs by LANES:
            value = multiply(subtract(load(row + i), load(centre + i)), load(gain + i))
            value = larger(multiply_add(value, spread(1 / step), spread(zero)), spread(0))
            store_bytes(levels + i, EVERY_LANE, rounded(value))
        return Scale(-zero * step, step)

    cdef inline void restore(
        self, const int32_t* sums, Scale scale, Py_ssize_t first, bint gelu, float* row
    ) noexcept nogil:
        cdef Floats value
        cdef Py_ssize_t i, column
        for i in range(VECTORS):
            column = first + i * LANES
            value = multiply(as_floats(load_ints(sums + i * LANES)), spread(scale.step))
            value = multiply_add(load(&self.level_sums[column]), spread(scale.low), value)
            value = multiply_add(value, load(&self.steps[column]), load(&self.bias[column]))
            store(row + column, gelu_of(value) if gelu else value)


cdef void multiply_tile(
    const uint8_t* rows, const int32_t* panel, const int32_t* ahead, Py_ssize_t inputs, int32_t* out
) noexcept nogil:
    cdef Ints[ROWS][VECTORS] sums
    cdef Ints[VECTORS] weights
    cdef int32_t four
    cdef Py_ssize_t step
    cdef int row, i
    for row in range(ROWS):
        for i in range(VECTORS):
            sums[row][i] = spread_int(0)
    for step in range(inputs // 4):
        prefetch(ahead + step * LANES, 0, 2)
        for i in range(VECTORS):
            weights[i] = load_ints(panel + step * COLUMNS + i * LANES)
        for row in range(ROWS):
            memcpy(&four, rows + row * inputs + step * 4, 4)
            for i in range(VECTORS):
                sums[row][i] = dot4(sums[row][i], spread_int(four), weights[i])
    for row in range(ROWS):
        for i in range(VECTORS):
            store_ints(out + row * COLUMNS + i * LANES, sums[row][i])


cdef inline Floats gelu_of(Floats x) noexcept nogil:
    """With erfc(z) = 1 / polynomial(z) ** 16 (Abramowitz and Stegun, 7.1.28)."""
    cdef Floats size = absolute(x)
    cdef Floats z = smaller(multiply(size, spread(0.70710678)), spread(6))
    cdef Floats power = multiply_add(z, spread(0.0000430638), spread(0.0002765672))
    power = multiply_add(power, z, spread(0.0001520143))
    power = multiply_add(power, z, spread(0.0092705272))
    power = multiply_add(power, z, spread(0.0422820123))
    power = multiply_add(power, z, spread(0.0705230784))
    power = multiply_add(power, z, spread(1))
    for _ in range(4):
        power = multiply(power, power)
    return multiply_add(multiply(size, spread(-0.5)), reciprocal(power), larger(x, spread(0)))
